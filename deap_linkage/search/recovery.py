"""Recovers a fitness that is exactly a sum over one aspect of an order or a subset, and optimises that."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..ranking import HUGE
from ..space.items import ItemSpace
from ..surrogates.ridge import Ridge
from ..surrogates.survey import single_precision_error
from .context import Context, Task
from .scheduler import Part

# Solving takes time in the cube of the features, and at least as many evaluations as there are of them.
_MOST_FEATURES = 3_000
# An aspect must pass this many tests in which the move had an effect.
_TESTS, _MOST_TESTS = 2, 6
# A partial solution is a good start too, so it solves each time the record has grown this much.
_GROWTH_TO_SOLVE = 1.2
# These keep one annealing to about a second.
_CHAINS, _MOST_STEPS = 48, 6_000
_SHARE = 6.0


class Recovery(Part):
    """An aspect holds if a small move has one effect in every background that is the same to that aspect."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        assert isinstance(context.space, ItemSpace)
        self._context, self._space = context, context.space
        #: None until they have been tested.
        self.aspects: list[int] | None = None
        self._solve_at, self._effort, self.is_exact = 0.0, 1, False

    @property
    def share(self) -> float:
        """Random rows teach most, and are wasted if the budget ends first. So a long job starts slowly."""
        if self.aspects is None or self.is_exact:
            return _SHARE
        return min(_SHARE, 0.1 + _SHARE * (2 * self._context.record.count / self._width) ** 2)

    @property
    def _width(self) -> int:
        return self._space.freedom(self.aspects[0]) if self.aspects else 1

    def task(self) -> Task[None] | None:
        record = self._context.record
        # The first repeat shows whether the fitness is exact at all.
        if record.race is not None or record.best is None or not record.repeats:
            return None
        if self.aspects is None:
            return None if self.running else self._test()
        if not self.aspects:
            return None
        if len(record.entries) >= max(self._solve_at, self._width / 2):
            return self._solve(self.aspects[0])
        return None if self.is_exact else self._try(self._space.random(1, self._context.rng)[0])

    def _try(self, row: np.ndarray) -> Task[None]:
        yield from self._context.score(row)

    def _test(self) -> Task[None]:
        space, passes = self._space, 0
        aspects = [each for each in space.aspects if space.freedom(each) <= _MOST_FEATURES]
        for _ in range(_MOST_TESTS):
            if not aspects or passes == _TESTS:
                break
            rows = space.same_move_elsewhere(aspects, self._context.rng)
            values = yield from self._context.values(rows)
            if not np.isfinite(values).all():
                continue
            error = (
                1e-12 * np.abs(values).max()
                + 4 * single_precision_error(values)
                + 10 * self._context.record.jitter
            )
            own, *others = (values[::2] - values[1::2]).tolist()
            aspects = [
                aspect for aspect, other in zip(aspects, others, strict=True) if abs(other - own) <= error
            ]
            passes += abs(own) > error
        self.aspects = aspects

    def _solve(self, aspect: int) -> Task[None]:
        context, space = self._context, self._space
        rows, scores = (each[-3 * self._width - 100 :] for each in context.record.table())
        count, (usable,) = len(context.record.entries), (np.abs(scores[:, 0]) < HUGE).nonzero()
        self._solve_at = count + max(
            10, min((_GROWTH_TO_SOLVE - 1) * count, self._width / 8) if not self.is_exact else count / 2
        )
        features, values = space.terms(rows[usable], aspect).astype(float), scores[usable, 0]
        ridge = Ridge(features, values, np.ones(len(values)), 1e-7)
        if np.abs(ridge.predict(features) - values).max() > 1e-3 * values.std():
            self.aspects, self.is_exact, self._solve_at = (self.aspects or [])[1:], False, 0
            return
        predict = space.summer(ridge.weights, aspect)
        steps = min(_MOST_STEPS, (space.move_count + 200) * self._effort)
        best = annealed(space, predict, context.elite, steps, context.rng)
        check = np.vstack([best, space.random(1, context.rng)])
        seen = yield from context.values(check)
        if (np.abs(predict(check) + ridge.offset - seen) < 1e-4 * values.std()).all():
            if not self.is_exact:
                self._solve_at = 0
            self.is_exact, self._effort = True, 3 * self._effort


def annealed(
    space: ItemSpace,
    predict: Callable[[np.ndarray], np.ndarray],
    start: np.ndarray,
    steps: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """The best row that simulated annealing finds, in many chains at once."""
    rows = np.tile(start, (_CHAINS, 1))
    values = predict(rows)
    best, top = start, values[0]
    # Hot enough to accept a small loss now and then, and at the end almost none.
    heat = float(np.quantile(np.abs(predict(space.neighbours(rows, rng)) - values), 0.25))
    for temperature in np.geomspace(0.5, 0.02, steps) * heat:
        moved = space.neighbours(rows, rng)
        tried = predict(moved)
        accepted = tried >= values - temperature * rng.standard_exponential(_CHAINS)
        rows[accepted], values[accepted] = moved[accepted], tried[accepted]
        if values.max() > top:
            best, top = rows[values.argmax()].copy(), values.max()
    return best
