"""The main example: ten 4-bit traps with scattered genes, under ordinary crossover and under the ECGA."""

import random

from deap import algorithms, base, creator, tools

import deap_linkage as dl

creator.create("FitnessMax", base.Fitness, weights=(1.0,))
creator.create("Individual", list, fitness=creator.FitnessMax)
traps = dl.benchmarks.Traps(blocks=10, size=4)


def evolve(name, map_, crossover=None):
    toolbox = base.Toolbox()
    toolbox.register("map", map_)
    toolbox.register("evaluate", traps)
    toolbox.register("select", tools.selTournament, tournsize=16)
    toolbox.register("mate", tools.cxTwoPoint)
    if crossover is not None:
        toolbox.decorate("select", crossover.learn)
        toolbox.register("mate", crossover.mate)

    random.seed(2)
    population = [creator.Individual(random.choices((0, 1), k=traps.length)) for _ in range(1000)]
    algorithms.eaSimple(population, toolbox, cxpb=1.0, mutpb=0.0, ngen=10, verbose=False)
    print(f"{name}: {traps.solved(tools.selBest(population, 1)[0])} of 10 blocks solved")


def main(map_=map):
    crossover = dl.MPMCrossover()
    evolve("Two-point crossover", map_)
    evolve("ECGA", map_, crossover)
    print("Groups found:", crossover.linkage)
    print("True blocks: ", traps.blocks)
    return crossover


if __name__ == "__main__":
    main()
