"""How a run stands: its best individuals, and whether it has anything to follow."""

from __future__ import annotations

import warnings
from typing import Any

from ..genome.individuals import Individual, make_comparable
from ..ranking import Score, score_from
from .leaders import Leaders

_FLAT_EVALUATIONS_TO_WARN, _FLAT_EVALUATIONS_TO_WARN_AT_THE_END = 100, 20


class Standing:
    """Takes each new result once."""

    def __init__(self, keep: int, target: list[float] | None, halloffame: Any) -> None:
        self.leaders, self._target, self._halloffame = Leaders(keep), target, halloffame
        #: The best fitness, as the log shows it.
        self.best: Any = None
        self.nan = self.since_best = 0
        self.reached_target = False
        self._goal: Score | None = None
        self._first_score: Score | None = None
        #: How many results have tied with the first; None once one has not, or the user has been told.
        self._ties: int | None = 0

    def begin(self, example: Individual) -> None:
        weights = example.fitness.weights
        if self._target is not None:
            if len(self._target) != len(weights):
                raise ValueError(f"target has {len(self._target)} value(s). Give one for each of {weights}.")
            self._goal = tuple(value * weight for value, weight in zip(self._target, weights, strict=True))
        make_comparable(self._halloffame, example)

    def add(self, individual: Individual) -> None:
        """Take an individual that has just been evaluated."""
        self.since_best += 1
        score = self.rank(individual)
        self.nan += not score
        if self._ties is not None:
            self._first_score = score if self._first_score is None else self._first_score
            self._ties = self._ties + 1 if score == self._first_score else None
            # A climber may well spend a sweep on genes that do nothing.
            self._warn_if_flat(_FLAT_EVALUATIONS_TO_WARN + 2 * len(individual))

    def rank(self, individual: Individual) -> Score:
        score = score_from(individual.fitness.wvalues)
        if not score:
            return score
        if score > self.leaders.best_score:
            values = individual.fitness.values
            self.best, self.since_best = values[0] if len(values) == 1 else values, 0
            self.reached_target = self._goal is not None and score >= self._goal
        self.leaders.offer(individual, score)
        if self._halloffame is not None:
            self._halloffame.update([individual])
        return score

    def end(self) -> None:
        self._warn_if_flat(_FLAT_EVALUATIONS_TO_WARN_AT_THE_END)

    def _warn_if_flat(self, least: int) -> None:
        if self._ties is not None and self._ties >= least:
            ties, self._ties = self._ties, None
            warnings.warn(
                f"All {ties} evaluations so far scored {'the same' if self._first_score else 'NaN'}, so the "
                "search has nothing to follow. A flat penalty is the usual cause: make it grow with the "
                "distance from feasibility, as DeltaPenalty's third argument does.",
                stacklevel=1,
            )
