"""Small random changes to the best row: the swaps that constraints call for, and drift over ties."""

from __future__ import annotations

import math

import numpy as np

from ..ranking import Score
from .context import Task, value_of
from .scheduler import Part
from .view import View

# Steps are drawn this many at a time, each from so many candidates, and this share of them is screened.
_STEPS, _CANDIDATES, _SCREENED_SHARE = 24, 48, 0.8
# A loss this many deviations below the prediction teaches nothing of worth.
_OUTLYING_DEVIATIONS = 3
# A loss of this many typical changes for each changed gene is a broken constraint.
_CLIFF_HEIGHT = 6
# How fast the share of cliffs and the filter's own error follow new steps.
_CLIFF_RATE, _ERROR_RATE = 0.03, 0.02
_LEAST_SHARE, _SHARE_AT_A_CLIFF = 0.25, 40
# Single changes have been tried by the climb, so most steps make one more.
_ONE_MORE = 0.85


class _Effects:
    """Each value's own effect on the fitness, learned by a Kalman filter that ignores cliffs.

    A loss far beyond the prediction is taken for a broken constraint, which says nothing of worth.
    """

    def __init__(self, features: int, typical_change: float) -> None:
        self.means, self.variances = np.zeros(features), np.ones(features)
        self._unit, self._error = typical_change, 0.1
        self.cliff_rate = 0.0

    def learn(self, on: np.ndarray, off: np.ndarray, change: float) -> None:
        gaining, losing = self.variances[on], self.variances[off]
        surprise = change / self._unit - sum((self.means[on] - self.means[off]).tolist())
        doubt = sum((gaining + losing).tolist())
        total = doubt + self._error
        self.cliff_rate += _CLIFF_RATE * ((not surprise > -_CLIFF_HEIGHT * len(on)) - self.cliff_rate)
        if -_OUTLYING_DEVIATIONS * math.sqrt(total + 1) < surprise < 1e6:
            self.means[on] += gaining * (surprise / total)
            self.means[off] -= losing * (surprise / total)
            self.variances[on] *= 1 - gaining / total
            self.variances[off] *= 1 - losing / total
            self._error = max(1e-3, self._error + _ERROR_RATE * (min(surprise * surprise, 9) - total))


class Neighbours(Part):
    """Change a few genes, now and then many, and keep what is no worse.

    Most steps are screened: of several candidates, the one with the least predicted gain is tried.
    At a local optimum a large gain is too good to be true, and a small one often is not.
    """

    def __init__(self, view: View) -> None:
        super().__init__()
        self.view = view
        self._row, self._score = view.elite, Score()
        self._effects: _Effects | None = None
        self._failures = 0

    @property
    def share(self) -> float:
        """High at the edge of a constraint, where single changes and mixing both fail, while it pays."""
        cliff_rate = 0.0 if self._effects is None else self._effects.cliff_rate
        return (
            _LEAST_SHARE
            + _SHARE_AT_A_CLIFF * (cliff_rate / (1 + self._failures / (1 + self.view.move_count))) ** 2
        )

    def task(self) -> Task[None] | None:
        return self._walk() if self.view.known.has_climbed and len(self.view.variable) else None

    def _walk(self) -> Task[None]:
        view = self.view
        if view.noise or view.elite_score > self._score or not self._score:
            self._row, self._score = view.elite, view.elite_score
        effects = self._effects = self._effects or self._effects_from_the_climb()
        for moves in self._proposals(effects):
            before, before_score = self._row, self._score
            row = view.changed(before, moves)
            if view.recall(row) is not None:
                continue
            score = yield from view.score(row)
            (genes,) = (row != before).nonzero()
            starts = view.starts[genes]
            effects.learn(
                starts + row[genes], starts + before[genes], value_of(score) - value_of(before_score)
            )
            self._failures = 0 if score > before_score else self._failures + 1
            if score >= self._score:
                self._row, self._score = row, score

    def _effects_from_the_climb(self) -> _Effects:
        """The climb has already paid for each single change."""
        view, moves = self.view, self.view.moves(self._row)
        recalled = {move: view.recall(view.changed(self._row, move)) for move in moves.tolist()}
        changes = {
            move: value_of(score) - value_of(self._score)
            for move, score in recalled.items()
            if score is not None
        }
        sizes = [abs(change) for change in changes.values() if 0 < abs(change) < math.inf]
        effects = _Effects(len(view.gene_of), float(np.quantile(sizes, 0.25)) if sizes else view.noise or 1.0)
        current = (view.starts + self._row)[view.gene_of]
        for move, change in changes.items():
            effects.learn(np.array([move]), current[[move]], change)
        return effects

    def _proposals(self, effects: _Effects) -> list[np.ndarray]:
        view, rng = self.view, self.view.rng
        # Most steps change two or three genes, and a heavy tail reaches further.
        counts = np.minimum(rng.zipf(2, _STEPS) + (rng.random(_STEPS) < _ONE_MORE), len(view.variable))
        genes = rng.choice(view.variable, (_CANDIDATES, counts.sum()))
        moves, starts = view.other_values(self._row, genes), counts.cumsum() - counts
        doubt = 0.5 * np.sqrt(effects.variances[moves]) * rng.normal(size=moves.shape)
        changes = effects.means[moves] - effects.means[view.starts[genes] + self._row[genes]] + doubt
        gains = np.add.reduceat(changes, starts, axis=1)
        least_gain = np.where(gains > 0, gains, 1e9 - gains).argmin(axis=0)
        chosen = np.where(rng.random(_STEPS) < _SCREENED_SHARE, least_gain, 0)
        ends = (starts + counts).tolist()
        return [
            moves[each, start:end] for each, start, end in zip(chosen, starts.tolist(), ends, strict=True)
        ]
