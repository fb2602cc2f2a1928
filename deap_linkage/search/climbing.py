"""Hill climbing, which opens the search so that easy problems cost almost nothing."""

from __future__ import annotations

import math

import numpy as np

from ..ranking import Score
from .ledger import Ledger, Task
from .scheduler import Part

_SMALL_BUDGET = 500
_PLATEAU_SHARE = 0.4
_PLATEAU_PATIENCE = 8


class Climber:
    """A row on its way up. ``width`` changes are tried side by side."""

    def __init__(self, ledger: Ledger, row: np.ndarray, score: Score, width: int = 1) -> None:
        self.ledger, self.row, self.score, self._width = ledger, row, score, width
        self._free = ledger.variable[:0]

    def sweep(self, moves: np.ndarray | None = None) -> Task[int]:
        """Try each single change once, keeping those that improve. Return how many did."""
        ledger, gains = self.ledger, 0
        order = (ledger.rng.permutation(ledger.moves(self.row)) if moves is None else moves).tolist()
        neutral = []
        for start in range(0, len(order), self._width):
            some = order[start : start + self._width]
            rows = [ledger.changed(self.row, move) for move in some]
            scores = (
                (yield from ledger.scores(rows)) if len(rows) > 1 else [(yield from ledger.score(rows[0]))]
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
        free = np.unique(ledger.gene_of[neutral])
        self._free = free if len(free) >= _PLATEAU_SHARE * len(ledger.variable) else free[:0]
        return gains

    def _adopt(self, better: list[tuple[Score, int]]) -> Task[None]:
        """Take all the improving changes at once if that is best, and else the best one."""
        ledger, (score, move) = self.ledger, better[-1]
        row = ledger.changed(self.row, move)
        if len(better) > 1:
            merged = ledger.changed(self.row, [move for _, move in better])
            if (merged_score := (yield from ledger.score(merged))) > score:
                row, score = merged, merged_score
        yield from self.move_to(row, score)

    def move_to(self, row: np.ndarray, score: Score) -> Task[None]:
        """Under noise a winning score is too high, and would block the next gains, so it is drawn again."""
        if self.ledger.noise:
            score = yield from self.ledger.score(row)
        self.row, self.score = row, score

    @property
    def on_plateau(self) -> bool:
        return len(self._free) > 0

    def cross_plateau(self) -> Task[int]:
        """If many genes made no difference in the last sweep, vary them all at once.

        A loss is bisected to one gene that has come to matter, which then stays as it is.
        """
        ledger, gains, idle = self.ledger, 0, 0
        while self.on_plateau and idle < _PLATEAU_PATIENCE + gains:
            base, before = self.row, self.score
            moves = ledger.random_moves(base, self._free[ledger.rng.random(len(self._free)) < 0.5])
            if len(moves) and (yield from self._try(base, moves)) < before:
                while len(moves) > 1 and self.score == before:
                    half, others = moves[: len(moves) // 2], moves[len(moves) // 2 :]
                    if (yield from self._try(base, half)) < before:
                        moves = half
                    else:
                        base, moves = ledger.changed(base, half), others
                if self.score == before:
                    self._free = self._free[self._free != ledger.gene_of[moves[0]]]
                    continue
            gains, idle = (gains + 1, 0) if self.score > before else (gains, idle + 1)
        return gains

    def _try(self, base: np.ndarray, moves: np.ndarray) -> Task[Score]:
        row = self.ledger.changed(base, moves)
        score = yield from self.ledger.score(row)
        if score >= self.score:
            self.row, self.score = row, score
        return score


class Opening(Part):
    """One climb to a local optimum, with checks for noise. The other parts start from its result.

    If it ends on a wide plateau, it goes on exploring that.
    """

    def __init__(self, ledger: Ledger, batch_size: int) -> None:
        super().__init__(ledger)
        # Each round of changes ends with one row alone in its batch, so parallel rounds are made long.
        self._width, self.done = (1 if batch_size == 1 else 3 * batch_size), False
        # Workers make a small budget unlikely, and they have filled their batches with climbs already.
        self._wait = min(16 * ledger.move_count, _SMALL_BUDGET) // batch_size
        self._climber: Climber | None = None

    @property
    def is_long_past(self) -> bool:
        """Whether the parts that pay off late may start. Until then, climbs serve a small budget best."""
        return self.done and self.ledger.evaluations >= self._wait

    @property
    def share(self) -> float:
        return 0.7 if self.done else math.inf

    def task(self) -> Task[None] | None:
        if self._climber is None:
            self._climber = Climber(self.ledger, self.ledger.elite, (), self._width)
            return self._climb(self._climber)
        return self._explore(self._climber) if self._climber.on_plateau else None

    def _climb(self, climber: Climber) -> Task[None]:
        ledger = self.ledger
        yield from ledger.score(ledger.elite)
        yield from ledger.check_noise(1)
        climber.row, climber.score = ledger.elite, ledger.elite_score
        for _ in range(2 if ledger.noise else len(ledger.sizes)):
            if not (yield from climber.sweep()) + (yield from climber.cross_plateau()):
                break
        # A penalised start can hide the noise.
        yield from ledger.check_noise(2)
        self.done = True

    def _explore(self, climber: Climber) -> Task[None]:
        if self.ledger.elite_score > climber.score:
            climber.row, climber.score = self.ledger.elite, self.ledger.elite_score
        yield from climber.cross_plateau()
