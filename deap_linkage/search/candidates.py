"""Guessing new terms from known ones. A right guess costs one evaluation, where bisection costs a dozen."""

from __future__ import annotations

from collections import Counter, deque
from itertools import combinations

from ..surrogates.polynomial import Polynomial, Term
from .bisection import Graph
from .view import View

#: A rule for guessing, with the size of the term and how much supports it.
Kind = tuple[str, int, int]

# Bisection finds a term in about nine evaluations, so guesses must do as well, after a few free hits.
_WORTHWHILE_HIT_RATE = 1 / 9
_BENEFIT_OF_THE_DOUBT = 2
_MOST_QUEUED = 50_000


class Candidates:
    """Untested terms, smallest first. A kind of guess that seldom proves right is dropped."""

    def __init__(self, view: View, polynomial: Polynomial, graph: Graph, base: list[int]) -> None:
        self._polynomial, self._graph = polynomial, graph
        self._gene_of: list[int] = view.gene_of.tolist()
        self._features = [
            [start + value for value in range(size) if value != usual]
            for start, size, usual in zip(view.starts.tolist(), view.sizes.tolist(), base, strict=True)
        ]
        self._queues: dict[Kind, deque[Term]] = {}
        self._tries: Counter[Kind] = Counter()
        self._hits: Counter[Kind] = Counter()
        self._dropped: set[Kind] = set()
        self.tested: set[Term] = set()

    def pop(self) -> tuple[Kind, Term] | None:
        for kind in sorted(self._queues, key=lambda kind: (kind[1], -kind[2])):
            queue = self._queues[kind]
            while queue and kind not in self._dropped:
                if (term := queue.popleft()) not in self.tested:
                    self.tested.add(term)
                    return kind, term
            del self._queues[kind]
        return None

    def report(self, kind: Kind, hit: bool) -> None:
        self._tries[kind] += 1
        self._hits[kind] += hit
        if self._hits[kind] + _BENEFIT_OF_THE_DOUBT <= _WORTHWHILE_HIT_RATE * self._tries[kind]:
            self._dropped.add(kind)

    def suggest_from(self, term: Term) -> None:
        around, genes = self._graph.around, [self._gene_of[feature] for feature in term]
        fresh_edges = [
            (a, b) for a, b in combinations(term, 2) if self._gene_of[b] not in around[self._gene_of[a]]
        ]
        self._graph.link(genes)
        # Genes with many values suggest far more than could ever be tested.
        if sum(map(len, self._queues.values())) > _MOST_QUEUED:
            return
        for feature in term:
            others = [each for each in term if each != feature]
            if len(others) > 1:
                self._push(("part", len(others), 0), others)
            for sibling in self._features[self._gene_of[feature]]:
                if sibling != feature:
                    self._push(("another value", len(term), 0), [*others, sibling])
        is_known = self._polynomial.coefficients.__contains__
        for gene in sorted(set.intersection(*(around[gene] for gene in genes))):
            for feature in self._features[gene]:
                if (larger := tuple(sorted((*term, feature)))) not in self.tested:
                    self._push(
                        ("clique", len(larger), sum(map(is_known, combinations(larger, len(term))))), larger
                    )
        for edge in fresh_edges:
            for end, middle in (edge, edge[::-1]):
                near = around[self._gene_of[end]]
                for gene in sorted(around[self._gene_of[middle]] - near - {self._gene_of[end]}):
                    shared = len(near & around[gene])
                    support = min(shared, 3) + 4 * (2 * shared > min(len(near), len(around[gene])))
                    self._push(("common neighbour", 2, support), [end, self._features[gene][0]])

    def _push(self, kind: Kind, features: list[int] | Term) -> None:
        if kind not in self._dropped and (term := tuple(sorted(features))) not in self.tested:
            self._queues.setdefault(kind, deque()).append(term)
