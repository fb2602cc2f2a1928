"""What runs on a worker: a call whose exception comes back as a value, so its neighbours' results survive."""

import pickle
import sys
import time
import traceback
from collections.abc import Callable
from typing import Any, NoReturn


class WorkerTraceback(Exception):
    """Where in the worker the exception below was raised."""


class Failure:
    """An exception on its way back from a worker, with the traceback that pickling would lose."""

    def __init__(self, error: Exception) -> None:
        self.error = error
        self.trace = "".join(traceback.format_exception(error))

    def __getstate__(self) -> dict[str, Any]:
        try:
            pickle.loads(pickle.dumps(self.error))
        except Exception:
            # An exception that cannot be rebuilt would hang or crash the pool that carries it.
            return {"error": RuntimeError(repr(self.error)), "trace": self.trace}
        return vars(self)

    def throw(self) -> NoReturn:
        if self.error.__traceback__ is None:
            raise self.error from WorkerTraceback(f"\n{self.trace}")
        raise self.error


def attempt(function: Callable, *args: Any) -> Any:
    """The result of a call, or its Failure."""
    began = time.monotonic()
    try:
        return function(*args)
    except Exception as error:
        return Failure(error)
    finally:
        _make_scoop_patient(time.monotonic() - began)


def _make_scoop_patient(seconds: float) -> None:
    """SCOOP takes a task for lost once it has waited 2 s for it, and has it evaluated a second time.

    It has no setting for that wait, so we stretch its constant to ten times the longest call seen.
    """
    if seconds > 0.2 and (scheduler := sys.modules.get("scoop._types")):
        vars(scheduler)["POLLING_TIME"] = max(scheduler.POLLING_TIME, int(10_000 * seconds))
