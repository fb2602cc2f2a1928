"""A knapsack under DEAP's DeltaPenalty, with a penalty that shows the way back to feasibility."""

import random

import numpy as np
from deap import base, creator, tools

import deap_linkage as dl

creator.create("FitnessMax", base.Fitness, weights=(1.0,))
creator.create("Individual", list, fitness=creator.FitnessMax)
weights, values = np.random.default_rng(0).integers(10, 100, (2, 50))
capacity = int(weights.sum()) // 4


def excess(packed):
    return int(weights @ packed) - capacity


# Without its third argument every overweight pack would tie, and the search would have nothing to follow.
penalised = tools.DeltaPenalty(lambda packed: excess(packed) <= 0, 0, excess)(
    lambda packed: (values @ packed,)
)


def evaluate(packed):
    """A penalised function cannot be pickled for workers, but one at the top level that calls it can."""
    return penalised(packed)


def best_possible():
    best = np.zeros(capacity + 1)
    for weight, value in zip(weights, values, strict=True):
        best[weight:] = np.maximum(best[weight:], best[:-weight] + value)
    return best[-1]


def main():
    random.seed(1)
    strategy = dl.LinkageSearch(len(weights))
    toolbox = base.Toolbox()
    toolbox.register("generate", strategy.generate, creator.Individual)
    toolbox.register("update", strategy.update)
    toolbox.register("evaluate", evaluate)
    (best, *_), _ = dl.eaGenerateUntil(toolbox, max_evals=5000, verbose=False)
    print(f"Weight {weights @ best} of {capacity}, worth {values @ best} of at most {best_possible():.0f}")


if __name__ == "__main__":
    main()
