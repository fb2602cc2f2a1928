"""For a fitness that is a sum of small terms only roughly, because of noise, rounding or stray values."""

from __future__ import annotations

import math
from collections import deque

import numpy as np

from ..models.maximise import maximise
from ..models.sparse_regression import SparseRegression
from .climbing import Climber
from .ledger import Ledger, Task, level
from .probing import Probing
from .scheduler import Part

_BATCH = 16
_GROWTH_TO_REFIT = 1.25
_MOST_CELLS = 10_000_000
_MOST_ROWS = 20_000
_PROGRESS = 0.95


class Regression(Part):
    """Evaluate random rows, fit terms to them by least squares, and try the fit's best row.

    It needs a few times the evaluations of exact probing, but averages the errors that defeat that.
    """

    def __init__(self, ledger: Ledger, probing: Probing) -> None:
        super().__init__(ledger)
        self._probing, self._model = probing, SparseRegression(ledger.sizes)
        self._rows: list[np.ndarray] = []
        self._levels: list[float] = []
        self._refit_at, self._improving = 50 + 2 * ledger.move_count, False
        #: For the latest fits, the unexplained variance and the number of interactions.
        self._fits = deque([(1.0, 0)], 2)
        self._most_rows = min(_MOST_ROWS, _MOST_CELLS // len(ledger.gene_of))

    @property
    def share(self) -> float:
        """High while new interactions explain more and more, and fading once nothing is left to explain."""
        return 5.0 if self._improving else 0.05 + 0.5 * self._model.unexplained

    def task(self) -> Task[None] | None:
        if not self._probing.is_inexact or self._refit_at > self._most_rows:
            return None
        return self._sample() if len(self._rows) < self._refit_at else self._fit()

    def _sample(self) -> Task[None]:
        rows = [self.ledger.random_row() for _ in range(_BATCH)]
        for row, score in zip(rows, (yield from self.ledger.scores(rows)), strict=True):
            if math.isfinite(level(score)):
                self._rows.append(row)
                self._levels.append(level(score))

    def _fit(self) -> Task[None]:
        ledger, model = self.ledger, self._model
        self._refit_at = int(_GROWTH_TO_REFIT * len(self._rows))
        model.fit(np.array(self._rows), np.array(self._levels))
        (unexplained, interactions), found = self._fits[0], sum(len(term) > 1 for term in model.coefficients)
        self._improving = model.unexplained < _PROGRESS * unexplained and found > interactions + 1
        self._fits.append((model.unexplained, found))
        if model.coefficients:
            row, _ = maximise(
                model.polynomial(), ledger.sizes, ledger.elite, int(self._improving), ledger.rng
            )
            climber = Climber(ledger, row, (yield from ledger.score(row)))
            if self._improving and not ledger.noise:
                yield from climber.sweep()
