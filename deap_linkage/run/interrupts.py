"""Keeps Ctrl-C out of the moments when a result is paid for and not yet stored."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any


def uninterrupted(applies: bool = True) -> AbstractContextManager:
    """Ctrl-C takes effect when the block ends, and a second one at once."""
    is_main = applies and threading.current_thread() is threading.main_thread()
    usual = signal.getsignal(signal.SIGINT) if is_main else None
    return _holding_back(usual) if callable(usual) else nullcontext()


@contextmanager
def _holding_back(usual: Callable) -> Iterator[None]:
    held: list[tuple] = []

    def hold(*arguments: Any) -> None:
        held.append(arguments)
        if len(held) > 1:
            usual(*arguments)

    signal.signal(signal.SIGINT, hold)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
        if held:
            usual(*held[0])
