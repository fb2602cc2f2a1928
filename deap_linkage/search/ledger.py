"""What all the parts share: remembered scores, the best row so far, and the size of the noise."""

from __future__ import annotations

import math
import statistics
from collections.abc import Generator, Sequence
from typing import TypeVar

import numpy as np

from ..models.base import code_type
from ..models.counting import starts_of
from ..ranking import Score, same_fitness, score_from

T = TypeVar("T")
#: A piece of search, written as straight code. It yields rows, and is sent their scores.
Task = Generator[Sequence[np.ndarray], list[Score], T]

_MOST_REMEMBERED = 200_000
_SAMPLES_OF_NOISE = 8
_MOST_REPEATS = 4
_SIGNIFICANT_DEVIATIONS = 2.5


def level(score: Score) -> float:
    """A score as one number, for arithmetic. A penalty so huge that sums overflow counts as infinite."""
    if not score:
        return math.nan
    return score[0] if -1e100 < score[0] < 1e100 else math.copysign(math.inf, score[0])


def key_of(row: np.ndarray) -> int:
    return hash(row.tobytes())


def _mean(scores: list[Score]) -> Score:
    return score_from(tuple(sum(values) / len(scores) for values in zip(*scores, strict=False)))


class Ledger:
    """A *feature* is one value of one gene, and switching it on gives the gene that value."""

    def __init__(self, sizes: np.ndarray, rng: np.random.Generator) -> None:
        self.sizes, self.starts, self.rng, self.dtype = sizes, starts_of(sizes), rng, code_type(sizes)
        self.gene_of = np.repeat(np.arange(len(sizes)), sizes)
        self.value_of = (np.arange(len(self.gene_of)) - self.starts[self.gene_of]).astype(self.dtype)
        (self.variable,) = (sizes > 1).nonzero()
        self.move_count = len(self.gene_of) - len(sizes)
        self.evaluations = 0
        self.elite = self.random_row()
        self.elite_score: Score = ()
        #: How often the elite has improved.
        self.gains = 0
        #: The standard deviation of repeated evaluations.
        self.noise = 0.0
        self._elite_samples: list[Score] = []
        self._recent: dict[int, Score] = {}
        self._older: dict[int, Score] = {}

    def random_row(self) -> np.ndarray:
        return (self.rng.random(len(self.sizes)) * self.sizes).astype(self.dtype)

    def changed(self, row: np.ndarray, features: Sequence[int] | np.ndarray | int) -> np.ndarray:
        row = row.copy()
        row[self.gene_of[features]] = self.value_of[features]
        return row

    def moves(self, row: np.ndarray) -> np.ndarray:
        """Every feature that is off in this row."""
        return (row[self.gene_of] != self.value_of).nonzero()[0]

    def random_moves(self, row: np.ndarray, genes: np.ndarray) -> np.ndarray:
        """One other value for each of these genes."""
        sizes = self.sizes[genes]
        steps = 1 + (self.rng.random(genes.shape) * (sizes - 1)).astype(np.intp)
        return self.starts[genes] + (row[genes] + steps) % sizes

    def recall(self, row: np.ndarray) -> Score | None:
        key = key_of(row)
        return self._recent.get(key, self._older.get(key))

    def record(self, row: np.ndarray, score: Score) -> None:
        self.evaluations += 1
        if self.noise:
            return
        self._recent[key_of(row)] = score
        if len(self._recent) >= _MOST_REMEMBERED:
            self._older, self._recent = self._recent, {}
        if score > self.elite_score:
            self.elite, self.elite_score = row, score
            self.gains += 1

    def score(self, row: np.ndarray) -> Task[Score]:
        score = self.recall(row)
        if score is None:
            (score,) = yield (row,)
            if self.noise:
                yield from self._challenge(row, score)
        return score

    def scores(self, rows: Sequence[np.ndarray]) -> Task[list[Score]]:
        """Score rows that can be evaluated side by side."""
        known = [self.recall(row) for row in rows]
        unknown = [row for row, score in zip(rows, known, strict=True) if score is None]
        fresh = (yield unknown) if unknown else []
        if self.noise and fresh:
            yield from self._challenge(unknown[fresh.index(max(fresh))], max(fresh))
        answers = iter(fresh)
        return [next(answers) if score is None else score for score in known]

    def beats(self, row: np.ndarray, other: np.ndarray) -> Task[bool]:
        """Whether ``row`` is better. Under noise, both are scored again until that is clear."""
        total = 0.0
        for repeats in range(1, _MOST_REPEATS + 1):
            mine, theirs = yield from self.scores([row, other])
            total += level(mine) - level(theirs)
            if not self.noise or not math.isfinite(total):
                return mine > theirs
            if total <= 0 or total > _SIGNIFICANT_DEVIATIONS * self.noise * math.sqrt(2 * repeats):
                return total > 0
        return False

    def check_noise(self, repeats: int) -> Task[None]:
        """Evaluate the elite again. If its score moves, measure by how much, and stop remembering."""
        if self.noise:
            return
        row, first = self.elite, self.elite_score
        samples = yield [row] * repeats
        if all(same_fitness(each, first) for each in samples):
            return
        samples += yield [row] * _SAMPLES_OF_NOISE
        finite = [each for each in (first, *samples) if math.isfinite(level(each))]
        if len(finite) > 1 and (noise := statistics.stdev(float(level(each)) for each in finite)):
            self.noise, self._recent, self._older = noise, {}, {}
            self.elite, self._elite_samples = row, finite[1:]
            self.elite_score = _mean(self._elite_samples)

    def _challenge(self, row: np.ndarray, score: Score) -> Task[None]:
        """Under noise a high score may be luck, so only fresh samples can unseat the elite."""
        if not level(score) > level(self.elite_score) + self.noise or np.array_equal(row, self.elite):
            return
        samples: list[Score] = []
        for _ in range(_MOST_REPEATS):
            defender = self.elite
            mine, theirs = yield [row, defender]
            samples.append(mine)
            if defender is self.elite and theirs:
                self._elite_samples = [*self._elite_samples[-50:], theirs]
                self.elite_score = _mean(self._elite_samples)
            if _mean(samples) <= self.elite_score:
                return
        self.gains += level(_mean(samples)) > level(self.elite_score) + self.noise
        self.elite, self.elite_score, self._elite_samples = row, _mean(samples), samples
