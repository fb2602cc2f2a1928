"""Ranks a generation of CMA-ES from a few evaluations, after DTS-CMA-ES (Bajer et al. 2019).

Its Gaussian process works along the axes of the search's own distribution, in which a narrow ridge is wide.
"""

from __future__ import annotations

from itertools import islice

import numpy as np

from ..ranking import Score, ranks
from ..space.product import ProductSpace
from ..surrogates.gaussian_process import GaussianProcess
from ..surrogates.targets import BENDS, compressed, normal_scores, penalised
from .context import Context, Task, value_of
from .predictor import likeliest_bend

# It holds the nearest evaluations: a few, and a few more for each number.
_ROWS, _ROWS_FOR_A_NUMBER = 10, 6
# Under noise it holds this many times as many, as far as time allows.
_MORE_UNDER_NOISE, _MOST_UNDER_NOISE = 3, 150
# They are sought among this many of the latest, or as many as have this many cells.
_MOST_READ, _MOST_CELLS = 1_000, 250_000
# One point in this many is evaluated, and at least a few.
_POINTS_FOR_AN_EVALUATION, _LEAST_EVALUATED = 12, 2
# Those are the highest in mean and so many deviations. With less hope the search shrinks before it arrives.
_HOPE = 3.0
# A row counts as this many deviations away for each of its other genes that differs.
_MISMATCH = 2.0
# The log weights expected of the axes and of those other genes.
_KIND_PRIORS = (1.0, 2.0)
# The share of the shape that comes from the latest generation.
_RENEWAL = 0.25
_GENERATIONS_TO_TUNE = 4


def rows_to_model(numbers: int) -> int:
    return _ROWS + _ROWS_FOR_A_NUMBER * numbers


class GenerationModel:
    """``shape`` is the first covariance, at any scale. ``blur`` is the least deviation along each gene."""

    def __init__(self, context: Context, genes: np.ndarray, shape: np.ndarray, blur: np.ndarray) -> None:
        assert isinstance(context.space, ProductSpace)
        self._context, self._scale, self._genes = context, context.space.scale, genes
        self._others = np.setdiff1d(context.space.variable, genes)
        self._shape, self._blur = shape, np.diag(blur**2)
        groups = np.minimum(np.arange(len(genes) + len(self._others)), len(genes))
        self._model = GaussianProcess(groups, np.arange(len(genes) + 1) // len(genes), _KIND_PRIORS)
        self._bend, self._generations = 1.0, 0

    def _axes(self, points: np.ndarray) -> np.ndarray:
        """What turns offsets into deviations. cmaes keeps its covariance private, so it is estimated."""
        latest = np.cov(points.T)
        growth = np.trace(np.linalg.lstsq(self._shape, latest, rcond=None)[0]) / len(latest)
        self._shape = (1 - _RENEWAL) * growth * self._shape + _RENEWAL * latest
        variances, axes = np.linalg.eigh(self._shape + self._blur)
        return axes / np.sqrt(np.maximum(variances, 1e-30))

    def scores(self, points: np.ndarray, rows: np.ndarray) -> Task[tuple[list[Score], list[Score]]]:
        """The scores of the rows that it evaluated, and a guess for every row. ``points`` are in units."""
        context, model, genes, others = self._context, self._model, self._genes, self._others
        axes, centre = self._axes(points), np.clip(points.mean(axis=0), 0, 1)

        def features(some: np.ndarray) -> np.ndarray:
            offsets = self._scale.units(some[:, genes], genes) - centre
            return np.hstack([offsets @ axes, _MISMATCH * (some[:, others] != rows[0, others])])

        size = rows_to_model(len(genes))
        if context.record.race is not None:
            size = max(size, min(_MOST_UNDER_NOISE, _MORE_UNDER_NOISE * size))
        read = max(size, min(_MOST_READ, _MOST_CELLS // context.space.length))
        known, fresh = features(context.record.table().rows[-read:]), features(rows)
        nearest = np.argsort(np.einsum("ij,ij->i", known, known))[:size]
        entries = context.record.entries[-read:]
        known, scores = known[nearest], [entries[at].score for at in nearest.tolist()]
        values = np.array(list(map(value_of, scores)))
        # Only their order counts among several objectives, and beside a cliff, whose top would look level.
        by_rank = len(context.record.weights) > 1 or penalised(values[:, None]).any()

        def targets(scores: list[Score]) -> np.ndarray:
            if by_rank:
                return normal_scores(ranks(scores))
            return compressed(np.array(list(map(value_of, scores))), self._bend)[0]

        if self._generations % _GENERATIONS_TO_TUNE == 0:
            model.tune(known, targets(scores))
        self._generations += 1
        model.condition(known)
        if not by_rank:
            self._bend = likeliest_bend(model, values, BENDS)
        model.observe(targets(scores))
        means, deviations = model.predict(fresh)
        count = max(_LEAST_EVALUATED, len(rows) // _POINTS_FOR_AN_EVALUATION, context.width)
        order = np.argsort(-means - _HOPE * deviations).tolist()
        chosen = list(islice((at for at in order if context.is_worth_trying(rows[at])), count))
        if evaluated := (yield from context.scores(rows[chosen])):
            model.extend(fresh[chosen])
            model.observe(seen := targets(scores + evaluated))
            means, _ = model.predict(fresh)
            if context.record.race is None:
                means[chosen] = seen[len(values) :]
        return evaluated, [(mean,) for mean in means.tolist()]
