"""What all the parts share: the space, the record, one random stream, and the trials in flight."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Generator, Sequence
from typing import TypeVar

import numpy as np

from ..ranking import HUGE, Score
from ..record.record import Record
from ..space.base import Space
from ..space.product import ProductSpace

T = TypeVar("T")
#: A piece of search, written as straight code. It yields canonical rows, and is sent their scores.
Task = Generator[Sequence[np.ndarray], list[Score], T]
# A gain is tiny if it is under this share of all that was gained after this share of the run.
_TINY_GAIN, _EARLY = 0.01, 0.25
# Reals within this share of their ranges of a smooth optimum seldom show anything new. A narrower basin may
# hide there, so one evaluation in this many may look.
_BASIN, _OPEN_TURN = 0.01, 4


class Hurried(list):
    """Rows whose task goes on without the last few scores, and is sent ``LATE`` for those."""


class _Late(tuple):
    """It ranks as a failure does."""


LATE: Score = _Late()


def value_of(score: Score) -> float:
    """A score as one number, for arithmetic. A penalty so huge that sums overflow counts as infinite."""
    if not score:
        return math.nan
    return score[0] if -HUGE < score[0] < HUGE else math.copysign(math.inf, score[0])


class Context:
    def __init__(self, record: Record, rng: np.random.Generator) -> None:
        assert isinstance(record.space, Space)
        self.record, self.space, self.rng = record, record.space, rng
        #: The keys of the rows that are being evaluated.
        self.in_flight: dict[bytes, list] = {}
        #: About how many are evaluated at once.
        self.width = 1
        #: The latest best row that is known to be a smooth optimum of its reals.
        self.optimum: np.ndarray | None = None
        #: The count of evaluations and the value at each new best.
        self._bests: list[tuple[int, float]] = []
        self._gained_at = 0
        self._has_numbers = isinstance(self.space, ProductSpace) and bool(self.space.numeric.any())

    @property
    def gained_at(self) -> int:
        """The count of evaluations at the last gain. Among numbers tiny ones never end, and do not count."""
        record, bests = self.record, self._bests
        if not self._has_numbers or record.front is not None or record.race is not None:
            return record.gained_at
        if not bests or bests[-1][0] != record.gained_at:
            bests.append((record.gained_at, value := value_of(self.elite_score)))
            _, early = bests[max(0, bisect_left(bests, (_EARLY * record.gained_at,)) - 1)]
            if len(bests) == 1 or not value - bests[-2][1] < _TINY_GAIN * (value - early) < math.inf:
                self._gained_at = record.gained_at
        return self._gained_at

    @property
    def elite(self) -> np.ndarray:
        """The best row so far."""
        return np.frombuffer((self.record.best or self.record.entries[0]).key, self.space.dtype)

    @property
    def elite_score(self) -> Score:
        return self.record.best.score if self.record.best else ()

    def recall(self, row: np.ndarray) -> Score | None:
        entry = self.record.cached(row.tobytes())
        return None if entry is None else entry.score

    def is_worth_trying(self, row: np.ndarray) -> bool:
        """Whether it is new, and not right beside an optimum that has converged."""
        key = row.tobytes()
        return key not in self.in_flight and self.record.cached(key) is None and not self._is_at_optimum(row)

    def _is_at_optimum(self, row: np.ndarray) -> bool:
        if self.optimum is None or self.record.count % _OPEN_TURN == 0:
            return False
        if value_of(self.elite_score) > value_of(self.recall(self.optimum) or ()):
            return False
        assert isinstance(self.space, ProductSpace)
        gaps = np.abs(self.space.scale.units(row) - self.space.scale.units(self.optimum))
        return bool((gaps <= _BASIN * ~self.space.scale.whole).all())

    def score(self, row: np.ndarray) -> Task[Score]:
        score = self.recall(row)
        if score is None:
            (score,) = yield (row,)
        return score

    def scores(self, rows: Sequence[np.ndarray] | np.ndarray, hurries: bool = False) -> Task[list[Score]]:
        """Score rows that can be evaluated side by side. With ``hurries``, the slowest may be ``LATE``."""
        known = [self.recall(row) for row in rows]
        unknown = [row for row, score in zip(rows, known, strict=True) if score is None]
        answers = iter((yield Hurried(unknown) if hurries else unknown) if unknown else ())
        return [next(answers) if score is None else score for score in known]

    def values(self, rows: Sequence[np.ndarray] | np.ndarray) -> Task[np.ndarray]:
        return np.array(list(map(value_of, (yield from self.scores(rows)))), float)
