"""Shrinking a set of changes to a smallest one that still has some effect."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable

import numpy as np

from .context import Task
from .view import View

_STRANGER, _LINKED, _NEAR, _NEIGHBOUR = range(4)
#: Whether a set of changes has the effect that is being traced.
Effect = Callable[[np.ndarray], Task[bool]]


class Overtaken(Exception):
    """Another task has found, or is finding, what this bisection was after."""


class Graph:
    """Which genes are known to interact. It steers bisection to the likeliest genes first."""

    def __init__(self, view: View) -> None:
        self._view = view
        self.around: dict[int, set[int]] = defaultdict(set)
        #: Genes that bisections under way have found to be needed.
        self.claimed: list[int] = []
        self._turns = view.rng.permutation(len(view.sizes))
        self._kinds = np.full(len(view.sizes), _STRANGER)
        # How often a gene of each kind was the one sought, and how often chance would have had it so.
        self._found, self._expected = np.ones((3, 4)), np.ones((3, 4))

    def link(self, genes: Iterable[int]) -> None:
        genes = list(genes)
        self._kinds[genes] = _LINKED
        for gene in genes:
            self.around[gene].update(other for other in genes if other != gene)

    def claim(self, claims: list[int], gene: int) -> None:
        claims.append(gene)
        self.claimed.append(gene)

    def release(self, claims: list[int]) -> None:
        while claims:
            self.claimed.remove(claims.pop())

    def smallest(
        self, features: np.ndarray, has_effect: Effect, most: int, anchors: tuple[int, ...] = ()
    ) -> Task[np.ndarray | None]:
        """A small subset with the effect, which ``features`` have and no change lacks; None if over ``most``.

        Each round finds the shortest prefix that has the effect, whose last member is thus needed.
        """
        first, rest = yield from self.first_needed(features, has_effect, list(anchors))
        return (yield from self.completed(first, rest, has_effect, most, anchors))

    def completed(
        self, needed: int, rest: np.ndarray, has_effect: Effect, most: int, anchors: tuple[int, ...] = ()
    ) -> Task[np.ndarray | None]:
        """The rounds of ``smallest`` after the first."""
        kept, claims = [needed], list[int]()

        def has_effect_with(more: np.ndarray) -> Task[bool]:
            return has_effect(np.concatenate([kept, more]))

        try:
            while True:
                self.claim(claims, int(self._view.gene_of[needed]))
                if len(rest) == 0 or (yield from has_effect_with(rest[:0])):
                    return np.array(kept)
                if len(kept) >= most:
                    return None
                needed, rest = yield from self.first_needed(rest, has_effect_with, [*anchors, *claims])
                kept.append(needed)
                gene = int(self._view.gene_of[needed])
                # Two bisections that meet in a gene with no known links are most likely after the same set.
                if gene in self.claimed and not self.around[gene] and not anchors:
                    raise Overtaken
        finally:
            self.release(claims)

    def first_needed(
        self, features: np.ndarray, has_effect: Effect, genes: list[int]
    ) -> Task[tuple[int, np.ndarray]]:
        """The end of the shortest prefix with the effect, and the rest of that. ``genes`` are in hand."""
        # In one order, searches for the same set end at the same gene, and all but one can stop there.
        turns = self._view.rng.random(len(features)) if genes else self._turns[self._view.gene_of[features]]
        features = features[np.argsort(turns)]
        stage, kinds = self._relate(self._view.gene_of[features], genes)
        odds = (self._found[stage] / self._expected[stage])[kinds]
        order = np.argsort(-odds, kind="stable")
        features, running = features[order], odds[order].cumsum()
        low, high = 0, len(features)
        while high - low > 1:
            half = ((running[low - 1] if low else 0) + running[high - 1]) / 2
            middle = min(max(int(running.searchsorted(half)) + 1, low + 1), high - 1)
            if (yield from has_effect(features[:middle])):
                high = middle
            else:
                low = middle
        self._found[stage, kinds[order[low]]] += 1
        self._expected[stage] += np.bincount(kinds, minlength=4) / len(kinds)
        return int(features[low]), features[:low]

    def odds(self, features: np.ndarray, gene: int) -> np.ndarray:
        """In proportion to the chance that each of these changes is in a term with this gene."""
        stage, kinds = self._relate(self._view.gene_of[features], [gene])
        return (self._found[stage] / self._expected[stage])[kinds]

    def _relate(self, candidates: np.ndarray, genes: list[int]) -> tuple[int, np.ndarray]:
        """Whether any genes are in hand, and have links; and how each candidate stands to them."""
        kinds = self._kinds.copy()
        neighbours = set().union(*(self.around[gene] for gene in genes))
        kinds[list(set().union(*(self.around[gene] for gene in neighbours)))] = _NEAR
        kinds[list(neighbours)] = _NEIGHBOUR
        return bool(genes) + bool(neighbours), kinds[candidates]
