"""What a worker needs in order to evaluate, and how it gets there."""

from __future__ import annotations

import io
import pickle
import time
from collections.abc import Callable
from functools import cached_property, lru_cache
from itertools import repeat
from operator import length_hint
from typing import Any

import cloudpickle
from deap.creator import MetaCreator

from ..record.entry import Result
from ..space.base import Keys
from ..space.individuals import Individual
from .calls import Failure, outcome_of

#: A genome's key, and its individual if the worker cannot build that.
Item = tuple[bytes, Individual]


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, MetaCreator):
            # A creator class travels as its recipe, even after a notebook has given its name to another.
            return MetaCreator.__reduce__(value)
        if type(value) is repeat and length_hint(value, -1) < 0:
            # DeltaPenalty holds an endless one, and Python 3.14 no longer pickles those.
            return repeat, (next(value),)
        return super().reducer_override(value)


class Job:
    """The fitness function and the genes. It is pickled once, by value, and only if it leaves the process."""

    def __init__(self, evaluate: Callable, space: Keys, build: Callable | None, objectives: int) -> None:
        self._parts = evaluate, space, build, objectives

    def __call__(self, items: list[Item]) -> tuple[list[Result | Failure], float]:
        """Each item's outcome, and the seconds that they took."""
        (evaluate, space, build, objectives), began = self._parts, time.perf_counter()
        outcomes = [
            outcome_of(evaluate, build(space.genes(key)) if build else individual, key, space, objectives)
            for key, individual in items
        ]
        return outcomes, time.perf_counter() - began

    @cached_property
    def _pickled(self) -> bytes:
        try:
            _Pickler(buffer := io.BytesIO()).dump(self._parts)
        except Exception as error:
            raise TypeError(
                f"evaluate or a gene's value cannot be sent to another process ({error}). Open files, "
                "connections and locks inside evaluate, or pass a ThreadPoolExecutor as executor=."
            ) from error
        return buffer.getvalue()

    def __reduce__(self) -> tuple:
        return _received, (self._pickled,)


@lru_cache(maxsize=1)
def _received(pickled: bytes) -> Job:
    job = Job(*pickle.loads(pickled))
    # A scheduler may have to pass it on.
    job._pickled = pickled
    return job


def work(job: Job, items: list[Item]) -> tuple[list[Result | Failure], float]:
    return job(items)
