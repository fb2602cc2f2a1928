"""LinkageSearch's own time and memory at the usual size and far above it, and a front in three objectives."""

import math
import time

import moocore
import numpy as np
from deap import base, creator

import deap_linkage as dl

from . import harness
from .field.ours import TwoObjectives

creator.create("ThreeCosts", base.Fitness, weights=(-1.0,) * 3)
creator.create("ThreeCostList", list, fitness=creator.ThreeCosts)
ThreeCostList = creator.ThreeCostList


def bits(count, rng):
    blocks, tables = rng.permutation(count).reshape(-1, 4), rng.random((count // 4, 16))
    return count, lambda x: tables[np.arange(count // 4), np.array(x)[blocks] @ (1, 2, 4, 8)].sum()


def reals(count, rng):
    blocks = rng.permutation(count).reshape(-1, 4)
    turns = np.linalg.qr(rng.normal(size=(count // 4, 4, 4)))[0]
    return [
        dl.Real(-5, 5)
    ] * count, lambda x: -((turns @ (np.array(x)[blocks, None] - 1)) ** 2 * [[1], [9], [30], [99]]).sum()


def order(count, rng):
    length, due = rng.random(count), rng.random(count) * count / 2
    return dl.Permutation(count), lambda x: -np.maximum(length[x].cumsum() - due[x], 0).sum()


def subset(count, rng):
    distance = np.linalg.norm(rng.random((count, 1, 2)) - rng.random((200, 2)), axis=2)
    return dl.Subset(count, count // 40), lambda x: -distance[x].min(axis=0).sum()


def own_time(toolbox, budget, **options):
    """Milliseconds for each evaluation, and the log."""
    evaluate, spent = toolbox.evaluate, [0.0]

    def timed(genes):
        began = time.process_time()
        value = evaluate(genes)
        spent[0] += time.process_time() - began
        return value

    toolbox.register("evaluate", timed)
    began = time.process_time()
    _, log = dl.eaGenerateUntil(toolbox, budget, verify=False, verbose=False, **options)
    return 1000 * (time.process_time() - began - spent[0]) / log[-1]["evals"], log


def at_size(kind, count, budget):
    genes, fitness = kind(count, np.random.default_rng(0))
    toolbox = harness.toolbox_for(dl.LinkageSearch(genes, seed=0), fitness)
    milliseconds, log = own_time(toolbox, budget, target=-1e-8 if kind is reals else None)
    return log[-1]["evals"], log[-1]["stop"], milliseconds


def sizes():
    cases = [
        (bits, 100, 2000),
        (bits, 1000, 2000),
        (bits, 10_000, 2000),
        (bits, 10_000, 40_000),
        (reals, 100, 50_000),
    ]
    cases += [
        (reals, 1000, 50_000),
        (order, 30, 2000),
        (order, 100, 2000),
        (order, 300, 2000),
        (subset, 200, 2000),
        (subset, 2000, 2000),
    ]
    rows = []
    for kind, count, budget in cases:
        result, peak = harness.in_new_process(at_size, kind, count, budget)
        rows.append((kind.__name__, count, *result, peak))
    harness.print_table("Own time", ["genome", "size", "evaluations", "stop", "ms each", "peak MB"], rows)


def large_fronts():
    rows = []
    for size in 100, 10_000:
        known = [TwoObjectives([x, 0.5, 0.5]) for x in np.linspace(0, 1, size).tolist()]

        def fitness(x, size=size):
            along = round(x[0] * (size - 1)) / (size - 1)
            return along, 1 - along**2 - (x[1] - 0.5) ** 2 - (x[2] - 0.5) ** 2

        for each in known:
            each.fitness.values = fitness(each)
        strategy = dl.LinkageSearch([dl.Real(0, 1)] * 3, initial=known, seed=0)
        strategy.builder(TwoObjectives)
        milliseconds, log = own_time(harness.toolbox_for(strategy, fitness, TwoObjectives), 1500)
        rows.append((log[-1]["front"], milliseconds))
    harness.print_table("A large front", ["points", "ms each"], rows)


BUDGET, REFERENCE = 1500, (1.5,) * 3


def _three_costs(x):
    """DTLZ2 over 12 reals, with its optimum moved off the centre."""
    radius = 1 + ((np.array(x[2:]) - np.linspace(0.2, 0.8, 10)) ** 2).sum()
    (a, b) = np.array(x[:2]) * math.pi / 2
    return radius * math.cos(a) * math.cos(b), radius * math.cos(a) * math.sin(b), radius * math.sin(a)


def volumes(name, seed):
    seen = []

    def fitness(x):
        seen.append(_three_costs(x))
        return seen[-1]

    if name == "LinkageSearch":
        toolbox = harness.toolbox_for(
            dl.LinkageSearch([dl.Real(0, 1)] * 12, seed=seed), fitness, ThreeCostList
        )
        dl.eaGenerateUntil(toolbox, BUDGET, verbose=False)
    else:
        from pymoo.algorithms.moo import nsga3, sms
        from pymoo.core.problem import ElementwiseProblem
        from pymoo.optimize import minimize
        from pymoo.util.ref_dirs import get_reference_directions

        class Problem(ElementwiseProblem):
            def _evaluate(self, x, out, *_, **__):
                out["F"] = list(fitness(x))

        directions = get_reference_directions("das-dennis", 3, n_partitions=7)
        peer = nsga3.NSGA3(directions) if name == "NSGA-III" else sms.SMSEMOA(len(directions))
        minimize(Problem(n_var=12, n_obj=3, xl=0, xu=1), peer, ("n_eval", BUDGET), seed=seed)
    return [moocore.hypervolume(seen[: BUDGET // part], ref=REFERENCE) for part in (8, 4, 2, 1)]


def three_objectives():
    runs = harness.over_seeds(volumes, [("LinkageSearch",), ("NSGA-III",), ("SMS-EMOA",)], range(4))
    rows = [(name, *(f"{each:.3f}" for each in np.mean(values, axis=0))) for (name,), values in runs.items()]
    harness.print_table("Hypervolume", ["after", *(f"{BUDGET // part:,}" for part in (8, 4, 2, 1))], rows)


if __name__ == "__main__":
    harness.run_sections(__doc__, [sizes, large_fronts, three_objectives])
