"""Calling the user's fitness function through their map, and checking what comes back."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from ..genome.individuals import Individual, describe, genes_of
from ..genome.text import GenomeText
from .cache import Result
from .parallel import ChunkedMap, unordered
from .workers import Failure, attempt

# Travels with each individual, so that a map that drops or reorders results cannot mislabel the others.
_POSITION = "_position_in_batch"


class _Answer(NamedTuple):
    returned: Any
    repaired: list | None = None
    position: int | None = None


def _evaluate(evaluate: Callable, individual: Individual) -> _Answer:
    """A worker changes only its own copy, so a repaired genome is sent back with the fitness."""
    before = genes_of(individual)
    returned = evaluate(individual)
    after = genes_of(individual)
    return _Answer(returned, None if after == before else after, vars(individual).get(_POSITION))


class Caller:
    """``toolbox.evaluate`` over ``toolbox.map``."""

    def __init__(self, toolbox: Any, text: GenomeText) -> None:
        self._task, self._text = partial(attempt, _evaluate, toolbox.evaluate), text
        inner = getattr(toolbox.map, "func", toolbox.map)
        self.serial = inner is map
        if unordered(inner):
            inner = ChunkedMap(inner)
        self.parallel = isinstance(inner, ChunkedMap)
        self._map = inner.stream if isinstance(inner, ChunkedMap) else toolbox.map

    def results(self, individuals: list[Individual], genomes: list[str]) -> Iterator[tuple[int, Result]]:
        """Yield each position and its result as it arrives. An error comes after all that was paid for."""
        first_failure, count, objectives = None, 0, len(individuals[0].fitness.weights)
        for position, individual in enumerate(() if self.serial else individuals):
            setattr(individual, _POSITION, position)
        answers = self._map(self._task, individuals)
        if isinstance(answers, (list, tuple, np.ndarray)):
            _check_count(len(answers), len(individuals))
        for count, answer in enumerate(answers, 1):
            _check_count(max(count, len(individuals)), len(individuals))
            if not isinstance(answer, (_Answer, Failure)):
                # A map that scores the whole batch by itself returns plain fitness values.
                answer = _Answer(answer)
            if isinstance(answer, _Answer):
                position = count - 1 if answer.position is None else answer.position
                individuals[position].__dict__.pop(_POSITION, None)
                answer = attempt(self._result, answer, genomes[position], objectives)
            if isinstance(answer, Result):
                yield position, answer
                continue
            # Other workers have gone on, and their results are worth waiting for.
            first_failure = first_failure or answer
            if self.serial:
                break
        if first_failure is not None:
            first_failure.throw()
        _check_count(count, len(individuals))

    def _result(self, answer: _Answer, genome: str, objectives: int) -> Result:
        returned, repaired, _ = answer
        values = _numbers(returned)
        if values is None or len(values) != objectives:
            raise (TypeError if values is None else ValueError)(
                f"evaluate returned {returned!r} for the genome {describe(json.loads(genome))}. "
                f"It must return {objectives} number(s), one for each of fitness.weights; "
                "return NaN for a failed evaluation."
            )
        return Result(values, None if repaired is None else self._text.write(repaired))


def _numbers(returned: Any) -> tuple[float, ...] | None:
    if type(returned) is float:
        return (returned,)
    if type(returned) is tuple and {int, float}.issuperset(map(type, returned)):
        return returned
    listed = returned if isinstance(returned, tuple | list) else [returned]
    values = [value for part in listed for value in np.ravel(part).tolist()]
    if not all(isinstance(value, Number) and not isinstance(value, complex) for value in values):
        return None
    return tuple(value if type(value) is int else float(value) for value in values)


def _check_count(returned: int, sent: int) -> None:
    if returned != sent:
        raise RuntimeError(
            f"toolbox.map returned {returned} results for {sent} individuals. "
            "Register a map that returns one result for each, in order."
        )
