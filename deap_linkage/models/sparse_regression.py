"""A sum of small terms, fitted by least squares to random rows whose values are inexact."""

from __future__ import annotations

import math
from collections import defaultdict
from itertools import combinations

import numpy as np
from scipy.sparse.linalg import lsqr

from .counting import one_hot, starts_of
from .polynomial import Polynomial, Term

_LARGEST_TERM = 6
_MOST_CELLS = 20_000_000
_ROUNDS = 8
_SOLVER_STEPS = 12
_Z_TO_KEEP, _Z_WITHIN_A_CLIQUE = 2.0, 2.7
_OUTLYING_DEVIATIONS = 6


class SparseRegression:
    """Stagewise matching pursuit: a term joins when it correlates with what the others leave unexplained.

    A term is a product of centred features, so over uniformly random rows terms are nearly orthogonal.
    """

    def __init__(self, sizes: np.ndarray) -> None:
        self._sizes, self._gene_of = sizes, np.repeat(np.arange(len(sizes)), sizes)
        # A gene's first value is implied by its others.
        self._features = np.setdiff1d(np.arange(sizes.sum()), starts_of(sizes))
        self._chance = 1 / sizes[self._gene_of]
        self._deviation = np.sqrt(np.maximum(self._chance * (1 - self._chance), 1e-12))
        self.coefficients: dict[Term, float] = {}
        #: The share of the variance that the terms leave unexplained.
        self.unexplained = 1.0

    def fit(self, rows: np.ndarray, levels: np.ndarray) -> None:
        """Go on from the last fit, with more rows."""
        centred = levels - np.median(levels)
        bound = _OUTLYING_DEVIATIONS * np.abs(centred).mean()
        centred = np.clip(centred, -bound, bound)
        if not centred.std():
            return
        target = ((centred - centred.mean()) / centred.std()).astype(np.float32)
        basis = ((one_hot(rows, self._sizes) - self._chance) / self._deviation).T.astype(np.float32, "C")
        room = min(len(rows) // 2, _MOST_CELLS // len(rows))
        terms, weights = [(), *self.coefficients], np.array([0, *self.coefficients.values()], np.float32)
        design = _products(basis, terms)
        for rounds_left in reversed(range(_ROUNDS)):
            weights = lsqr(design.T, target, iter_lim=_SOLVER_STEPS, x0=weights)[0].astype(np.float32)
            error = float(np.linalg.norm(target - weights @ design)) / (len(rows) - len(terms)) + 1e-7
            self.unexplained = error**2 * (len(rows) - len(terms))
            kept = np.abs(weights) > _Z_TO_KEEP * error
            kept[0] = True
            new = (
                self._newcomers(terms, design, target - weights @ design, basis, error) if rounds_left else []
            )
            new = new[: max(0, room - kept.sum())]
            terms = [term for term, keep in zip(terms, kept, strict=True) if keep] + new
            weights = np.append(weights[kept], np.zeros(len(new), np.float32))
            if not new:
                break
            design = np.vstack([design[kept], _products(basis, new)])
        self.coefficients = dict(zip(terms[1:], weights[1:].tolist(), strict=True))

    def _newcomers(
        self, terms: list[Term], design: np.ndarray, residual: np.ndarray, basis: np.ndarray, error: float
    ) -> list[Term]:
        """Significant terms with one feature more or less than a known one, the strongest first."""
        singles = [(feature,) for feature in self._features.tolist()]
        parents = [*terms, *sorted(set(singles) - set(terms))]
        rows = np.vstack([design, _products(basis, parents[len(terms) :])])
        z = np.abs(rows @ (basis[self._features] * residual).T) / ((len(residual) - len(terms)) * error)
        # Among all extensions, only what chance would not give even once is believed.
        strict = math.sqrt(2 * math.log(z.size + 1))
        around: dict[int, set[int]] = defaultdict(set)
        for term in terms:
            genes = self._gene_of[list(term)].tolist()
            for gene in genes:
                around[gene].update(genes)
        found: dict[Term, float] = {}
        for place, column in np.argwhere(z > _Z_WITHIN_A_CLIQUE).tolist():
            parent, feature = parents[place], int(self._features[column])
            gene, genes = int(self._gene_of[feature]), self._gene_of[list(parent)].tolist()
            if feature in parent:
                term = tuple(each for each in parent if each != feature)
            elif gene in genes or len(parent) == _LARGEST_TERM:
                continue
            else:
                term = tuple(sorted((*parent, feature)))
            if z[place, column] > strict or around[gene].issuperset(genes):
                found[term] = z[place, column]
        return sorted(found.keys() - set(terms), key=lambda term: (-found[term], term))

    def polynomial(self) -> Polynomial:
        """The fit multiplied out, up to a scale and a constant."""
        expanded: dict[Term, float] = defaultdict(float)
        chance, deviation = self._chance.tolist(), self._deviation.tolist()
        for term, coefficient in self.coefficients.items():
            whole = coefficient * math.prod(-chance[feature] / deviation[feature] for feature in term)
            for size in range(1, len(term) + 1):
                for part in combinations(term, size):
                    expanded[part] += whole / math.prod(-chance[feature] for feature in part)
        polynomial = Polynomial(len(chance))
        for term, coefficient in expanded.items():
            polynomial[term] = coefficient
        return polynomial


def _products(basis: np.ndarray, terms: list[Term]) -> np.ndarray:
    products = np.ones((len(terms), basis.shape[1]), np.float32)
    for product, term in zip(products, terms, strict=True):
        for feature in term:
            product *= basis[feature]
    return products
