"""Every strategy on every kind of problem, with no settings; and hBOA at a bisected population size."""

import math

import numpy as np

import deap_linkage as dl

from . import harness, problems
from .untidy import UNTIDY

STRATEGIES = dl.LinkageSearch, dl.ECGA, dl.HBOA, dl.MIMIC, dl.CompactGA, dl.PBIL
PROBLEMS = {
    "onemax-100": "independent genes",
    "leadingones-40": "a chain",
    "trap5-50": "separate blocks",
    "cyclic-40": "overlapping blocks",
    "hiff-64": "a hierarchy",
    "ising-49": "a spin glass",
    "knapsack-40": "a constraint",
    "noisytrap-30": "blocks in noise",
    "heavy noise": "OneMax of 50, deviation 3",
    "categorical": "8 blocks of 3 genes, 4 values each",
}
BUDGET = 200_000


def with_no_settings(name, strategy, seed):
    problem = UNTIDY[name](seed) if name in UNTIDY else problems.make(name, seed)
    genes = problem.genes if name in UNTIDY else problem.length
    return harness.solve(strategy(genes, seed=seed + 10_000), problem, BUDGET)[0]


def choosing(options):
    cases = [(name, strategy) for name in PROBLEMS for strategy in STRATEGIES]
    runs = harness.over_seeds(with_no_settings, cases, harness.seeds(options))
    rows = [
        (f"{name}: {kind}", *(np.median(runs[name, each]) for each in STRATEGIES))
        for name, kind in PROBLEMS.items()
    ]
    harness.print_table(
        f"Median evaluations, within {BUDGET:,}", ["problem", *(each.__name__ for each in STRATEGIES)], rows
    )


def bisected(name, seed, runs=10):
    """The least population, to a tenth, that solves ten runs of ten; and their mean count of individuals."""

    def mean_cost(popsize):
        costs = []
        for run in range(seed * runs, (seed + 1) * runs):
            problem = problems.make(name, run)
            strategy = dl.HBOA(problem.length, popsize=popsize, seed=run + 10_000)
            # As in the literature, every individual counts, and a run has as many generations as genes.
            for _ in range(problem.length):
                batch = strategy.generate(harness.Individual)
                for individual in batch:
                    individual.fitness.values = (problem(individual),)
                if problem.solved_at:
                    break
                strategy.update(batch)
            if not problem.solved_at:
                return None
            costs.append(problem.evaluations)
        return np.mean(costs)

    low, high = 50, 100
    while (cost := mean_cost(high)) is None:
        low, high = high, 2 * high
    while high > 1.1 * low:
        middle = (low + high) // 2
        low, high, cost = (
            (middle, high, cost) if (tried := mean_cost(middle)) is None else (low, middle, tried)
        )
    return high, cost


def hboa(options):
    rows = []
    for family, sizes in ("trap5", (25, 50, 100)), ("hiff", (32, 64, 128)):
        results = harness.over_seeds(
            bisected, [(f"{family}-{size}",) for size in sizes], [options.first_seed]
        )
        rows += [(name, *runs[0], "") for (name,), runs in results.items()]
        exponent = np.polyfit(list(map(math.log, sizes)), [math.log(row[2]) for row in rows[-3:]], 1)[0]
        rows[-1] = (*rows[-1][:3], f"n^{exponent:.2f}")
    harness.print_table(
        "hBOA at a bisected population", ["problem", "population", "evaluations", "growth"], rows
    )


if __name__ == "__main__":
    harness.run_sections(__doc__, [choosing, hboa], runs=7)
