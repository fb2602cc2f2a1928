import itertools
import math
import random
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import deap_linkage as dl
from benchmarks import harness, problems, rivals, untidy
from deap_linkage.indexing import Indexing
from deap_linkage.surrogates.maximise import maximise
from deap_linkage.surrogates.polynomial import Polynomial
from deap_linkage.surrogates.term_model import TermModel
from deap_linkage.surrogates.warp import fit_warp

from .helpers import Counted, List, evaluated, run

pytestmark = pytest.mark.filterwarnings("ignore:All .* evaluations")


@pytest.mark.parametrize("name", problems.STRUCTURED + problems.UNSTRUCTURED)
def test_against_the_best_peer(name):
    budget = min(rivals.recorded()[name].values()) * (0.5 if name in problems.STRUCTURED else 1.5)
    problem = problems.make(name, 0)
    assert harness.solve(dl.LinkageSearch(problem.length), problem, int(budget))[0] <= budget


# The two slowest are left to the benchmark; each has a milder relative here.
@pytest.mark.parametrize("name", sorted(set(untidy.UNTIDY) - {"5% of genomes NaN", "rounded to 1 decimal"}))
def test_untidy_problems_are_solved(name):
    problem = untidy.UNTIDY[name](0)
    assert harness.solve(dl.LinkageSearch(problem.genes), problem, 30_000)[0] < math.inf


@pytest.mark.parametrize("lambda_", [1, 16])
@pytest.mark.parametrize("size", [3, 5, 7])
def test_linkage_is_exactly_the_blocks(size, lambda_):
    traps = dl.benchmarks.Traps(12, size, seed=size)
    strategy = dl.LinkageSearch(traps.length, lambda_=lambda_)
    (best, *_), log = run(strategy, traps, 4000)
    assert all(best) and strategy.linkage == traps.blocks
    assert strategy.linkage.strengths == pytest.approx([size + 1] * 12)
    assert log[-1]["evals"] / len(log) > 0.8 * lambda_


def test_overlapping_groups_and_their_strengths():
    strategy = dl.LinkageSearch(30)
    run(strategy, lambda x: 3 * x[0] * x[1] * x[2] - 7 * x[2] * x[9] + sum(x), 1500)
    assert (strategy.linkage, strategy.linkage.strengths) == (((0, 1, 2), (2, 9)), (3, 7))


def test_groups_are_found_from_rankings_where_no_sum_fits():
    traps, strategy = dl.benchmarks.Traps(10, 4), dl.LinkageSearch(40)
    (best, *_), _ = run(strategy, lambda x: (value := traps(x)[0]) + 0.9 * math.sin(value), 4000)
    # The sine also ties the blocks to each other, but more weakly.
    sizes = dict(zip(strategy.linkage, strategy.linkage.strengths, strict=True))
    assert all(best) and set(sorted(sizes, key=sizes.get)[-10:]) == set(traps.blocks)


@pytest.mark.parametrize(
    "noise", [lambda _: random.gauss(0, 1), lambda genes: zlib.crc32(str(genes).encode()) ** 2 % 9973]
)
def test_pure_noise_shows_no_groups(noise):
    found = 0
    for _ in range(3):
        strategy = dl.LinkageSearch(20)
        run(strategy, noise, 2000)
        found += len(strategy.linkage) > 0
    assert found == 0


def test_it_never_asks_twice_but_to_check_for_noise():
    strategy, fitness = dl.LinkageSearch(24), Counted(dl.benchmarks.Traps(6, 4))
    for _ in range(1500):
        strategy.update(evaluated(strategy.generate(List), fitness))
    assert len(set(fitness.calls)) >= 1490


def test_the_order_of_a_batch_does_not_matter():
    traps, strategy = dl.benchmarks.Traps(6, 4), dl.LinkageSearch(24, lambda_=8)
    for _ in range(200):
        strategy.update(sorted(evaluated(strategy.generate(List), traps), key=lambda each: each.fitness))
    assert strategy.linkage == traps.blocks


@settings(max_examples=10)
@given(
    st.lists(st.integers(1, 4), min_size=1, max_size=14),
    st.lists(
        st.sampled_from([math.nan, math.inf, -math.inf, 0.0, 1.0, -1e308, 1e308, 1e-300, 5.5]), min_size=1
    ),
    st.sampled_from([1, 5]),
    st.booleans(),
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_no_fitness_breaks_it(sizes, values, lambda_, noisy):
    def fitness(genes):
        return values[sum(genes[::2]) % len(values)] + genes[-1] + noisy * random.random() / 1000

    _, log = run(dl.LinkageSearch([range(size) for size in sizes], lambda_=lambda_, seed=0), fitness, 500)
    assert log[-1]["stop"] in ("max_evals", "exhausted")


@given(st.integers(0, 999), st.lists(st.integers(2, 3), min_size=3, max_size=7))
def test_maximising_a_polynomial_matches_brute_force(seed, sizes):
    rng, starts = np.random.default_rng(seed), np.cumsum(sizes) - sizes
    polynomial = Polynomial(sum(sizes))
    for _ in range(15):
        genes = np.sort(rng.choice(len(sizes), rng.integers(1, 4), replace=False))
        polynomial[tuple((starts + rng.integers(sizes))[genes].tolist())] = rng.normal()
    best, exact = maximise(polynomial, Indexing(np.array(sizes)), np.zeros(len(sizes), np.uint8), 0, rng)
    top = max(polynomial.counted(starts + row).sum() for row in itertools.product(*map(range, sizes)))
    assert exact and polynomial.counted(starts + best).sum() == pytest.approx(top)


@pytest.mark.parametrize("curve", [math.sqrt, math.log, math.exp, lambda x: 5 - 1 / (1 + x), lambda x: x**3])
def test_a_curve_around_a_sum_is_undone(curve):
    changes = [np.random.default_rng(seed).normal(0, 0.5, 2 + seed % 3) for seed in range(30)]
    sums = [[curve(10 + change) - curve(10) for change in (parts.sum(), *parts)] for parts in changes]
    sums[0][0] *= 1.5
    assert np.abs(fit_warp(sums).errors(sums[1:])).max() < 1e-8 * abs(sums[1][0])


def test_regression_recovers_noisy_categorical_terms():
    rng, sizes = np.random.default_rng(0), np.array([2, 3, 4, 2, 3, 2, 2, 3])
    tables = [rng.normal(size=sizes[:3]), rng.normal(size=sizes[2:5])]
    rows = rng.integers(sizes, size=(3000, 8))
    true = tables[0][tuple(rows.T[:3])] + tables[1][tuple(rows.T[2:5])]
    model = TermModel(Indexing(sizes))
    model.fit(rows, true + rng.normal(0, 0.3, 3000))
    polynomial = model.polynomial()
    predicted = [polynomial.counted(np.cumsum(sizes) - sizes + row).sum() for row in rows]
    assert np.corrcoef(predicted, true)[0, 1] > 0.99


def test_a_drifting_fitness_is_survived():
    calls = itertools.count()
    (best, *_), log = run(dl.LinkageSearch(32, seed=0), lambda genes: sum(genes) + 1e-7 * next(calls), 1500)
    assert all(best) and log[-1]["stop"] == "max_evals"


@pytest.mark.parametrize("noise, lambda_", [(0, 16), (0, 128), (0.3, 1), (0.3, 128)])
def test_a_run_that_is_cut_short_reports_hardly_any_false_group(noise, lambda_):
    traps, rng = dl.benchmarks.Traps(12, 5), np.random.default_rng(0)
    strategy = dl.LinkageSearch(60, lambda_=lambda_, seed=1)
    run(strategy, lambda genes: traps(genes)[0] + rng.normal(0, noise), 900)
    assert sum(not any({*group} <= {*block} for block in traps.blocks) for group in strategy.linkage) <= 2


def test_one_small_interaction_is_not_taken_for_rounding():
    genomes = np.random.default_rng(0).integers(2, size=(600, 30)).tolist()
    population = evaluated(
        list(map(List, genomes)), lambda genes: (sum(genes) + genes[3] * genes[7] + all(genes[10:17]),)
    )
    assert dl.explain(population).linkage == ((3, 7),)


@pytest.mark.parametrize("seed", [0, 1, 11, 12])
def test_rounding_is_not_reported_as_linkage(seed):
    weights, strategy = np.random.default_rng(seed).uniform(0, 5, 30), dl.LinkageSearch(30, seed=seed)
    run(strategy, lambda genes: round(weights @ genes), 1500)
    assert strategy.linkage == ()
