"""For many overlapping constraints: make a cheap bad change, and then the changes that it has made room for.

It is an ejection chain (Glover 1996) over remembered effects. Each change's effect is predicted from when
it was last tried, and from what it has learned of the pairs that interact.
"""

from __future__ import annotations

import math
import statistics

import numpy as np

from .context import Task, value_of
from .scheduler import Part
from .view import View

#: It keeps a number for every pair of changes.
_MOST_MOVES = 1_000
# The kick is among about this share of the changes that lose least, and a repair tries this share at most.
_KICKS, _REPAIRS = 0.04, 0.15
# A change is not tried if it is this many deviations from being a gain.
_HOPELESS = 3.0
# Penalties are taken to dominate where a typical change loses this many times more than a cheap one.
_STEEP = 10.0
# They also do if this share of the losses lie in a narrow band, which is wider than rounding would make it.
_BAND, _NARROW_BAND, _FAINT_BAND = 0.25, 0.15, 0.02
# A failure, or a change whose square overflows float32, counts as ten times the largest other change.
_LARGEST_CHANGE = 1e18
_SHARE, _LEAST_SHARE = 150.0, 0.1


class _Effects:
    """The worth of each value against its gene's first, as a linear function of the other genes' values."""

    def __init__(self, view: View, row: np.ndarray) -> None:
        self._view, count = view, len(view.gene_of)
        (self._own,) = view.value_of.nonzero()
        self._place = np.cumsum(view.value_of > 0) - 1
        self._worth = np.zeros(len(self._own), np.float32)
        self._seen_at = np.tile(self._hot(row), (len(self._own), 1))
        self._pairs = np.zeros(self._seen_at.shape, np.float32)
        self._doubt = (view.gene_of[self._own, None] != view.gene_of[self._own]).astype(np.float32)
        self._squares, self._weight, self._count = 0.0, 1.0, count
        self._largest = 0.0

    def _hot(self, row: np.ndarray) -> np.ndarray:
        return self._view.one_hot(row[None])[0, self._own].astype(np.float32)

    def _worth_of(self, feature: int, hot: np.ndarray) -> float:
        at = self._place[feature]
        return (
            float(self._worth[at] + self._pairs[at] @ (hot - self._seen_at[at]))
            if self._view.value_of[feature]
            else 0.0
        )

    def learn(self, row: np.ndarray, move: int, change: float) -> None:
        """A Kalman filter spreads the surprise over the genes that have changed since the last try."""
        view, hot = self._view, self._hot(row)
        if abs(change) < _LARGEST_CHANGE:
            self._largest = max(self._largest, abs(change))
        else:
            change = math.copysign(10 * self._largest, -1 if math.isnan(change) else change)
        old = int(view.starts[view.gene_of[move]] + row[view.gene_of[move]])
        worth = self._worth_of(old, hot) + change if view.value_of[move] else -change
        feature = move if view.value_of[move] else old
        at, surprise = self._place[feature], worth - self._worth_of(feature, hot)
        moved = hot - self._seen_at[at]
        if (total := float(self._doubt[at] @ np.abs(moved))) > 0:
            self._squares, self._weight = self._squares + surprise**2, self._weight + total
            self._pairs[at] += self._doubt[at] * moved * (surprise / (total + 0.05))
            # With no surprise at all, none of them interacts with it.
            self._doubt[at] *= 1 - np.abs(moved) * (
                self._doubt[at] / (total + 0.05) if abs(surprise) > 1e-6 * abs(change) else 0.9
            )
            self._pairs[:, at], self._doubt[:, at] = self._pairs[at], self._doubt[at]
        self._worth[at], self._seen_at[at] = worth, hot

    def predict(self, row: np.ndarray, moves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each move's change in fitness, and its standard deviation."""
        moved, (worth, variance) = self._hot(row) - self._seen_at, np.zeros((2, self._count))
        worth[self._own] = self._worth + np.einsum("ij,ij->i", self._pairs, moved)
        variance[self._own] = np.einsum("ij,ij->i", self._doubt, np.abs(moved))
        old = (self._view.starts + row)[self._view.gene_of[moves]]
        unit = (self._squares + statistics.median(np.abs(self._worth).tolist()) ** 2 / 10) / self._weight
        return worth[moves] - worth[old], np.sqrt(unit * (variance[moves] + variance[old] + 1e-9)) + 1e-30


def _steepness(losses: np.ndarray) -> float:
    """From 0 to 1: how far penalties outweigh the rest, by what single changes lose at a local optimum."""
    if len(losses) == 0:
        return 0.0
    losses, count = np.sort(losses), int(_BAND * len(losses))
    cheap, typical = losses[int(_KICKS * len(losses))], losses[len(losses) // 2]
    # With tight constraints most changes pay one of a few penalties, and differ only by the rest.
    band = (1 - losses[: len(losses) - count] / losses[count:]).min()
    return 1.0 if _FAINT_BAND < band < _NARROW_BAND else float(min(1.0, typical / cheap / _STEEP) ** 4)


class Repair(Part):
    def __init__(self, view: View) -> None:
        super().__init__()
        self._view = view
        self._effects: _Effects | None = None
        self._row, self._value, self._best = view.elite, -math.inf, -math.inf
        self._steepness, self._success, self._spent_at_gain = 0.0, 0.3, 0

    @property
    def share(self) -> float:
        """High where penalties dominate and repairs succeed, until it has long found nothing better."""
        patience = 1 / (1 + ((self.spent - self._spent_at_gain) / (30 * self._view.move_count)) ** 4)
        return _LEAST_SHARE + _SHARE * self._steepness * self._success**2 * patience

    def task(self) -> Task[None] | None:
        view = self._view
        is_ready = view.known.has_climbed and not view.noise and math.isfinite(value_of(view.elite_score))
        return self._kick() if is_ready and not self.running and 2 < view.move_count <= _MOST_MOVES else None

    def _try(self, effects: _Effects, row: np.ndarray, value: float, moves: list[int]) -> Task[list[float]]:
        values = list(
            map(value_of, (yield from self._view.scores([self._view.changed(row, move) for move in moves])))
        )
        for move, reached in zip(moves, values, strict=True):
            effects.learn(row, move, reached - value)
        return values

    def _kick(self) -> Task[None]:
        view, rng = self._view, self._view.rng
        if value_of(view.elite_score) > self._best:
            self._row, self._spent_at_gain = view.elite, self.spent
            self._value = self._best = value_of(view.elite_score)
        row, value, moves = self._row, self._value, view.moves(self._row)
        if (effects := self._effects) is None:
            # The climb has paid for these already.
            self._effects = effects = _Effects(view, row)
            losses = value - np.array((yield from self._try(effects, row, value, moves.tolist())))
            self._steepness = _steepness(losses[(losses > 0) & (losses < math.inf)])
        order = np.argsort(
            1e-6 * rng.random(len(moves))
            - (changes := effects.predict(row, moves)[0]) / (np.abs(changes).max() or 1)
        )
        kick = int(moves[order[min(len(moves) - 1, int(rng.exponential(_KICKS * len(moves) + 1)))]])
        (kicked,) = yield from self._try(effects, row, value, [kick])
        row, value, is_untouched = view.changed(row, kick), kicked, view.gene_of != view.gene_of[kick]
        while math.isfinite(value):
            moves = view.moves(row)
            moves = moves[is_untouched[moves]]
            z = np.divide(*effects.predict(row, moves)) + 0.1 * rng.normal(size=len(moves))
            order = np.argsort(-z)[: int(_REPAIRS * len(moves)) + 2]
            # The first few are the likeliest to gain, so trying many side by side would waste most.
            hopeful, width = moves[order[z[order] > -_HOPELESS]].tolist(), math.isqrt(view.context.width)
            for start in range(0, len(hopeful), width):
                values = yield from self._try(effects, row, value, some := hopeful[start : start + width])
                if gains := [
                    (reached, move) for reached, move in zip(values, some, strict=True) if reached > value
                ]:
                    value, move = max(gains)
                    row = view.changed(row, move)
                    is_untouched &= view.gene_of != view.gene_of[move]
                    break
            else:
                break
        self._success += 0.08 * ((kicked < self._value <= value) - self._success)
        # From the best level it may step down, and from below that only back up.
        if value >= self._value or (self._value >= self._best and math.isfinite(value)):
            self._row, self._value = row, value
