"""CMA-ES over the numbers (Hansen 2016), for kinks, penalties and noise that defeat gradients."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..ranking import Score, ranks
from ..space.product import ProductSpace
from .context import Context, Task
from .generation_model import GenerationModel, rows_to_model
from .scheduler import Part

# Past this many numbers a model costs more time than it is worth.
_MOST_MODELLED = 30
# Past this many a full covariance does, and only each one's own variance is learned.
_MOST_CORRELATED = 100
# The share falls from the one towards the other, and is halfway after this many tries a number with no gain.
_SHARE_WHILE_GAINING, _LEAST_SHARE, _PATIENCE = 16.0, 1.0, 15
# Step sizes in units of the ranges: from a random start, and the least from the best row.
_WIDE_SIGMA, _LEAST_SIGMA = 0.2, 0.01
# The first shape is that of the best rows, which lie along a valley, plus a small ball. Each cell of a grid
# this fine gives one row, or the cloud at the best point would hide the valley.
_CELLS, _MOST_READ, _ROUNDNESS = 10, 1_000, 0.002
# A model shrinks a distribution at little cost, so with one it starts wider and rounder.
_MODELLED_SIGMA, _MODELLED_ROUNDNESS = 0.1, 0.5
# An integer is dithered this much, in steps, so that the search cannot freeze on it.
_DITHER = 0.45
# A point loses this many places for each deviation by which it lies beyond the bounds.
_STRAYING = 3.0
# A run ends after this many generations with no gain, and one more for each number.
_IDLE_GENERATIONS = 20
# A run this narrow seldom moves its integers far again, so another starts beside it.
_NARROW = 3e-3


class Evolution(Part):
    """It starts around the best rows. Every other restart is from a random row, with twice the population."""

    def __init__(self, context: Context, must_wait: Callable[[], bool] = bool) -> None:
        super().__init__()
        assert isinstance(context.space, ProductSpace)
        self._context, self._must_wait, space = context, must_wait, context.space
        self._genes = np.intersect1d(np.flatnonzero(space.is_number), space.variable)
        self._weight = (len(self._genes) / max(1, len(space.variable))) ** 2
        self._runs: list[_Run] = []
        self._starts = self._spent_at_gain = 0

    @property
    def share(self) -> float:
        idle = (self.spent - self._spent_at_gain) / (_PATIENCE * len(self._genes))
        return _LEAST_SHARE + self._weight * _SHARE_WHILE_GAINING / (1 + idle**2)

    def task(self) -> Task[None] | None:
        record, count = self._context.record, len(self._genes)
        if self.running or count < 2 or self._must_wait():
            return None
        if record.best is None or record.count < rows_to_model(count):
            return None
        self._runs = [run for run in reversed(self._runs) if not run.is_over]
        if all(run.is_narrow for run in self._runs):
            kept = sorted(self._runs, key=lambda run: run.best)[-1:]
            self._runs = [_Run(self._context, self._genes, self._starts), *kept]
            self._starts += 1
        return self._step(self._runs[0])

    def _step(self, run: _Run) -> Task[None]:
        before = self._context.elite_score
        yield from run.generation()
        if run.best > before:
            self._spent_at_gain = self.spent


class _Run:
    def __init__(self, context: Context, genes: np.ndarray, earlier: int) -> None:
        import cmaes

        assert isinstance(context.space, ProductSpace)
        self._context, self._space, self._genes, count = context, context.space, genes, len(genes)
        scale, is_modelled = context.space.scale, count <= _MOST_MODELLED
        self._steps = scale.whole[genes] / (scale.high - scale.low + 1)[genes]
        #: The other genes' values in a run from a random start. A local run takes the best row's.
        self._background = context.elite if earlier % 2 else None
        if self._background is None:
            mean, offsets = scale.units(context.elite[genes], genes), self._valley()
            least = _MODELLED_SIGMA if is_modelled else _LEAST_SIGMA / (1 + earlier)
            sigma = float(np.clip(np.sqrt(np.mean(offsets**2)), least, _WIDE_SIGMA))
        else:
            mean, sigma = context.rng.uniform(0.2, 0.8, count), _WIDE_SIGMA
        # Points that a model ranks cost nothing, so there are twice as many.
        size = max(context.width, (4 + int(3 * np.log(count))) * 2 ** min(earlier // 2, 6)) * (
            1 + is_modelled
        )
        options = {"seed": int(context.rng.integers(2**31)), "population_size": size}
        self._model = None
        if count > _MOST_CORRELATED:
            self._search = cmaes.SepCMA(mean, sigma, **options)
        else:
            shape = np.eye(count)
            if self._background is None:
                shape *= _MODELLED_ROUNDNESS if is_modelled else _ROUNDNESS
                shape += offsets.T @ offsets / (len(offsets) * sigma**2)
            self._search = cmaes.CMA(mean, sigma, cov=shape, **options)
            if is_modelled:
                self._model = GenerationModel(context, genes, shape, _DITHER * self._steps)
        self.best: Score = ()
        self._idle, self.is_over, self.is_narrow = 0, False, False

    def _valley(self) -> np.ndarray:
        """From the best row to the next best ones, in units."""
        (rows, scores), scale, genes = self._context.record.table(), self._space.scale, self._genes
        top = scale.units(rows[np.argsort(-scores[:, 0])[:_MOST_READ]][:, genes], genes)
        top = top[np.sort(np.unique(np.round(top * _CELLS), axis=0, return_index=True)[1])][: 2 * len(genes)]
        return top - scale.units(self._context.elite[genes], genes)

    def _rows(self, points: np.ndarray) -> np.ndarray:
        context, genes = self._context, self._genes
        is_dithered = context.rng.random(points.shape) < 2 / len(genes)
        dither = context.rng.normal(0, _DITHER, points.shape) * self._steps * is_dithered
        rows = np.tile(context.elite if self._background is None else self._background, (len(points), 1))
        rows[:, genes] = self._space.scale.rows(points + dither, genes)
        return self._space.canonical(rows)

    def generation(self) -> Task[None]:
        context, search, model = self._context, self._search, self._model
        points = np.array([search.ask() for _ in range(search.population_size)])
        if model is None:
            scores = guesses = yield from context.scores(self._rows(points))
        else:
            scores, guesses = yield from model.scores(points, self._rows(points))
        spreads = points.std(axis=0)
        strayed = np.abs(points - np.clip(points, 0, 1)).sum(axis=1) / (spreads.mean() + 1e-300)
        search.tell(list(zip(points, _STRAYING * strayed - ranks(guesses), strict=True)))
        best = max(scores, default=())
        self._idle, self.best = 0 if best > self.best else self._idle + 1, max(self.best, best)
        # Gains show later under noise, and where only a few points are evaluated.
        patience = (
            (_IDLE_GENERATIONS + len(self._genes)) * (3 if context.record.race else 1) * (2 if model else 1)
        )
        self.is_over = self._idle > patience or not 1e-13 < spreads.max() < 10 or len(set(guesses)) == 1
        self.is_narrow = model is not None and bool(self._steps.any()) and spreads.max() < _NARROW
