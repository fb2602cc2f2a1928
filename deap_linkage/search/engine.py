"""The parts, put together."""

from __future__ import annotations

import numpy as np

from ..linkage import Linkage
from ..ranking import Score
from .averaging import Averaging
from .climbing import Opening
from .ledger import Ledger
from .neighbours import Neighbours
from .preferences import Preferences
from .probing import Probing
from .pyramid import GuidedPyramid, Pyramid
from .regression import Regression
from .scheduler import Scheduler


class Engine:
    """Its course depends on nothing but the seed and the scores that it is told."""

    def __init__(self, sizes: np.ndarray, batch_size: int, seed: int) -> None:
        self._ledger = ledger = Ledger(sizes, np.random.default_rng(seed))
        opening = Opening(ledger, batch_size)
        self._probing = Probing(ledger, opening)
        self._preferences = Preferences(ledger, opening, self._probing)
        self._pyramid = Pyramid(ledger, self.linkage)
        self.parts = [
            opening,
            self._probing,
            self._preferences,
            Neighbours(ledger, opening),
            self._pyramid,
            Averaging(ledger, opening),
            GuidedPyramid(ledger, self.linkage, self._probing),
            Regression(ledger, self._probing),
        ]
        self.scheduler = Scheduler(ledger, self.parts, batch_size)

    def adopt(self, row: np.ndarray, score: Score) -> None:
        """Take in a row that no part asked for."""
        self._ledger.record(row, score)
        self._pyramid.add(row)

    def linkage(self) -> Linkage:
        return Linkage.maximal(self._preferences.interactions() | self._probing.interactions())
