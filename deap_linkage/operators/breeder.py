"""Makes a generation's children for LinkageCrossover, with LinkageSearch's models.

While the best improves, children are crosses and mutants of the parents that a Gaussian process has screened.
Once it stalls, listed genes get more and more random children, from which a sum of small terms is fitted.
"""

from __future__ import annotations

import math
from itertools import islice

import numpy as np

from ..ranking import HUGE, crowding
from ..record.record import Record
from ..search.guided import beam_search
from ..search.predictor import Predictor
from ..search.screening import margins
from ..space.base import Space
from ..space.product import ProductSpace
from ..surrogates.term_model import TermModel
from .memory import rows_or_none

# A crossover has little time, so its model is smaller and is tuned less often than LinkageSearch's.
_WINDOW, _GROWTH_TO_TUNE = 128, 1.75
# Each round screens this many candidates for each child, within so many cells of features.
_CANDIDATES, _ROUNDS, _MOST_CELLS = 3, 3, 100_000
# Screening rests after this many generations with no gain.
_PATIENT = 3
# On a front, this share of the children go unscreened, and the rest are compared with so many points.
_PLAIN, _RIVALS = 0.3, 100
_MOST_RANDOM = 0.9
# The terms are fitted again when the rows have grown by a quarter, or by so many.
_GROWTH, _MOST_ROWS_BETWEEN_FITS = 1.25, 600


class Breeder:
    def __init__(self) -> None:
        self.children: list[list] = []
        self._parents: list[list] = []
        self._record: Record | None = None
        #: How many children were taken since the last selection, and between the two before.
        self._taken = self._demand = 0

    def select(self, parents: list[list]) -> None:
        # A few elites that are picked after the parents change nothing.
        if self._taken or len(parents) >= len(self._parents):
            self._parents, self.children = parents, []
            self._demand, self._taken = self._taken or self._demand, 0

    def take(self) -> list:
        self._taken += 1
        return self.children.pop()

    def _begin(self, record: Record) -> None:
        space = record.space
        self._record, self._predictor = record, Predictor(record, _WINDOW, _GROWTH_TO_TUNE)
        is_listed = isinstance(space, ProductSpace) and space.listed.all() and record.front is None
        self._terms = TermModel(space.indexing) if is_listed and isinstance(space, ProductSpace) else None
        self._fit_at = 0.0
        self._is_exploring, self._idle, self._gains = False, 0, 0

    def breed(self, record: Record, rng: np.random.Generator) -> None:
        space = record.space
        assert isinstance(space, Space)
        if record is not self._record:
            self._begin(record)
        count = max(4, (self._demand or len(self._parents) // 2) + 4 - self._taken, self._taken // 4)
        known = [row for row in rows_or_none(space, self._parents[:_WINDOW]) if row is not None]
        rows = np.array(known) if known else record.table().rows[-_WINDOW:]
        rows = rows[rng.integers(len(rows), size=(2, _CANDIDATES * count + 32))]
        share, optimum = self._from_terms(record, rng)
        explorers = space.random(int(share * count), rng)
        screened = self._screened(record, rows[0], rows[1], count - len(explorers), rng)
        # Children are taken from the end, and a mutation may spoil one copy of the optimum.
        brood = np.vstack(
            [*optimum * 2, screened[: len(screened) // 2], explorers, screened[len(screened) // 2 :]]
        )
        self.children = space.decode(brood[::-1])

    def _from_terms(self, record: Record, rng: np.random.Generator) -> tuple[float, list[np.ndarray]]:
        """The share of children to make at random, and the fit's best row if it is new."""
        terms, space = self._terms, record.space
        if terms is None or record.best is None or not isinstance(space, ProductSpace):
            return 0.0, []
        rows, scores = (each[-terms.most_rows :] for each in record.table())
        stalled = (record.count - record.gained_at) / (terms.least_rows + 2 * space.move_count)
        is_solved = terms.regression.unexplained < 1e-4
        self._is_exploring = not is_solved and (stalled > 1 or (self._is_exploring and terms.is_improving))
        optimum = []
        if len(rows) >= max(self._fit_at, terms.least_rows) and not (
            is_solved and record.gained_at < self._fit_at / _GROWTH
        ):
            (usable,) = (np.abs(scores[:, 0]) < HUGE).nonzero()
            self._fit_at = len(rows) + min((_GROWTH - 1) * len(rows), _MOST_ROWS_BETWEEN_FITS)
            if len(usable) > 1:
                terms.fit(rows[usable], scores[usable, 0])
                row = terms.best_row(np.frombuffer(record.best.key, space.dtype), rng)
                optimum = [row] * (record.get(row.tobytes()) is None)
        share = 1.0 if self._is_exploring else 0.0 if is_solved else stalled**2
        return _MOST_RANDOM * min(1.0, share) * (len(rows) < terms.most_rows), optimum

    def _screened(
        self, record: Record, rows: np.ndarray, donors: np.ndarray, count: int, rng: np.random.Generator
    ) -> np.ndarray:
        space, predictor = record.space, self._predictor
        assert isinstance(space, Space)
        first = space.cross(rows, donors, rng)
        if isinstance(space, ProductSpace) and space.numeric.any():
            # Numbers also move along and beyond the line between their parents.
            units, others = space.scale.units(first), space.scale.units(donors[::-1])
            blended = space.from_units(units + rng.normal(0, 0.5, (len(first), 1)) * (others - units))
            first = np.where(space.numeric & (rng.random((len(first), 1)) < 0.5), blended, first)
        first = np.where((first == rows).all(axis=1, keepdims=True), space.neighbours(first, rng), first)
        if (
            record.best is None
            or not predictor.size
            or (self._terms and self._terms.regression.unexplained < 1e-4)
        ):
            return first[:count]
        # Screening is what takes time, so it rests longer and longer while it brings no gain.
        self._idle = 0 if record.gains > self._gains else self._idle + 1
        self._gains = record.gains
        if self._idle > _PATIENT and self._idle % (self._idle // _PATIENT + 1):
            return first[:count]
        # A model of a whole front is too coarse to polish it, so some children go unscreened.
        unscreened = int(_PLAIN * count) * (record.front is not None)
        plain = first[:unscreened]
        first = first[unscreened:][
            : min(_CANDIDATES * count + 32, _MOST_CELLS // len(space.feature_groups) + count)
        ]
        count -= len(plain)
        front = record.front
        leaders = [record.best]
        if front:
            # The loneliest points first: the extremes, and the edges of gaps.
            room = crowding(np.clip(front.points, -HUGE, HUGE))
            leaders = [front.entries[at] for at in np.argsort(-room * rng.random(len(room)))[:_RIVALS]]
        leading = space.rows([entry.key for entry in leaders])
        predictor.focus(leading[0], spreads=front is not None)
        points = np.clip([entry.score for entry in leaders], -HUGE, HUGE)
        scale = np.ptp(points, axis=0) + predictor.values.std(axis=0) + 1 / HUGE

        def merit(some: np.ndarray) -> np.ndarray:
            luck = np.abs(rng.normal(size=len(some)))
            if not front:
                return predictor.hopes(some, luck)
            means, deviations, feasible = predictor.predict(some)
            return margins((means + deviations * luck[:, None]) / scale, points / scale) + feasible

        mutants = space.neighbours(
            leading[(len(leading) * rng.random(len(first) // 2) ** 3).astype(int)], rng
        )
        ranked, _ = beam_search(
            space, np.vstack([first, mutants]), merit, _ROUNDS, rng, math.ceil(count / 2), len(first)
        )
        fresh = list(islice((row for row in ranked if record.cached(row.tobytes()) is None), count))
        return np.vstack([*fresh, first[: count - len(fresh)], plain])
