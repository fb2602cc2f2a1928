"""Grows a Pareto front with the mutants and crosses of its members that the models expect most from.

A candidate's merit is its expected maximin improvement (Svenson and Santner 2016): how far it would stand
out from the front, in the objective where it does so most.
"""

from __future__ import annotations

from itertools import islice

import numpy as np

from ..ranking import HUGE, crowding
from ..space.product import ProductSpace
from .context import Context, Task
from .guided import FIRST_ROWS, beam_search
from .predictor import WINDOW, Predictor
from .scheduler import Part

# Each round of the search scores this many moves from the best few of the last round.
_CANDIDATES, _ROUNDS, _BEAM = 160, 3, 12
# The share of the first round that are crosses, and how many members around the centre are parents.
_CROSS, _REACH = 0.3, 12
# The expectation is over this many draws from the models, in opposite pairs.
_SAMPLES = 4
# One search gives one row at first, one more for each so many evaluations, and this many in the end.
_EVALUATIONS_FOR_A_PICK, _PICKS = 64, 8
# Candidates are compared with this many points of the front at most: those nearest the centre.
_MOST_RIVALS = 60
# Past the models' window, this share of the searches among numbers leap instead.
_LEAPS = 0.2


def margins(points: np.ndarray, rivals: np.ndarray) -> np.ndarray:
    """By how much each point escapes being dominated. The last axis holds the objectives."""
    excess = points[..., 0, None] - rivals[:, 0]
    for objective in range(1, rivals.shape[1]):
        np.maximum(excess, points[..., objective, None] - rivals[:, objective], out=excess)
    return excess.min(axis=-1)


class Screening(Part):
    share = 1.0

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context, self._predictor = context, Predictor(context.record)
        self._queue: list[np.ndarray] = []
        self._has_numbers = isinstance(context.space, ProductSpace) and context.space.numeric.any()

    @property
    def leads(self) -> bool:
        return self._context.record.count < self._predictor.size or self._context.record.best is None

    def task(self) -> Task[None] | None:
        context = self._context
        if len(context.record.entries) < FIRST_ROWS or not context.record.front:
            return self._try(context.space.random(1, context.rng)[0])
        self._queue = self._queue or self._choose()
        return self._try(self._queue.pop(0)) if self._queue else None

    def _try(self, row: np.ndarray) -> Task[None]:
        yield from self._context.score(row)

    def _leaps(self, parents: np.ndarray) -> list[np.ndarray]:
        """Draws a weighty gene anew. A local model knows nothing of a piece of the front that lies apart."""
        space, rng = self._context.space, self._context.rng
        assert isinstance(space, ProductSpace)
        odds = np.bincount(space.feature_genes, self._predictor.shares, space.length) ** 2
        genes = rng.choice(space.length, len(parents), p=odds / odds.sum()).tolist()
        return [space.redrawn(row[None], gene, rng)[0] for row, gene in zip(parents, genes, strict=True)]

    def _choose(self) -> list[np.ndarray]:
        context = self._context
        space = self._context.space
        rng = self._context.rng
        predictor = self._predictor
        front = context.record.front
        assert front is not None
        points = np.clip(front.points, -HUGE, HUGE)
        # The lonelier a point, the likelier it is to be the centre.
        some = rng.permutation(len(points))[: 8 * _MOST_RIVALS]
        room = crowding(points[some]) + 1e-9
        centre = some[rng.choice(len(some), p=room / room.sum())]
        spread = np.ptp(points, axis=0)
        near = np.argsort(np.abs((points - points[centre]) / (spread + 1 / HUGE)).sum(axis=1))[:_MOST_RIVALS]
        members = space.rows([front.entries[place].key for place in near.tolist()])
        # While the models hold every evaluation they know the whole front, and later only the centre's part.
        reach = len(members) if context.record.count < WINDOW else _REACH
        parents = members[
            np.minimum(rng.integers(len(members), size=_CANDIDATES), rng.integers(reach, size=_CANDIDATES))
        ]
        if self._has_numbers and context.record.count >= predictor.size > 0 and rng.random() < _LEAPS:
            return self._leaps(parents[:_PICKS])
        donors = members[rng.integers(len(members), size=_CANDIDATES)]
        is_crossed = rng.random((_CANDIDATES, 1)) < _CROSS * (len(members) > 1)
        first = np.where(is_crossed, space.cross(parents, donors, rng), space.neighbours(parents, rng))
        if not predictor.size:
            return list(first[:_PICKS])
        predictor.focus(members[0])
        scale = spread + predictor.values.std(axis=0) + 1 / HUGE
        rivals, luck = points[near] / scale, rng.normal(size=(_SAMPLES // 2, 1, len(scale)))
        luck = np.concatenate([luck, -luck])

        def merits(means: np.ndarray, deviations: np.ndarray, feasible: np.ndarray) -> np.ndarray:
            outcomes = margins((means + luck * deviations) / scale, rivals)
            # Among candidates that promise nothing, the near misses come first.
            return (
                np.maximum(outcomes, 0).mean(axis=0) + 1e-3 / (1 + 30 * np.maximum(-outcomes.max(axis=0), 0))
            ) * feasible**2

        rows, _ = beam_search(
            space, first, lambda rows: merits(*predictor.predict(rows)), _ROUNDS, rng, _BEAM, _CANDIDATES
        )
        count = max(
            min(_PICKS, 1 + context.record.count // _EVALUATIONS_FOR_A_PICK), len(context.in_flight) // 4
        )
        rows = space.rows([row.tobytes() for row in islice(filter(context.is_worth_trying, rows), 8 * count)])
        if len(rows) == 0:
            return []
        if context.in_flight:
            expected = predictor.predict(space.rows(list(context.in_flight)[-_MOST_RIVALS:]))[0]
            rivals = np.vstack([rivals, expected / scale])
        predictions, chosen = predictor.predict(rows), list[int]()
        for _ in range(min(count, len(rows))):
            merit = merits(*predictions)
            merit[chosen] = -np.inf
            chosen.append(int(merit.argmax()))
            rivals = np.vstack([rivals, predictions[0][chosen[-1]] / scale])
        return list(rows[chosen])
