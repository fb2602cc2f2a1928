"""Which genes interact, where some are numbers: two moves interact if their effects do not add up.

It builds on recursive differential grouping (Sun, Kirley and Halgamuge 2018), and keeps the pairs.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from ..indexing import blocks
from ..linkage import Group, Linkage, components
from ..space.product import ProductSpace
from ..surrogates.survey import single_precision_error
from .context import Context, Task
from .scheduler import Part

#: Units ``start`` to ``stop`` of a pass.
Span = tuple[int, int]

# A sum of a few hundred terms loses about this share of its size to rounding.
_ROUNDING = 1e-13
# If most of a few random pairs interact, so many do that listing them would cost more than it saves.
_SAMPLED_PAIRS, _MOST_INTERACTING = 8, 5
# The same holds once the tests pass this many for each gene.
_MOST_TESTS_FOR_A_UNIT = 40
# Passes end sooner, with the first that finds nothing new.
_MOST_PASSES = 4


class Grouping(Part):
    """The first pass looks for pairs of genes. Later ones, from other points, look for pairs of groups."""

    share = 20.0

    def __init__(self, context: Context, must_wait: Callable[[], bool], hint: Sequence[Group]) -> None:
        super().__init__()
        assert isinstance(context.space, ProductSpace)
        self._context, self._space, self._must_wait = context, context.space, must_wait
        self._hint = hint
        #: The size of each interaction that was found between two genes.
        self.pairs: dict[tuple[int, int], float] = {}
        #: Sets of genes that interact with no others; None until they are known.
        self.groups: list[Group] | None = None
        #: Whether so many genes interact that they were not listed.
        self.is_dense = False
        self._ties = [(each.gene, each.parent) for each in self._space.conditions]
        self._has_seen_a_sum = self._is_due = self._may_have_missed = False

    def task(self) -> Task[None] | None:
        if self.running or self._must_wait() or (self.groups is not None and not self._is_due):
            return None
        return self._group()

    def doubt(self) -> None:
        """Groups that were taken for separate have not added up."""
        self._is_due = self._may_have_missed = True

    def interactions(self) -> dict[Group, float]:
        """On a rough fitness nothing adds up, and that is no evidence."""
        if self.is_dense or not self._has_seen_a_sum:
            return {}
        linkage = Linkage.from_pairs(self.pairs)
        return dict(zip(linkage, linkage.strengths, strict=True))

    def separates(self, genes: Group) -> bool:
        """Whether their numbers lie in groups that add up. A listed gene may interact at untried values."""
        if not self.groups or not self._has_seen_a_sum or self._may_have_missed:
            return False
        numbers = {gene for gene in genes if self._space.numeric[gene]}
        return not any(numbers.issubset(group) for group in self.groups)

    def _joined(self, links: Sequence[Sequence[int]]) -> list[Group]:
        return components(self._space.variable.tolist(), [*self._ties, *links])

    def _group(self) -> Task[None]:
        context, is_first, self._is_due = self._context, self.groups is None, False
        if context.record.race is not None or context.record.best is None:
            self.is_dense = True
        elif is_first:
            # A hint's groups are listed side by side, which makes the search for pairs short if it is right.
            units = self._joined([])
            place = {gene: index for index, group in enumerate(self._joined(self._hint)) for gene in group}
            yield from self._pass(sorted(units, key=lambda unit: place[unit[0]]), context.elite)
        for _ in range(_MOST_PASSES):
            units, found = self._joined(list(self.pairs)), len(self.pairs)
            if self.is_dense or len(units) < 2:
                break
            yield from self._pass(units, self._space.random(1, context.rng)[0])
            if len(self.pairs) == found:
                break
        self.groups = (
            [tuple(self._space.variable.tolist())] if self.is_dense else self._joined(list(self.pairs))
        )

    def _pass(self, units: list[Group], base: np.ndarray) -> Task[None]:
        context, space, rng = self._context, self._space, self._context.rng
        # Large moves, since a kink or a step shows only to a move that crosses it.
        units_moved = (space.scale.units(base) + rng.uniform(0.3, 0.7, space.length)) % 1
        target = space.scale.rows(units_moved).astype(space.dtype)
        target = np.where(
            target == base, np.where(base > space.scale.low, space.scale.low, space.scale.high), target
        )
        unit_of = np.full(space.length, -1)
        for index, unit in enumerate(units):
            unit_of[list(unit)] = index
        known: dict[tuple[Span, ...], float] = {}

        def row(spans: tuple[Span, ...]) -> np.ndarray:
            moved = np.zeros(space.length, bool)
            for start, stop in spans:
                moved |= (start <= unit_of) & (unit_of < stop)
            return space.canonical(np.where(moved, target, base).astype(space.dtype))

        def interactions(pairs: list[tuple[Span, Span]]) -> Task[tuple[np.ndarray, np.ndarray]]:
            """By how much each pair fails to add up, and how much of that may be rounding."""
            corners = [spans for a, b in pairs for spans in ((a, b), (a,), (b,), ())]
            unknown = [spans for spans in dict.fromkeys(corners) if spans not in known]
            for part in blocks(len(unknown), space.length):
                values = yield from context.values(list(map(row, unknown[part])))
                known.update(zip(unknown[part], np.where(np.isfinite(values), values, math.nan), strict=True))
            table = np.array([known[spans] for spans in corners]).reshape(-1, 4)
            rough = 10 * context.record.jitter + 4 * single_precision_error(table[np.isfinite(table)])
            errors = np.nan_to_num(_ROUNDING * np.abs(table).sum(axis=1)) + rough
            sizes = table @ [1, -1, -1, 1]
            self._has_seen_a_sum |= bool(((np.abs(sizes) <= errors) & (np.ptp(table, axis=1) > errors)).any())
            self._may_have_missed |= bool(np.isnan(sizes).any())
            return np.where(np.abs(sizes) > errors, sizes, 0.0), errors

        if len(units) > 2 * _SAMPLED_PAIRS:
            sample = rng.permutation(len(units))[: 2 * _SAMPLED_PAIRS].reshape(-1, 2).tolist()
            sizes, _ = yield from interactions([((a, a + 1), (b, b + 1)) for a, b in sample])
            if np.count_nonzero(sizes) > _MOST_INTERACTING:
                self.is_dense = True
                return
        pairs = list(_siblings((0, len(units))))
        sizes, _ = yield from interactions(pairs)
        frontier = [(pair, size) for pair, size in zip(pairs, sizes.tolist(), strict=True) if size]
        leaves: list[tuple[Span, Span]] = []
        while frontier:
            if len(known) > _MOST_TESTS_FOR_A_UNIT * len(units):
                self.is_dense = True
                return
            leaves += [pair for pair, _ in frontier if _length(pair[0]) == _length(pair[1]) == 1]
            split = [(_split(pair), size) for pair, size in frontier if max(map(_length, pair)) > 1]
            sizes, errors = yield from interactions([first for (first, _), _ in split])
            frontier = []
            # What the first half does not account for belongs to the second, which saves its test.
            for ((first, second), whole), size, error in zip(
                split, sizes.tolist(), errors.tolist(), strict=True
            ):
                frontier += [(first, size)] if size else []
                frontier += [(second, whole - size)] if abs(whole - size) > 4 * error else []
            if doubtful := [
                index
                for index, (pair, _) in enumerate(frontier)
                if pair not in known and _is_due_a_test(pair)
            ]:
                sizes, _ = yield from interactions([frontier[index][0] for index in doubtful])
                for index, size in zip(doubtful, sizes.tolist(), strict=True):
                    frontier[index] = frontier[index][0], size
                frontier = [each for each in frontier if each[1]]
        sizes, _ = yield from interactions(leaves)
        for ((a, _), (b, _)), size in zip(leaves, sizes.tolist(), strict=True):
            if size:
                self._link(units[a], units[b], abs(size))

    def _link(self, first: Group, second: Group, size: float) -> None:
        """Where a unit has several genes, it is not known which of them interact."""
        for a in first:
            for b in second:
                self.pairs.setdefault((min(a, b), max(a, b)), size)


def _length(span: Span) -> int:
    return span[1] - span[0]


def _halves(span: Span) -> tuple[Span, Span]:
    middle = sum(span) // 2
    return (span[0], middle), (middle, span[1])


def _siblings(span: Span) -> list[tuple[Span, Span]]:
    """Every two units lie in the two halves of exactly one span."""
    if _length(span) < 2:
        return []
    first, second = _halves(span)
    return [(first, second), *_siblings(first), *_siblings(second)]


def _split(pair: tuple[Span, Span]) -> list[tuple[Span, Span]]:
    first, second = pair
    if _length(first) >= _length(second):
        return [(half, second) for half in _halves(first)]
    return [(first, half) for half in _halves(second)]


def _is_due_a_test(pair: tuple[Span, Span]) -> bool:
    """Terms over three or more genes leave remainders that are no pair's, so every other level is tested."""
    return (_length(pair[0]) * _length(pair[1])).bit_length() % 2 == 0
