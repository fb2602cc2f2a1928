"""Evaluating a batch at a time, through ``toolbox.map``."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from ..record.entry import Result
from ..space.individuals import Individual, are_same, attributes_of, genes_of
from .calls import Call, Failure, Traces, checked, outcome_of, traced
from .interrupts import uninterrupted
from .parallel import ChunkedMap, unordered
from .sources import Source

# Travels with each individual, so that a map that drops or reorders results cannot mislabel the others.
_POSITION = "_position_in_batch"


class _Answer(tuple):
    """Fitness values to any map that looks at them, with more attached for us."""

    position: int
    returned: Any
    traces: Traces


class _Finished(list):
    """The answers given in this process, which a map that raises would take with it. It travels empty."""

    def __reduce_ex__(self, protocol: Any) -> tuple:
        return _Finished, ()


def _evaluate(
    evaluate: Callable, catches: bool, finished: _Finished, individual: Individual, *args: Any, **kwargs: Any
) -> Any:
    position = getattr(individual, "__dict__", {}).pop(_POSITION, None)
    if position is None or args or kwargs:
        # The map has passed something of its own making, such as a plain list or the whole batch.
        return evaluate(individual, *args, **kwargs)
    try:
        returned, traces = traced(evaluate, individual)
    except Exception as error:
        if not catches:
            setattr(error, _POSITION, position)
            raise
        returned, traces = Failure(error), Traces()
    answer = _Answer(returned if isinstance(returned, tuple | list) else (returned,))
    answer.position, answer.returned, answer.traces = position, returned, traces
    finished.append(answer)
    return answer


class Batches:
    """It has the interface of ``Dispatcher``, with nothing in flight between calls."""

    width, running = None, 0

    def __init__(self, toolbox: Any, source: Source, skips: bool) -> None:
        self._source, self._evaluate, self._skips = source, toolbox.evaluate, skips
        inner, self._sent = toolbox.map, time.time_ns()
        if isinstance(inner, partial) and not inner.args and not inner.keywords:
            inner = inner.func
        self.is_serial = inner is map
        inner = ChunkedMap(inner) if unordered(inner) else inner
        self.is_parallel = isinstance(inner, ChunkedMap)
        self._map = inner.stream if self.is_parallel else inner

    def abandon(self) -> None:
        """Nothing is in flight."""

    def close(self) -> None:
        """The map is the user's."""

    def results(
        self, queue: deque[Call], most: float, deadline: float
    ) -> Generator[tuple[Call, Result | Failure], None, None]:
        """Make up to ``most`` of these calls, and yield each result as it comes."""
        if not self.is_serial:
            yield from self._mapped([queue.popleft() for _ in range(int(min(most, len(queue))))])
            return
        source, objectives = self._source, len(self._source.weights)
        while queue and most > 0:
            call, most = queue.popleft(), most - 1
            outcome = outcome_of(
                self._evaluate, source.individual_for(call), call.key, source.space, objectives
            )
            yield call, outcome
            if (
                isinstance(outcome, Failure) and (outcome.is_misuse or not self._skips)
            ) or time.monotonic() >= deadline:
                return

    def _mapped(self, calls: list[Call]) -> Iterator[tuple[Call, Result | Failure]]:
        source, finished = self._source, _Finished()
        individuals = list(map(source.individual_for, calls))
        sent = list(map(genes_of, individuals))
        # Numbers are never used twice, since a map with a cache gives back the answers of earlier batches.
        first, self._sent = self._sent, self._sent + len(calls)
        unanswered = set(range(len(calls)))
        for position, individual in enumerate(individuals, first):
            setattr(individual, _POSITION, position)

        def outcome(position: int, returned: Any, traces: Traces) -> tuple[Call, Result | Failure]:
            unanswered.discard(position)
            if not isinstance(returned, Failure):
                returned = checked(returned, traces, calls[position].key, source.space, len(source.weights))
            return calls[position], returned

        def outcomes(answers: Iterable) -> Iterator[tuple[Call, Result | Failure]]:
            count = 0
            for count, answer in enumerate(answers, 1):
                _check_count(max(count, len(calls)), len(calls))
                if isinstance(answer, _Answer):
                    position = answer.position - first if answer.position - first in unanswered else count - 1
                    yield outcome(position, answer.returned, answer.traces)
                    continue
                vars(individual := individuals[count - 1]).pop(_POSITION, None)
                repaired = None if are_same(genes := genes_of(individual), sent[count - 1]) else genes
                yield outcome(count - 1, answer, Traces(repaired, attributes_of(individual)))
            _check_count(count, len(calls))

        try:
            # A map of the user's own may mean to catch evaluate's exceptions itself.
            task = partial(_evaluate, self._evaluate, self._skips or self.is_parallel, finished)
            answers = self._map(task, individuals.copy()) if calls else ()
            if is_complete := isinstance(answers, list | tuple | np.ndarray):
                finished.clear()
                _check_count(len(answers), len(calls))
            with uninterrupted(is_complete):
                yield from outcomes(answers)
        except (Exception, KeyboardInterrupt) as error:
            for answer in finished.copy():
                if answer.position - first in unanswered:
                    yield outcome(answer.position - first, answer.returned, answer.traces)
            if not hasattr(error, _POSITION):
                raise
            yield calls[vars(error).pop(_POSITION) - first], Failure(error)
        finally:
            for individual in individuals:
                vars(individual).pop(_POSITION, None)


def _check_count(returned: int, sent: int) -> None:
    if returned != sent:
        raise RuntimeError(
            f"toolbox.map returned {returned} results for {sent} individuals. "
            "Register a map that returns one result for each, in order."
        )
