"""Iterated local search (Lourenço, Martin and Stützle 2003) over any space, screened by the model.

It learns which kind of move pays, so the user need not say what matters in an order.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from ..ranking import Score
from ..space.items import ItemSpace
from .context import Context, Task, value_of
from .predictor import Predictor
from .scheduler import Part

# Of this many neighbours, the few are tried whose mean and so many deviations are highest.
_CANDIDATES, _TRIED, _HOPE = 150, 6, 1.5
# Screened tries find a gain soon if there is one, so a row is left after this share of its moves.
_PATIENCE = 0.55
# A kick makes this many moves, and more after each one that has led to nothing better.
_KICK, _KICK_GROWTH = 2, 3
# How often the next kick starts from a worse optimum, and how often from the best.
_ACCEPT = 0.3
# A kind of move is used by this power of its fading success, and never less than a small share.
_POWER, _MEMORY, _LEAST = 6, 0.995, 0.03
# A move is tried again if it did better than this share of recent ones, and otherwise seldom.
_NEAR_MISS, _SECOND_CHANCE = 0.75, 0.15
# Moves are screened once fewer than this share gain, and even then not all, in case the model misleads.
_EASY, _UNSCREENED = 0.2, 0.05
# Screening a candidate takes time in its features, so a wide space gets fewer.
_MOST_CELLS = 500_000


class Walk(Part):
    """Each task tries a few neighbours of the current row. Many may be under way at once."""

    share = 0.7

    def __init__(self, context: Context, must_wait: Callable[[], bool] = bool, screens: bool = False) -> None:
        super().__init__()
        self._context, self._predictor = context, Predictor(context.record) if screens else None
        if self._predictor is not None and not self._predictor.size:
            self._predictor = None
        self._must_wait = must_wait
        self._row: np.ndarray | None = None
        self._score: Score = ()
        #: The local optimum that kicks start from.
        self._home: tuple[np.ndarray, Score] | None = None
        self._failures = self._failed_kicks = self._gains_seen = 0
        self._queue: list[tuple[np.ndarray, int]] = []
        #: For each kind of move, fading counts of its tries and of how well they did.
        self._tries, self._credit = np.ones(context.space.move_kinds), np.full(context.space.move_kinds, 0.5)
        self._changes: list[float] = []
        self._success = 0.5
        #: What each move did when it was last tried.
        self._outcomes: dict[tuple[int, int], float] = {}
        self._is_kicking = False

    def task(self) -> Task[None] | None:
        context = self._context
        if self._must_wait():
            return None
        if context.record.best is None:
            return self._move_to(context.space.random(1, context.rng)[0])
        if self._row is None or (
            context.record.gains > self._gains_seen and context.elite_score > self._score
        ):
            self._stand_on(context.elite, context.elite_score)
        self._gains_seen = context.record.gains
        if self._failures > _PATIENCE * context.space.move_count + 10 and not self._is_kicking:
            return self._kick()
        self._queue = self._queue or self._candidates()
        if not self._queue:
            self._failures += context.space.move_count
            return None
        return self._step(*self._queue.pop())

    def _stand_on(self, row: np.ndarray, score: Score) -> None:
        self._failures *= not score > self._score
        self._row, self._score, self._queue = row, score, []

    def _move_to(self, row: np.ndarray) -> Task[None]:
        self._stand_on(row, (yield from self._context.score(row)))
        self._failures, self._is_kicking = 0, False

    def _kinds(self, count: int) -> np.ndarray:
        odds = (self._credit / self._tries) ** _POWER + 1e-12
        return self._context.rng.choice(
            len(odds), count, p=_LEAST + (1 - _LEAST * len(odds)) * odds / odds.sum()
        )

    def _kick(self) -> Task[None]:
        context, rng = self._context, self._context.rng
        assert self._row is not None
        self._failed_kicks = (
            0 if self._home is None or self._score > self._home[1] else self._failed_kicks + 1
        )
        if self._home is None or self._score >= self._home[1] or rng.random() < _ACCEPT:
            self._home = self._row, self._score
        if rng.random() < _ACCEPT:
            self._home = context.elite, context.elite_score
        rows, self._is_kicking = self._home[0][None], True
        for kind in self._kinds(
            int(
                min(
                    2 * context.space.length,
                    _KICK * _KICK_GROWTH ** rng.uniform(0, min(self._failed_kicks, 8)),
                )
            )
        ).tolist():
            rows = context.space.neighbours(rows, rng, kind)
        return self._move_to(rows[0])

    def _candidates(self) -> list[tuple[np.ndarray, int]]:
        """Neighbours that are new, the most promising last."""
        context, space = self._context, self._context.space
        # Far from an optimum most moves are gambles worth taking, and a young model only makes them timid.
        is_hard = self._success < _EASY
        predictor = self._predictor if is_hard and context.rng.random() > _UNSCREENED else None
        assert self._row is not None
        count = (
            max(4 * _TRIED, min(_CANDIDATES, _MOST_CELLS // len(space.feature_groups)))
            if predictor
            else 2 * _TRIED
        )
        kinds = np.sort(self._kinds(count))
        rows = np.vstack(
            [
                space.neighbours(np.tile(self._row, (n, 1)), context.rng, k)
                for k, n in enumerate(np.bincount(kinds))
                if n
            ]
        )
        fresh = context.rng.permutation(
            list({row.tobytes(): at for at, row in enumerate(rows) if context.is_worth_trying(row)}.values())
        ).astype(np.intp)
        if isinstance(space, ItemSpace):
            # A move that lost much mostly does so again, though other items have moved since.
            names = space.move_names(self._row, rows[fresh])
            bar = np.quantile(self._changes or [0], _NEAR_MISS)
            hopeful = [
                self._outcomes.get((kind, name), bar) >= bar
                for kind, name in zip(kinds[fresh].tolist(), names.tolist(), strict=True)
            ]
            fresh = fresh[np.array(hopeful, bool) | (context.rng.random(len(fresh)) < _SECOND_CHANCE)]
        if predictor is not None and len(fresh) and len(context.record.entries) > 2 * _TRIED:
            if predictor.is_stale:
                predictor.focus(self._row)
            predictor.catch_up(context.in_flight)
            fresh = fresh[np.argsort(predictor.hopes(rows[fresh], _HOPE))[-_TRIED:]]
        return [(rows[at], int(kinds[at])) for at in fresh.tolist()]

    def _step(self, row: np.ndarray, kind: int) -> Task[None]:
        before, space = self._score, self._context.space
        assert self._row is not None
        name = int(space.move_names(self._row, row[None])[0]) if isinstance(space, ItemSpace) else 0
        score = yield from self._context.score(row)
        change = value_of(score) - value_of(before)
        if math.isfinite(change):
            # Gains are too rare to judge by, so a move earns credit by how many recent ones it beats.
            self._changes = [*self._changes[-50:], change]
            merit = (
                (sum(each < change for each in self._changes) / len(self._changes)) ** 2 if change else 0.1
            )
            self._outcomes[kind, name] = change
            self._success += _EASY / 4 * ((change > 0) - self._success)
            self._tries *= _MEMORY
            self._credit *= _MEMORY
            self._tries[kind] += 1
            self._credit[kind] += merit + (change > 0)
        self._failures += 1
        if score >= self._score and not self._is_kicking:
            # Under noise a winning score is too high, and would block the next gains, so it is drawn again.
            self._stand_on(row, (yield from self._context.score(row)))
