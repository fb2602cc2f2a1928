"""Which genes the evaluations show to interact, whoever chose them.

Where the fitness is exactly a sum of small terms and the record pins those down, they are the answer.
Otherwise it is the interactions of a regression that neither chance nor stray values can explain.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from itertools import combinations

import numpy as np

from ..linkage import Group, Linkage
from ..ranking import HUGE
from ..space.base import Space
from ..space.permutation import NEIGHBOURS, PLACES, PRECEDENCE, PermutationSpace
from ..space.product import ProductSpace
from ..space.subset import SubsetSpace
from ..surrogates.exact import ExactModel
from ..surrogates.ridge import Ridge
from ..surrogates.sparse_regression import SparseRegression
from ..surrogates.survey import best_explored, nearby, survey
from ..surrogates.targets import bounded, penalised
from .record import Record
from .thinning import thinned

#: The chance of reporting an interaction where there is none.
_FALSE_ALARMS = 0.002
_ROUNDS = 25
# These bound the time that an answer takes to a few seconds.
_MOST_ROWS, _MOST_CELLS, _MOST_PAIRED = 4_000, 20_000_000, 1_500
_LEAST_ROWS, _MOST_READ = 12, 50_000
# Least absolute deviations are found by this many reweightings, and then fit most rows exactly or do not.
_REWEIGHTINGS, _MOSTLY = 15, 0.85
# A number's own effect is a spline with this many pieces. What that misses must not pass for an interaction.
_PIECES, _LEAST_SHARE_FOR_NUMBERS = 8, 0.02
# A fit lacks no term if its errors are within this many times the measured noise.
_NOISE_MARGIN = 1.5
# A fit that leaves less than this share of the variance is exact.
_EXACT = 1e-5
# Rounding has a deviation of 0.29 steps. With fewer levels than this, a true interaction could pass for it.
_ROUNDING_ERROR, _LEAST_LEVELS = 1 / 3, 10
# Interactions that are fitted to rounding leave over this share of its variance.
_LEFT_BY_ROUNDING = 0.7


class Evidence:
    """One objective of a record, as it stands now. Its values are weighted."""

    def __init__(self, record: Record, objective: int = 0) -> None:
        assert isinstance(record.space, Space)
        self.space, self._record = record.space, record
        self._noise = float(record.noise[objective])
        rows, scores = record.table()
        (valid,) = (~np.isnan(scores[:, objective])).nonzero()
        self._all = (
            rows,
            np.where(
                np.abs(scores[:, objective]) >= HUGE,
                np.copysign(np.inf, scores[:, objective]),
                scores[:, objective],
            ),
        )
        most = min(_MOST_ROWS, _MOST_CELLS // (1 + len(self.space.feature_groups)))
        if isinstance(self.space, ProductSpace) and self.space.numeric.any():
            # A search ends in a cloud of nearly equal rows, which count as one.
            coarse = np.floor(self.space.scale.units(rows[valid]) * np.where(self.space.numeric, 50, 1e4))
            valid = valid[np.sort(np.unique(coarse, axis=0, return_index=True)[1])]
        if len(valid) > most:
            # The first rows are the most varied.
            valid = valid[(len(valid) * np.linspace(0, 1, most, endpoint=False) ** 1.5).astype(np.intp)]
            valid = np.unique(
                np.concatenate([valid, np.flatnonzero(~np.isnan(scores[: most // 3, objective]))])
            )
        self.rows, self.values = rows[valid], bounded(scores[valid, objective])

    @cached_property
    def exact(self) -> ExactModel | None:
        """The fitness as a sum of small terms, if that predicts most rows that it was not solved from."""
        space, (rows, values) = self.space, self._all
        if not isinstance(space, ProductSpace) or not space.listed.all() or self._record.erratic:
            return None
        if (base := best_explored(space.indexing, rows, values)) is None:
            return None
        try:
            next(
                survey(
                    space.indexing,
                    base,
                    nearby(space.indexing, base, rows, values),
                    self._record.jitter,
                    None,
                )
            )
        except StopIteration as end:
            model = end.value
        if model is None:
            return None
        model.read(rows[:_MOST_READ], values[:_MOST_READ])
        self._confirmed = model.confirmed(rows[-_MOST_ROWS:], values[-_MOST_ROWS:])
        if self._confirmed is None or (self._confirmed and self._is_a_sum_with_glitches(model)):
            return None
        return model

    def _is_a_sum_with_glitches(self, model: ExactModel) -> bool:
        """Terms can patch glitches near the base. Far from it, a plain sum then does better than they do."""
        features, values = self.space.features(self.rows).astype(float), self.values
        if features.shape[1] > _MOST_PAIRED:
            return False
        weights, tolerance = np.ones(len(values)), 1e-4 * values.std()
        for _ in range(_REWEIGHTINGS):
            errors = np.abs(
                Ridge(features, values, weights / weights.mean(), 1e-9).predict(features) - values
            )
            weights = 1 / np.maximum(errors, tolerance / 10)
        distances = (self.rows != model.base).sum(axis=1)
        far = distances >= np.quantile(distances, 0.9)
        is_right = np.abs(model.predict(self.rows[far]) - values[far]) < tolerance
        return bool(
            (errors < tolerance).mean() > _MOSTLY and (errors[far] < tolerance).sum() >= is_right.sum()
        )

    @cached_property
    def _columns(self) -> tuple[Callable[[np.ndarray], np.ndarray], list[Group], np.ndarray | None]:
        """What makes the regression's features; each one's genes; and those that are always in."""
        space = self.space
        if isinstance(space, PermutationSpace):
            pairs, items = list(combinations(range(space.length), 2)), np.arange(space.length)
            genes = [
                *zip(items.tolist(), strict=True),
                *pairs,
                *pairs,
                *zip(items.repeat(space.length).tolist(), strict=True),
            ]

            def of_order(rows: np.ndarray) -> np.ndarray:
                terms = (space.terms(rows, aspect) for aspect in (NEIGHBOURS, PRECEDENCE, PLACES))
                return np.hstack([rows.argsort(axis=1), *terms], dtype=np.float32)

            return of_order, genes, items
        is_product = isinstance(space, ProductSpace)
        owners = space.feature_genes if isinstance(space, ProductSpace) else np.arange(space.length)
        features = space.features(self.rows)
        kept = np.sort(np.argsort(-features.var(axis=0), kind="stable")[:_MOST_PAIRED])
        bent = kept[:0]
        if isinstance(space, ProductSpace):
            kept = kept[space.feature_is_number[kept] | ~space.numeric[owners[kept]]]
            bent = kept[space.numeric[owners[kept]]]
        pieces = int(np.clip(len(self.rows) // (4 * len(bent) + 1) - 1, 1, _PIECES)) if is_product else 1
        knots = np.quantile(features[:, bent], np.arange(1, pieces) / pieces, axis=0)

        def of_genes(rows: np.ndarray) -> np.ndarray:
            plain = space.features(rows)
            numbers = plain[:, bent]
            return np.hstack(
                [plain[:, kept], (numbers - 0.5) ** 2, *(np.abs(numbers - each) for each in knots)],
                dtype=np.float32,
            )

        return of_genes, [(gene,) for gene in owners[np.concatenate([kept, *[bent] * pieces])].tolist()], None

    def _fitted(self, rows: np.ndarray, values: np.ndarray) -> SparseRegression:
        features, genes, forced = self._columns
        largest = 1 if isinstance(self.space, PermutationSpace) else 6
        regression = SparseRegression(np.array([each[0] for each in genes], np.intp), largest, _FALSE_ALARMS)
        regression.fit(features(rows), values, _ROUNDS, forced)
        return regression

    @cached_property
    def regression(self) -> SparseRegression | None:
        is_enough = len(self.rows) >= _LEAST_ROWS and np.ptp(self.values) > 0 and len(self._columns[1]) > 0
        return self._fitted(self.rows, self.values) if is_enough else None

    @property
    def has_room_for_pairs(self) -> bool:
        """Whether there are enough evaluations for each gene's own effect, and as many again."""
        return self.regression is not None and len(self.rows) > 2 * len(self._columns[1]) + 2

    def error_without_interactions(self) -> float:
        """The share of the variance that the genes' own effects miss in held-out evaluations."""
        features, genes, forced = self._columns
        own = np.array([len(each) == 1 for each in genes])
        regression = SparseRegression(np.array([each[0] for each in genes])[own], 1, _FALSE_ALARMS)
        regression.fit(features(self.rows)[:, own], self.values, _ROUNDS, forced)
        return regression.held_out_error()

    def predict(self, rows: np.ndarray) -> np.ndarray:
        assert self.regression is not None
        return self.regression.predict(self._columns[0](rows))

    @cached_property
    def interactions(self) -> dict[Group, float]:
        """Sets of genes, and the size of their joint effect."""
        if self._is_a_rounded_sum():
            return {}
        exact = {} if self.exact is None else self._confirmed or {}
        if self.exact and np.allclose(
            self.exact.predict(self.rows), self.values, 1e-6, 1e-6 * self.values.std()
        ):
            return exact
        covered = {pair for group in exact for pair in combinations(group, 2)}
        found = self._by_regression()
        return exact | {g: size for g, size in found.items() if not covered.issuperset(combinations(g, 2))}

    def _independent_rows(self, regression: SparseRegression) -> np.ndarray:
        """Close rows share the terms that a fit lacks, and it blames whichever genes they have in common."""
        space, left = self.space, regression.unexplained
        is_listed = (
            not space.numeric.any() if isinstance(space, ProductSpace) else isinstance(space, SubsetSpace)
        )
        # Where the exact model falls short, a regression that fits every row has only patched them.
        is_whole = (
            self.exact is None and left < _EXACT + (_NOISE_MARGIN * self._noise) ** 2 / self.values.var()
        )
        return thinned(space, self.rows) if is_listed and not is_whole else np.ones(len(self.rows), bool)

    def _is_a_rounded_sum(self) -> bool:
        """Rounding looks like countless faint interactions. A few true ones remove much of the error."""
        levels, regression = np.unique(self.values), self.regression
        if regression is None or len(levels) < _LEAST_LEVELS:
            return False
        step = np.diff(levels).min()
        if not self.has_room_for_pairs or step < _EXACT * np.ptp(levels):
            return False
        features = self._columns[0](self.rows).astype(float)
        errors = Ridge(features, self.values, np.ones(len(features)), 1e-9).predict(features) - self.values
        left = regression.unexplained * self.values.var()
        return bool(errors.std() < _ROUNDING_ERROR * step and left > _LEFT_BY_ROUNDING * errors.var())

    def _by_regression(self) -> dict[Group, float]:
        if self.regression is None:
            return {}
        kept = self._independent_rows(self.regression)
        rows, values = self.rows[kept], self.values[kept]
        if len(rows) < _LEAST_ROWS or not np.ptp(values):
            return {}
        fits = [self.regression if kept.all() else self._fitted(rows, values)]
        is_in = ~penalised(values[:, None])
        if _LEAST_ROWS <= is_in.sum() < len(is_in):
            # A penalty drowns everything else.
            fits.append(self._fitted(rows[is_in], values[is_in]))
        found: dict[Group, float] = {}
        numeric = (
            self.space.numeric if isinstance(self.space, ProductSpace) else np.zeros(self.space.length, bool)
        )
        for fit, fitted in zip(fits, (values, values[is_in]), strict=False):
            for term, size in fit.significant().items():
                genes = tuple(sorted({gene for feature in term for gene in self._columns[1][feature]}))
                is_small = (
                    fit.unexplained > _EXACT
                    and numeric[list(genes)].any()
                    and size**2 < _LEAST_SHARE_FOR_NUMBERS * fitted.var()
                )
                if len(genes) > 1 and not is_small:
                    found[genes] = float(np.hypot(found.get(genes, 0.0), size))
        return found


def linkage_in(
    record: Record,
    measured: Mapping[Group, float] | None = None,
    apart: Callable[[Group], bool] | None = None,
) -> Linkage:
    """The groups in any objective, with those that a search has measured and without those it found apart."""
    found = dict(measured or {})
    for objective in range(len(record.weights) if record.entries else 0):
        for group, size in Evidence(record, objective).interactions.items():
            if apart is None or not apart(group):
                found[group] = max(size, found.get(group, 0.0))
    return Linkage.maximal(found)
