"""Hill climbing over listed genes, with a way across plateaus."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from ..ranking import Score
from ..surrogates.survey import best_explored
from .context import Task
from .scheduler import Part
from .view import View

# Under noise, further sweeps gain too little.
_FEW_SWEEPS = 2
# A row is on a plateau if this share of its genes make no difference. So many idle tries end a crossing.
_PLATEAU_SHARE = 0.4
_PLATEAU_PATIENCE = 8
_PLATEAU_PART_SHARE = 0.7


class Climber:
    """A row on its way up. ``width`` changes are tried side by side."""

    def __init__(self, view: View, row: np.ndarray, score: Score) -> None:
        self.view, self.row, self.score, self.width = view, row, score, 1
        self._free = view.variable[:0]

    def sweep(self, moves: np.ndarray | None = None) -> Task[int]:
        """Try each single change once, keeping those that improve. Return how many did."""
        view, gains = self.view, 0
        order = (view.rng.permutation(view.moves(self.row)) if moves is None else moves).tolist()
        neutral = []
        for start in range(0, len(order), self.width):
            some = order[start : start + self.width]
            rows = [view.changed(self.row, move) for move in some]
            scores = (
                (yield from view.scores(rows, True)) if len(rows) > 1 else [(yield from view.score(rows[0]))]
            )
            better = []
            for move, score in zip(some, scores, strict=True):
                if score > self.score:
                    better.append((score, move))
                elif score == self.score:
                    neutral.append(move)
            if better:
                gains += len(better)
                yield from self._adopt(sorted(better))
        free = np.unique(view.gene_of[neutral])
        self._free = free if len(free) >= _PLATEAU_SHARE * len(view.variable) else free[:0]
        return gains

    def _adopt(self, better: list[tuple[Score, int]]) -> Task[None]:
        """Take as many of the improving changes, the best first, as do best together."""
        view, moves = self.view, [move for _, move in better[::-1]]
        # All of them are always tried, and fewer too where there are workers to spare.
        steps = 1 + self.width // 16
        counts = {1 + (len(moves) - 1) * step // steps for step in range(steps + 1)}
        rows = [view.changed(self.row, moves[count - 1 :: -1]) for count in sorted(counts)]
        scores = [better[-1][0], *(yield from view.scores(rows[1:]))]
        yield from self.move_to(rows[scores.index(max(scores))], max(scores))

    def move_to(self, row: np.ndarray, score: Score) -> Task[None]:
        """Under noise a winning score is too high, and would block the next gains, so it is drawn again."""
        if self.view.noise:
            score = yield from self.view.score(row)
        self.row, self.score = row, score

    @property
    def on_plateau(self) -> bool:
        return len(self._free) > 0

    def cross_plateau(self) -> Task[int]:
        """If many genes made no difference in the last sweep, vary them all at once.

        A loss is bisected to one gene that has come to matter, which then stays as it is.
        """
        view, gains, idle = self.view, 0, 0
        while self.on_plateau and idle < _PLATEAU_PATIENCE + gains:
            base, before = self.row, self.score
            moves = view.other_values(base, self._free[view.rng.random(len(self._free)) < 0.5])
            if len(moves) and (yield from self._try(base, moves)) < before:
                while len(moves) > 1 and self.score == before:
                    half, others = moves[: len(moves) // 2], moves[len(moves) // 2 :]
                    if (yield from self._try(base, half)) < before:
                        moves = half
                    else:
                        base, moves = view.changed(base, half), others
                if self.score == before:
                    self._free = self._free[self._free != view.gene_of[moves[0]]]
                    continue
            gains, idle = (gains + 1, 0) if self.score > before else (gains, idle + 1)
        return gains

    def _try(self, base: np.ndarray, moves: np.ndarray) -> Task[Score]:
        row = self.view.changed(base, moves)
        score = yield from self.view.score(row)
        if score >= self.score:
            self.row, self.score = row, score
        return score


class Opening(Part):
    """One climb to a local optimum, once the model's lead is over. The other parts start from its result.

    If it ends on a wide plateau, it goes on exploring that.
    """

    def __init__(self, view: View, must_wait: Callable[[], bool]) -> None:
        super().__init__()
        self.view, self._must_wait = view, must_wait
        self._climber: Climber | None = None

    @property
    def share(self) -> float:
        return _PLATEAU_PART_SHARE if self.view.known.has_climbed else math.inf

    def task(self) -> Task[None] | None:
        view, climber = self.view, self._climber
        if climber is None and view.record.best and not self._must_wait():
            self._climber, view.known.is_climbing = Climber(view, view.elite, ()), True
            return self._climb(self._climber)
        return self._explore(climber) if view.known.has_climbed and climber and climber.on_plateau else None

    def _climb(self, climber: Climber) -> Task[None]:
        view = self.view
        climber.score = view.elite_score or (yield from view.score(climber.row))
        view.known.base = None if view.noise else best_explored(view, *view.table())
        for sweep in range((_FEW_SWEEPS if view.noise else len(view.sizes)) * (view.known.base is None)):
            if is_wide := view.context.width > 1:
                # A round of changes ends with one row alone, so a parallel sweep is one round. The other
                # parts start beside the second sweep, which is the last.
                climber.width = view.move_count
                view.known.has_climbed |= sweep > 0
            if not (yield from climber.sweep()) + (yield from climber.cross_plateau()) or (is_wide and sweep):
                break
        view.known.has_climbed = True

    def _explore(self, climber: Climber) -> Task[None]:
        if self.view.elite_score > climber.score:
            climber.row, climber.score = self.view.elite, self.view.elite_score
        yield from climber.cross_plateau()


class SharedBase(Part):
    """On a front there is no one way up, so every objective is surveyed from one row, with no climb."""

    share = 1.0

    def __init__(self, views: list[View], must_wait: Callable[[], bool]) -> None:
        super().__init__()
        self._views, self._must_wait = views, must_wait

    def task(self) -> None:
        first = self._views[0]
        if not first.known.has_climbed and not self._must_wait():
            base = best_explored(first, *first.table())
            for view in self._views:
                view.known.base, view.known.has_climbed = first.context.elite if base is None else base, True
