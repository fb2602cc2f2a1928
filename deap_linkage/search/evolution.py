"""CMA-ES over the numbers (Hansen 2016), for kinks, penalties and noise that defeat gradients."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..ranking import ranks
from ..space.product import ProductSpace
from .context import Context, Task
from .scheduler import Part

# Past this many numbers a full covariance costs too much, and only each one's own variance is learned.
_MOST_CORRELATED = 100
# The step size from a random start, in units of the ranges.
_WIDE_SIGMA = 0.2
# The first shape is that of the best rows, which lie along a valley, plus a small ball. Each cell of a grid
# this fine gives one row, or the cloud at the best point would hide the valley.
_CELLS, _MOST_READ, _ROUNDNESS = 10, 1_000, 0.002
# An integer is dithered this much, in steps, so that the search cannot freeze on it.
_DITHER = 0.3
# A start ends after this many generations with no gain, and one more for each number.
_IDLE_GENERATIONS = 20


class Evolution(Part):
    """It starts around the best rows. Every other restart is from a random row, with twice the population."""

    share = 2.0

    def __init__(self, context: Context, must_wait: Callable[[], bool]) -> None:
        super().__init__()
        assert isinstance(context.space, ProductSpace)
        self._context, self._space, self._must_wait = context, context.space, must_wait
        self._genes = np.intersect1d(np.flatnonzero(self._space.numeric), self._space.variable)
        self._search: Any = None
        self._starts = 0

    def task(self) -> Task[None] | None:
        if self.running or len(self._genes) < 2 or self._must_wait() or self._context.record.best is None:
            return None
        if self._search is None:
            self._start()
        return self._generation()

    def _start(self) -> None:
        import cmaes

        context, genes, count = self._context, self._genes, len(self._genes)
        rows, scores = context.record.table()
        size = max(context.width, (4 + int(3 * np.log(count))) * 2 ** min(self._starts // 2, 6))
        options: dict[str, Any] = {"seed": int(context.rng.integers(2**31)), "population_size": size}
        self._is_local, self._background = self._starts % 2 == 0, context.elite
        mean, sigma = context.rng.uniform(0.2, 0.8, count), _WIDE_SIGMA
        if self._is_local:
            top = self._space.scale.units(rows[np.argsort(-scores[:, 0])[:_MOST_READ]][:, genes], genes)
            top = top[np.sort(np.unique(np.round(top * _CELLS), axis=0, return_index=True)[1])][: 2 * count]
            mean = self._space.scale.units(context.elite[genes], genes)
            sigma = float(
                np.clip(np.sqrt(np.mean((top - mean) ** 2)), 1e-2 / (1 + self._starts), _WIDE_SIGMA)
            )
            if count <= _MOST_CORRELATED:
                options["cov"] = (top - mean).T @ (top - mean) / (len(top) * sigma**2) + _ROUNDNESS * np.eye(
                    count
                )
        self._search = (cmaes.CMA if count <= _MOST_CORRELATED else cmaes.SepCMA)(mean, sigma, **options)
        self._starts, self._best, self._idle = self._starts + 1, tuple[float, ...](), 0

    def _generation(self) -> Task[None]:
        context, space, genes, search = self._context, self._space, self._genes, self._search
        points = np.array([search.ask() for _ in range(search.population_size)])
        steps = space.scale.whole[genes] / (space.scale.high - space.scale.low + 1)[genes]
        dither = (
            context.rng.normal(0, _DITHER, points.shape)
            * steps
            * (context.rng.random(points.shape) < 2 / len(genes))
        )
        rows = np.tile(context.elite if self._is_local else self._background, (len(points), 1))
        rows[:, genes] = space.scale.rows(points + dither, genes)
        scores = yield from context.scores(space.canonical(rows))
        # Points beyond the bounds are evaluated on them, and lose some places for how far they strayed.
        strayed = np.abs(points - np.clip(points, 0, 1)).sum(axis=1) / (points.std(axis=0).mean() + 1e-300)
        search.tell(list(zip(points, strayed - ranks(scores), strict=True)))
        self._idle, self._best = 0 if max(scores) > self._best else self._idle + 1, max(self._best, *scores)
        patience = (_IDLE_GENERATIONS + len(genes)) * (3 if context.record.race else 1)
        if self._idle > patience or not 1e-13 < points.std(axis=0).max() < 10 or len(set(scores)) == 1:
            self._search = None
