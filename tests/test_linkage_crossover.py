import pickle
import random

import numpy as np
import pytest
from deap import algorithms, tools

import deap_linkage as dl
from benchmarks import crossover as scripts

from .helpers import Array, Counted, List, MinList, Numpy, crossover_toolbox, evaluated, population


def evolve(individuals, evaluate, generations, crossover=None, mutate=None):
    toolbox = crossover_toolbox(evaluate, crossover or dl.LinkageCrossover(), 3)
    if mutate:
        toolbox.register("mutate", mutate)
    hall = tools.HallOfFame(1, np.array_equal)
    algorithms.eaSimple(individuals, toolbox, 0.5, 0.2, generations, halloffame=hall, verbose=False)
    return hall[0]


@pytest.mark.parametrize("name", ["trap5-50", "cyclic-40", "nk1-50", "ising-64"])
def test_solves_in_the_tutorials_settings(name):
    assert scripts.in_the_tutorial(name, None, 0)[0]


@pytest.mark.parametrize("name", ["onemax", "tsp"])
def test_beats_a_scripts_own_crossover(name):
    (ours, _), (theirs, _) = (scripts.progress(name, choice, 0) for choice in (None, 0))
    assert ours[len(ours) // 3] >= theirs[-1] - 1e-9


@pytest.mark.parametrize(
    ("kind", "values"), [(List, ("a", None, 2.5)), (Array, (-1, 0, 1)), (Numpy, (False, True))]
)
def test_children_keep_their_class_and_types_and_evaluate_is_never_called(kind, values):
    individuals = population(40, 12, kind, values)
    types = {type(gene) for each in individuals for gene in each}
    fitness = Counted(lambda x: (list(x).count(values[-1]),))
    assert list(evolve(individuals, fitness, 8, mutate=lambda x: (x,))) == [values[-1]] * 12
    assert {type(each) for each in individuals} == {kind} and {
        type(g) for each in individuals for g in each
    } <= types
    assert len(fitness.calls) <= 9 * 40


def test_numbers_stay_within_the_range_seen():
    individuals = [
        MinList([random.uniform(1, 4), random.uniform(-3, 3), random.randrange(5000)]) for _ in range(60)
    ]
    lows, highs = np.min(individuals, axis=0), np.max(individuals, axis=0)
    fitness = Counted(lambda x: (x[0] + (x[1] - 1) ** 2 + abs(x[2] - 1234) / 1000,))
    best = evolve(individuals, fitness, 12, mutate=lambda x: (x,))
    assert ((lows <= fitness.calls) & (fitness.calls <= highs)).all() and best.fitness.values[0] < lows[
        0
    ] + 0.05
    assert {tuple(map(type, genes)) for genes in fitness.calls} == {(float, float, int)}


@pytest.mark.parametrize("loop", ["simple", "plus"])
def test_permutations_stay_permutations(loop):
    fitness = Counted(lambda x: (sum(map(str.__lt__, x, x[1:])),))
    individuals = [List(random.sample("abcdefgh", 8)) for _ in range(40)]
    toolbox = crossover_toolbox(fitness, dl.LinkageCrossover(), 3)
    toolbox.register("mutate", tools.mutShuffleIndexes, indpb=0.2)
    if loop == "simple":
        algorithms.eaSimple(individuals, toolbox, 0.7, 0.2, 10, verbose=False)
    else:
        algorithms.eaMuPlusLambda(individuals, toolbox, 40, 60, 0.7, 0.2, 10, verbose=False)
    assert (
        all(sorted(genes) == list("abcdefgh") for genes in fitness.calls)
        and tuple("abcdefgh") in fitness.calls
    )


def test_a_toolbox_reused_for_the_opposite_problem():
    crossover = dl.LinkageCrossover()
    assert all(evolve(individuals := population(60, 25), dl.benchmarks.onemax, 6, crossover))
    assert not any(evolve(population(60, 25), lambda x: (-sum(x),), 6, crossover))
    for each in individuals:
        del each.fitness.values
    assert sum(evolve(individuals, lambda x: (-sum(x),), 12, crossover)) <= 1


def test_islands_with_elites_each_follow_their_own_fitness():
    toolbox, signs = crossover_toolbox(sum, dl.LinkageCrossover(), 3), (1, -1)
    islands = [evaluated(population(50, 20), lambda x, s=sign: (s * sum(x),)) for sign in signs]
    for _ in range(6):
        chosen = [(toolbox.select(each, 48), toolbox.select(each, 2)) for each in islands]
        islands = [algorithms.varAnd(parents, toolbox, 0.5, 0.2) + elites for parents, elites in chosen]
        for island, sign in zip(islands, signs, strict=True):
            evaluated([each for each in island if not each.fitness.valid], lambda x, s=sign: (s * sum(x),))
    assert max(map(sum, islands[0])) == 20 and min(map(sum, islands[1])) == 0


def test_noise_pickling_and_bounded_memory(monkeypatch):
    monkeypatch.setattr(dl.operators.memory, "_MOST_GENOMES", 400)
    toolbox = crossover_toolbox(
        lambda x: (sum(x) + random.gauss(0, 1),), crossover := dl.LinkageCrossover(), 3
    )
    algorithms.eaSimple(individuals := population(60, 20), toolbox, 0.5, 0.2, 25, verbose=False)
    assert np.mean(tools.selBest(individuals, 10)) > 0.9 and len(crossover.lineages.latest.genomes) <= 400
    assert pickle.loads(pickle.dumps(crossover)).linkage == crossover.linkage == ()


def test_a_missing_decorator_shows_the_line():
    with pytest.raises(RuntimeError, match="crossover.learn"):
        dl.LinkageCrossover().mate(*population(2, 5))
