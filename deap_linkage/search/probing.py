"""Recovers a fitness that is a sum of small terms exactly, and then optimises it for free."""

from __future__ import annotations

import heapq
import math
from contextlib import suppress
from itertools import combinations, compress, count

import numpy as np

from ..linkage import Group
from ..models.polynomial import Term
from .bisection import Graph, Overtaken
from .candidates import Candidates, Kind
from .climbing import Opening
from .ledger import Ledger, Task, level
from .scheduler import Part
from .survey import survey

_SHARE_WHILE_LEARNING, _SHARE_OTHERWISE = 16.0, 0.08
_LARGEST_TERM = 12
_LARGEST_CLIQUE = 11
_MOST_TERMS = 50_000
_MOST_WITNESSES = 1_000
_PASSES_TO_OPTIMISE, _PASSES_TO_TRUST, _PASSES_TO_REST = 6, 30, 60
_THICK = 0.7
_WASTE_ALLOWANCE, _WASTE_SHARE = 60, 0.1


class Probing(Part):
    """A task takes the first step that is due: optimise, test a guess, explain an error, or seek one."""

    def __init__(self, ledger: Ledger, opening: Opening) -> None:
        super().__init__(ledger)
        self._opening, self.graph = opening, Graph(ledger)
        self._started = self._surveyed = self._has_settled = self.has_model = False
        #: Sets of features that were mispredicted, smallest first.
        self._witnesses: list[tuple[int, int, np.ndarray, float]] = []
        self._serial = count()
        self._density = 2 / math.sqrt(len(ledger.sizes))
        #: Thick probes in a row that the model has predicted.
        self._passes = 0
        self._wasted = self._optimised_at = self._optimised_version = self._effort = 0
        self._exact, self._veto_credit = False, 2

    @property
    def holds(self) -> bool:
        """Whether the fitness still looks like a sum of small terms."""
        return self._wasted <= _WASTE_ALLOWANCE + _WASTE_SHARE * self.spent

    @property
    def is_inexact(self) -> bool:
        """Whether probing has failed, or has done all that it can with values that are rough."""
        if not self.has_model:
            return self._surveyed
        return not self.holds or (self.model.roughness > 0 and self._passes >= _PASSES_TO_REST)

    @property
    def share(self) -> float:
        if not self.holds or self._passes >= _PASSES_TO_REST:
            return _SHARE_OTHERWISE
        # The longer it has gone without waste, the likelier it is to finish.
        return _SHARE_WHILE_LEARNING * (1 + self.spent / (1000 + 20 * self._wasted))

    def interactions(self) -> dict[Group, float]:
        return self.model.interactions(self._has_settled) if self.has_model and self.holds else {}

    def task(self) -> Task[None] | None:
        if not self._opening.is_long_past or not math.isfinite(level(self.ledger.elite_score)):
            return None
        if not self._started:
            self._started = True
            return self._begin()
        if not self.has_model or len(self.model.polynomial) > _MOST_TERMS:
            return None
        if self._time_to_optimise():
            return self._optimise()
        if guess := self._candidates.pop():
            return self._test(*guess)
        while self._witnesses:
            *_, features, observed = heapq.heappop(self._witnesses)
            if self._is_off(features, observed):
                return self._explain(features, observed)
        return self._probe()

    def _begin(self) -> Task[None]:
        model = yield from survey(self.ledger)
        self._surveyed = True
        if model is not None:
            self.model, self.has_model, self._optimised_at = model, True, self.spent
            self._candidates = Candidates(self.ledger, model.polynomial, self.graph, model.base.tolist())
            for term in model.polynomial.coefficients:
                if len(term) > 1:
                    self._candidates.suggest_from(term)

    def _level(self, features: np.ndarray) -> Task[float]:
        return level((yield from self.ledger.score(self.ledger.changed(self.model.base, features))))

    def _is_off(self, features: np.ndarray, observed: float) -> bool:
        # Under noise the base row itself may differ, and then there is nothing to bisect.
        if len(features) == 0 or not self.model.residual(features, observed):
            return False
        # Failures that no small set of features explains say nothing about the model.
        return math.isfinite(observed) or self._veto_credit > 0

    def _keep(self, features: np.ndarray, observed: float) -> None:
        if len(self._witnesses) < _MOST_WITNESSES:
            heapq.heappush(self._witnesses, (len(features), next(self._serial), features, observed))

    def _is_wrong(self, features: np.ndarray) -> Task[bool]:
        """Evaluate these changes, and keep them as a witness if the model is off."""
        observed = yield from self._level(features)
        if wrong := self._is_off(features, observed):
            self._keep(features, observed)
        return wrong

    def _probe(self) -> Task[None]:
        """Try random changes, as many as leave the model wrong about half the time."""
        ledger = self.ledger
        # A term shows only when all its features are on, so the last ones need very thick probes.
        density = self._density if self._density < _THICK else ledger.rng.uniform(0.4, 1)
        chosen = (ledger.rng.random(len(ledger.sizes)) < density) & (ledger.sizes > 1)
        chosen[self.graph.claimed] = False
        (genes,) = chosen.nonzero()
        features = self.model.without_vetoes(ledger.random_moves(self.model.base, genes))
        if (yield from self._is_wrong(features)):
            self._density, self._passes = min(self._density, density) / 1.1, 0
        else:
            self._passes += self._density >= _THICK
            self._has_settled |= self._passes >= _PASSES_TO_TRUST
            self._density = min(self._density * 1.1, 1.0)

    def _explain(self, features: np.ndarray, observed: float) -> Task[None]:
        """Bisect a witness down to one new term."""
        trail, calls, version = [(features, observed)], 0, self.model.version

        def is_wrong(some: np.ndarray) -> Task[bool]:
            nonlocal calls, version
            if version != self.model.version and not self._is_off(*trail[-1]):
                raise Overtaken
            calls, version = calls + 1, self.model.version
            seen = yield from self._level(some)
            if wrong := self._is_off(some, seen):
                trail.append((some, seen))
            return wrong

        with suppress(Overtaken):
            found = yield from self.graph.smallest(features, is_wrong, _LARGEST_TERM)
            if found is None:
                self._wasted += calls
                self._veto_credit -= not math.isfinite(observed)
                return
            term = yield from self._trimmed(found)
            if (yield from self._learn(term)) and self._is_ominous(term):
                self._wasted += 2 * calls
            # Other errors may hide in the same sets. Sooner, a second task would have chased the same term.
            for witness in trail:
                self._keep(*witness)

    def _trimmed(self, features: np.ndarray) -> Task[Term]:
        """Terms that cancel can mislead a bisection, so drop any feature that the error does not need."""
        while len(features) > 2:
            fewer = [np.delete(features, place) for place in range(len(features))]
            rows = [self.ledger.changed(self.model.base, some) for some in fewer]
            levels = map(level, (yield from self.ledger.scores(rows)))
            still_wrong = list(compress(fewer, map(self._is_off, fewer, levels)))
            if not still_wrong:
                break
            features = still_wrong[0]
        return tuple(sorted(features.tolist()))

    def _test(self, kind: Kind, term: Term) -> Task[None]:
        hit = yield from self._learn(term)
        self._candidates.report(kind, hit)

    def _learn(self, term: Term) -> Task[bool]:
        observed = yield from self._level(np.array(term))
        self._candidates.tested.add(term)
        changed = self.model.learn(term, observed)
        if changed:
            self._passes = 0
            if len(term) > 1 and math.isfinite(observed):
                self._candidates.suggest_from(term)
            # Terms that go on growing inside a large clique are the mark of a fitness with no small ones.
            around = [self.graph.around[gene] for gene in self.ledger.gene_of[list(term)].tolist()]
            if len(term) > 2 and len(term) + len(set.intersection(*around)) > _LARGEST_CLIQUE:
                self._wasted += 3
        return changed

    def _is_ominous(self, term: Term) -> bool:
        """Large vetoes, and large terms on top of others, come in numbers that nobody could list."""
        if term in self.model.vetoes.coefficients:
            return len(term) > 2
        faces = combinations(term, len(term) - 1)
        return len(term) > 5 and any(face in self.model.polynomial.coefficients for face in faces)

    def _time_to_optimise(self) -> bool:
        settled = self._passes >= _PASSES_TO_OPTIMISE
        if self.model.version != self._optimised_version:
            return settled or self.spent > 1.5 * self._optimised_at + 10
        return settled and not self._exact and self.spent > self._optimised_at + 4 * self._effort

    def _optimise(self) -> Task[None]:
        """Evaluate the model's best row. If the model is wrong there, that is the error to mend next."""
        ledger, model = self.ledger, self.model
        fresh, settled = model.version != self._optimised_version, self._passes >= _PASSES_TO_OPTIMISE
        self._effort = int(settled) if fresh else min(2 * self._effort + 1, 8)
        self._optimised_at, self._optimised_version = self.spent, model.version
        row, self._exact = model.best_row(ledger.elite if fresh else ledger.random_row(), self._effort)
        (genes,) = (row != model.base).nonzero()
        if (yield from self._is_wrong(ledger.starts[genes] + row[genes])):
            self._passes = 0
