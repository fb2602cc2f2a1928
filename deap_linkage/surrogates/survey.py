"""The first look at a fitness: do changes to one base row mostly just add up, and how exactly?"""

from __future__ import annotations

import math
from collections.abc import Callable, Generator
from itertools import combinations
from typing import TypeVar

import numpy as np

from ..indexing import Indexing, blocks
from .exact import ExactModel
from .polynomial import Term
from .warp import Warp, fit_warp

T = TypeVar("T")
#: It yields the terms that it needs measured, and is sent the values of all or most.
Survey = Generator[list[Term], dict[Term, float], T]

_PAIRS, _TRIPLES = 24, 8
# An error below this share of a typical change is rounding or noise, and no interaction.
_FAINT = 0.02
_PRECISION_OF_A_WARP = 1e-7
_CELLS_SEARCHED, _BASES_COMPARED = 4_000_000, 30


def best_explored(indexing: Indexing, rows: np.ndarray, values: np.ndarray) -> np.ndarray | None:
    """A row whose every single change is among these; of several, the one with most rows close by."""
    rows = rows[: max(_CELLS_SEARCHED // rows.shape[1], 4 * indexing.move_count)]
    if len(rows) <= indexing.move_count:
        return None
    # Two rows are neighbours if their sums of random numbers agree once some gene is left out.
    marks = np.random.default_rng(0).integers(2**63, size=len(indexing.gene_of)).astype(np.uint64)
    totals = np.concatenate([marks[rows[part] + indexing.starts].sum(axis=1) for part in blocks(*rows.shape)])
    (complete,) = np.isfinite(values[: len(rows)]).nonzero()
    for gene in indexing.variable.tolist():
        options = marks[indexing.starts[gene] : indexing.starts[gene] + indexing.sizes[gene]]
        rests = totals[complete] - options[rows[complete, gene]]
        complete = complete[np.isin(rests[:, None] + options, totals).all(axis=1)]
        if len(complete) == 0:
            return None
    best = complete[np.argsort(-values[complete], kind="stable")[:_BASES_COMPARED]]
    return max(rows[best], key=lambda row: np.count_nonzero((rows != row).sum(axis=1) <= 3))


def nearby(indexing: Indexing, base: np.ndarray, rows: np.ndarray, values: np.ndarray) -> dict[Term, float]:
    """The values of the rows within a few changes of the base, oldest first."""
    (near,) = ((rows != base).sum(axis=1) <= 4).nonzero()
    return {tuple(indexing.differences(rows[at], base).tolist()): float(values[at]) for at in near.tolist()}


def survey(
    indexing: Indexing,
    base: np.ndarray,
    values: dict[Term, float],
    noise: float,
    draw: Callable[[int], Term] | None,
) -> Survey[ExactModel | None]:
    """A model that knows every single change, or None if the fitness is no sum of small terms.

    :param values: What is known already, the base's own value included.
    :param draw: Gives a random term of some size. With None, only what is known is used.
    """
    base_value, given = values[()], list(values)

    def measure(terms: list[Term]) -> Survey[list[Term]]:
        if draw and (unknown := [term for term in dict.fromkeys(terms) if term not in values]):
            values.update((yield unknown))
        return known(terms)

    def known(terms: list[Term]) -> list[Term]:
        return [term for term in terms if all(each in values for each in (term, *zip(term, strict=True)))]

    def random_terms(order: int, count: int) -> list[Term]:
        # The oldest pairs were not yet picked for their interactions. Those that share a feature tell less.
        terms: list[Term] = []
        used: dict[int, int] = {}
        for term in (each for each in given if len(each) == order and (order == 2 or not draw)):
            if len(terms) < count and (not draw or all(used.get(each, 0) < 2 for each in term)):
                terms.append(term)
                used |= {each: used.get(each, 0) + 1 for each in term}
        possible = count - len(terms) if draw and len(indexing.variable) >= order else 0
        return terms + [draw(order) for _ in range(possible) if draw]

    def sums(terms: list[Term]) -> list[list[float]]:
        changes = ([values[each] - base_value for each in (term, *zip(term, strict=True))] for term in terms)
        return [each for each in changes if math.isfinite(sum(each))]

    singles: list[Term] = [(move,) for move in indexing.moves(base).tolist()]
    pairs = random_terms(2, _PAIRS)
    # Where there is noise the singles may end it, and otherwise the pairs are measured beside them.
    yield from measure(
        singles if noise else [*(each for pair in pairs for each in zip(pair, strict=True)), *pairs, *singles]
    )
    singles = [term for term in singles if term in values]
    effects = [abs(values[term] - base_value) for term in singles]
    typical = float(np.median([effect for effect in effects if 0 < effect < math.inf] or [0]))
    if noise > _FAINT * typical:
        return None
    pairs = (yield from measure(pairs)) if noise else known(pairs)
    model = ExactModel(indexing, base, base_value)
    model.roughness = single_precision_error(np.array([each for each in values.values() if abs(each) < 1e38]))

    def unexplained(terms: list[Term]) -> np.ndarray:
        errors = np.abs(model.warp.errors(sums(terms)))
        return errors[~(errors <= 4 * model.error_near(typical))]

    if len(unexplained(pairs)) > len(pairs) / 2:
        # Larger changes show the curve's shape, where pairs show only that it bends.
        data = sums(pairs + (yield from measure(random_terms(3, _TRIPLES) + random_terms(4, _TRIPLES))))
        model.warp = fit_warp(data)
        model.roughness += _PRECISION_OF_A_WARP * typical * (model.warp != Warp())
    # Faint errors in many pairs come from rounding or noise, not from interaction.
    faint = (errors := unexplained(pairs))[errors < _FAINT * typical]
    model.roughness = max(model.roughness, 3 * noise, faint.max() if len(faint) >= 3 else 0.0)

    triples: list[Term] = []
    if len(unexplained(pairs)) + len(pairs) - len(sums(pairs)) > len(pairs) / 5:
        # All pairs may interact and still be learned, as long as triples do not.
        triples = random_terms(3, _TRIPLES)
        measured = yield from measure(
            [*(pair for each in triples for pair in combinations(each, 2)), *triples]
        )
        pairs += [term for term in measured if len(term) == 2]
        triples = [
            each for each in known(triples) if all(term in values for term in (each, *combinations(each, 2)))
        ]
    for term in singles + pairs:
        model.learn(term, values[term])
    interacting = sum(model.learn(term, values[term]) for term in triples)
    return None if draw and interacting > len(triples) / 4 else model


def single_precision_error(values: np.ndarray) -> float:
    """Values that fit float32, and need nearly all its digits, were computed in it."""
    narrow = np.clip(values, -1e38, 1e38).astype(np.float32)
    if (narrow == values).all() and (narrow.view(np.uint32) & 3).any():
        return 2 * float(np.spacing(np.abs(narrow).max()))
    return 0.0
