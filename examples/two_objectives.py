"""NSGA-II with the model crossover, on traps that one objective wants all ones and the other all zeros."""

import random

from deap import algorithms, base, creator, tools

import deap_linkage as dl

creator.create("FitnessMulti", base.Fitness, weights=(1.0, 1.0))
creator.create("Individual", list, fitness=creator.FitnessMulti)
traps = dl.benchmarks.Traps(blocks=8, size=4)


def evaluate(individual):
    return traps(individual) + traps([1 - bit for bit in individual])


def points_of_the_front(crossover=None):
    toolbox = base.Toolbox()
    toolbox.register("evaluate", evaluate)
    toolbox.register("select", tools.selNSGA2, nd="log")
    toolbox.register("mate", tools.cxTwoPoint)
    if crossover is not None:
        toolbox.decorate("select", crossover.learn)
        toolbox.register("mate", crossover.mate)

    random.seed(1)
    population = [creator.Individual(random.choices((0, 1), k=traps.length)) for _ in range(400)]
    algorithms.eaMuPlusLambda(population, toolbox, 400, 1200, cxpb=1.0, mutpb=0.0, ngen=20, verbose=False)
    # On the true front every block is uniform, and so scores 9 over both objectives.
    return len({each.fitness.values for each in population if sum(each.fitness.values) == 9 * 8})


if __name__ == "__main__":
    model_crossover = dl.MPMCrossover()
    print(f"Two-point crossover: {points_of_the_front()} of the 9 points of the Pareto front")
    print(f"Model crossover: {points_of_the_front(model_crossover)} of the 9 points of the Pareto front")
    print("Groups found:", model_crossover.linkage)
