"""SCOOP as a pool, and the mending of what it does with slow tasks and dead workers.

SCOOP 0.7.2 has no settings for any of this, so it uses its private names. It is imported only if the user
has.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from functools import partial
from types import SimpleNamespace
from typing import Any

from .calls import Failure
from .job import Item, Job, work
from .pools import Pool, Processes

_POLL_MILLISECONDS = 2
# Longer than a request to the broker and its answer take.
_QUIET_MILLISECONDS = 200
# The broker is pinged this often. Its silence is borne for long, unless a death explains it.
_PING_SECONDS, _PATIENCE, _PATIENCE_AFTER_A_DEATH = 2, 120, 5


def is_running() -> bool:
    return bool(getattr(sys.modules.get("scoop"), "IS_RUNNING", False))


def _queue() -> Any:
    return sys.modules["scoop._control"].execQueue


class _Watch:
    """Stands in for the check that SCOOP makes while it waits, which sends a task again after 2 s."""

    def __init__(self) -> None:
        import zmq

        self._link = _queue().socket
        self._deaths = self._link.direct_socket.get_monitor_socket(zmq.EVENT_DISCONNECTED)
        self._next_ping, self._patience = time.monotonic() + _PING_SECONDS, _PATIENCE
        self._shutdown, self._link.shutdown = self._link.shutdown, self._close

    def __call__(self, has_backlog: bool = True) -> None:
        # While the broker still hands out tasks, the lost ones cannot be told from those that wait there.
        if self._deaths.poll(0) and not (has_backlog and self._link._poll(_QUIET_MILLISECONDS)):
            self._deaths.recv_multipart()
            self._resend()
            self._patience = _PATIENCE_AFTER_A_DEATH
        if time.monotonic() >= self._next_ping:
            self._ping()

    def _resend(self) -> None:
        scoop = sys.modules["scoop"]
        for task in list(scoop._control.futureDict.values()):
            if (
                task.id[0] == scoop.worker
                and task.greenlet is None
                and not task._ended()
                and task not in _queue()
            ):
                self._link.sendFuture(task)

    def _ping(self) -> None:
        """The broker crashes when it serves a dead worker's request, and SCOOP then waits for ever."""
        self._link.sendStatusRequest(SimpleNamespace(id=None))
        if not self._link.socket.poll(1000 * self._patience):
            raise RuntimeError(
                "SCOOP's broker has stopped, as it does when a worker dies between two evaluations. "
                "Start the program again: with a checkpoint it goes on from here."
            )
        self._next_ping = time.monotonic() + _PING_SECONDS

    def _close(self) -> None:
        self._deaths.close()
        self._shutdown()


def resend_only_after_a_death() -> None:
    if not isinstance(_queue().askForPreviousFutures, _Watch):
        _queue().askForPreviousFutures = _Watch()


def connected(origin: Any, function: Callable, *args: Any) -> Any:
    """Call a function on a worker that has connected to the origin, which thus notices if it dies."""
    if origin != sys.modules["scoop"].worker and origin not in _queue().socket.direct_socket_peers:
        _queue().socket.addPeer(origin)
        # Connecting happens in the background, and an evaluation may crash at once.
        time.sleep(0.05)
    return function(*args)


def map_as_completed(function: Callable, items: Iterable) -> Iterator:
    """SCOOP's own yields a task that was sent again twice, and then leaves another out."""
    scoop = sys.modules["scoop"]
    resend_only_after_a_death()
    # SCOOP times a function that has a name, and after cheap tasks would keep dear ones from the workers.
    nameless = partial(connected, scoop.worker, function)
    waiting = dict.fromkeys(scoop.futures.submit(nameless, item) for item in items)
    while waiting:
        for task in scoop.futures.as_completed(list(waiting)):
            if task in waiting:
                del waiting[task]
                yield task.resultValue


class Scoop(Pool):
    """The origin would stop handing out trials while it evaluates, so a local process does its share."""

    def __init__(self, job: Job, size: int | None) -> None:
        super().__init__()
        self._job, self._scoop = job, sys.modules["scoop"]
        self.size = (size or self._scoop.SIZE) if is_running() and self._scoop.SIZE > 1 else 1
        self._local = Processes(job, 1, self._done)
        self._remote: dict[Future, Any] = {}
        if self.size > 1:
            resend_only_after_a_death()

    @property
    def free(self) -> int:
        return self._local.free + self.size - 1 - len(self._remote)

    def submit(self, items: list[Item]) -> Future:
        if self._local.free:
            return self._local.submit(items)
        future = self._watched(Future())
        self._remote[future] = self._scoop.futures.submit(
            connected, self._scoop.worker, work, self._job, items
        )
        _queue().flush()
        return future

    def finished(self, seconds: float) -> list[Future]:
        if not self._remote:
            return super().finished(seconds)
        queue = _queue()
        queue.socket._poll(_POLL_MILLISECONDS)
        queue.updateQueue()
        queue.flush()
        queue.askForPreviousFutures(has_backlog=False)
        for future, task in list(self._remote.items()):
            if task._ended():
                del self._remote[future]
                task._delete()
                if task.exceptionValue is None:
                    future.set_result(task.resultValue)
                else:
                    future.set_exception(task.exceptionValue)
        return super().finished(0)

    def release(self, future: Future) -> None:
        if self._local.holds(future):
            self._local.release(future)

    def failure(self, error: BaseException) -> Failure:
        return self._local.failure(error)

    def close(self) -> None:
        self._local.close()
