"""Which individual is better: DEAP's order on weighted values, with NaN below everything."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

#: Weighted fitness values, greater being better. NaN is the empty tuple, which sorts first.
Score = tuple[float, ...]


def score_from(weighted: Score) -> Score:
    for value in weighted:
        if value != value:
            return ()
    return weighted


def score_of(individual: Any, fit_attr: str = "fitness") -> Score:
    fitness = getattr(individual, fit_attr)
    # DEAP's ConstrainedFitness leaves an infeasible individual without values.
    if not fitness.wvalues and not any(getattr(fitness, "constraint_violation", None) or ()):
        raise ValueError("An individual has no fitness. Evaluate it and set fitness.values first.")
    return score_from(fitness.wvalues)


def same_fitness(first: Sequence[float], second: Sequence[float]) -> bool:
    """Equal, but for the last digits, which a change in the order of a sum can alter."""
    pairs = zip(first, second, strict=False)
    return len(first) == len(second) and all(
        math.isclose(a, b, rel_tol=1e-13) or (a != a and b != b) for a, b in pairs
    )


def best_first(scores: Sequence[Score]) -> np.ndarray:
    """Indices from the best to the worst; among equals the earlier comes first."""
    return np.argsort(-ranks(scores), kind="stable")


def ranks(scores: Sequence[Score]) -> np.ndarray:
    """Integers in the order of the scores, equal where they tie."""
    places = {score: place for place, score in enumerate(sorted(set(scores)))}
    return np.fromiter(map(places.__getitem__, scores), np.intp, len(scores))


def tournament_winners(rank: np.ndarray, count: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """Indices of ``count`` winners. Nobody plays again until the whole population has played."""
    size = min(size, len(rank))
    per_round = len(rank) // size
    rounds = np.tile(np.arange(len(rank)), (-(-count // per_round), 1))
    players = rng.permuted(rounds, axis=1)[:, : per_round * size].reshape(-1, size)[:count]
    return players[np.arange(count), rank[players].argmax(axis=1)]
