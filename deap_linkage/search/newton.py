"""Full precision where the fitness is smooth: Newton's method over the real genes, from finite differences.

Only the pairs that interact need second differences. Between those, the Hessian follows the gradients by
Toint's (1977) sparse update, or by BFGS where all pairs interact (Nocedal and Wright 2006, chapters 6 and 7).
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from itertools import combinations

import numpy as np

from ..indexing import blocks
from ..linkage import components
from ..space.product import ProductSpace
from .context import Context, Task, value_of
from .scheduler import Part

#: The interacting pairs of genes, or None if that may be any.
Pairs = Iterable[tuple[int, int]] | None

_SHARE_WHILE_GAINING, _SHARE_OTHERWISE = 10.0, 0.15
# Differences are taken over these distances, in units of a gene's range.
_WIDE, _FINEST = 1e-5, 1e-9
_FIRST_RADIUS = 0.3
# A descent that ended at a kink would end there again from this near.
_ROUGH_REACH = 1e-3
# A descent ends when it promises less than this share of what it has gained.
_NEGLIGIBLE = 1e-20
# A gene counts as still until it has moved this share of the latest step.
_STILL = 0.02
# Past this many pairs for each gene, measuring them costs more than learning them from gradients.
_MOST_PAIRS_FOR_A_GENE = 6
# A step is solved for with dense matrices, which take the square of this in memory.
_LARGEST_GROUP = 2_000
# A step is shortened this often at most, and a descent ends after so many disappointing steps.
_BACKTRACKS, _PATIENCE = 5, 4
# The sparse update drifts, so second differences are taken again after this many steps.
_REFRESH = 5
# A restart is picked among this many of the latest rows. Basins may be this far apart, in units.
_MOST_READ, _APART = 300, (0.02, 0.3)


class Newton(Part):
    """It descends from each new best row. With none, it starts in another basin, if descents have paid."""

    def __init__(
        self,
        context: Context,
        must_wait: Callable[[], bool],
        pairs: Callable[[], Pairs],
        is_split: Callable[[], bool] = bool,
    ) -> None:
        super().__init__()
        assert isinstance(context.space, ProductSpace)
        self._context, self._space, self._must_wait, self._pairs = context, context.space, must_wait, pairs
        #: Whether groups are searched apart, and so restarted apart.
        self._is_split = is_split
        self._ended_at: np.ndarray | None = None
        #: How far the best row must move from there to be worth another descent.
        self._reach = _WIDE
        self._starts: list[np.ndarray] = []
        #: How many descents in a row have not beaten the best, and how many ended in a smooth optimum.
        self._failures = self._descents = self._converged = 0

    @property
    def share(self) -> float:
        if self._descents == 0:
            # Steady small gains elsewhere would starve the first descent, which gains only now and then.
            return math.inf
        smoothness = (self._converged + 0.1) / (self._descents + 0.1)
        return _SHARE_OTHERWISE + _SHARE_WHILE_GAINING * smoothness**2 / (1 + self._failures) ** 2

    def task(self) -> Task[None] | None:
        context = self._context
        if (
            self.running
            or self._must_wait()
            or context.record.race is not None
            or context.record.best is None
        ):
            return None
        row, units = context.elite, self._space.scale.units
        if self._ended_at is not None and np.abs(units(row) - units(self._ended_at)).max() < self._reach:
            if not self._converged or self._is_split():
                return None
            row = self._restart()
        genes = np.intersect1d(
            np.flatnonzero(~self._space.scale.whole & self._space.active(row)), self._space.variable
        )
        return self._descend(row, genes) if len(genes) else None

    def _restart(self) -> np.ndarray:
        """The best row with no better one and no earlier start nearby (Rinnooy Kan and Timmer 1987)."""
        from scipy.spatial.distance import cdist

        context, space = self._context, self._space
        rows, scores = (each[-_MOST_READ:] for each in context.record.table())
        rows = rows[np.argsort(-scores[:, 0], kind="stable")]
        rows = rows[(rows == context.elite)[:, space.scale.whole].all(axis=1)]
        units = space.scale.units(np.vstack([*self._starts[-_MOST_READ:], context.elite, rows]))
        is_near = cdist(units[-len(rows) :], units, "chebyshev") < np.exp(
            context.rng.uniform(*np.log(_APART))
        )
        is_alone = ~np.tril(is_near, len(units) - len(rows) - 1).any(axis=1)
        drawn = space.canonical(np.where(space.scale.whole, context.elite, space.random(1, context.rng)[0]))
        self._starts.append(rows[is_alone.argmax()] if len(rows) and is_alone.any() else drawn)
        return self._starts[-1]

    def _descend(self, row: np.ndarray, genes: np.ndarray) -> Task[None]:
        context, start, before = self._context, self._context.elite, self._context.elite_score
        descent = _Descent(context, row, genes, self._pairs())
        is_smooth = yield from descent.run()
        self._descents, self._converged = self._descents + 1, self._converged + is_smooth
        gain = context.elite_score[0] - before[0]
        self._failures = 0 if gain > 1e-9 * abs(before[0]) + 1e-9 * descent.gain else self._failures + 1
        has_the_best = descent.value >= value_of(context.elite_score) - 1e-9 * descent.gain
        if is_smooth and has_the_best:
            context.optimum = context.elite
        # A best row that another part found meanwhile has yet to be descended from.
        self._ended_at = context.elite if has_the_best or not is_smooth else start
        self._reach = _WIDE if is_smooth else _ROUGH_REACH


class _Descent:
    """It minimises the negated fitness, in units."""

    def __init__(self, context: Context, row: np.ndarray, genes: np.ndarray, pairs: Pairs) -> None:
        assert isinstance(context.space, ProductSpace)
        self._context, self._scale, self._row, self._genes = context, context.space.scale, row, genes
        count, place = len(genes), {gene: index for index, gene in enumerate(genes.tolist())}
        if pairs is None:
            groups = [tuple(range(count))[part] for part in blocks(count, 1, _LARGEST_GROUP)]
            known = list(combinations(range(count), 2)) if count <= 2 * _MOST_PAIRS_FOR_A_GENE else []
        else:
            known = [(place[a], place[b]) for a, b in pairs if a in place and b in place]
            groups = [
                group[part]
                for group in components(range(count), known)
                for part in blocks(len(group), 1, _LARGEST_GROUP)
            ]
        self._groups = [np.array(group) for group in groups]
        home = {
            member: (number, at) for number, group in enumerate(groups) for at, member in enumerate(group)
        }
        self._pairs = [
            (a, b, home[a][0], home[a][1], home[b][1]) for a, b in known if home[a][0] == home[b][0]
        ]
        self._patterns = [np.eye(len(group), dtype=bool) | (pairs is None) for group in groups]
        for *_, number, a, b in self._pairs:
            self._patterns[number][a, b] = self._patterns[number][b, a] = True
        self._hessians = [np.eye(len(group)) for group in groups]
        self.gain, self.value = 0.0, -math.inf

    def _costs(self, points: np.ndarray) -> Task[np.ndarray]:
        rows = np.tile(self._row, (len(points), 1))
        rows[:, self._genes] = self._scale.rows(points, self._genes)
        return -(yield from self._context.values(rows))

    def _moved(self, x: np.ndarray, kinds: list[tuple[np.ndarray, list[list[int]]]]) -> Task[np.ndarray]:
        """The costs after each set of genes has taken its steps."""
        moves, costs = [(steps, genes) for steps, sets in kinds for genes in sets], [np.zeros(0)]
        for part in blocks(len(moves), len(self._row)):
            points = np.tile(x, (len(moves[part]), 1))
            for point, (steps, genes) in zip(points, moves[part], strict=True):
                point[genes] += steps[genes]
            costs.append((yield from self._costs(points)))
        return np.concatenate(costs)

    def _measure(self, x: np.ndarray, cost: float, width: float, stale: np.ndarray) -> Task[np.ndarray]:
        """Set these genes' part of the Hessians from second differences, and return their slopes."""
        (some,) = stale.nonzero()
        singles = some[:, None].tolist()
        pairs = [each for each in self._pairs if stale[each[0]] and stale[each[1]]]
        first = np.where(x + width > 1, -width, width)
        second = np.where((x - first < 0) | (x - first > 1), 2 * first, -first)
        near, far = np.zeros((2, len(x)))
        costs = yield from self._moved(
            x, [(first, singles), (second, singles), (first, [[a, b] for a, b, *_ in pairs])]
        )
        near[some], far[some], both = np.split(costs, [len(some), 2 * len(some)])
        with np.errstate(invalid="ignore"):
            slopes = (near - cost) / first
            bends = 2 * (slopes - (far - cost) / second) / (first - second)
            for group, hessian in zip(self._groups, self._hessians, strict=True):
                hessian *= stale[group].sum() < len(group)
                np.fill_diagonal(hessian, np.where(stale[group], bends[group], hessian.diagonal()))
            for (a, b, number, i, j), value in zip(pairs, both.tolist(), strict=True):
                mixed = (value - near[a] - near[b] + cost) / (first[a] * first[b])
                self._hessians[number][i, j] = self._hessians[number][j, i] = mixed
            return (slopes - bends * first / 2)[some]

    def _slopes(self, x: np.ndarray, cost: float, width: float, stale: np.ndarray) -> Task[np.ndarray]:
        steps, bends = np.where(x + width > 1, -width, width), np.zeros(len(x))
        for group, hessian in zip(self._groups, self._hessians, strict=True):
            bends[group] = hessian.diagonal()
        costs = yield from self._moved(x, [(steps, np.flatnonzero(stale)[:, None].tolist())])
        return (costs - cost) / steps[stale] - (bends * steps)[stale] / 2

    def _times(self, matrices: list[np.ndarray], vector: np.ndarray) -> np.ndarray:
        product = np.zeros(len(vector))
        for group, matrix in zip(self._groups, matrices, strict=True):
            product[group] = matrix @ vector[group]
        return product

    def _update(self, step: np.ndarray, change: np.ndarray) -> None:
        for group, hessian, pattern in zip(self._groups, self._hessians, self._patterns, strict=True):
            s, y = step[group], change[group]
            if not s.any():
                continue
            pushed = hessian @ s
            if pattern.all():
                if s @ y > 0 and s @ pushed > 0:
                    hessian += np.outer(y, y) / (s @ y) - np.outer(pushed, pushed) / (s @ pushed)
                continue
            system = np.diag(pattern @ s**2 + 1e-6 * (s @ s) / len(s)) + pattern * np.outer(s, s)
            correction = np.outer(np.linalg.solve(system, y - pushed), s)
            hessian += pattern * (correction + correction.T)

    def _planner(self, x: np.ndarray, gradient: np.ndarray) -> Callable[[float], tuple[np.ndarray, float]]:
        """What gives the model's best step within a radius, and the gain that it promises."""
        is_free = ~(((x <= 0) & (gradient > 0)) | ((x >= 1) & (gradient < 0)))
        solved = []
        for group, hessian in zip(self._groups, self._hessians, strict=True):
            free = is_free[group]
            curvatures, axes = np.linalg.eigh(hessian[free][:, free])
            solved.append((group[free], np.abs(curvatures) + 1e-300, axes, axes.T @ gradient[group[free]]))

        def plan(radius: float) -> tuple[np.ndarray, float]:
            step, promise = np.zeros(len(x)), 0.0
            for members, curvatures, axes, slopes in solved:
                damping = max(0.0, float((np.abs(slopes) / radius - curvatures).max(initial=0)))
                along = slopes / (curvatures + damping)
                step[members], promise = -axes @ along, promise + along @ (slopes - curvatures * along / 2)
            return np.clip(x + step, 0, 1) - x, promise

        return plan

    def run(self) -> Task[bool]:
        """Say whether it ended in a smooth optimum."""
        x, radius = np.clip(self._scale.units(self._row[self._genes], self._genes), 0, 1), _FIRST_RADIUS
        (cost,) = yield from self._costs(x[None])
        # Single precision needs wider differences.
        finest = _FINEST if np.float32(np.clip(cost, -1e38, 1e38)) != cost else 100 * _WIDE
        wide = max(_WIDE, finest)
        every = np.ones(len(x), bool)
        is_sparse = not all(map(np.all, self._patterns))
        gradient = yield from self._measure(x, cost, wide, every)
        # Steps since all was measured; how far each gene has moved since its slope was; disappointments.
        age, drift, poor = 0, np.zeros(len(x)), 0.0
        while np.isfinite(gradient).all() and all(np.isfinite(each).all() for each in self._hessians):
            plan, gain, self.value = self._planner(x, gradient), 0.0, -cost
            for _ in range(_BACKTRACKS if age == 0 else 2):
                step, promise = plan(radius)
                if promise <= 1e-15 * abs(cost) + _NEGLIGIBLE * self.gain or np.abs(step).max() < 1e-14:
                    if age == 0 or promise <= _NEGLIGIBLE * self.gain:
                        return bool(gradient.any() or self.gain > 0)
                    break
                (reached,) = yield from self._costs((x + step)[None])
                gain, length = cost - reached, float(np.abs(step).max())
                radius = (
                    max(radius, 2 * length)
                    if gain > 0.6 * promise
                    else length / (1 if gain > 0.1 * promise else 4)
                )
                if gain > 0:
                    break
            if not gain > 0:
                if age == 0:
                    is_still = np.abs(plan(_FIRST_RADIUS)[0]).max() < _STILL * wide
                    return bool(is_still or promise < 1e-9 * (self.gain + abs(cost)))
                gradient, age, drift = (yield from self._measure(x, cost, wide, every)), 0, 0 * drift
                continue
            x, cost, age, self.gain = x + step, reached, age + 1, self.gain + gain
            if (poor := poor + 1 if gain < 0.1 * promise else max(0, poor - 0.5)) > _PATIENCE:
                return False
            # A gene's slope is left to the model while neither it nor its partners move much.
            drift += np.abs(step)
            stale = self._times(self._patterns, drift > _STILL * length) > 0
            drift[drift > _STILL * length] = 0
            fresh = gradient + self._times(self._hessians, step)
            if is_sparse and age % _REFRESH == 0:
                fresh[stale] = yield from self._measure(x, cost, wide, stale)
            else:
                fresh[stale] = yield from self._slopes(x, cost, max(finest, min(_WIDE, 1e-3 * length)), stale)
                if np.isfinite(fresh).all():
                    self._update(step, fresh - gradient)
            gradient = fresh
        return False
