"""A polynomial in the changes to one base row, kept true to the evaluations that it was solved from."""

from __future__ import annotations

import math
from copy import deepcopy

import numpy as np

from ..linkage import Group
from ..models.maximise import maximise, tabu_search
from ..models.polynomial import Polynomial, Term
from ..models.warp import Warp
from .ledger import Ledger

_ROUNDING = 8 * np.finfo(float).eps
_WIDE_MARGIN = 4


class Surrogate:
    """Predicts the level of the base row with some features switched on."""

    def __init__(self, ledger: Ledger, base: np.ndarray, base_level: float) -> None:
        self._ledger, self.base, self._base_level = ledger, base, base_level
        self.polynomial = Polynomial(len(ledger.gene_of))
        #: Sets of features that make the fitness NaN or infinite.
        self.vetoes = Polynomial(len(ledger.gene_of))
        #: How far one evaluation may be off, through rounding or a faint ripple.
        self.roughness = 0.0
        self.warp = Warp()
        self.version = 0
        self._levels: dict[Term, float] = {}

    def is_vetoed(self, features: np.ndarray) -> bool:
        return len(self.vetoes) > 0 and bool(self.vetoes.counted(features).any())

    def without_vetoes(self, features: np.ndarray) -> np.ndarray:
        if self.is_vetoed(features):
            kept = set(features.tolist())
            for term in self.vetoes.coefficients:
                if kept.issuperset(term):
                    kept.remove(term[self._ledger.rng.integers(len(term))])
            features = np.array(sorted(kept), np.intp)
        return features

    def residual(self, features: np.ndarray, level: float) -> float:
        """How far the prediction is off: 0 within its error, and infinite for an unknown veto."""
        if self.is_vetoed(features):
            return 0.0
        change, counted = self.warp.undo(level - self._base_level), self.polynomial.counted(features).tolist()
        residual = change - sum(counted)
        if not math.isfinite(residual):
            return math.inf
        # Each coefficient carries the errors of the evaluations that it was solved from.
        error = self.error_near(max([abs(change), *map(abs, counted)])) * (1 + len(counted))
        return residual if abs(residual) > error else 0.0

    def error_near(self, change: float) -> float:
        return self.roughness + _ROUNDING * max(change, abs(self._base_level))

    def learn(self, term: Term, level: float) -> bool:
        """Make the prediction right for this term and the known ones above it. Say if anything changed."""
        residual = self.residual(np.array(term), level)
        if residual == math.inf:
            self.vetoes[term] = 1.0
        elif residual:
            self._levels[term] = level
            stale = self.polynomial.above(term)
            if term in self.polynomial.coefficients:
                stale.insert(0, term)
            else:
                self.polynomial[term] = residual
            for each in stale:
                self.polynomial[each] = 0.0
                self.polynomial[each] = self.residual(np.array(each), self._levels[each])
        self.version += residual != 0
        return residual != 0

    def best_row(self, start: np.ndarray, effort: int) -> tuple[np.ndarray, bool]:
        polynomial = self.polynomial
        if len(self.vetoes):
            polynomial, worst = deepcopy(polynomial), -1 - 2 * np.abs(polynomial.arrays()[1]).sum()
            for term in self.vetoes.coefficients:
                polynomial[term] = worst
        return maximise(polynomial, self._ledger.sizes, start, effort, self._ledger.rng)

    def climbed(self, row: np.ndarray) -> np.ndarray:
        return tabu_search(self.polynomial, self._ledger.sizes, row, len(row), self._ledger.rng)

    def interactions(self, proven: bool) -> dict[Group, float]:
        """The genes of each term over several, and its largest coefficient. Doubtful ones are left out."""
        sizes = {term: abs(coefficient) for term, coefficient in self.polynomial.coefficients.items()}
        joint = {term: size for term, size in sizes.items() if len(term) > 1}
        step = min(sizes.values(), default=0.0)
        # Coarse rounding makes many terms of exactly one step, and a model that never predicts well.
        # A term over k genes is solved from up to 2^k values, each of which may be rounded.
        rounded = not proven and sum(size < 1.01 * step for size in joint.values()) >= 3
        strengths: dict[Group, float] = {}
        for term, size in joint.items():
            if size > max(_WIDE_MARGIN * self.roughness * len(term), rounded * step * 2 ** len(term)):
                genes = tuple(self._ledger.gene_of[list(term)].tolist())
                strengths[genes] = max(strengths.get(genes, 0.0), size)
        return strengths
