"""Bayesian optimisation in a neighbourhood of the best rows, which makes the most of a small budget.

It builds on expected improvement (Jones, Schonlau and Welch 1998), local models (Eriksson et al. 2019, TuRBO)
and acquisition by local search (Wan et al. 2021, Casmopolitan).
"""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import islice

import numpy as np

from ..space.base import Space
from ..space.product import ProductSpace
from ..surrogates.targets import BENDS
from .context import Context, Task
from .predictor import WINDOW, Predictor
from .scheduler import Part

#: A model needs a few rows to start from, and one more for each of the first few numbers.
FIRST_ROWS, _FIRST_ROWS_FOR_NUMBERS = 5, 2
# Each round of the search for the next row scores this many moves from the best few of the last round.
_CANDIDATES, _BEAM = 96, 3
# Among categories a round is the only way to change one more gene, and the model is surer than it should be.
_ROUNDS, _ROUNDS_FOR_CATEGORIES, _DOUBT_FOR_CATEGORIES = 3, 6, 1.4
# Rows that lie far apart make a rugged fitness look like noise. So a model that has this many rows, and
# leaves more than this share unexplained, is held to single changes for up to this share of its choices.
_ROWS_TO_JUDGE, _POOR_FIT, _MOST_SINGLE = 15, 0.7, 0.6
# Most moves start from the best row, and the rest from its runners-up.
_FROM_THE_BEST, _RUNNERS_UP = 0.9, 5
# Numbers also get candidates from the whole space, and from a cloud around the best row.
_RANDOM_CANDIDATES, _CLOUD = 192, 64
# Among more numbers than this, a random row is never worth an evaluation.
_MOST_EXPLORED = 10
_SHARE, _LEAST_SHARE = 3.0, 0.01
# With thousands of features a model learns little and is slow, so its window shrinks to this many cells.
_MOST_CELLS = 250_000
# It leads until it has tried this many times a row's neighbours without a gain.
_PATIENCE = 4
# Kinks and narrow valleys defeat one model of everything, so this share of the rows comes from a second one
# of the nearest evaluations: a few, and a few more for each gene. It is tuned each time the record has grown
# this much, and trusts its doubt this little.
_LOCAL_SHARE, _LOCAL_ROWS, _LOCAL_ROWS_FOR_A_GENE, _LOCAL_GROWTH, _LOCAL_DOUBT = 0.7, 10, 4, 1.08, 0.35
# Once gains have stopped, up to this share of the rows explore, and the local model is used that much less.
_MOST_EXPLORING = 0.7
# Half of that is reached after this many times a row's neighbours: soon, if there are categories to explore.
_STALL, _STALL_IF_MIXED = 1.0, 0.1
# An exploring row takes its numbers from the best quarter of this many random settings.
_SETTINGS = 128
# Which numbers matter shows sooner if the model is tuned each time the record has grown this much.
_GROWTH_FOR_NUMBERS = 1.06
# Categories are compared across distant regions, which stronger compressions of the fitness would level.
_MILD_BENDS = BENDS[:2]
# With many in flight, one search gives a row for each this many of them.
_IN_FLIGHT_FOR_A_ROW = 16


def expected_improvement(gains: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    from scipy.special import ndtr

    z = np.clip(gains / (deviations + 1e-300), -30, 1e9)
    return deviations * (z * ndtr(z) + np.exp(-z * z / 2) / math.sqrt(2 * math.pi))


def beam_search(
    space: Space,
    first: np.ndarray,
    merit: Callable[[np.ndarray], np.ndarray],
    rounds: int,
    rng: np.random.Generator,
    beam: int,
    width: int,
) -> tuple[np.ndarray, np.ndarray]:
    """These rows and moves on from the best of them, with their merits, the highest first."""
    seen: set[bytes] = set()
    pool, merits, rows = [], [], first
    for _ in range(rounds):
        keys = [key for key in dict.fromkeys(row.tobytes() for row in rows) if key not in seen]
        if not keys:
            break
        seen.update(keys)
        pool.append(space.rows(keys))
        merits.append(merit(pool[-1]))
        best = pool[-1][np.argsort(-merits[-1])[:beam]]
        rows = space.neighbours(best[rng.integers(len(best), size=width)], rng)
    order = np.argsort(-np.concatenate(merits), kind="stable")
    return np.vstack(pool)[order], np.concatenate(merits)[order]


class Guided(Part):
    def __init__(self, context: Context) -> None:
        super().__init__()
        assert isinstance(context.space, ProductSpace)
        self._context, self._space, space = context, context.space, context.space
        #: The genes that are known to be numbers, and the others.
        self._numbers = np.flatnonzero(space.is_number)
        self._categories = np.setdiff1d(space.variable, self._numbers)
        self._is_mixed = len(self._numbers) > 0 and len(self._categories) > 0
        window = max(2 * FIRST_ROWS, min(WINDOW, _MOST_CELLS // (1 + len(space.feature_groups))))
        self._predictor = (
            Predictor(context.record, window, _GROWTH_FOR_NUMBERS, _MILD_BENDS if self._is_mixed else BENDS)
            if len(self._numbers)
            else Predictor(context.record, window, peaked=True)
        )
        near = _LOCAL_ROWS + _LOCAL_ROWS_FOR_A_GENE * len(space.variable)
        self._local = (
            Predictor(context.record, near, _LOCAL_GROWTH)
            if space.numeric.any() and 2 * near < window
            else None
        )
        self._queue: list[np.ndarray] = []
        self._design_size = FIRST_ROWS + min(len(self._numbers), _FIRST_ROWS_FOR_NUMBERS)
        self._design: list[np.ndarray] = []

    @property
    def leads(self) -> bool:
        """Whether the other parts are to wait: while the model holds every evaluation, and still gains."""
        record, patience = self._context.record, _PATIENCE * self._context.space.move_count
        is_young = record.count < self._predictor.size and record.count - self._context.gained_at < patience
        return is_young or record.best is None

    @property
    def share(self) -> float:
        """Past its window it sees less and less of the record, and costs far more time than other parts."""
        # Among numbers, CMA-ES may compete with it while the others wait.
        if self.leads and not self._space.numeric.any():
            return math.inf
        return _SHARE * min(1, (self._predictor.size + 1) / (self._context.record.count + 1)) ** 3

    def task(self) -> Task[None] | None:
        context = self._context
        if len(context.record.entries) < self._design_size or context.record.best is None:
            self._design = self._design or list(self._spread_rows())
            return self._try(self._design.pop())
        if self.share < _LEAST_SHARE:
            return None
        self._queue = self._queue or self._next_rows(1 + len(context.in_flight) // _IN_FLIGHT_FOR_A_ROW)
        return self._try(self._queue.pop()) if self._queue else None

    def _next_rows(self, count: int) -> list[np.ndarray]:
        context, predictor, local, rng = self._context, self._predictor, self._local, self._context.rng
        idle = context.record.count - context.gained_at
        patience = (_STALL_IF_MIXED if self._is_mixed else _STALL) * self._space.move_count
        exploring = _MOST_EXPLORING * idle / (idle + patience + 1e-9)
        explores = (self._is_mixed or 0 < len(self._numbers) <= _MOST_EXPLORED) and rng.random() < exploring
        has_rows = local is not None and context.record.count > _LOCAL_SHARE * local.size
        if local and has_rows and not explores and rng.random() < _LOCAL_SHARE * (1 - exploring):
            predictor = local
        if predictor.is_stale:
            predictor.focus(context.elite)
        predictor.catch_up(context.in_flight)
        return [self._unexplored()] if explores else self._choose(predictor, count)

    def _spread_rows(self) -> np.ndarray:
        """A Latin hypercube. The very first row has its numbers in the middle of their ranges."""
        space, rng, count = self._space, self._context.rng, self._design_size
        units = (
            rng.random((count, space.length)).argsort(axis=0) + rng.random((count, space.length))
        ) / count
        if not self.spent:
            units[-1, self._numbers] = 0.5
        return space.from_units(units)

    def _try(self, row: np.ndarray) -> Task[None]:
        yield from self._context.score(row)

    def _choose(self, predictor: Predictor, count: int) -> list[np.ndarray]:
        context, space, rng = self._context, self._space, self._context.rng
        values = predictor.values[:, 0]
        has_numbers = len(self._numbers) > 0
        is_local = predictor is self._local
        # Ties are broken at random, so that the search drifts over a plateau.
        top = predictor.rows[np.argsort(1e-9 * rng.random(len(values)) - values)[:_RUNNERS_UP]]
        mark = predictor.predict(top)[0].max() if context.record.race else values.max()

        def distances(rows: np.ndarray) -> np.ndarray:
            return space.distances(rows, top[0], predictor.weights)

        # A local model is trusted as far as the nearer half of its rows.
        radius = np.median(distances(predictor.rows)) if is_local else math.inf
        doubt = _LOCAL_DOUBT if is_local else 1 if has_numbers else _DOUBT_FOR_CATEGORIES

        def merit(rows: np.ndarray) -> np.ndarray:
            means, deviations, feasible = predictor.predict(rows)
            merits = expected_improvement(means[:, 0] - mark, doubt * deviations[:, 0]) * feasible
            return np.where(distances(rows) <= radius, merits, -1) if is_local else merits

        parents = top[rng.integers(len(top), size=_CANDIDATES) * (rng.random(_CANDIDATES) > _FROM_THE_BEST)]
        first = [space.neighbours(parents, rng) if np.ptp(values) else space.random(_CANDIDATES, rng)]
        if has_numbers:
            first.append(self._cloud(top[0], predictor, _CLOUD * (1 + is_local)))
        if has_numbers and not is_local:
            first.append(
                space.random(_RANDOM_CANDIDATES if len(self._numbers) <= _MOST_EXPLORED else _BEAM, rng)
            )
        rounds = _ROUNDS if has_numbers else _ROUNDS_FOR_CATEGORIES
        if not has_numbers and len(values) > _ROWS_TO_JUDGE:
            blindness = (predictor.unexplained - _POOR_FIT) / (1 - _POOR_FIT)
            rounds = 1 if rng.random() < _MOST_SINGLE * blindness else rounds
        rows, _ = beam_search(space, np.vstack(first), merit, rounds, rng, _BEAM, _CANDIDATES)
        chosen = list(islice(filter(context.is_worth_trying, rows), 4 * count - 3))
        return chosen[:1] + [chosen[each] for each in rng.permutation(len(chosen))[: count - 1]]

    def _cloud(self, centre: np.ndarray, predictor: Predictor, count: int) -> np.ndarray:
        """Moves of all numbers at once, along differences between good rows, which follow a valley."""
        scale, rng, genes = self._space.scale, self._context.rng, self._numbers
        best = np.argsort(-predictor.values[:, 0])[: 4 + 2 * len(genes)]
        good = scale.units(predictor.rows[best][:, genes], genes)
        mixes = (
            rng.normal(size=(count, len(good))) * 0.03 ** rng.random((count, 1)) * 2 / math.sqrt(len(good))
        )
        rows = np.tile(centre, (count, 1))
        rows[:, genes] = scale.rows(
            scale.units(centre[genes], genes) + mixes @ (good - good.mean(axis=0)), genes
        )
        return self._space.canonical(rows)

    def _unexplored(self) -> np.ndarray:
        """Random categories with numbers that suit the best row, as far as can be from all that was tried.

        The model has no say in the categories, since it would rule out those that are good only together.
        """
        from scipy.spatial.distance import cdist

        space, rng, elite, categories = self._space, self._context.rng, self._context.elite, self._categories
        rows = space.cross(np.tile(elite, (_SETTINGS, 1)), space.random(_SETTINGS, rng), rng)
        rows[:, categories] = elite[categories]
        hopes = self._predictor.hopes(rows := space.canonical(rows), 0)
        rows = np.tile(rows[np.argsort(-hopes)[: _SETTINGS // 4]], (4, 1))
        drawn = space.random(len(rows), rng)
        # A number that the best row has switched off has no setting that suits it.
        is_drawn = ~space.active(elite)
        is_drawn[categories] = True
        rows = space.canonical(np.where(is_drawn, drawn, rows))
        gaps = cdist(space.features(rows), space.features(self._predictor.rows), "sqeuclidean")
        return rows[(gaps.min(axis=1) * self._predictor.predict(rows)[2]).argmax()]
