"""Bayesian optimisation in a neighbourhood of the best rows, which makes the most of a small budget.

It builds on expected improvement (Jones, Schonlau and Welch 1998), local models (Eriksson et al. 2019, TuRBO)
and acquisition by local search (Wan et al. 2021, Casmopolitan).
"""

from __future__ import annotations

import math
import statistics
from collections.abc import Callable
from itertools import islice

import numpy as np

from ..space.base import Space
from ..space.product import ProductSpace
from .context import Context, Task, value_of
from .predictor import WINDOW, Predictor
from .scheduler import Part

#: A model needs a few rows to start from, and one more for each of the first few numbers.
FIRST_ROWS = 5
# Each round of the search for the next row scores this many moves from the best few of the last round.
_CANDIDATES, _ROUNDS, _BEAM = 96, 4, 3
# Most moves start from the best row, and the rest from its runners-up.
_FROM_THE_BEST, _RUNNERS_UP = 0.9, 5
# Numbers also get candidates from the whole space, and from a cloud around the best row.
_RANDOM_CANDIDATES, _CLOUD = 192, 64
# Among more numbers than this, a random row is never worth an evaluation.
_MOST_EXPLORED = 10
_SHARE, _LEAST_SHARE = 3.0, 0.01
# With thousands of features a model learns little and is slow, so its window shrinks to this many cells.
_MOST_CELLS = 250_000
# It leads until it has tried this many times a row's neighbours without a gain.
_PATIENCE = 4
# With numbers, tiny gains never end. So once gains are under this share of the first ones, up to a
# quarter of the
# rows are chosen from the whole space, by their mean and this many deviations.
_TINY_GAIN, _MOST_EXPLORING, _HOPE = 0.02, 0.25, 4.0
# With many in flight, one search gives a row for each this many of them.
_IN_FLIGHT_FOR_A_ROW = 16


def expected_improvement(gains: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    from scipy.special import ndtr

    z = np.clip(gains / (deviations + 1e-300), -30, 1e9)
    return deviations * (z * ndtr(z) + np.exp(-z * z / 2) / math.sqrt(2 * math.pi))


def beam_search(
    space: Space,
    first: np.ndarray,
    merit: Callable[[np.ndarray], np.ndarray],
    rounds: int,
    rng: np.random.Generator,
    beam: int,
    width: int,
) -> tuple[np.ndarray, np.ndarray]:
    """These rows and moves on from the best of them, with their merits, the highest first."""
    seen: set[bytes] = set()
    pool, merits, rows = [], [], first
    for _ in range(rounds):
        keys = [key for key in dict.fromkeys(row.tobytes() for row in rows) if key not in seen]
        if not keys:
            break
        seen.update(keys)
        pool.append(space.rows(keys))
        merits.append(merit(pool[-1]))
        best = pool[-1][np.argsort(-merits[-1])[:beam]]
        rows = space.neighbours(best[rng.integers(len(best), size=width)], rng)
    order = np.argsort(-np.concatenate(merits), kind="stable")
    return np.vstack(pool)[order], np.concatenate(merits)[order]


class Guided(Part):
    def __init__(self, context: Context) -> None:
        super().__init__()
        space = context.space
        window = max(2 * FIRST_ROWS, min(WINDOW, _MOST_CELLS // (1 + len(space.feature_groups))))
        self._context, self._predictor = context, Predictor(context.record, window)
        assert isinstance(space, ProductSpace)
        #: The genes that are known to be numbers.
        self._numbers = np.flatnonzero(space.is_declared_number | space.numeric)
        self._queue: list[np.ndarray] = []
        self._design_size = FIRST_ROWS + min(len(self._numbers), FIRST_ROWS)
        #: Evaluations since the last real gain, and the values that the search began with.
        self._idle, self._first_values = 0, list[float]()
        self._design: list[np.ndarray] = []

    @property
    def leads(self) -> bool:
        """Whether the other parts are to wait: while the model holds every evaluation and still finds
        gains.
        """
        record, patience = self._context.record, _PATIENCE * self._context.space.move_count
        is_young = record.count < self._predictor.size and record.count - record.gained_at < patience
        return is_young or record.best is None

    @property
    def share(self) -> float:
        """Past its window it sees less and less of the record, and costs far more time than other parts."""
        return (
            math.inf
            if self.leads
            else _SHARE * min(1, (self._predictor.size + 1) / (self._context.record.count + 1)) ** 3
        )

    def task(self) -> Task[None] | None:
        context, predictor = self._context, self._predictor
        if len(context.record.entries) < self._design_size or context.record.best is None:
            self._design = self._design or list(self._spread_rows())
            return self._try(self._design.pop())
        if self.share < _LEAST_SHARE:
            return None
        if not self._queue:
            if predictor.is_stale:
                predictor.focus(context.elite)
            predictor.catch_up(context.in_flight)
            self._queue = self._choose(1 + len(context.in_flight) // _IN_FLIGHT_FOR_A_ROW)
        return self._try(self._queue.pop()) if self._queue else None

    def _spread_rows(self) -> np.ndarray:
        """A Latin hypercube. The very first row has its numbers in the middle of their ranges."""
        space, rng, count = self._context.space, self._context.rng, self._design_size
        assert isinstance(space, ProductSpace)
        units = (
            rng.random((count, space.length)).argsort(axis=0) + rng.random((count, space.length))
        ) / count
        if not self.spent:
            units[-1, self._numbers] = 0.5
        return space.from_units(units)

    def _try(self, row: np.ndarray) -> Task[None]:
        context, before = self._context, value_of(self._context.elite_score)
        value = value_of((yield from context.score(row)))
        if self.spent <= self._design_size and math.isfinite(value):
            self._first_values.append(value)
        start = statistics.median(self._first_values or [before])
        self._idle = 0 if value - before > _TINY_GAIN * (before - start) else self._idle + 1

    def _choose(self, count: int) -> list[np.ndarray]:
        context, space, rng, predictor = (
            self._context,
            self._context.space,
            self._context.rng,
            self._predictor,
        )
        values, has_numbers = predictor.values[:, 0], len(self._numbers) > 0
        # Ties are broken at random, so that the search drifts over a plateau.
        top = predictor.rows[np.argsort(1e-9 * rng.random(len(values)) - values)[:_RUNNERS_UP]]
        mark = predictor.predict(top)[0].max() if context.record.race else values.max()

        def merit(rows: np.ndarray) -> np.ndarray:
            means, deviations, _ = predictor.predict(rows)
            return expected_improvement(means[:, 0] - mark, deviations[:, 0])

        parents = top[rng.integers(len(top), size=_CANDIDATES) * (rng.random(_CANDIDATES) > _FROM_THE_BEST)]
        first = space.neighbours(parents, rng) if np.ptp(values) else space.random(_CANDIDATES, rng)
        if has_numbers:
            anywhere = space.random(_RANDOM_CANDIDATES, rng)
            is_small = len(self._numbers) <= _MOST_EXPLORED
            if is_small and rng.random() < _MOST_EXPLORING * self._idle / (self._idle + space.move_count / 4):
                means, deviations, _ = predictor.predict(anywhere)
                return [anywhere[(means + _HOPE * deviations).argmax()]]
            first = np.vstack([first, anywhere[: None if is_small else _BEAM], self._cloud(top[0], values)])
        rows, _ = beam_search(space, first, merit, _ROUNDS - has_numbers, rng, _BEAM, _CANDIDATES)
        chosen = list(islice(filter(context.is_new, rows), 4 * count - 3))
        return chosen[:1] + [chosen[each] for each in rng.permutation(len(chosen))[: count - 1]]

    def _cloud(self, centre: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Moves of all numbers at once, along differences between good rows, which follow a valley."""
        space, rng, genes = self._context.space, self._context.rng, self._numbers
        assert isinstance(space, ProductSpace)
        good = space.scale.units(
            self._predictor.rows[np.argsort(-values)[: 4 + 2 * len(genes)]][:, genes], genes
        )
        mixes = (
            rng.normal(size=(_CLOUD, len(good))) * 0.03 ** rng.random((_CLOUD, 1)) * 2 / math.sqrt(len(good))
        )
        rows = np.tile(centre, (_CLOUD, 1))
        rows[:, genes] = space.scale.rows(
            space.scale.units(centre[genes], genes) + mixes @ (good - good.mean(axis=0)), genes
        )
        return space.canonical(rows)
