"""From sets of changes that the model mispredicts to the few changes of one unknown term."""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable
from contextlib import suppress
from itertools import count

import numpy as np

from ..surrogates.exact import LARGEST_TERM, ExactModel
from .bisection import Graph, Overtaken
from .context import Task
from .group_testing import Evaluation, Suspects
from .view import View

_MOST_MISSES = 1_000
# While probes change less than this share of the genes, unknown terms are so many that no two searches meet.
_SPARSE = 0.2
# Bisection takes fewer evaluations, and group testing fewer rounds. That pays with this many trials in
# flight; or with a few, once probes are so dense that only the last terms are left.
_WIDE, _FEW, _LAST_TERMS = 24, 4, 0.5
# It never pays for small terms. Their expected size follows those found, and is at least the first one for a
# gene with no links, since sparser probes would have shown a small term of it.
_SMALL_TERM, _FIRST_SIZE, _SIZE_RATE = 3.3, 4.0, 0.2
# A change counts as needed from this chance on.
_SURE = 0.9


class Isolation:
    """:param value: Evaluates the base row with some changes.
    :param found: Takes a term's changes, or None if there is no small term; the value that it was sought
        from; and how many evaluations that took.
    """

    def __init__(
        self,
        view: View,
        model: ExactModel,
        graph: Graph,
        value: Callable[[np.ndarray], Task[float]],
        found: Callable[[np.ndarray | None, float, int], Task[None]],
    ) -> None:
        self._view, self._model, self._graph, self._value, self._found = view, model, graph, value, found
        #: Mispredicted sets, smallest first.
        self.misses: list[tuple[int, int, np.ndarray, float]] = []
        #: Those that wait for another search, by the gene that it has claimed.
        self._waiting: dict[int, list[Evaluation]] = {}
        self._open: list[Suspects] = []
        self._serial, self._term_size = count(), _FIRST_SIZE
        #: Failures that no small set of changes explains say nothing about the model.
        self.veto_credit = 2

    def is_off(self, features: np.ndarray, observed: float) -> bool:
        # Under noise the base row itself may differ, and then there is nothing to bisect.
        if len(features) == 0 or not self._model.residual(features, observed):
            return False
        return math.isfinite(observed) or self.veto_credit > 0

    def keep(self, *misses: Evaluation) -> None:
        for features, observed in misses[: _MOST_MISSES - len(self.misses)]:
            heapq.heappush(self.misses, (len(features), next(self._serial), features, observed))

    def task(self, density: float) -> Task[None] | None:
        """``density`` is the share of the genes that probes change just now."""
        for suspects in sorted(self._open, key=lambda each: each.running / (each.entropy + 1)):
            if not self.is_off(*suspects.evaluation):
                self._open.remove(suspects)
                self._graph.release(suspects.claims)
            elif (kept := suspects.next_test(self._view.rng)) is not None:
                return self._test(suspects, kept)
            elif not suspects.running:
                return self._conclude(suspects)
        for gene in [each for each in self._waiting if each not in self._graph.claimed]:
            self.keep(*self._waiting.pop(gene))
        while self.misses:
            *_, features, observed = heapq.heappop(self.misses)
            if self.is_off(features, observed):
                return self._bisect([(features, observed)], density)
        return None

    def _bisect(self, trail: list[Evaluation], density: float) -> Task[None]:
        """``trail`` gathers the sets that are mispredicted on the way."""
        view, graph, (features, observed) = self._view, self._graph, trail[0]
        calls, version = 0, self._model.version

        def is_wrong(some: np.ndarray) -> Task[bool]:
            nonlocal calls, version
            if version != self._model.version and not self.is_off(*trail[-1]):
                raise Overtaken
            calls, version = calls + 1, self._model.version
            seen = yield from self._value(some)
            if wrong := self.is_off(some, seen):
                trail.append((some, seen))
            return wrong

        with suppress(Overtaken):
            first, rest = yield from graph.first_needed(features, is_wrong, [])
            gene, width = int(view.gene_of[first]), view.context.width
            if gene in graph.claimed and (density > _SPARSE or not graph.around[gene]):
                self._waiting.setdefault(gene, []).append(trail[-1])
                return
            is_stranger = not graph.around[gene]
            is_wide = width >= _WIDE or (width >= _FEW and density > _LAST_TERMS and is_stranger)
            size = max(self._term_size, _FIRST_SIZE * is_stranger)
            if (
                is_wide
                and density > _SPARSE
                and size > _SMALL_TERM
                and len(rest) > 2
                and math.isfinite(observed)
            ):
                odds = graph.odds(rest, gene)
                suspects = Suspects(trail, first, rest, odds / odds.sum() * (size - 1))
                suspects.tests = calls
                graph.claim(suspects.claims, gene)
                self._open.append(suspects)
                return
            term = yield from graph.completed(first, rest, is_wrong, LARGEST_TERM)
            yield from self._report(term, trail, calls)

    def _report(self, term: np.ndarray | None, trail: list[Evaluation], calls: int) -> Task[None]:
        yield from self._found(term, trail[0][1], calls)
        if term is not None:
            self._term_size += _SIZE_RATE * (len(term) - self._term_size)
            # Other errors may hide in the same sets. Sooner, a second task would have chased the same term.
            self.keep(*trail)

    def _test(self, suspects: Suspects, kept: np.ndarray) -> Task[None]:
        model, parent = self._model, suspects.evaluation
        suspects.running, suspects.tests = suspects.running + 1, suspects.tests + 1
        seen = yield from self._value(kept)
        suspects.running -= 1
        error, before, now = (model.residual(*each) for each in ((kept, seen), parent, suspects.evaluation))
        if suspects not in self._open or not now:
            return

        def is_same(first: float, second: float) -> bool:
            return abs(first - second) <= 1e-9 * abs(first) + 2 * model.error_near(abs(first))

        if not error:
            suspects.note_no_error(kept)
        elif is_same(error, before):
            suspects.keep_only(kept)
        elif is_same(before, now):
            # It holds some of several terms, and those are followed from here on.
            suspects.trail.append((kept, seen))
            suspects.keep_only(kept)
        else:
            self.keep((kept, seen))
        is_sure = suspects.chances > _SURE
        for gene in set(self._view.gene_of[suspects.features[is_sure]].tolist()) - set(suspects.claims):
            self._graph.claim(suspects.claims, gene)
        if suspects.is_contradictory or is_sure.all() or is_sure.sum() > LARGEST_TERM:
            yield from self._conclude(suspects)

    def _conclude(self, suspects: Suspects) -> Task[None]:
        self._open.remove(suspects)
        if suspects.is_contradictory:
            self._graph.release(suspects.claims)
            yield from self._bisect([suspects.evaluation], 0)
            return
        term = suspects.features if len(suspects.features) <= LARGEST_TERM else None
        yield from self._report(term, suspects.trail, suspects.tests)
        self._graph.release(suspects.claims)
