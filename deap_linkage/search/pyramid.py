"""Optimal mixing over learned linkage, after Goldman and Punch's parameter-less population pyramid."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np

from ..linkage import Group
from ..models.linkage_tree import clusters
from .climbing import Climber
from .ledger import Ledger, Task, key_of
from .probing import Probing
from .scheduler import Part

_LARGEST_LEVEL = 2_000
_GROWTH_TO_RELEARN = 1.1
_WORTHWHILE_GAIN_RATE = 0.01
_YOUNG_EVALUATIONS, _KEPT_WHILE_YOUNG = 2000, 0.4


class _Level:
    """Rows that have improved equally often, and their linkage tree."""

    def __init__(self, row: np.ndarray) -> None:
        self.rows = row[None]
        self._added, self._learned_at = 1, 1
        self._clusters: list[np.ndarray] = []

    def add(self, row: np.ndarray) -> None:
        self.rows = np.vstack([self.rows[1 - _LARGEST_LEVEL :], row])
        self._added += 1

    def clusters(self, ledger: Ledger) -> list[np.ndarray]:
        if self._added >= _GROWTH_TO_RELEARN * self._learned_at:
            self._clusters, self._learned_at = clusters(self.rows, ledger.sizes, ledger.rng), self._added
        return self._clusters


class Pyramid(Part):
    """Climb from a random row, then mix it with each level in turn. If it improves, it joins the next."""

    def __init__(self, ledger: Ledger, known_groups: Callable[[], Iterable[Group]]) -> None:
        super().__init__(ledger)
        self._known_groups = known_groups
        self._levels: list[_Level] = []
        self._members: set[int] = set()
        self._later_moves = self._later_gains = 0

    @property
    def share(self) -> float:
        return 1 + 2 * self._youth

    @property
    def _youth(self) -> float:
        """Near 1 while there are too few rows to learn linkage from, and climbs are all that it offers."""
        return 1 / (1 + (self.ledger.evaluations / _YOUNG_EVALUATIONS) ** 4)

    def add(self, row: np.ndarray, height: int = 0) -> None:
        if (key := key_of(row)) not in self._members:
            self._members.add(key)
            if height < len(self._levels):
                self._levels[height].add(row)
            else:
                self._levels.append(_Level(row))

    def task(self) -> Task[None] | None:
        return self._ascend()

    def _newcomer(self) -> Task[Climber]:
        """A local optimum, from a random row. The first few keep some of the elite, and so climb higher."""
        kept = self.ledger.rng.random(len(self.ledger.sizes)) < _KEPT_WHILE_YOUNG * self._youth
        row = np.where(kept, self.ledger.elite, self.ledger.random_row())
        climber = Climber(self.ledger, row, (yield from self.ledger.score(row)))
        gains = yield from climber.sweep()
        # Sweeps after the first often only confirm a local optimum, so they last only while they pay.
        while (
            gains
            and not self.ledger.noise
            and self._later_gains + 2 > _WORTHWHILE_GAIN_RATE * self._later_moves
        ):
            gains = yield from climber.sweep()
            self._later_gains += gains
            self._later_moves += self.ledger.move_count
        return climber

    def _ascend(self) -> Task[None]:
        ledger = self.ledger
        if self._levels and key_of(ledger.elite) not in self._members and ledger.rng.random() < 0.5:
            # What the other parts found is mixed too.
            climber = Climber(ledger, ledger.elite, ledger.elite_score)
        else:
            climber = yield from self._newcomer()
        self.add(climber.row)
        groups = [np.array(group) for group in self._known_groups()]
        for height, level in enumerate(self._levels):
            before = climber.score
            yield from self._mix(climber, level, groups if height == 0 else [])
            if climber.score > before:
                self.add(climber.row, height + 1)

    def _mix(self, climber: Climber, level: _Level, groups: list[np.ndarray]) -> Task[None]:
        """Copy each cluster from a donor that differs there, and keep it if the score is no worse."""
        ledger, donors = self.ledger, level.rows
        subsets = groups + level.clusters(ledger)
        for genes, luck in zip(subsets, ledger.rng.random(len(subsets)).tolist(), strict=True):
            settings = donors.take(genes, axis=1)
            (differing,) = (settings != climber.row.take(genes)).any(axis=1).nonzero()
            if len(differing):
                row = climber.row.copy()
                row[genes] = settings[differing[int(luck * len(differing))]]
                score = yield from ledger.score(row)
                if score >= climber.score:
                    yield from climber.move_to(row, score)


class GuidedPyramid(Pyramid):
    """A second pyramid, whose rows climb on the polynomial for free. It serves where that is partly right.

    It keeps levels of its own, since a wrong model would rob the first of its variety.
    """

    def __init__(self, ledger: Ledger, known_groups: Callable[[], Iterable[Group]], probing: Probing) -> None:
        super().__init__(ledger, known_groups)
        self._probing = probing

    @property
    def share(self) -> float:
        return 1.0

    def task(self) -> Task[None] | None:
        return self._ascend() if self._probing.has_model and not self._probing.holds else None

    def _newcomer(self) -> Task[Climber]:
        row = self._probing.model.climbed(self.ledger.random_row())
        return Climber(self.ledger, row, (yield from self.ledger.score(row)))
