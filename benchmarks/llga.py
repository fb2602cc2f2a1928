"""Newman's open question: can the LLGA learn linkage and fitness at once? Six scattered traps in eaSimple."""

import random
from itertools import product

import numpy as np
from deap import algorithms, base, tools
from matplotlib import pyplot

import deap_linkage as dl

from . import harness

BLOCKS, POPULATION, GENERATIONS = 6, 1000, 150


def evolve(scale, expression, seed):
    """The generation that solved all blocks, and each generation's share and linkage of optimal blocks."""
    random.seed(seed)
    traps, toolbox = dl.benchmarks.Traps(BLOCKS, 4, scale=scale, seed=seed), base.Toolbox()
    toolbox.register("evaluate", dl.Expressed(traps))
    toolbox.register("select", dl.selFractionalTournament, rate=3)
    toolbox.register("mate", dl.cxSplice)
    linkage, blocks = dl.LinkageStatistics(traps.blocks), np.array(traps.blocks)
    stats = tools.Statistics()
    stats.register("best", lambda rings: max(ring.fitness.values[0] for ring in rings))
    stats.register("linkage", lambda rings: linkage.compile(rings[:100])["avg"])
    stats.register(
        "solved", lambda rings: np.array(list(map(dl.express, rings[:100])))[:, blocks].all(2).mean(0)
    )
    population = [dl.initRing(harness.Ring, 24, 400, expression) for _ in range(POPULATION)]
    _, log = algorithms.eaSimple(population, toolbox, 1.0, 0.0, GENERATIONS, stats, verbose=False)
    solved_at = next((record["gen"] for record in log if record["best"] == traps.optimum), np.inf)
    return solved_at, log.select("solved"), log.select("linkage")


def ecga(scale, seed):
    traps = dl.benchmarks.Traps(BLOCKS, 4, scale=scale, seed=seed)
    toolbox = harness.toolbox_for(dl.ECGA(24, seed=seed), traps)
    return dl.eaGenerateUntil(toolbox, target=traps.optimum, verbose=False)[1][-1]["evals"]


def main():
    options = harness.parser(__doc__, runs=10).parse_args()
    results = harness.over_seeds(evolve, list(product((7, 1), (True, False))), harness.seeds(options))
    by_ecga = harness.over_seeds(ecga, [(7,), (1,)], harness.seeds(options))
    figure, axes = pyplot.subplots(2, 4, figsize=(15, 7), sharex=True, sharey="row", layout="constrained")
    rows = []
    for (top, bottom), ((scale, expression), runs) in zip(axes.T, results.items(), strict=True):
        solved_at, solved, linkage = map(np.array, zip(*runs, strict=True))
        names = "weights 1, 7, 49..." if scale > 1 else "equal weights", "with" if expression else "without"
        top.plot(solved.mean(axis=0), label=[f"block {block}" for block in range(BLOCKS)])
        bottom.plot(linkage.mean(axis=0))
        top.set_title("{}\n{} probabilistic expression".format(*names))
        bottom.set_xlabel("generation")
        successes = f"{np.isfinite(solved_at).sum()} of {len(runs)}"
        evaluations = (np.median(solved_at) + 1) * POPULATION, np.median(by_ecga[scale,])
        rows.append((*names, successes, solved[:, -1].sum(axis=1).mean(), *evaluations))
    axes[0, 0].set_ylabel("share of rings with the block solved")
    axes[1, 0].set_ylabel("mean linkage of the block")
    axes[0, 2].legend()
    header = ["traps", "expression", "runs solved", "blocks at the end", "evaluations", "ECGA's evaluations"]
    harness.print_table("The LLGA as an optimiser", header, rows)
    harness.save(figure, options, "llga.png")


if __name__ == "__main__":
    main()
