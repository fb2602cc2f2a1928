"""The first look at a fitness: do changes to the elite mostly just add up, and how exactly?"""

from __future__ import annotations

import math
from itertools import combinations

import numpy as np

from ..models.polynomial import Term
from ..models.warp import Warp, fit_warp
from .ledger import Ledger, Task, level
from .surrogate import Surrogate

_PAIRS, _TRIPLES = 24, 8
_BATCH = 256
_FAINT = 0.02
_PRECISION_OF_A_WARP = 1e-7


def survey(ledger: Ledger) -> Task[Surrogate | None]:
    """A surrogate that knows every single change, or None if the fitness is no sum of small terms."""
    base, base_level = ledger.elite, level(ledger.elite_score)
    levels: dict[Term, float] = {}

    def measure(terms: list[Term]) -> Task[list[Term]]:
        for start in range(0, len(terms), _BATCH):
            some = [term for term in terms[start : start + _BATCH] if term not in levels]
            scores = yield from ledger.scores([ledger.changed(base, list(term)) for term in some])
            levels.update(zip(some, map(level, scores), strict=True))
        return terms

    def random_terms(order: int, count: int) -> list[Term]:
        possible = count if len(ledger.variable) >= order else 0
        genes = (np.sort(ledger.rng.choice(ledger.variable, order, replace=False)) for _ in range(possible))
        return [tuple(ledger.random_moves(base, some).tolist()) for some in genes]

    def sums(terms: list[Term]) -> list[list[float]]:
        changes = ([levels[each] - base_level for each in (term, *zip(term, strict=True))] for term in terms)
        return [each for each in changes if math.isfinite(sum(each))]

    singles = yield from measure([(move,) for move in ledger.moves(base).tolist()])
    effects = [abs(levels[term] - base_level) for term in singles]
    typical = float(np.median([effect for effect in effects if 0 < effect < math.inf] or [0]))
    if ledger.noise > _FAINT * typical:
        return None
    pairs = yield from measure(random_terms(2, _PAIRS))
    model = Surrogate(ledger, base, base_level)
    model.roughness = _single_precision_error(
        np.array([each for each in levels.values() if abs(each) < 1e38])
    )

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
    model.roughness = max(model.roughness, 3 * ledger.noise, faint.max() if len(faint) >= 3 else 0.0)

    triples: list[Term] = []
    if len(unexplained(pairs)) + len(pairs) - len(sums(pairs)) > len(pairs) / 5:
        # All pairs may interact and still be learned, as long as triples do not.
        triples = random_terms(3, _TRIPLES)
        pairs += yield from measure([pair for triple in triples for pair in combinations(triple, 2)])
        yield from measure(triples)
    for term in singles + pairs:
        model.learn(term, levels[term])
    return None if sum(model.learn(term, levels[term]) for term in triples) > len(triples) / 4 else model


def _single_precision_error(levels: np.ndarray) -> float:
    """Values that fit float32, and need nearly all its digits, were computed in it."""
    narrow = levels.astype(np.float32)
    if (narrow == levels).all() and (narrow.view(np.uint32) & 3).any():
        return 2 * float(np.spacing(np.abs(narrow).max()))
    return 0.0
