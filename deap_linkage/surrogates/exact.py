"""A polynomial in the changes to one base row, kept true to the evaluations that it was solved from."""

from __future__ import annotations

import math
from collections.abc import Iterable
from copy import deepcopy
from itertools import combinations

import numpy as np

from ..indexing import Indexing, blocks
from ..linkage import Group
from ..ranking import HUGE
from .maximise import maximise, tabu_search
from .polynomial import Polynomial, Term
from .warp import Warp

_ROUNDING = 8 * np.finfo(float).eps
_WIDE_MARGIN = 4
LARGEST_TERM = 12
_LEAST_CONFIRMING, _LEAST_SHARE_RIGHT = 10, 0.5
_FEW_CHANGES, _HITS_FOR_A_MISS, _LEAST_SHARE_HELD = 5, 4, 0.8


class ExactModel:
    """Predicts the value of the base row with some features switched on."""

    def __init__(self, indexing: Indexing, base: np.ndarray, base_value: float) -> None:
        self.indexing, self.base, self.base_value = indexing, base, base_value
        self.polynomial = Polynomial(len(indexing.gene_of))
        #: Sets of features that make the fitness NaN or infinite.
        self.vetoes = Polynomial(len(indexing.gene_of))
        #: How far one evaluation may be off, through rounding or a faint ripple.
        self.roughness = 0.0
        self.warp = Warp()
        self.version = 0
        self._values: dict[Term, float] = {}

    def is_vetoed(self, features: np.ndarray) -> bool:
        return len(self.vetoes) > 0 and bool(self.vetoes.counted(features).any())

    def without_vetoes(self, features: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if self.is_vetoed(features):
            kept = set(features.tolist())
            for term in self.vetoes.coefficients:
                if kept.issuperset(term):
                    kept.remove(term[rng.integers(len(term))])
            features = np.array(sorted(kept), np.intp)
        return features

    def residual(self, features: np.ndarray, value: float) -> float:
        """How far the prediction is off: 0 within its error, and infinite for an unknown veto."""
        if self.is_vetoed(features):
            return 0.0
        change, counted = self.warp.undo(value - self.base_value), self.polynomial.counted(features).tolist()
        residual = change - sum(counted)
        if not math.isfinite(residual):
            return math.inf
        # Each coefficient carries the errors of the evaluations that it was solved from.
        largest = max(abs(change), max(counted, default=0.0), -min(counted, default=0.0))
        error = self.error_near(largest) * (1 + len(counted))
        return residual if abs(residual) > error else 0.0

    def error_near(self, change: float) -> float:
        return self.roughness + _ROUNDING * max(change, abs(self.base_value))

    def learn(self, term: Term, value: float) -> bool:
        """Make the prediction right for this term and the known ones above it. Say if anything changed."""
        residual = self.residual(np.array(term), value)
        if residual == math.inf:
            self.vetoes[term] = 1.0
        elif residual:
            self._values[term] = value
            stale = self.polynomial.above(term)
            if term in self.polynomial.coefficients:
                stale.insert(0, term)
            else:
                self.polynomial[term] = residual
            for each in stale:
                self.polynomial[each] = 0.0
                self.polynomial[each] = self.residual(np.array(each), self._values[each])
        self.version += residual != 0
        return residual != 0

    def read(self, rows: np.ndarray, values: np.ndarray) -> tuple[list[Term], list[tuple[np.ndarray, float]]]:
        """Learn the terms that these evaluations pin down. Return those, and the rows still mispredicted."""
        changes = [self.indexing.differences(row, self.base) for row in rows]
        order = sorted(range(len(rows)), key=lambda place: len(changes[place]))
        learned, wrong, right, holding = [], [], set[Term](), self.polynomial.holding
        for features, value in ((changes[place], float(values[place])) for place in order):
            is_off = len(features) > 0 and self.residual(features, value) != 0
            term = tuple(features.tolist()) if len(features) <= LARGEST_TERM else ()
            # It is a term if nothing smaller is left to explain it, or if all its pairs interact.
            if (
                is_off
                and term
                and (
                    len(term) < 3
                    or all(
                        each in right or each in self._values for each in combinations(term, len(term) - 1)
                    )
                    or not any(holding[a].isdisjoint(holding[b]) for a, b in combinations(term, 2))
                )
            ):
                self.learn(term, value)
                learned.append(term)
            elif is_off:
                wrong.append((features, value))
                continue
            right.add(term)
        return learned, wrong

    def predict(self, rows: np.ndarray) -> np.ndarray:
        """The values of many rows at once."""
        changes = self.polynomial.sums(self.indexing.one_hot(rows))
        values = self.base_value + self.warp.redo(changes)
        return np.where((self.vetoes.sums(self.indexing.one_hot(rows)) > 0) | np.isnan(values), -HUGE, values)

    def best_row(self, start: np.ndarray, effort: int, rng: np.random.Generator) -> tuple[np.ndarray, bool]:
        polynomial = self.polynomial
        if len(self.vetoes):
            polynomial, worst = deepcopy(polynomial), -1 - 2 * np.abs(polynomial.arrays()[1]).sum()
            for term in self.vetoes.coefficients:
                polynomial[term] = worst
        return maximise(polynomial, self.indexing, start, effort, rng)

    def climbed(self, row: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return tabu_search(self.polynomial, self.indexing, row, len(row), rng)

    def interactions(self, terms: Iterable[Term] | None = None) -> dict[Group, float]:
        """The genes of each term over several, and its largest coefficient."""
        strengths: dict[Group, float] = {}
        for term in self.polynomial.coefficients if terms is None else terms:
            size = abs(self.polynomial.coefficients[term])
            if len(term) > 1 and size > _WIDE_MARGIN * self.roughness * len(term):
                genes = tuple(self.indexing.gene_of[list(term)].tolist())
                strengths[genes] = max(strengths.get(genes, 0.0), size)
        return strengths

    def confirmed(self, rows: np.ndarray, values: np.ndarray) -> dict[Group, float] | None:
        """The interactions that other rows bear out, or None if the model fails on those rows.

        A stray value or rounding also makes a term, but one that is wrong wherever else it appears.
        """
        changes = [self.indexing.differences(row, self.base) for row in rows]
        # Rows near the base are too easily patched with further terms.
        least = min(_FEW_CHANGES, len(self.indexing.variable) // 3)
        tests = [at for at, each in enumerate(changes) if len(each) > least and math.isfinite(values[at])]
        tests = [at for at in tests if tuple(changes[at].tolist()) not in self._values]
        errors = np.array([self.residual(changes[at], float(values[at])) for at in tests])
        if np.count_nonzero(errors == 0) < max(_LEAST_CONFIRMING, _LEAST_SHARE_RIGHT * len(tests)):
            return None
        members, coefficients = self.polynomial.arrays()
        # The rows with a term that the model gets right, and those that it would get right without the term.
        hits, misses = np.zeros((2, len(coefficients)))
        for part in blocks(len(tests), members.size):
            present = self.polynomial.present(self.indexing.one_hot(rows[tests[part]]))
            hits += (present & (errors[part] == 0)).sum(axis=1)
            misses += (present & np.isclose(errors[part], -coefficients[:, None], 1e-6, 0)).sum(axis=1)
        slots = {term: self.polynomial.slots[term] for term in self.polynomial.coefficients if len(term) > 1}
        joint = list(slots.values())
        if misses[joint].sum() * _HITS_FOR_A_MISS > hits[joint].sum():
            return None
        # Where many terms are in doubt, one hit may be chance.
        enough = 1 if np.count_nonzero(hits[joint] > misses[joint]) > _LEAST_SHARE_HELD * len(joint) else 4
        return self.interactions(
            term for term, at in slots.items() if hits[at] >= enough + _HITS_FOR_A_MISS * misses[at]
        )
