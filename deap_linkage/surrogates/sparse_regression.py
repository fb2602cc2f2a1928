"""A sum of products of a few features, fitted to values that may be inexact.

It is stepwise regression: a product joins when it explains more of the residual than chance would among
all those tried, and grows by one feature at a time, as in Friedman's MARS (1991).
"""

from __future__ import annotations

import math
from collections import defaultdict
from itertools import combinations

import numpy as np

from .polynomial import Polynomial, Term

_MOST_TERMS, _MOST_CELLS = 1_200, 20_000_000
_SHORTLIST = 250
# In standard errors: what a term needs to stay, and to join where its genes are known to interact.
_Z_TO_KEEP, _Z_WITHIN_A_CLIQUE = 2.3, 2.7
# Even if each residual is taken for its own row's deviation. A dozen rows must then bear a term out.
_Z_WITHOUT_STRAYS, _Z_IF_EXACT = 3.4, 1.5
# Single precision cannot see a residual below this share of the values' spread.
_RESOLUTION = 1e-3
# A term is aliased if one of this many rivals has this squared partial correlation with it.
_RIVALS, _ALIASED = 8, 0.35


class SparseRegression:
    """``genes`` gives each feature's gene. A term takes at most one feature of a gene.

    :param false_alarms: How many terms chance may add in one round.
    """

    def __init__(self, genes: np.ndarray, largest: int = 6, false_alarms: float = 1.0) -> None:
        self._genes, self._largest, self._false_alarms = genes, largest, false_alarms
        self.terms: list[Term] = []
        self.weights = np.zeros(0)
        #: The share of the variance that the terms leave unexplained, allowing for their number.
        self.unexplained = 1.0
        self._mean, self._spread, self._strict = 0.0, 1.0, math.inf

    @property
    def interactions(self) -> list[Term]:
        return [term for term in self.terms if len(term) > 1]

    def _basis(self, features: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(((features - self._centres) / self._deviations).T, np.float32)

    def fit(
        self, features: np.ndarray, values: np.ndarray, rounds: int, forced: np.ndarray | None = None
    ) -> None:
        """Go on from the last fit's terms. ``forced`` features are always in; by default all, if they fit."""
        count, deviations = len(values), features.std(axis=0, dtype=np.float32)
        self._centres = features.mean(axis=0, dtype=np.float32)
        self._deviations = np.where(deviations > 1e-6, deviations, np.inf)
        self._mean, self._spread = float(values.mean()), float(values.std()) or 1.0
        basis, target = self._basis(features), ((values - self._mean) / self._spread).astype(np.float32)
        room = max(1, min(count // 2, _MOST_TERMS, _MOST_CELLS // count))
        if forced is None:
            forced = np.arange(len(basis) * (len(basis) < room))
        fixed = [(), *((each,) for each in forced[deviations[forced] > 1e-6].tolist() if len(forced) < room)]
        terms = list(dict.fromkeys([*fixed, *self.terms]))[: max(room, len(fixed))]
        design = _products(basis, terms)
        gram = (design @ design.T).astype(float)
        for rounds_left in range(rounds, -1, -1):
            inverse, weights, residual, error = _solved(design, gram, target)
            kept = np.abs(weights) > _Z_TO_KEEP * error * np.sqrt(inverse.diagonal())
            kept[: len(fixed)] = True
            if not kept.all():
                terms = [t for t, k in zip(terms, kept, strict=True) if k]
                design = design[kept]
                gram = gram[kept][:, kept]
                inverse, weights, residual, error = _solved(design, gram, target)
            if not rounds_left or error <= _RESOLUTION or len(terms) >= room:
                break
            new, columns, across = self._newcomers(
                terms, design, inverse, residual, basis, error, room - len(terms)
            )
            if not new:
                break
            terms, design = terms + new, np.vstack([design, columns])
            gram = np.block([[gram, across], [across.T, columns @ columns.T]])
        self.terms, self.weights, self.unexplained = terms, weights, min(1.0, error**2)
        self._state, self._fitted_basis = (design, inverse, residual, error), basis

    def _newcomers(
        self,
        terms: list[Term],
        design: np.ndarray,
        inverse: np.ndarray,
        residual: np.ndarray,
        basis: np.ndarray,
        error: float,
        room: int,
    ) -> tuple[list[Term], np.ndarray, np.ndarray]:
        """Terms with one feature more or less than a known one; their columns; and those times the design."""
        known = set(terms)
        parents = [term for term in terms if len(term) < self._largest or len(term) > 1]
        rows = design[
            [place for place, term in enumerate(terms) if len(term) < self._largest or len(term) > 1]
        ]
        if self._largest > 1 and (absent := [each for each in range(len(basis)) if (each,) not in known]):
            parents, rows = parents + [(each,) for each in absent], np.vstack([rows, basis[absent]])
        z = np.abs((rows * residual) @ basis.T) / (np.linalg.norm(rows, axis=1)[:, None] * error + 1e-30)
        self._strict = strict = math.sqrt(2 * math.log(z.size / self._false_alarms + 1)) - 0.5
        around: dict[int, set[int]] = defaultdict(set)
        for term in terms:
            genes = self._genes[list(term)].tolist()
            for gene in genes:
                around[gene].update(genes)
        # Correlation with the known terms hides a candidate's worth, so the shortlist is generous.
        places = np.flatnonzero(z > min(2.0, 0.5 * z.max()))
        places = places[np.argsort(-z.ravel()[places], kind="stable")[: 12 * _SHORTLIST]]
        needs: dict[Term, float] = {}
        doubtful = 0
        for place, feature in zip(
            *(each.tolist() for each in np.unravel_index(places, z.shape)), strict=True
        ):
            parent, gene = parents[place], int(self._genes[feature])
            genes = self._genes[list(parent)].tolist()
            if feature not in parent and (gene in genes or len(parent) == self._largest):
                continue
            term = tuple(sorted({feature}.symmetric_difference(parent)))
            is_within = bool(parent) and around[gene].issuperset(genes)
            if (
                term not in known
                and term not in needs
                and (is_within or doubtful < _SHORTLIST / 4 or z[place, feature] > strict)
            ):
                needs[term] = _Z_WITHIN_A_CLIQUE if is_within else strict
                doubtful = doubtful + (not is_within)
                if len(needs) == _SHORTLIST:
                    break
        candidates, thresholds = list(needs), np.array(list(needs.values()))
        columns = _products(basis, candidates)
        across = (design @ columns.T).astype(float)
        own = (columns @ columns.T).astype(float)
        left, pulls = own - across.T @ inverse @ across, (columns @ residual).astype(float)
        # A Cholesky factor of the chosen grows by one row for each.
        floor, spare = 1e-4 * own.diagonal() + 1e-9, left.diagonal().copy()
        factor, chosen = np.zeros((len(candidates),) * 2), list[int]()
        while len(chosen) < min(room, len(candidates)):
            worth = np.where(spare > floor, np.abs(pulls) / np.sqrt(np.maximum(spare, floor)) / error, 0)
            best = int(np.where(worth > thresholds, worth, 0).argmax())
            if not worth[best] > thresholds[best]:
                break
            row = (left[best] - factor[: len(chosen), best] @ factor[: len(chosen)]) / math.sqrt(spare[best])
            pulls -= row * pulls[best] / math.sqrt(spare[best])
            factor[len(chosen)], spare = row, spare - row * row
            chosen.append(best)
        return [candidates[each] for each in chosen], columns[chosen], across[:, chosen]

    def significant(self) -> dict[Term, float]:
        """The terms that neither chance nor a few stray values explain, with sizes in the values' units."""
        design, inverse, residual, error = self._state
        alone = inverse.astype(np.float32) @ design
        # Strays would have left a residual, unless there were a term for each.
        is_exact = error <= 2 * _RESOLUTION and len(residual) > 1.5 * len(design)
        # Each term's own part of the design, times the residual that there would be without the term.
        votes = alone * (residual + alone * (self.weights / inverse.diagonal())[:, None].astype(np.float32))
        robust = np.abs(votes.sum(axis=1)) / (np.linalg.norm(votes, axis=1) + 1e-30)
        z = (
            np.abs(self.weights)
            / (error * np.sqrt(inverse.diagonal()))
            * ((robust > _Z_WITHOUT_STRAYS) | (is_exact & (robust > _Z_IF_EXACT)))
        )
        sizes = np.abs(self.weights) * self._spread * design.std(axis=1)
        return {
            term: float(sizes[at])
            for at, term in enumerate(self.terms)
            if z[at] > self._strict and not (len(term) > 1 and self._is_aliased(term, alone[at]))
        }

    def _is_aliased(self, term: Term, own: np.ndarray) -> bool:
        """Whether another gene could take the place of one of its own, as when a search changed both at once.

        ``own`` is the part of its column that no other term has.
        """
        basis, (design, inverse, *_) = self._fitted_basis, self._state
        own = own / np.linalg.norm(own)
        rests = _products(basis, list(combinations(term, len(term) - 1)))
        shared = (rests * own) @ basis.T * ~np.isin(self._genes, self._genes[list(term)])
        rest, feature = np.unravel_index(np.argsort(-np.abs(shared), axis=None)[:_RIVALS], shared.shape)
        rivals = rests[rest] * basis[feature]
        unexplained = rivals - (rivals @ design.T @ inverse).astype(np.float32) @ design
        overlaps = shared[rest, feature] ** 2
        return bool((overlaps > _ALIASED * (overlaps + (unexplained**2).sum(axis=1)) + 1e-3).any())

    def held_out_error(self) -> float:
        """The share of the variance that it would miss on an evaluation that was left out."""
        design, inverse, residual, _ = self._state
        leverage = np.einsum("ij,ij->j", design, inverse.astype(np.float32) @ design)
        return float(np.mean((residual / np.maximum(1 - leverage, 0.02)) ** 2))

    def predict(self, features: np.ndarray) -> np.ndarray:
        return self._mean + self._spread * (self.weights @ _products(self._basis(features), self.terms))

    def polynomial(self, numbers: np.ndarray, count: int) -> Polynomial:
        """A fit to indicators multiplied out, up to a scale and a constant.

        Feature i becomes ``numbers[i]``.
        """
        expanded: dict[Term, float] = defaultdict(float)
        centres, deviations, renamed = self._centres.tolist(), self._deviations.tolist(), numbers.tolist()
        for term, weight in zip(self.terms, self.weights.tolist(), strict=True):
            parts: list[tuple[Term, float]] = [((), weight / math.prod(deviations[each] for each in term))]
            for each in term:
                parts = [
                    new
                    for part, w in parts
                    for new in (((*part, renamed[each]), w), (part, -w * centres[each]))
                ]
            for part, coefficient in parts[:-1]:
                expanded[part] += coefficient
        polynomial = Polynomial(count)
        for term, coefficient in expanded.items():
            polynomial[term] = coefficient
        return polynomial


def _solved(
    design: np.ndarray, gram: np.ndarray, target: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """The inverse of the Gram matrix, the weights, the residual and its standard deviation."""
    inverse = np.linalg.inv(gram + np.diag(1e-5 * gram.diagonal() + 1e-9))
    weights = inverse @ (design @ target)
    residual = target - weights.astype(np.float32) @ design
    return (
        inverse,
        weights,
        residual,
        max(math.sqrt(residual @ residual / max(1, len(target) - len(gram))), _RESOLUTION),
    )


def _products(basis: np.ndarray, terms: list[Term]) -> np.ndarray:
    products = np.ones((len(terms), basis.shape[1]), np.float32)
    for product, term in zip(products, terms, strict=True):
        for feature in term:
            product *= basis[feature]
    return products
