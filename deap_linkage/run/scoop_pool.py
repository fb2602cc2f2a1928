"""SCOOP as a map and as a pool, which outlive slow tasks and dead workers.

While SCOOP 0.7.2 waits, it sends a task again after 2 s. That pays twice, and the second copy can be answered
as another task or leave a worker idle for good. So we do the waiting, and send no task twice: what a dead
worker may have held is run where it was asked for. SCOOP has no settings for this, so its private names are
used. It is imported only if the user has.
"""

from __future__ import annotations

import pickle
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from functools import cache, partial
from typing import Any

from .calls import Failure, WorkerDied
from .job import Item, Job, work
from .pools import Pool, Processes

# The pool also waits for its local process; the map waits for SCOOP alone.
_POOL_POLL_MILLISECONDS, _MAP_POLL_MILLISECONDS = 2, 200
# The broker is pinged this often. Its silence is borne for long, unless a death explains it.
_PING_SECONDS, _PATIENCE, _PATIENCE_AFTER_A_DEATH = 2, 120, 5
# Behind a firewall a worker never connects, and answers through the broker.
_SECONDS_TO_CONNECT = 5


def is_running() -> bool:
    return bool(getattr(sys.modules.get("scoop"), "IS_RUNNING", False))


class _Link:
    """This process's end of SCOOP."""

    def __init__(self) -> None:
        import zmq

        self._scoop = sys.modules["scoop"]
        self._queue = self._scoop._control.execQueue
        self._sockets = self._queue.socket
        self._monitor = self._sockets.direct_socket.get_monitor_socket(zmq.EVENT_DISCONNECTED)
        self._shutdown, self._sockets.shutdown = self._sockets.shutdown, self._close
        self._deaths, self._next_ping = 0, time.monotonic() + _PING_SECONDS

    @property
    def deaths(self) -> int:
        while self._monitor.poll(0):
            self._monitor.recv_multipart()
            self._deaths += 1
            warnings.warn(
                f"SCOOP has lost {self._deaths} worker(s), and does not replace them.", stacklevel=1
            )
        return self._deaths

    def submit(self, function: Callable, *args: Any) -> Any:
        # SCOOP times a function that has a name, and after cheap tasks would keep dear ones from the workers.
        task = self._scoop.futures.submit(partial(connected, self._scoop.worker, function), *args)
        self.hand_over()
        return task

    def hand_over(self) -> None:
        """Give the broker the tasks that wait here. SCOOP's flush would send finished ones too."""
        while self.has_task:
            task = self.take()
            if task.id[0] != self._scoop.worker:
                task._delete()
            self._sockets.sendFuture(task)

    def ask(self) -> None:
        """Ask the broker for one task. The request stands until it has one."""
        self._queue.requestFuture()

    @property
    def has_task(self) -> bool:
        return bool(self._queue.movable)

    def take(self) -> Any:
        return self._queue.movable.popleft()

    def run(self, task: Any) -> None:
        """Run a task as SCOOP would. It may be one that the user's own ``futures.map`` waits for."""
        self._scoop._control.runFuture(task)
        if task.id[0] != self._scoop.worker:
            self._queue.sendResult(task)
        elif task.index is not None:
            self._queue.append(task)

    def receive(self, milliseconds: int) -> bool:
        """Take in results and tasks, and say whether any message came in time."""
        has_news = bool(self._sockets._poll(milliseconds))
        self._queue.updateQueue()
        if not has_news and time.monotonic() >= self._next_ping:
            self.ping()
        return has_news

    def ping(self) -> None:
        """Send ourselves a result through the broker, and take in all that it sends before that."""
        from scoop._comm.scoopzmq import REPLY

        echo, broker = self._scoop._types.Future(None, None), self._sockets.socket
        echo.isDone = True
        broker.send_multipart([REPLY, pickle.dumps(echo), self._scoop.worker])
        while echo.id in self._scoop._control.futureDict:
            # The broker crashes when it serves a dead worker's request, and SCOOP then waits for ever.
            if not broker.poll(1000 * (_PATIENCE_AFTER_A_DEATH if self.deaths else _PATIENCE)):
                raise RuntimeError(
                    "SCOOP's broker has stopped, as it does when a worker dies between two evaluations. "
                    "Start the program again: with a checkpoint it goes on from here."
                )
            self._queue.updateQueue()
        self._next_ping = time.monotonic() + _PING_SECONDS

    def _close(self) -> None:
        self._monitor.close()
        self._shutdown()


_link = cache(_Link)


def connected(origin: bytes, function: Callable, *args: Any) -> Any:
    """Call a function on a worker that has connected to the origin, which thus notices if it dies."""
    if origin != sys.modules["scoop"].worker:
        _await_connection(origin)
    return function(*args)


@cache
def _await_connection(origin: bytes) -> None:
    """SCOOP connects in the background, and an evaluation may crash at once."""
    import zmq
    from scoop._comm.scoopzmq import STATUS_ANS, STATUS_GIVEN

    direct = sys.modules["scoop._control"].execQueue.socket.direct_socket
    deadline = time.monotonic() + _SECONDS_TO_CONNECT
    while time.monotonic() < deadline:
        with suppress(zmq.ZMQError):
            # The origin ignores this message.
            return direct.send_multipart([origin, STATUS_ANS, pickle.dumps(None), STATUS_GIVEN], zmq.NOBLOCK)
        time.sleep(0.001)


def map_as_completed(function: Callable, items: Iterable) -> Iterator:
    link = _link()
    deaths, has_asked = link.deaths, False
    waiting = [link.submit(function, item) for item in items]
    # Requests that stand from earlier calls would hold tasks back from the workers, so they are used up.
    link.ping()
    while link.has_task:
        link.hand_over()
        link.ping()
    while waiting:
        if link.has_task:
            link.run(link.take())
            has_asked = False
            link.receive(0)
        elif not has_asked:
            link.ask()
            has_asked = True
        elif not link.receive(_MAP_POLL_MILLISECONDS) and link.deaths > deaths:
            link.ping()
            # Once the broker has none left, the oldest task is the likeliest to be lost.
            if not link.has_task and not waiting[0].isDone:
                link.run(waiting[0])
        finished = [each for each in waiting if each.isDone]
        waiting = [each for each in waiting if not each.isDone] if finished else waiting
        for task in finished:
            if task.exceptionValue is not None:
                raise task.exceptionValue
            yield task.resultValue


class Scoop(Pool):
    """The origin would stop handing out trials while it evaluates, so a local process does its share."""

    def __init__(self, job: Job, size: int | None) -> None:
        super().__init__()
        self._job, self._local = job, Processes(job, 1, self._done)
        self._remote: dict[Future, tuple[Any, list[Item]]] = {}
        #: Remote tasks that a dead worker may have held, oldest first, and the local copies of them that run.
        self._suspects: list[Future] = []
        self._copies: dict[Future, Future] = {}
        self._deaths, self._workers = 0, sys.modules["scoop"].SIZE if is_running() else 1
        self.size = (size or self._workers) if self._workers > 1 else 1
        if self.size > 1:
            self._count_deaths()

    def _count_deaths(self) -> None:
        if (deaths := _link().deaths) > self._deaths:
            self._deaths, self.size = deaths, max(1, min(self.size, self._workers - deaths))
            self._suspects = [each for each in self._remote if each not in self._copies]

    @property
    def free(self) -> int:
        return self._local_free + max(0, self.size - 1 - len(self._remote))

    @property
    def _local_free(self) -> int:
        return 0 if self._suspects else self._local.free

    def submit(self, items: list[Item]) -> Future:
        if self._local_free:
            return self._local.submit(items)
        future = self._watched(Future())
        self._remote[future] = _link().submit(work, self._job, items), items
        return future

    def finished(self, seconds: float) -> list[Future]:
        if not self._remote:
            return super().finished(seconds)
        _link().receive(_POOL_POLL_MILLISECONDS)
        _link().hand_over()
        for future, (task, _) in list(self._remote.items()):
            if task.isDone:
                self._settle(future, task.resultValue, task.exceptionValue)
            elif future in self._copies and (copy := self._copies[future]).done():
                error = copy.exception()
                if isinstance(error, BrokenExecutor):
                    error = WorkerDied("The evaluation killed a worker of SCOOP's, and then a local one.")
                self._settle(future, None if error else copy.result(), error)
        self._count_deaths()
        # SCOOP replaces no worker, so a genome that kills them must not be given another.
        if self._suspects and self._local.free:
            future = self._suspects.pop(0)
            self._copies[future] = self._local.submit(self._remote[future][1])
        return super().finished(0)

    def _settle(self, future: Future, result: Any, error: BaseException | None) -> None:
        self._remote.pop(future)[0]._delete()
        self.release(future)
        if error is None:
            future.set_result(result)
        else:
            future.set_exception(error)

    def release(self, future: Future) -> None:
        if future in self._suspects:
            self._suspects.remove(future)
        if self._local.holds(local := self._copies.pop(future, future)):
            self._local.release(local)

    def failure(self, error: BaseException) -> Failure:
        # That one has had its second try.
        return (
            Failure(RuntimeError(str(error))) if isinstance(error, WorkerDied) else self._local.failure(error)
        )

    def close(self) -> None:
        self._local.close()
