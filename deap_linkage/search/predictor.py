"""The one way to predict fitness from the record: Gaussian processes over the evaluations near some row."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from ..indexing import blocks
from ..record.record import Record
from ..space.base import Space
from ..space.product import ProductSpace
from ..surrogates.feasibility import Feasibility
from ..surrogates.gaussian_process import GaussianProcess
from ..surrogates.ridge import Ridge
from ..surrogates.targets import BENDS, bounded, compressed, lifted, penalised

#: A model's cost grows with the cube of its data, so it takes only this many of the nearest evaluations.
WINDOW = 256
# A window of wide rows shrinks to this many cells, and is given up below this many rows.
_LEAST_WINDOW, _MOST_CELLS = 32, 3_000_000
# The nearest are sought among this many times as many of the latest.
_SEARCHED = 8
# Tuning costs as much as dozens of predictions, so it waits for the record to grow this much.
_GROWTH_TO_TUNE = 1.2
# Up to this many features, an objective is checked for being exactly their weighted sum.
_MOST_LINEAR_FEATURES = 500
# A smaller share of penalties is simply floored, which takes less time than a second model.
_SHARE_PENALISED, _LEAST_FEASIBLE = 0.1, 5
# Numbers converge, so the best rows form a tight cluster, and only a far higher cliff shows a penalty.
_HEIGHT_AMONG_NUMBERS = 30


def window_for(space: Space) -> int:
    """0 if the space has so many features that a model would cost more than it saves."""
    size = min(WINDOW, _MOST_CELLS // max(1, len(space.feature_groups)))
    return size if size >= _LEAST_WINDOW and len(space.feature_groups) else 0


def likeliest_bend(model: GaussianProcess, values: np.ndarray, bends: Sequence[float]) -> float:
    """The compression under which these values, at the model's points, are most probable."""
    options = {bend: compressed(values, bend) for bend in bends}
    return max(options, key=lambda bend: model.evidence(options[bend][0]) + options[bend][1])


class Predictor:
    """Its predictions are in units of its own, in which ``values`` holds the window's evaluations.

    Rows that were penalised train a model of feasibility, and no model of an objective.
    ``peaked`` prepares it for a fitness of categories, where most rows may be dead and a few far better.
    """

    def __init__(
        self,
        record: Record,
        most: int = WINDOW,
        growth: float = _GROWTH_TO_TUNE,
        bends: Sequence[float] = BENDS,
        peaked: bool = False,
    ) -> None:
        assert isinstance(record.space, Space)
        self._record, self._space = record, record.space
        self.size, self._is_front = min(most, window_for(self._space)), record.front is not None
        self._growth, self._bends, self._peaked = growth, bends, peaked
        self.objectives = len(record.weights) if self._is_front else 1
        self._models = [self._model() for _ in range(self.objectives)]
        self._feasibility = Feasibility(self._model())
        has_numbers = isinstance(self._space, ProductSpace) and bool(self._space.is_number.any())
        self._height = _HEIGHT_AMONG_NUMBERS * has_numbers
        self._linear: list[Ridge | None] = [None] * self.objectives
        self._keys: dict[bytes, np.ndarray | None] = {}
        self._tune_at = self._seen = self._focused_at = 0.0
        self._bend, self._has_cliff = BENDS[0], False

    def _model(self) -> GaussianProcess:
        space = self._space
        return GaussianProcess(space.feature_groups, space.feature_kinds, space.kind_priors, self._peaked)

    def _targets(self, values: np.ndarray) -> np.ndarray:
        targets, _ = compressed(values, self._bend)
        return lifted(targets) if self._peaked and self._bend == BENDS[0] else targets

    @property
    def weights(self) -> np.ndarray:
        """How much each feature matters."""
        return self._models[0].weights

    @property
    def shares(self) -> np.ndarray:
        """Each feature's share of the weights, summed over the objectives."""
        return np.sum([model.weights / model.weights.sum() for model in self._models], axis=0)

    @property
    def is_stale(self) -> bool:
        """Whether it is time to ``focus`` again."""
        record = self._record
        return (
            record.count >= self._tune_at or not 0 <= len(record.entries) - self._focused_at <= self.size / 8
        )

    def focus(self, centre: np.ndarray, spreads: bool = False) -> None:
        """Model the evaluations nearest this row; or with ``spreads``, the leaders and the latest."""
        record, space, self._centre = self._record, self._space, centre
        rows, scores = record.table()
        places = np.arange(max(0, len(rows) - _SEARCHED * self.size), len(rows))
        leaders = record.front.entries[: self.size] if record.front else [record.best] if record.best else []
        places = np.union1d(places, [entry.place for entry in leaders]).astype(np.intp)
        if spreads:
            some = [entry.place for entry in leaders[:: 1 + 2 * len(leaders) // self.size]]
            places = np.array(list(dict.fromkeys([*some, *places[::-1].tolist()]))[: self.size])
        else:
            places = places[
                np.argsort(space.distances(rows[places], centre, self.weights), kind="stable")[: self.size]
            ]
        self.rows, features = rows[places], space.features(rows[places])
        self._seen = self._focused_at = len(rows)
        tunes = record.count >= self._tune_at
        if tunes:
            self._tune_at = self._growth * record.count
        if self._is_front:
            self._focus_on_front(features, scores[places], tunes)
            return
        model, values = self._models[0], scores[places, 0]
        is_out = penalised(values[:, None], self._height)
        self._has_cliff = bool(is_out.mean() > _SHARE_PENALISED and (~is_out).sum() >= _LEAST_FEASIBLE)
        if self._has_cliff:
            self._feasibility.fit(features, values, is_out, tunes)
            self.rows, features, values = self.rows[~is_out], features[~is_out], values[~is_out]
        self._keys = dict.fromkeys(row.tobytes() for row in self.rows)
        if tunes:
            model.tune(features, self._targets(values))
        model.condition(features)
        self._bend = likeliest_bend(model, values, self._bends)
        self._observe()

    def _focus_on_front(self, features: np.ndarray, scores: np.ndarray, tunes: bool) -> None:
        record, is_out = self._record, penalised(scores)
        assert record.front is not None
        # Nothing on the front is a penalty, however far it lies from the rest.
        is_out &= ~(scores >= record.front.points.min(axis=0)).all(axis=1) & (not is_out.all())
        self._has_cliff = bool(is_out.any())
        if tunes:
            self._find_sums()
        self.values = np.column_stack([bounded(np.where(is_out, np.nan, each)) for each in scores.T])
        for model, linear, values in zip(self._models, self._linear, self.values.T, strict=False):
            if linear is None:
                model.fit(features[~is_out], values[~is_out], tunes)
        if self._has_cliff:
            self._feasibility.fit(features, scores.sum(axis=1), is_out, tunes)

    def _find_sums(self) -> None:
        """An objective that only adds up its genes' effects is known everywhere after a few evaluations."""
        rows, scores = (each[-_SEARCHED * self.size :] for each in self._record.table())
        is_in, width = ~penalised(scores), len(self._space.feature_groups)
        if width > _MOST_LINEAR_FEATURES or is_in.sum() < width + 10:
            return
        features = self._space.features(rows[is_in]).astype(float)
        for objective, values in enumerate(scores[is_in].T):
            ridge = Ridge(features, values, np.ones(len(values)), 1e-7)
            is_exact = np.abs(ridge.predict(features) - values).max() < 1e-4 * values.std()
            self._linear[objective] = ridge if is_exact and (np.ptp(features, axis=0) > 0).all() else None

    def catch_up(self, in_flight: Iterable[bytes]) -> None:
        """Take in the evaluations since ``focus``, and believe the predictions for those still in flight."""
        fresh = [key for key in dict.fromkeys([*self._arrivals(), *in_flight]) if key not in self._keys]
        if fresh := fresh[: 2 * self.size - len(self._keys)]:
            rows = self._space.rows(fresh)
            features = self._space.features(rows)
            self._keys |= zip(fresh, self._models[0].predict(features)[0], strict=True)
            self._models[0].extend(features)
            self.rows = np.vstack([self.rows, rows])
        self._observe()

    def _arrivals(self) -> list[bytes]:
        """The new evaluations that the objective's model is to take in."""
        rows, scores = (each[int(self._seen) :] for each in self._record.table())
        self._seen = len(self._record.entries)
        if self._has_cliff and len(rows):
            is_out = self._feasibility.extend(self._space.features(rows), scores[:, 0])
            if any(row.tobytes() in self._keys for row in rows[is_out]):
                # It was believed feasible while in flight, and a model cannot drop a row.
                self.focus(self._centre)
                return []
            rows = rows[~is_out]
        return [row.tobytes() for row in rows]

    def _observe(self) -> None:
        entries = list(map(self._record.get, self._keys))
        places = np.array([-1 if entry is None else entry.place for entry in entries])
        values = np.array([0.0 if each is None else each for each in self._keys.values()])
        values[places >= 0] = self._targets(self._record.table().scores[places[places >= 0], 0])
        self._models[0].observe(values)
        self.values = values[:, None]

    def hopes(self, rows: np.ndarray, optimism: float | np.ndarray) -> np.ndarray:
        """For one objective: the mean and so many deviations, less where a penalty is likely."""
        means, deviations, feasible = self.predict(rows)
        return means[:, 0] + optimism * deviations[:, 0] + np.log(feasible + 1e-300)

    @property
    def unexplained(self) -> float:
        """The share of the first objective's variance that it fails to predict in rows that are held out."""
        return min(1.0, self._models[0].held_out_error())

    def predict(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Means and standard deviations with a column for each objective, and the chance of no penalty."""
        means, deviations = np.zeros((2, len(rows), self.objectives))
        feasible = np.ones(len(rows))
        for part in blocks(len(rows), len(self._space.feature_groups)):
            features = self._space.features(rows[part])
            for objective, (model, linear) in enumerate(zip(self._models, self._linear, strict=False)):
                known = (linear.predict(features), 0.0) if linear else model.predict(features)
                means[part, objective], deviations[part, objective] = known
            if self._has_cliff:
                feasible[part] = self._feasibility.chances(features)
        return means, deviations, feasible
