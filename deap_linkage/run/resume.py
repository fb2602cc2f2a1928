"""Resuming by replay: the run starts again from the same random state, and is answered from the file."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator

from ..ranking import same_fitness, score_from
from .cache import Result
from .checkpoint import Checkpoint, Stored

_REPEATS_TO_MEASURE_NOISE = 4
_NOISE_ALLOWANCE = 8
_GENOMES_SEARCHED_FOR_REPEATS = 10_000


class Replay:
    """The stored evaluations that the run has not yet asked for."""

    def __init__(self, stored: Iterator[Stored]) -> None:
        self._stored = stored
        self._next = next(stored, None)
        self._unclaimed: dict[str, list[Stored]] = defaultdict(list)

    def __bool__(self) -> bool:
        return self._next is not None or bool(self._unclaimed)

    def take(self, generation: int, genome: str) -> Result | None:
        while self._next is not None and self._next.generation == generation:
            self._unclaimed[self._next.genome].append(self._next)
            self._next = next(self._stored, None)
        if genome not in self._unclaimed:
            return None
        found = self._unclaimed[genome].pop(0)
        if not self._unclaimed[genome]:
            del self._unclaimed[genome]
        return found.result

    def drain(self) -> Iterator[Stored]:
        """All that is left, for a run that has left the stored path."""
        while self._unclaimed:
            yield from self._unclaimed.pop(next(iter(self._unclaimed)))
        while (stored := self._next) is not None:
            self._next = next(self._stored, None)
            yield stored


def verify(checkpoint: Checkpoint, weights: tuple[float, ...], evaluate: Callable[[str], Result]) -> None:
    """Refuse a changed fitness function. Nothing short of calling it tells, so two genomes are paid again."""
    first: dict[str, Stored] = {}
    best, best_score, noise = None, None, 0.0
    for stored in checkpoint.stored():
        score = score_from(
            tuple(value * weight for value, weight in zip(stored.result.values, weights, strict=True))
        )
        if not score:
            # A failed evaluation need not fail again.
            continue
        if best_score is None or score > best_score:
            best, best_score = stored, score
        if stored.genome in first:
            noise = max(noise, _distance(first[stored.genome].result, stored.result))
        elif len(first) < _GENOMES_SEARCHED_FOR_REPEATS:
            first[stored.genome] = stored
    if best is None:
        return
    # The best matters most, and the first is the least like it.
    for stored in dict.fromkeys([best, next(iter(first.values()))]):
        fresh = evaluate(stored.genome)
        if same_fitness(fresh.values, stored.result.values):
            continue
        repeats = [fresh, *(evaluate(stored.genome) for _ in range(_REPEATS_TO_MEASURE_NOISE))]
        spread = max(noise, *(_distance(one, other) for one in repeats for other in repeats))
        if min(_distance(stored.result, each) for each in repeats) > _NOISE_ALLOWANCE * spread:
            raise checkpoint.refusal(
                f"is from a different fitness function: the genome {stored.genome:.200} scored "
                f"{stored.result.values} then, and scores {fresh.values} now",
                "Use another path, or pass verify=False if the function is the same and only erratic.",
            )


def _distance(first: Result, second: Result) -> float:
    if same_fitness(first.values, second.values):
        return 0.0
    gaps = (abs(a - b) for a, b in zip(first.values, second.values, strict=True))
    return max(math.inf if gap != gap else gap for gap in gaps)
