"""This process's end of SCOOP, which sends no task twice and notices dead workers.

While SCOOP 0.7.2 waits, it sends a task again after 2 s. That pays twice, and the second copy can be answered
as another task or leave a worker idle for good. It has no settings for this, so its private names are used.
It is imported only if the user has.
"""

from __future__ import annotations

import pickle
import sys
import time
import warnings
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from functools import cache, partial
from typing import Any

from .calls import Failure

# The broker is pinged this often. Its silence is borne for long, unless a death explains it.
_PING_SECONDS, _PATIENCE, _PATIENCE_AFTER_A_DEATH = 2, 120, 5
# Behind a firewall a worker never connects, and answers through the broker.
_SECONDS_TO_CONNECT = 5


def worker_count() -> int:
    """With the origin; 1 if the program was not started by SCOOP."""
    scoop = sys.modules.get("scoop")
    return scoop.SIZE if scoop is not None and scoop.IS_RUNNING else 1


class Link:
    def __init__(self) -> None:
        import zmq

        self._scoop = sys.modules["scoop"]
        self.queue, self._sockets = self._scoop._control.execQueue, _sockets()
        self._monitor = self._sockets.direct_socket.get_monitor_socket(zmq.EVENT_DISCONNECTED)
        self._shutdown, self._sockets.shutdown = self._sockets.shutdown, self._close
        self._resend, self.queue.askForPreviousFutures = self.queue.askForPreviousFutures, self._while_idle
        self._deaths, self._next_ping = 0, time.monotonic() + _PING_SECONDS
        #: While there are any, they are called in place of SCOOP's sending again.
        self.idle_callbacks: list[Callable[[], None]] = []

    def _while_idle(self) -> None:
        for callback in self.idle_callbacks or [self._resend]:
            callback()

    @property
    def deaths(self) -> int:
        while self._monitor.poll(0):
            self._monitor.recv_multipart()
            self._deaths += 1
            warnings.warn(f"SCOOP has lost {self._deaths} worker(s), and replaces none.", stacklevel=1)
        return self._deaths

    def submit(self, function: bytes, argument: bytes, start: Any = None) -> Any:
        """The latest task stays here until ``hand_over``. A notice ``start`` ends when a worker begins it."""
        # SCOOP times a function that has a name, and after cheap tasks would keep dear ones from the workers.
        nameless = partial(_run, self._scoop.worker, start and _ended(start), function)
        return self._scoop.futures.submit(nameless, argument)

    def notice(self) -> Any:
        """A future that no worker runs, and that a message ends."""
        return self._scoop._types.Future(self._scoop._control.current.id, None)

    def echo(self, notice: Any) -> None:
        """End a notice by way of the broker, which keeps the order of its messages."""
        _send_by_broker(self._scoop.worker, _ended(notice))

    def hand_over(self) -> None:
        """Give the broker the tasks that wait here. SCOOP's flush would send finished ones too."""
        while self.queue.movable:
            task = self.queue.movable.popleft()
            if task.id[0] != self._scoop.worker:
                task._delete()
            self._sockets.sendFuture(task)

    def is_quiet(self, milliseconds: int) -> bool:
        return not self._sockets._poll(milliseconds)

    @property
    def is_ping_due(self) -> bool:
        return time.monotonic() >= self._next_ping

    def ping(self) -> None:
        """Take in all that the broker has for us."""
        self.echo(notice := self.notice())
        while not notice.isDone:
            self.await_broker()
            self.queue.updateQueue()

    def await_broker(self) -> None:
        """It crashes when it serves a dead worker's request, and SCOOP then waits for ever."""
        if not self._sockets.socket.poll(1000 * (_PATIENCE_AFTER_A_DEATH if self.deaths else _PATIENCE)):
            raise RuntimeError(
                "SCOOP's broker has stopped, as it does when a worker dies between two evaluations. "
                "Start the program again: with a checkpoint it goes on from here."
            )
        self._next_ping = time.monotonic() + _PING_SECONDS

    def _close(self) -> None:
        self._monitor.close()
        self._shutdown()


link = cache(Link)


def packed(value: Any) -> bytes:
    try:
        return pickle.dumps(value)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise TypeError(
            f"SCOOP cannot send this to its workers ({error}). Define functions at the top of a module, "
            "and open files, connections and locks inside them."
        ) from error


def result_of(task: Any) -> Any:
    if task.exceptionValue is not None:
        raise task.exceptionValue
    result = pickle.loads(task.resultValue)
    return result.throw() if isinstance(result, Failure) else result


def _run(origin: bytes, start: bytes | None, function: bytes, argument: bytes) -> bytes:
    """If SCOOP did the pickling, a failure would shut every worker down, and a crash go unnoticed."""
    if origin != sys.modules["scoop"].worker:
        _await_connection(origin)
    if start:
        _send_by_broker(origin, start)
    try:
        return pickle.dumps(pickle.loads(function)(pickle.loads(argument)))
    except BaseException as error:
        # SCOOP would raise it in whichever map is waiting by then.
        return pickle.dumps(Failure(error))


@cache
def _await_connection(origin: bytes) -> None:
    """The origin notices a death by this connection, which SCOOP makes in the background."""
    import zmq
    from scoop._comm.scoopzmq import STATUS_ANS, STATUS_GIVEN

    ignored = [origin, STATUS_ANS, pickle.dumps(None), STATUS_GIVEN]
    deadline = time.monotonic() + _SECONDS_TO_CONNECT
    while time.monotonic() < deadline:
        with suppress(zmq.ZMQError):
            return _sockets().direct_socket.send_multipart(ignored, zmq.NOBLOCK)
        time.sleep(0.001)


def _ended(notice: Any) -> bytes:
    twin = copy(notice)
    twin.isDone = True
    return pickle.dumps(twin)


def _send_by_broker(receiver: bytes, future: bytes) -> None:
    from scoop._comm.scoopzmq import REPLY

    _sockets().socket.send_multipart([REPLY, future, receiver])


@cache
def _sockets() -> Any:
    """A thread of SCOOP's sends reports that can land inside another message, so they wait for the next."""
    from scoop._comm.scoopzmq import STATUS_UPDATE

    sockets = sys.modules["scoop._control"].execQueue.socket
    send, reports = sockets.socket.send_multipart, deque[list](maxlen=1)

    def send_in_turn(parts: list) -> None:
        if parts[0] == STATUS_UPDATE:
            reports.append(parts)
            return
        send(parts)
        if reports:
            send(reports.pop())

    sockets.socket.send_multipart = send_in_turn
    return sockets
