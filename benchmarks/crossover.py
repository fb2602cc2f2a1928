"""LinkageCrossover in other people's settings: DEAP's tutorial, its examples, and a small population."""

import math
import random
import time

import numpy as np
from deap import algorithms, base, creator, tools
from deap import benchmarks as functions

import deap_linkage as dl

from . import harness, problems
from .field import jobs, peers

creator.create("TwoCosts", base.Fitness, weights=(-1.0, -1.0))
creator.create("TwoCostList", list, fitness=creator.TwoCosts)
TwoCostList = creator.TwoCostList


class Meter:
    """Keeps every value, and the time that they took."""

    def __init__(self, function):
        self.function, self.values, self.seconds = function, [], 0.0

    def __call__(self, genes):
        began = time.process_time()
        self.values.append(tuple(np.ravel(self.function(genes)).tolist()))
        self.seconds += time.process_time() - began
        return self.values[-1]


def toolbox_with(mate, evaluate, mutate, select=None):
    toolbox = base.Toolbox()
    toolbox.register("evaluate", evaluate)
    toolbox.register("mutate", mutate)
    toolbox.register("select", select or (lambda pop, k: tools.selTournament(pop, k, 3)))
    toolbox.register("mate", mate or (crossover := dl.LinkageCrossover()).mate)
    if mate is None:
        toolbox.decorate("select", crossover.learn)
    return toolbox


def uniform(one, other):
    return tools.cxUniform(one, other, 0.5)


def flip(individual):
    return tools.mutFlipBit(individual, 0.05)


def in_the_tutorial(name, mate, seed):
    """Whether it solved the problem, and the CPU seconds apart from the fitness function's."""
    problem = problems.make(name, seed)
    random.seed(seed)
    meter, began = Meter(problem), time.process_time()
    population = harness.random_population(300, problem.length)
    algorithms.eaSimple(population, toolbox_with(mate, meter, flip), 0.5, 0.2, 40, verbose=False)
    return problem.solved_at is not None, time.process_time() - began - meter.seconds


def tutorial(options):
    names = ("trap5-50", "cyclic-40", "nk1-50", "ising-64", "folded-36", "sat-40")
    mates = (tools.cxTwoPoint, uniform, None)
    runs = harness.over_seeds(
        in_the_tutorial, [(name, mate) for name in names for mate in mates], harness.seeds(options)
    )
    totals = {case: np.sum(each, axis=0) for case, each in runs.items()}
    rows = [
        (n, *(int(totals[n, each][0]) for each in mates), totals[n, None][1] / totals[n, mates[0]][1])
        for n in names
    ]
    header = ["problem", "cxTwoPoint", "cxUniform", "LinkageCrossover", "CPU against cxTwoPoint"]
    harness.print_table(f"Runs solved of {options.runs}", header, rows)


def _simple(mate, meter, mutate, population, cxpb, generations):
    algorithms.eaSimple(population, toolbox_with(mate, meter, mutate), cxpb, 0.2, generations, verbose=False)


def _orders(count, length):
    return [harness.Individual(random.sample(range(length), length)) for _ in range(count)]


def _shuffle(rate):
    return lambda individual: tools.mutShuffleIndexes(individual, rate)


def onemax(mate):
    _simple(mate, meter := Meter(sum), flip, harness.random_population(300, 100), 0.5, 40)
    return meter


def nqueens(mate):
    def clashes(board):
        return sum(20 - len({row + sign * column for column, row in enumerate(board)}) for sign in (1, -1))

    _simple(mate, meter := Meter(lambda board: -clashes(board)), _shuffle(0.1), _orders(300, 20), 0.5, 100)
    return meter


def tsp(mate):
    towns = np.random.default_rng(17).random((17, 2))
    distances = np.linalg.norm(towns[:, None] - towns, axis=2)
    meter = Meter(lambda tour: -distances[tour, np.roll(tour, 1)].sum())
    _simple(mate, meter, _shuffle(0.05), _orders(300, 17), 0.7, 40)
    return meter


def _bounded(operator, low, high):
    def clipped(*individuals):
        children = operator(*individuals)
        for child in children:
            child[:] = [min(high, max(low, gene)) for gene in child]
        return children

    return clipped


def _reals(count, length, low, high):
    return [TwoCostList(random.uniform(low, high) for _ in range(length)) for _ in range(count)]


def kursawe(mate):
    mutate = _bounded(lambda each: tools.mutGaussian(each, 0, 3, 0.3), -5, 5)
    toolbox = toolbox_with(
        mate and _bounded(mate, -5, 5), meter := Meter(functions.kursawe), mutate, tools.selNSGA2
    )
    algorithms.eaMuPlusLambda(_reals(50, 3, -5, 5), toolbox, 50, 100, 0.5, 0.2, 50, verbose=False)
    meter.reference = -10, 5
    return meter


def nsga2(mate):
    meter = Meter(functions.zdt1)
    toolbox = toolbox_with(
        mate, meter, lambda each: tools.mutPolynomialBounded(each, 20, 0, 1, 1 / 30), tools.selNSGA2
    )
    population, children = [], _reals(100, 30, 0, 1)
    for _ in range(100):
        for child in children:
            child.fitness.values = meter(child)
        population = toolbox.select(population + children, 100)
        children = algorithms.varAnd(tools.selTournamentDCD(population, 100), toolbox, 0.9, 1.0)
    meter.reference = 11, 11
    return meter


def small_population(name, seed):
    def script(mate):
        job = jobs.make(name, seed)
        job.limit, meter = math.inf, Meter(job)

        def mutate(each):
            return tools.mutUniformInt(each, 0, [gene.count - 1 for gene in job.genes], 1 / len(each))  # noqa: E731

        population = [harness.Individual(peers.start(job)) for _ in range(50)]
        _simple(mate, meter, mutate, population, 0.5, 40)
        return meter

    return script


SCRIPTS = {
    "onemax": (onemax, tools.cxTwoPoint, uniform),
    "nqueens": (nqueens, tools.cxPartialyMatched),
    "tsp": (tsp, tools.cxPartialyMatched),
    "kursawe": (kursawe, lambda one, other: tools.cxBlend(one, other, 1.5), uniform),
    "nsga2": (nsga2, lambda one, other: tools.cxSimulatedBinaryBounded(one, other, 20, 0, 1), uniform),
}


def progress(name, choice, seed):
    """The best merit after each call, and the CPU seconds apart from the fitness function's."""
    script, *mates = SCRIPTS.get(name) or (small_population(name, seed), tools.cxTwoPoint, uniform)
    random.seed(seed)
    began = time.process_time()
    meter = script(None if choice is None else mates[choice])
    seconds = time.process_time() - began - meter.seconds
    if not hasattr(meter, "reference"):
        return np.maximum.accumulate(np.ravel(meter.values)), seconds
    import moocore

    ends = range(25, len(meter.values) + 25, 25)
    return np.repeat(
        [moocore.hypervolume(meter.values[:end], ref=meter.reference) for end in ends], 25
    ), seconds


def _compare(title, names, seeds):
    rows = []
    for name in names:
        choices = [None, *range(len(SCRIPTS[name]) - 1 if name in SCRIPTS else 2)]
        runs = harness.over_seeds(progress, [(name, each) for each in choices], seeds)
        length = max(len(curve) for each in runs.values() for curve, _ in each)
        ours, *theirs = (
            np.mean([np.pad(c, (0, length - len(c)), "edge") for c, _ in each], axis=0)
            for each in runs.values()
        )
        merit, calls = max((curve[-1], -peers.calls_to(curve, curve[-1])) for curve in theirs)
        cpu = np.sum([s for _, s in runs[name, None]]) / np.sum([s for _, s in runs[name, 0]])
        gain = -calls / peers.calls_to(ours, merit)
        rows.append(
            (
                name,
                f"{merit:.5g}",
                f"{ours[-1]:.5g}",
                gain if ours[-1] >= merit - 1e-7 * abs(merit) else f"under {gain:.2g}",
                cpu,
            )
        )
    gains = [float(str(row[3]).split()[-1]) for row in rows]
    rows.append(
        (
            "geometric mean",
            "",
            "",
            harness.geometric_mean(gains),
            harness.geometric_mean([row[4] for row in rows]),
        )
    )
    harness.print_table(
        title, ["script", "its result", "ours", "times fewer evaluations", "CPU against it"], rows
    )


def examples(options):
    _compare("The settings of DEAP's examples", SCRIPTS, harness.seeds(options))


def choices(options):
    _compare("50 individuals, 40 generations", jobs.available(jobs.CHOICES), harness.seeds(options))


if __name__ == "__main__":
    harness.run_sections(__doc__, [tutorial, examples, choices], runs=10)
