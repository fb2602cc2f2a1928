"""The LLGA in stock eaSimple on six scattered traps weighted 1, 7, 49..., with a ring before and after."""

import random
import sys
from pathlib import Path

from deap import algorithms, base, creator, tools
from matplotlib import pyplot

import deap_linkage as dl

creator.create("FitnessMax", base.Fitness, weights=(1.0,))
creator.create("Individual", dl.Ring, fitness=creator.FitnessMax)
traps = dl.benchmarks.Traps(blocks=6, size=4, scale=7)

toolbox = base.Toolbox()
toolbox.register("individual", dl.initRing, creator.Individual, traps.length, introns=400)
toolbox.register("evaluate", traps)
toolbox.decorate("evaluate", dl.Expressed)
toolbox.register("mate", dl.cxSplice)
toolbox.register("select", dl.selFractionalTournament, rate=3)


def main(folder):
    random.seed(1)
    population = [toolbox.individual() for _ in range(1000)]
    best = tools.HallOfFame(1, similar=dl.sameExpression)
    stats = dl.LinkageStatistics(traps.blocks)
    before, generations = population[0], 0
    # Linkage loosens again once the traps are solved, so stop there.
    while generations < 150 and not (best and best[0].fitness.values[0] == traps.optimum):
        algorithms.eaSimple(population, toolbox, cxpb=1.0, mutpb=0.0, ngen=5, halloffame=best, verbose=False)
        generations += 5
    print(f"{traps.solved(dl.express(best[0]))} of 6 blocks solved after {generations} generations")
    print("Mean linkage of each block:", *(f"{each:.2f}" for each in stats.compile(population)["avg"]))

    figure, axes = pyplot.subplots(1, 2, figsize=(10, 5), layout="constrained")
    dl.plotRing(before, traps.blocks, axes[0]).set_title("A random ring")
    dl.plotRing(best[0], traps.blocks, axes[1]).set_title(f"The best ring after {generations} generations")
    figure.savefig(folder / "rings.png", dpi=80)


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "."))
