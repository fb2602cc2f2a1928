"""Evaluating without a barrier: a free worker gets its next call at once."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Generator
from concurrent.futures import Future
from typing import Any

from ..record.entry import Result
from .calls import Call, Failure, TaskLost, WorkerDied
from .job import Job
from .parallel import CHUNK_SECONDS
from .pools import Pool, Processes, Shared
from .scoop_pool import Scoop
from .sources import Source

# An evaluation this short costs less than its message, so several travel together. That needs more trials
# in flight, which wastes some, and so it waits until the evaluations are known to be cheap and many.
_CHEAP_SECONDS, _TIMED_TO_BE_CHEAP, _IN_FLIGHT_WHEN_CHEAP = 5e-4, 300, 32
# An infeasible genome may be answered at once, so a few quick results prove nothing.
_TIMED_TO_TRAVEL_TOGETHER = 100
# If abandoned evaluations hold every worker for this many timeouts, they are taken to hang for good.
_TIMEOUTS_TO_GIVE_UP = 10


class Dispatcher:
    is_serial, is_parallel = False, True

    def __init__(
        self, toolbox: Any, source: Source, workers: int | None, executor: Any, timeout: float | None
    ) -> None:
        job = Job(toolbox.evaluate, source.space, source.build, len(source.weights))
        self._source, self._timeout = source, timeout or math.inf
        self._pool: Pool
        if executor is None:
            self._pool = Processes(job, workers or 1)
        elif getattr(executor, "__name__", None) == "scoop.futures":
            self._pool = Scoop(job, workers)
        else:
            self._pool = Shared(job, executor, workers, timeout is not None)
        #: The calls of each task, and when it was sent.
        self._tasks: dict[Future, tuple[list[Call], float]] = {}
        self._arrived: deque[tuple[Call, Result | Failure]] = deque()
        self._seconds_each, self._timed, self._goes_alone = math.inf, 0, False
        self._last_active = time.monotonic()
        #: How many calls are in flight.
        self.running = 0

    @property
    def width(self) -> int:
        """How many calls it wants in flight."""
        is_cheap = (
            self._seconds_each < _CHEAP_SECONDS and self._timed > _TIMED_TO_BE_CHEAP and not self._goes_alone
        )
        return max(self._pool.size, _IN_FLIGHT_WHEN_CHEAP * (is_cheap and 2 * self._pool.size < 16))

    def abandon(self) -> None:
        """Give up the calls in flight, so that their results cannot be taken for later ones'."""
        for future in self._tasks:
            self._pool.release(future)
        self._tasks, self._arrived, self.running = {}, deque(), 0

    def close(self) -> None:
        self._pool.close()

    def results(
        self, queue: deque[Call], most: float, deadline: float
    ) -> Generator[tuple[Call, Result | Failure], None, None]:
        """Start up to ``most`` of these calls, and yield the next results, if any come soon."""
        self._submit(queue, most)
        if not self._arrived and (self._tasks or (queue and most > 0)):
            timed = self._tasks if self._timeout < math.inf else {}
            expiry = min(map(self._expiry, timed), default=math.inf)
            for future in self._pool.finished(min(deadline, expiry) - time.monotonic()):
                if future in self._tasks:
                    self._collect(future)
            for future in [each for each in timed if self._expiry(each) <= time.monotonic()]:
                self._collect(future)
        while self._arrived:
            self.running -= 1
            yield self._arrived.popleft()

    def _expiry(self, future: Future) -> float:
        return self._pool.began_at(future, self._tasks[future][1]) + self._timeout

    def _submit(self, queue: deque[Call], most: float) -> None:
        most = min(most, len(queue))
        while most > 0 and (free := self._pool.free) > 0:
            size = 1
            if self._timed >= _TIMED_TO_TRAVEL_TOGETHER and not self._goes_alone:
                in_bulk = min(CHUNK_SECONDS, self._timeout / 10) / self._seconds_each
                size = int(max(1, min(in_bulk, math.ceil(most / free), max(16, most / 8))))
            calls = [queue.popleft() for _ in range(size)]
            items = [
                (each.key, None if self._source.build else self._source.individual_for(each))
                for each in calls
            ]
            self._last_active = time.monotonic()
            self._tasks[self._pool.submit(items)] = calls, self._last_active
            self.running, most = self.running + size, most - size
        is_stuck = most > 0 and not self._tasks and isinstance(self._pool, Shared)
        if is_stuck and time.monotonic() - self._last_active > _TIMEOUTS_TO_GIVE_UP * self._timeout:
            raise TimeoutError(
                "Every worker of the executor hangs in an evaluation that passed its timeout, and an "
                "executor cannot end one. Use workers= without an executor, which can."
            )

    def _collect(self, future: Future) -> None:
        calls, _ = self._tasks.pop(future)
        is_done = future.done()
        self._pool.release(future)
        error = future.exception() if is_done else None
        if is_done and error is None:
            outcomes, seconds = future.result()
            each = max(seconds / len(calls), 1e-7)
            # One slow evaluation ends the bulk at once, and it comes back slowly.
            self._seconds_each = max(each, 0.9 * self._seconds_each + 0.1 * each) if self._timed else each
            self._timed += len(calls)
            self._arrived += zip(calls, outcomes, strict=True)
            return
        if isinstance(error, KeyboardInterrupt):
            self.running -= len(calls)
            raise error
        late = TimeoutError(f"The evaluation took longer than timeout={self._timeout:g} seconds.")
        failure = Failure(late) if error is None else self._pool.failure(error)
        if len(calls) > 1 and (error is None or isinstance(failure.error, WorkerDied)):
            # Nobody knows which of them it was, so each counts as made, and from now on they go alone.
            failure = Failure(TaskLost(f"It shared a task that failed. {failure.reason}"))
            self._goes_alone = True
        self._arrived += [(call, failure) for call in calls]
