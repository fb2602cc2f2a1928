"""The listed genes and one objective, as the parts that search bits and categories see a problem."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..indexing import Indexing
from ..ranking import HUGE, Score
from ..space.product import ProductSpace
from ..surrogates.exact import ExactModel
from .context import Context, Task, value_of

# Under noise two rows are compared this often at most, until one leads by so many deviations.
_MOST_REPEATS = 4
_SIGNIFICANT_DEVIATIONS = 2.5


@dataclass
class Findings:
    """What is known of a view so far. One part finds each of these out, and any part may use it."""

    #: Whether a first climb has begun, and whether it is over.
    is_climbing: bool = False
    has_climbed: bool = False
    #: A row whose every single change was tried before that climb, if there was one.
    base: np.ndarray | None = None
    #: The fitness as a sum of small terms, once a survey has found that it may be one.
    model: ExactModel | None = None
    #: Whether it still looks like one, and whether the model has predicted the last few dense probes.
    model_holds: bool = False
    model_is_settled: bool = False
    #: Whether an exact model has failed, or has done all that it can with values that are rough.
    is_inexact: bool = False


class View(Indexing):
    """Its rows hold codes. Any numbers stay as they are in ``background``."""

    def __init__(
        self, context: Context, background: np.ndarray | None = None, objective: int | None = None
    ) -> None:
        assert isinstance(context.space, ProductSpace)
        self.context, self.space, self.record, self.rng = context, context.space, context.record, context.rng
        super().__init__(np.where(self.space.numeric & (background is not None), 1, self.space.sizes))
        self._background, self._objective = background, objective
        self.known = Findings()
        self._is_whole = background is None and objective is None
        self._is_plain = background is None and not self.space.conditions
        self._elite = self.random_row() if background is None else self.codes(background)
        self._elite_score: Score = ()

    def codes(self, rows: np.ndarray) -> np.ndarray:
        return rows if self._background is None else np.where(self.sizes > 1, rows, 0).astype(self.dtype)

    def lifted(self, row: np.ndarray, background: np.ndarray | None = None) -> np.ndarray:
        if self._is_plain:
            return row
        background = self._background if background is None else background
        whole = row if background is None else np.where(self.sizes > 1, row, background)
        return self.space.canonical(whole.astype(self.space.dtype))

    def table(self, start: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """The record's rows that lie in this view, and their values."""
        rows, scores = (each[start:] for each in self.record.table())
        if self._background is not None:
            (inside,) = (rows == self._background)[:, self.sizes == 1].all(axis=1).nonzero()
            rows, scores = self.codes(rows[inside]), scores[inside]
        values = scores[:, self._objective or 0]
        return rows, np.where(np.abs(values) >= HUGE, np.copysign(math.inf, values), values)

    @property
    def elite(self) -> np.ndarray:
        return self.context.elite if self._is_whole and self.record.best else self._elite

    @property
    def elite_score(self) -> Score:
        return self.context.elite_score if self._is_whole else self._elite_score

    @property
    def noise(self) -> float:
        return 0.0 if self.record.race is None else float(self.record.noise[self._objective or 0])

    def random_row(self) -> np.ndarray:
        return (self.rng.random(len(self.sizes)) * self.sizes).astype(self.dtype)

    def other_values(self, row: np.ndarray, genes: np.ndarray) -> np.ndarray:
        """One random move for each of these genes."""
        sizes = self.sizes[genes]
        steps = 1 + (self.rng.random(genes.shape) * (sizes - 1)).astype(np.intp)
        return self.starts[genes] + (row[genes] + steps) % sizes

    def _seen(self, row: np.ndarray, score: Score) -> Score:
        if not self._is_whole and score:
            score = score if self._objective is None else score[self._objective : self._objective + 1]
            if score > self._elite_score:
                self._elite, self._elite_score = row, score
        return score

    def recall(self, row: np.ndarray) -> Score | None:
        score = self.context.recall(self.lifted(row))
        return None if score is None else self._seen(row, score)

    def score(self, row: np.ndarray) -> Task[Score]:
        return self._seen(row, (yield from self.context.score(self.lifted(row))))

    def scores(self, rows: Sequence[np.ndarray], hurries: bool = False) -> Task[list[Score]]:
        scores = yield from self.context.scores(list(map(self.lifted, rows)), hurries)
        return list(map(self._seen, rows, scores))

    def beats(self, row: np.ndarray, other: np.ndarray) -> Task[bool]:
        """Whether ``row`` is better. Under noise, both are scored again until that is clear."""
        total = 0.0
        for repeats in range(1, _MOST_REPEATS + 1):
            mine, theirs = yield from self.scores([row, other])
            total += value_of(mine) - value_of(theirs)
            if not self.noise or not math.isfinite(total):
                return mine > theirs and not 0 < total <= 10 * self.record.jitter
            if total <= 0 or total > _SIGNIFICANT_DEVIATIONS * self.noise * math.sqrt(2 * repeats):
                return total > 0
        return False
