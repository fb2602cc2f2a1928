"""One suite that every strategy passes."""

import math
import pickle
import random
from fractions import Fraction

import numpy as np
import pytest
from deap import algorithms, tools
from hypothesis import given, settings
from hypothesis import strategies as st

import deap_linkage as dl
from deap_linkage.benchmarks import onemax

from .helpers import STRATEGIES, Array, BothList, Counted, List, MinList, Numpy, evaluated, population, run
from .helpers import strategy_toolbox as toolbox_for

pytestmark = pytest.mark.parametrize("kind", STRATEGIES)
TRAPS = dl.benchmarks.Traps(6, 4)
MIXED = [
    ("sgd", "adam"),
    range(5),
    (False, True),
    (None, 0.5, "auto"),
    [(1, 2), (3, 4)],
    ["only"],
    (len, Fraction),
]
WANTED = ["adam", 3, True, 0.5, (3, 4), "only", Fraction]


def matches(individual):
    return sum(gene == wanted for gene, wanted in zip(individual, WANTED, strict=True))


@pytest.mark.parametrize("individual", [List, Array, Numpy])
def test_solves_onemax_with_each_kind_of_individual(kind, individual):
    hall = tools.HallOfFame(3)
    (best, *_), log = run(kind(24), onemax, 20_000, individual, target=24, halloffame=hall)
    assert log[-1]["stop"] == "target" and type(best) is individual
    assert list(best) == list(hall[0]) == [1] * 24


def test_minimises_in_deaps_own_loop(kind):
    hall = tools.HallOfFame(1)
    generations = 15 if issubclass(kind, dl.ModelStrategy) else 300
    algorithms.eaGenerateUpdate(toolbox_for(kind(12), onemax, MinList), generations, hall, verbose=False)
    assert hall[0] == [0] * 12


@pytest.mark.parametrize("individual", [List, Numpy])
def test_values_reach_evaluate_as_declared(kind, individual):
    fitness = Counted(lambda each: matches(pickle.loads(pickle.dumps(each))))
    (best, *_), _ = run(kind(MIXED), fitness, 500, individual, target=7)
    assert list(best) == WANTED
    for genes in fitness.calls:
        assert all(any(gene is value for value in values) for gene, values in zip(genes, MIXED, strict=True))


def test_random_seed_alone_repeats_a_run_even_on_one_toolbox(kind):
    toolbox, before = toolbox_for(kind(24), TRAPS), np.random.get_state()[1].copy()

    def main(seed):
        random.seed(seed)
        return dl.eaGenerateUntil(toolbox, 700, verbose=False)

    first = main(1)
    assert main(1) == first != main(2)
    assert (np.random.get_state()[1] == before).all()


def test_a_seed_is_a_stream_of_its_own(kind):
    state, first = random.getstate(), run(kind(24, seed=4), TRAPS, 300)
    assert random.getstate() == state
    random.seed(9)
    assert run(kind(24, seed=4), TRAPS, 300) == first


def test_a_fitness_that_seeds_random_does_no_harm(kind):
    def reseeding(individual):
        random.seed(0)
        return onemax(individual)

    for _ in range(2):
        log = run(kind(20), reseeding, 20_000, target=20)[1]
        assert log[-1]["stop"] == "target" and sum(log.select("hits")) < 5 * log[-1]["evals"]


@pytest.mark.parametrize("mid_batch", [False, True])
def test_a_pickled_strategy_goes_on_as_the_original(kind, mid_batch):
    strategy = kind(24)
    run(strategy, TRAPS, 611)
    batch = evaluated(strategy.generate(List), TRAPS) if mid_batch else []
    copy = pickle.loads(pickle.dumps(strategy))
    for each in (strategy, copy) if mid_batch else ():
        each.update(batch)
    assert run(copy, TRAPS, 500) == run(strategy, TRAPS, 500)
    assert copy.linkage == strategy.linkage


def test_a_warm_start_is_used_and_not_paid_again(kind):
    good = evaluated([List([int(random.random() < 0.95) for _ in range(60)]) for _ in range(60)], onemax)
    fitness, unscored = Counted(onemax), List([0, 1] * 30)
    pop, _ = run(kind(60, initial=[*good, unscored]), fitness, 30)
    assert fitness.calls[0] == tuple(unscored)
    assert sum(call in set(map(tuple, good)) for call in fitness.calls) <= 3
    assert np.mean(fitness.calls[1:]) > 0.75
    assert pop[0].fitness >= tools.selBest(good, 1)[0].fitness


def test_nan_is_avoided_and_infinity_is_a_value(kind):
    def fitness(genes):
        return math.nan if genes[0] else -math.inf if genes[1] else sum(genes)

    hall = tools.HallOfFame(500)
    pop, log = run(kind(14), fitness, 9000, target=12, halloffame=hall, keep=500)
    assert pop[0] == [0, 0] + [1] * 12
    assert not any(each[0] for each in [*pop, *hall])


def test_several_objectives_compare_in_order(kind):
    (best, *_), _ = run(
        kind(12), lambda genes: (sum(genes[:6]), sum(genes[6:])), 5000, BothList, target=(6, 0)
    )
    assert best == [1] * 6 + [0] * 6


def test_a_repair_in_place_is_what_is_returned(kind):
    def repairing(genes):
        for gene in range(0, 16, 2):
            genes[gene] &= 1 - genes[gene + 1]
        return sum(genes) + sum(genes[1::2])

    pop, _ = run(kind(16), repairing, 9000, target=16)
    assert pop[0] == [0, 1] * 8
    assert all(each.fitness.values == (sum(each) + sum(each[1::2]),) for each in pop)


@pytest.mark.filterwarnings("ignore:All .* evaluations")
@settings(max_examples=12)
@given(sizes=st.lists(st.integers(1, 3), min_size=1, max_size=3))
def test_a_tiny_space_is_exhausted_at_its_best(kind, sizes):
    fitness = Counted(sum)
    (best, *_), log = run(kind([range(size) for size in sizes], seed=1), fitness, 1000)
    assert log[-1]["stop"] == "exhausted" and best == [size - 1 for size in sizes]
    assert math.prod(sizes) <= len(fitness.calls) <= math.prod(sizes) + 3


def test_batches_never_run_dry_and_linkage_is_always_there(kind):
    strategy = kind(dict.fromkeys("abc", (0, 1)))
    for _ in range(60):
        assert strategy.linkage.names == ("a", "b", "c")
        assert {gene for group in strategy.linkage for gene in group} <= {0, 1, 2}
        strategy.update(evaluated(strategy.generate(List), onemax))


@pytest.mark.parametrize(
    ("genes", "message"),
    [
        (0, "at least 1"),
        ([], "empty"),
        ([(0, 1), ()], "Gene 1 has no values"),
        ([(0, 1, True)], "repeated"),
        (["sgd", "adam"], "list of its values"),
        ([2, 3], "list of its values"),
        ("abc", "number of bits"),
        ([[[1], [2]]], "unhashable"),
        (10**12, "limit is 100,000"),
        ([range(10**12)], "limit is 1,000"),
    ],
)
def test_bad_genes_are_named(kind, genes, message):
    with pytest.raises((ValueError, TypeError), match=message):
        kind(genes)


def test_bad_individuals_are_named(kind):
    with pytest.raises(ValueError, match="no fitness"):
        kind(5).update(population(2, 5))
    with pytest.raises(ValueError, match="same length"):
        kind(5, initial=[[0, 1]])
    with pytest.raises(ValueError, match="Gene 1 is 7"):
        kind(2, initial=[[0, 7]])
    with pytest.raises(TypeError, match="cannot hold"):
        kind([(0, 1000)]).generate(Array)
