"""SCOOP as a map and as a pool. What a dead worker may have held is run where it was asked for."""

from __future__ import annotations

import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from dataclasses import dataclass, field
from typing import Any

from .calls import Failure, WorkerDied
from .job import Item, Job
from .pools import Pool, Processes
from .scoop_link import link, packed, result_of, worker_count

_POLL_MILLISECONDS = 2
# Longer than a request to the broker and its answer take.
_QUIET_MILLISECONDS = 200
# A task that no worker has begun after this long is taken back, since workers may be stuck or never start.
_SECONDS_TO_TAKE_BACK = 1.0


def map_as_completed(function: Callable, items: Iterable) -> Iterator:
    """SCOOP's own scheduler does the waiting, so calls may be nested in its tasks, and hold such tasks."""
    futures = sys.modules["scoop.futures"]
    if not futures._controller:
        # This is a forked worker, and the sockets are its parent's.
        yield from map(function, items)
        return
    scoop, callee, arguments = link(), packed(function), list(map(packed, items))
    deaths, alarm = scoop.deaths, scoop.notice()
    #: Each unfinished item's task, oldest first, and any second one.
    places = {scoop.submit(callee, each): place for place, each in enumerate(arguments)}
    has_rung = False

    def while_idle() -> None:
        nonlocal has_rung
        # While the broker still hands out tasks, the lost ones cannot be told from those that wait there.
        if scoop.deaths > deaths and not has_rung and scoop.is_quiet(_QUIET_MILLISECONDS):
            scoop.echo(alarm)
            has_rung = True
            scoop.await_broker()
        elif scoop.is_ping_due:
            scoop.echo(scoop.notice())
            scoop.await_broker()

    scoop.idle_callbacks.append(while_idle)
    try:
        # Requests that stand from earlier waits would hold tasks back from the workers, so they are used up.
        scoop.hand_over()
        scoop.ping()
        while scoop.queue.movable:
            scoop.hand_over()
            scoop.ping()
        while places:
            for task in futures.as_completed([*places, alarm]):
                if task is alarm:
                    oldest = min(places.values())
                    places[scoop.submit(callee, arguments[oldest])] = oldest
                    alarm, has_rung = scoop.notice(), False
                    break
                if task in places:
                    place, has_twins = places.pop(task), scoop.deaths > deaths
                    for twin in [each for each, at in places.items() if at == place] if has_twins else ():
                        del places[twin]
                        twin._delete()
                    yield result_of(task)
                    if has_twins or not places:
                        break
    finally:
        scoop.idle_callbacks.remove(while_idle)
        for task in *places, alarm:
            task._delete()


@dataclass
class _Remote:
    items: list[Item]
    task: Any
    #: The notice that a worker has begun it.
    start: Any
    sent_at: float = field(default_factory=time.monotonic)
    began_at: float = math.inf
    #: Whether the local process is to take it over, and its future there once it has.
    is_stranded: bool = False
    copy: Future | None = None


class Scoop(Pool):
    """The origin would stop handing out trials while it evaluates, so a local process does its share."""

    def __init__(self, job: Job, size: int | None) -> None:
        super().__init__()
        self._job, self._local = job, Processes(job, 1, self._done)
        self._remote: dict[Future, _Remote] = {}
        self.size, self._deaths = (size or worker_count()) if worker_count() > 1 else 1, 0
        if self.size > 1:
            self._count_deaths()

    @property
    def free(self) -> int:
        return self._local_free + max(0, self.size - 1 - len(self._remote))

    @property
    def _local_free(self) -> int:
        return self._local.free and not any(each.is_stranded for each in self._remote.values())

    def submit(self, items: list[Item]) -> Future:
        if self._local_free:
            return self._local.submit(items)
        call = packed(self._job), packed(items)
        future, start = self._watched(Future()), link().notice()
        self._remote[future] = _Remote(items, link().submit(*call, start), start)
        link().hand_over()
        return future

    def began_at(self, future: Future, sent_at: float) -> float:
        if (remote := self._remote.get(future)) is None:
            return sent_at
        return math.inf if remote.is_stranded and remote.copy is None else remote.began_at

    def finished(self, seconds: float) -> list[Future]:
        if not self._remote:
            return super().finished(seconds)
        scoop = link()
        if scoop.is_quiet(_POLL_MILLISECONDS) and scoop.is_ping_due:
            scoop.ping()
        scoop.queue.updateQueue()
        scoop.hand_over()
        for future, remote in list(self._remote.items()):
            if remote.start.isDone:
                remote.began_at = min(remote.began_at, time.monotonic())
            if remote.task.isDone or (remote.copy and remote.copy.done()):
                self._settle(future, remote)
        self._count_deaths()
        stranded = [each for each in self._remote.values() if each.is_stranded]
        if not stranded:
            self._take_back()
        elif self._local.free:
            # SCOOP replaces no worker, so a genome that kills them must not be given another.
            stranded[0].copy, stranded[0].began_at = self._local.submit(stranded[0].items), time.monotonic()
        return super().finished(0)

    def _count_deaths(self) -> None:
        """Nobody knows which task a dead worker held. The others will end before their turn comes here."""
        if (deaths := link().deaths) > self._deaths:
            self._deaths, self.size = deaths, max(1, min(self.size, worker_count() - deaths))
            for remote in self._remote.values():
                remote.is_stranded = True

    def _take_back(self) -> None:
        """Ask the broker for its oldest task, as a worker would."""
        scoop, now = link(), time.monotonic()
        unbegun = {each.task: each for each in self._remote.values() if each.began_at == math.inf}
        if any(now - each.sent_at > _SECONDS_TO_TAKE_BACK for each in unbegun.values()):
            scoop.queue.requestFuture()
            scoop.ping()
            is_empty = not scoop.queue.movable
            for task, remote in unbegun.items():
                # If the broker has none, a worker has taken it and keeps silent, so its time runs.
                remote.sent_at, remote.began_at = now, now if is_empty else math.inf
                remote.is_stranded = task in scoop.queue.movable
                if remote.is_stranded:
                    scoop.queue.remove(task)
            scoop.hand_over()

    def _settle(self, future: Future, remote: _Remote) -> None:
        self.release(future)
        try:
            future.set_result(
                remote.copy.result() if remote.copy and not remote.task.isDone else result_of(remote.task)
            )
        except BrokenExecutor:
            future.set_exception(WorkerDied("The evaluation killed its worker."))
        except BaseException as error:
            future.set_exception(error)

    def release(self, future: Future) -> None:
        """A task that still runs holds its worker, and others wait for that without using up their time."""
        if remote := self._remote.pop(future, None):
            # A result may overtake its notice, which is then still expected.
            if not remote.task.isDone:
                remote.task._delete()
                remote.start._delete()
            future = remote.copy or future
        if self._local.holds(future):
            self._local.release(future)

    def failure(self, error: BaseException) -> Failure:
        if isinstance(error, WorkerDied):
            # This was its second try, or else its next could kill one of SCOOP's workers.
            return Failure(RuntimeError(str(error)))
        return self._local.failure(error)

    def close(self) -> None:
        for future in list(self._remote):
            self.release(future)
        self._local.close()
