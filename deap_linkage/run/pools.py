"""Where evaluations run without a barrier: in processes of our own, or on the user's executor."""

from __future__ import annotations

import gc
import multiprocessing
import os
import random
import signal
import sys
import threading
import time
import warnings
from abc import ABC, abstractmethod
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np

from .calls import Failure, WorkerDied
from .job import Item, Job, work

_THREAD_LIMITS = "OMP", "OPENBLAS", "MKL", "BLIS", "NUMEXPR", "NUMBA"
# Python sees Ctrl-C between waits on every platform.
_LONGEST_WAIT = 0.5


class Pool(ABC):
    #: How many tasks it is to run at once.
    size: int

    def __init__(self) -> None:
        self._done: SimpleQueue[Future] = SimpleQueue()

    @property
    @abstractmethod
    def free(self) -> int:
        """How many more tasks would start at once."""

    @abstractmethod
    def submit(self, items: list[Item]) -> Future: ...

    @abstractmethod
    def release(self, future: Future) -> None:
        """Nobody waits for this task any more. If it still runs, end it or give it up."""

    @abstractmethod
    def close(self) -> None: ...

    def began_at(self, future: Future, sent_at: float) -> float:
        """When a task's timeout began to run; infinity if it has not."""
        return sent_at

    def failure(self, error: BaseException) -> Failure:
        """What it means that a task's future holds this error. Evaluate's own come back as results."""
        return Failure(error, is_misuse=not isinstance(error, SystemExit))

    def finished(self, seconds: float) -> list[Future]:
        """Tasks that have ended. It waits up to this long for the first."""
        done = []
        with suppress(Empty):
            done.append(self._done.get(timeout=max(0, min(seconds, _LONGEST_WAIT))))
            while True:
                done.append(self._done.get_nowait())
        return done

    def _watched(self, future: Future) -> Future:
        future.add_done_callback(self._done.put)
        return future


class Processes(Pool):
    """One loky executor for each worker, so that a worker can die or be killed alone."""

    def __init__(self, job: Job, size: int, done: SimpleQueue[Future] | None = None) -> None:
        super().__init__()
        self._job, self.size, self._done = job, size, done or self._done
        self._idle: list[Any] = []
        self._starting: dict[Future, Any] = {}
        self._busy: dict[Future, Any] = {}

    def _start(self) -> None:
        import loky

        # Unlike spawn and forkserver, loky's own method does not run the user's script again.
        method = (
            multiprocessing.get_start_method(allow_none=True) or multiprocessing.get_all_start_methods()[0]
        )
        forks, threads = method == "fork", max(1, loky.cpu_count() // self.size)
        limits = {f"{name}_NUM_THREADS": str(threads) for name in _THREAD_LIMITS}
        limits = {name: value for name, value in limits.items() if name not in os.environ}
        if not forks:
            # An error is clearer here than in the thread that would meet it.
            self._job.__reduce__()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*fork")
            executor = loky.ProcessPoolExecutor(
                1,
                context=multiprocessing.get_context("fork") if forks else loky.backend.get_context("loky"),
                initializer=_settle_in,
                initargs=(self._job, os.getpid(), threads, forks, limits),
                env=None if forks else limits,
            )
            self._starting[self._watched(executor.submit(os.getpid))] = executor

    @property
    def free(self) -> int:
        while len(self._idle) + len(self._starting) + len(self._busy) < self.size:
            self._start()
        # A worker's start must not count against its first evaluation's timeout.
        for future in [each for each in self._starting if each.done()]:
            self._idle.append(self._starting.pop(future))
            if future.exception() is not None:
                raise RuntimeError(
                    "A worker could not start. Its error is printed above; usually evaluate needs a module "
                    "that a new process cannot import."
                ) from future.exception()
        return len(self._idle)

    def submit(self, items: list[Item]) -> Future:
        executor = self._idle.pop()
        try:
            future = executor.submit(_work_here, items)
        except BrokenExecutor as error:
            # It was killed while it was idle.
            future = Future()
            future.set_exception(error)
        self._busy[self._watched(future)] = executor
        return future

    def holds(self, future: Future) -> bool:
        return future in self._busy

    def release(self, future: Future) -> None:
        executor = self._busy.pop(future)
        if future.done() and not isinstance(future.exception(), BrokenExecutor):
            self._idle.append(executor)
        else:
            executor.shutdown(kill_workers=True)

    def failure(self, error: BaseException) -> Failure:
        if not isinstance(error, BrokenExecutor):
            return super().failure(error)
        codes = str(error).partition("exit codes of the workers are ")[2].partition("\n")[0]
        return Failure(WorkerDied(f"The worker died {codes}".strip() + "."))

    def close(self) -> None:
        for executor in [*self._busy.values(), *self._starting.values()]:
            executor.shutdown(kill_workers=True)
        for executor in self._idle:
            # Left to end by itself, a worker writes out what evaluate has printed.
            executor.shutdown()
        self._idle, self._starting, self._busy = [], {}, {}


_this_workers_job: Job


def _settle_in(job: Job, parent: int, threads: int, is_forked: bool, limits: dict[str, str]) -> None:
    from threadpoolctl import threadpool_limits

    global _this_workers_job
    _this_workers_job = job
    # Ctrl-C reaches every process of the terminal. The run decides what happens then.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if is_forked:
        # Collecting the parent's objects would copy them all, and could use up a short timeout.
        gc.freeze()
        os.environ.update(limits)
        # GNU OpenMP hangs if a forked process uses its parent's threads.
        threadpool_limits({"openmp": 1} | ({"blas": threads} if "OPENBLAS_NUM_THREADS" in limits else {}))
        # Otherwise every worker would draw the same noise.
        np.random.seed()
        random.seed()
        if "scoop.futures" in sys.modules:
            # SCOOP's sockets do not survive a fork. With no controller, its map runs serially.
            vars(sys.modules["scoop.futures"])["_controller"] = None
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    """A run that is killed cannot end its workers."""
    import psutil
    from loky.backend.utils import kill_process_tree

    with suppress(psutil.Error):
        owner = psutil.Process(parent)
        while owner.is_running() and owner.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_LONGEST_WAIT)
    kill_process_tree(psutil.Process())


def _work_here(items: list[Item]) -> Any:
    return _this_workers_job(items)


class Shared(Pool):
    """An executor that is not ours to kill or restart. An abandoned task keeps its place until it ends."""

    def __init__(self, job: Job, executor: Any, size: int | None, has_timeout: bool) -> None:
        super().__init__()
        own_size = getattr(executor, "_max_workers", None)
        if hasattr(executor, "get_executor"):
            # Dask's own submit would answer a repeat from its cache.
            own_size = sum(executor.nthreads().values())
            executor = executor.get_executor(pure=False)
        self._job, self._executor = job, executor
        self.size = size or own_size or os.cpu_count() or 1
        if has_timeout and own_size:
            # Time in the executor's queue would count against the timeout.
            self.size = min(self.size, own_size)
        self._busy: set[Future] = set()
        self._abandoned: set[Future] = set()

    @property
    def free(self) -> int:
        self._abandoned = {future for future in self._abandoned if not future.done()}
        return self.size - len(self._busy) - len(self._abandoned)

    def submit(self, items: list[Item]) -> Future:
        future = self._watched(self._executor.submit(work, self._job, items))
        self._busy.add(future)
        return future

    def release(self, future: Future) -> None:
        self._busy.remove(future)
        if not future.done():
            self._abandoned.add(future)

    def failure(self, error: BaseException) -> Failure:
        if isinstance(error, BrokenExecutor):
            cure = "Use workers= without an executor, which replaces a worker that dies."
            return Failure(RuntimeError(f"The executor is broken for good ({error}) {cure}"), is_misuse=True)
        if type(error).__name__ == "KilledWorker":
            return Failure(RuntimeError("The evaluation killed each worker that dask gave it to."))
        return super().failure(error)

    def close(self) -> None:
        for future in self._busy | self._abandoned:
            future.cancel()
