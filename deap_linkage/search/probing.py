"""Recovers a fitness that is a sum of small terms exactly, and then optimises it for free."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import combinations, compress
from typing import Any

import numpy as np

from ..indexing import blocks
from ..linkage import Group
from ..surrogates.polynomial import Term
from ..surrogates.survey import nearby, survey
from .bisection import Graph
from .candidates import Candidates, Kind
from .context import LATE, Task, value_of
from .isolation import Isolation
from .scheduler import Part
from .view import View

_SHARE_WHILE_LEARNING, _SHARE_OTHERWISE = 16.0, 0.08
# Every set of genes within a larger clique would be a term, and that is too many to measure.
_LARGEST_CLIQUE = 11
# These bound memory, and the time for reading what others have evaluated.
_MOST_TERMS, _MOST_READ = 50_000, 50_000
# It reads the others' evaluations in batches of this many, and bisects a few that it mispredicts.
_ROWS_TO_READ, _MOST_BORROWED = 32, 20
# The model is optimised once it has predicted this many dense probes in a row, and is left alone after more.
_PASSES_TO_OPTIMISE, _PASSES_TO_REST = 6, 60
# A probe is dense if it changes this share of the genes.
_DENSE = 0.7
# The probes that come back together have the say of this many in the next density.
_SAY = 32
# Probing gives way once more than this many of its evaluations, and this share, have led to no small term.
_WASTE_ALLOWANCE, _WASTE_SHARE = 60, 0.2


class Probing(Part):
    """A task takes the first step that is due: optimise, test a guess, explain an error, or seek one."""

    def __init__(self, view: View, hint: Sequence[Group] = ()) -> None:
        super().__init__()
        self.view = view
        self._graph = Graph(view)
        self._started = self._has_model = False
        #: Single changes that the survey did not wait for.
        self._late: list[int] = []
        self._hints = list(hint)
        #: How many of the record's entries it has read, and its own rows since then.
        self._read, self._own = 0, set[bytes]()
        self._density = 2 / math.sqrt(len(view.sizes))
        #: Dense probes in a row that the model has predicted.
        self._passes = 0
        self._wasted = self._optimised_at = self._optimised_version = self._effort = 0
        self._exact = False

    @property
    def _holds(self) -> bool:
        """Whether the fitness still looks like a sum of small terms."""
        return self._wasted <= _WASTE_ALLOWANCE + _WASTE_SHARE * self.spent

    @property
    def share(self) -> float:
        if not self._holds or self._passes >= _PASSES_TO_REST:
            return _SHARE_OTHERWISE
        # The longer it has gone without waste, the likelier it is to finish.
        return _SHARE_WHILE_LEARNING * (1 + self.spent / (1000 + 20 * self._wasted))

    def interactions(self) -> dict[Group, float]:
        return self._model.interactions() if self._has_model and self._holds else {}

    def confirmed(self) -> dict[Group, float]:
        """The interactions, once the model has been exactly right for long."""
        return self.interactions() if self._passes >= _PASSES_TO_REST and not self._model.roughness else {}

    def task(self) -> Task[None] | None:
        step = self._next_step()
        return None if step is None else self._reported(step)

    def _reported(self, step: Task[None]) -> Task[None]:
        yield from step
        known = self.view.known
        known.model = self._model if self._has_model else None
        known.model_holds, known.model_is_settled = self._holds, self._passes >= _PASSES_TO_OPTIMISE
        is_rough = self._has_model and self._model.roughness > 0 and self._passes >= _PASSES_TO_REST
        known.is_inexact = not (self._has_model and self._holds) or is_rough

    def _next_step(self) -> Task[None] | None:
        if not self.view.known.has_climbed:
            return None
        if not self._started:
            if self.view.known.base is None and not math.isfinite(value_of(self.view.elite_score)):
                return None
            self._started = True
            return self._begin()
        if not self._has_model or len(self._model.polynomial) > _MOST_TERMS:
            return None
        if self._late:
            return self._catch_up(self._late.pop())
        if self._holds and len(self.view.record.entries) - self._read - len(self._own) >= _ROWS_TO_READ:
            self._read_record()
        if self._hints and not self._isolation.misses:
            return self._try_hint(self._hints.pop())
        if self._time_to_optimise():
            return self._optimise()
        if guess := self._candidates.pop():
            return self._test(*guess)
        return self._isolation.task(self._density) or self._probe()

    def _begin(self) -> Task[None]:
        view, base = self.view, self.view.elite if self.view.known.base is None else self.view.known.base
        known = {} if view.noise else nearby(view, base, *view.table())
        known[()] = value_of(
            view.elite_score if view.noise and view.elite_score else (yield from view.score(base))
        )
        if not math.isfinite(known[()]):
            return

        def draw(size: int) -> Term:
            return tuple(
                view.other_values(base, np.sort(view.rng.choice(view.variable, size, replace=False))).tolist()
            )

        steps = survey(view, base, known, max(view.noise, view.record.jitter), draw)
        values: Any = None
        try:
            while True:
                terms, values = steps.send(values), {}
                for part in blocks(len(terms), len(base)):
                    rows = [view.changed(base, list(each)) for each in terms[part]]
                    # A late row is not waited for again, so only the last block hurries.
                    scores = yield from view.scores(rows, part.stop >= len(terms))
                    values |= {
                        t: value_of(s) for t, s in zip(terms[part], scores, strict=True) if s is not LATE
                    }
        except StopIteration as end:
            model = end.value
        if model is not None:
            self._model, self._has_model, self._optimised_at = model, True, self.spent
            self._isolation = Isolation(view, model, self._graph, self._value, self._take)
            self._candidates = Candidates(view, model.polynomial, self._graph, base.tolist())
            self._suggest_from(list(model.polynomial.coefficients))
            self._read_record()
            self._late = [move for move in view.moves(base).tolist() if (move,) not in known]
            self._graph.claimed += view.gene_of[self._late].tolist()

    def _catch_up(self, move: int) -> Task[None]:
        """Probes leave a gene alone until its single change is known."""
        yield from self._learn((move,))
        self._graph.claimed.remove(self.view.gene_of[move])

    def _suggest_from(self, terms: list[Term]) -> None:
        for term in terms:
            self._candidates.tested.add(term)
            if len(term) > 1 and term in self._model.polynomial.coefficients:
                self._candidates.suggest_from(term)

    def _read_record(self) -> None:
        """Learn from the evaluations that others have paid for."""
        view, size = self.view, len(self.view.record.entries)
        most = _ROWS_TO_READ // 4 if self._passes >= _PASSES_TO_REST else _MOST_READ
        rows, values = view.table(max(min(self._read, size), size - most))
        self._read, own, self._own = size, self._own, set()
        (others,) = np.array([row.tobytes() not in own for row in rows], bool).nonzero()
        learned, wrong = self._model.read(rows[others], values[others])
        self._passes *= not learned
        self._suggest_from(learned)
        # Larger sets than a probe's hold many unknown terms, and are dearer to bisect.
        for features, value in wrong[:_MOST_BORROWED]:
            if len(features) <= self._density * len(view.sizes):
                self._isolation.keep((features, value))

    def _values(self, changes: list[np.ndarray]) -> Task[list[float]]:
        rows = [self.view.changed(self._model.base, features) for features in changes]
        scores = yield from self.view.scores(rows)
        self._own.update(row.tobytes() for row in rows)
        return list(map(value_of, scores))

    def _try_hint(self, genes: Group) -> Task[None]:
        variable = np.array([gene for gene in genes if self.view.sizes[gene] > 1], np.intp)
        yield from self._is_wrong(self.view.other_values(self._model.base, variable))

    def _value(self, features: np.ndarray) -> Task[float]:
        score = yield from self.view.score(row := self.view.changed(self._model.base, features))
        self._own.add(row.tobytes())
        return value_of(score)

    def _is_wrong(self, features: np.ndarray) -> Task[bool]:
        """Evaluate these changes, and keep them for bisection if the model is off."""
        observed = yield from self._value(features)
        if wrong := self._isolation.is_off(features, observed):
            self._isolation.keep((features, observed))
        return wrong

    def _probe(self) -> Task[None]:
        """Try random changes, as many as leave the model wrong about half the time."""
        view = self.view
        # A term shows only when all its features are on, so the last ones need very dense probes.
        density = self._density if self._density < _DENSE else view.rng.uniform(0.4, 1)
        # Many probes come back at once where many are in flight, so each has less say.
        step = 1.1 ** min(1, _SAY / view.context.width)
        chosen = (view.rng.random(len(view.sizes)) < density) & (view.sizes > 1)
        chosen[self._graph.claimed] = False
        (genes,) = chosen.nonzero()
        features = self._model.without_vetoes(view.other_values(self._model.base, genes), view.rng)
        if (yield from self._is_wrong(features)):
            lowest = self._density if view.context.width > _SAY else min(self._density, density)
            self._density, self._passes = lowest / step, 0
        else:
            self._passes += self._density >= _DENSE
            self._density = min(self._density * step, 1.0)

    def _take(self, found: np.ndarray | None, observed: float, calls: int) -> Task[None]:
        if found is None:
            self._wasted += calls
            self._isolation.veto_credit -= not math.isfinite(observed)
            return
        term = yield from self._trimmed(found)
        if (yield from self._learn(term)) and self._is_one_of_too_many(term):
            self._wasted += 2 * calls

    def _trimmed(self, features: np.ndarray) -> Task[Term]:
        """Terms that cancel can mislead a bisection, so drop any feature that the error does not need."""
        while len(features) > 2:
            fewer = [np.delete(features, place) for place in range(len(features))]
            *values, _ = yield from self._values([*fewer, features])
            still_wrong = list(compress(fewer, map(self._isolation.is_off, fewer, values)))
            if not still_wrong:
                break
            features = still_wrong[0]
        return tuple(sorted(features.tolist()))

    def _test(self, kind: Kind, term: Term) -> Task[None]:
        hit = yield from self._learn(term)
        self._candidates.report(kind, hit)

    def _learn(self, term: Term) -> Task[bool]:
        observed = yield from self._value(np.array(term))
        self._candidates.tested.add(term)
        changed = self._model.learn(term, observed)
        if changed:
            self._passes = 0
            if len(term) > 1 and math.isfinite(observed):
                self._candidates.suggest_from(term)
            # Terms that go on growing inside a large clique are the mark of a fitness with no small ones.
            around = [self._graph.around[gene] for gene in self.view.gene_of[list(term)].tolist()]
            if len(term) > 2 and len(term) + len(set.intersection(*around)) > _LARGEST_CLIQUE:
                self._wasted += 3
        return changed

    def _is_one_of_too_many(self, term: Term) -> bool:
        """Large vetoes, and large terms on top of others, come in numbers that nobody could list."""
        if term in self._model.vetoes.coefficients:
            return len(term) > 2
        faces = combinations(term, len(term) - 1)
        return len(term) > 5 and any(face in self._model.polynomial.coefficients for face in faces)

    def _time_to_optimise(self) -> bool:
        settled = self._passes >= _PASSES_TO_OPTIMISE
        if self._model.version != self._optimised_version:
            return settled or self.spent > 1.5 * self._optimised_at + 10
        return settled and not self._exact and self.spent > self._optimised_at + 4 * self._effort

    def _optimise(self) -> Task[None]:
        """Evaluate the model's best row. If the model is wrong there, that is the error to mend next."""
        view, model = self.view, self._model
        fresh, settled = model.version != self._optimised_version, self._passes >= _PASSES_TO_OPTIMISE
        self._effort = int(settled) if fresh else min(2 * self._effort + 1, 8)
        self._optimised_at, self._optimised_version = self.spent, model.version
        row, self._exact = model.best_row(view.elite if fresh else view.random_row(), self._effort, view.rng)
        if (yield from self._is_wrong(view.differences(row, model.base))):
            self._passes = 0
