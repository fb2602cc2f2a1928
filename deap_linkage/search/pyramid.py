"""Optimal mixing over learned linkage, after Goldman and Punch's parameter-less population pyramid."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np

from ..linkage import Group
from .climbing import Climber
from .context import Task
from .linkage_tree import clusters
from .scheduler import Part
from .view import View

# A level keeps its latest rows, which bounds memory and the time to learn its tree.
_LARGEST_LEVEL = 2_000
# About how long a climb takes.
_SWEEPS_IN_A_CLIMB = 3
# A tree is learned again once its level has grown this much.
_GROWTH_TO_RELEARN = 1.1
# Later sweeps go on while this share of their changes gain.
_WORTHWHILE_GAIN_RATE = 0.01
# A linkage tree needs about this many rows. Until then, climbs start partly from the elite.
_ROWS_FOR_A_TREE, _KEPT_WHILE_YOUNG = 10, 0.4
# The guided pyramid's first share, which halves after the cost of this many sweeps.
_GUIDED_SHARE, _SWEEPS_TO_HALVE = 4.0, 6


class _Level:
    """Rows that have improved equally often, and their linkage tree."""

    def __init__(self, row: np.ndarray) -> None:
        self.rows = row[None]
        self._added, self._learned_at = 1, 1
        self._clusters: list[np.ndarray] = []

    def add(self, row: np.ndarray) -> None:
        self.rows = np.vstack([self.rows[1 - _LARGEST_LEVEL :], row])
        self._added += 1

    def clusters(self, view: View) -> list[np.ndarray]:
        if self._added >= _GROWTH_TO_RELEARN * self._learned_at:
            self._clusters, self._learned_at = clusters(self.rows, view.sizes, view.rng), self._added
        return self._clusters


class Pyramid(Part):
    """Climb from a random row, then mix it with each level in turn. If it improves, it joins the next."""

    share = 1.0

    def __init__(self, view: View, known_groups: Callable[[], Iterable[Group]]) -> None:
        super().__init__()
        self.view = view
        self._known_groups = known_groups
        self._levels: list[_Level] = []
        self._members: set[bytes] = set()
        self._later_moves = self._later_gains = 0

    @property
    def _youth(self) -> float:
        """Near 1 while there are too few rows to learn linkage from, and climbs are all that it offers."""
        return 1 / (1 + (len(self._members) / _ROWS_FOR_A_TREE) ** 4)

    def add(self, row: np.ndarray, height: int = 0) -> None:
        if (key := row.tobytes()) not in self._members:
            self._members.add(key)
            if height < len(self._levels):
                self._levels[height].add(row)
            else:
                self._levels.append(_Level(row))

    def task(self) -> Task[None] | None:
        if not self.view.known.has_climbed and (
            self.view.context.width == 1 or not self.view.known.is_climbing
        ):
            return None
        if not self._levels and not self.running:
            self._found_on_the_record()
        return self._ascend()

    def _found_on_the_record(self) -> None:
        """A long record holds earlier climbs. The best of each stretch of it stands for one."""
        rows, values = self.view.table()
        stretch = _SWEEPS_IN_A_CLIMB * self.view.move_count + 1
        for start in range(max(2 * stretch, len(rows) - _LARGEST_LEVEL * stretch), len(rows), stretch):
            self.add(
                rows[start + np.nan_to_num(values[start : start + stretch], nan=-np.inf).argmax()].copy()
            )

    def _newcomer(self) -> Task[Climber]:
        """A local optimum, from a random row. The first few keep some of the elite, and so climb higher."""
        kept = self.view.rng.random(len(self.view.sizes)) < _KEPT_WHILE_YOUNG * self._youth
        row = np.where(kept, self.view.elite, self.view.random_row())
        climber = Climber(self.view, row, (yield from self.view.score(row)))
        gains = yield from climber.sweep()
        # Sweeps after the first often only confirm a local optimum, so they last only while they pay.
        while (
            gains
            and not self.view.noise
            and self._later_gains + 2 > _WORTHWHILE_GAIN_RATE * self._later_moves
        ):
            gains = yield from climber.sweep()
            self._later_gains += gains
            self._later_moves += self.view.move_count
        return climber

    def _ascend(self) -> Task[None]:
        view = self.view
        if self._levels and view.elite.tobytes() not in self._members and view.rng.random() < 0.5:
            # What the other parts found is mixed too.
            climber = Climber(view, view.elite, view.elite_score)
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
        view, donors = self.view, level.rows
        subsets = groups + level.clusters(view)
        for genes, luck in zip(subsets, view.rng.random(len(subsets)).tolist(), strict=True):
            settings = donors.take(genes, axis=1)
            (differing,) = (settings != climber.row.take(genes)).any(axis=1).nonzero()
            if len(differing):
                row = climber.row.copy()
                row[genes] = settings[differing[int(luck * len(differing))]]
                score = yield from view.score(row)
                if score >= climber.score:
                    yield from climber.move_to(row, score)


class GuidedPyramid(Pyramid):
    """A second pyramid, whose rows climb on the polynomial for free. It serves where that is partly right.

    It keeps levels of its own, since a wrong model would rob the first of its variety.
    """

    @property
    def share(self) -> float:  # type: ignore[override]
        """High at first, as its climbs are free. If the model is right enough, it succeeds soon."""
        return _GUIDED_SHARE / (1 + self.spent / (_SWEEPS_TO_HALVE * self.view.move_count))

    def task(self) -> Task[None] | None:
        return self._ascend() if self.view.known.model and not self.view.known.model_holds else None

    def _newcomer(self) -> Task[Climber]:
        assert self.view.known.model is not None
        row = self.view.known.model.climbed(self.view.random_row(), self.view.rng)
        return Climber(self.view, row, (yield from self.view.score(row)))
