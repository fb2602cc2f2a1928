"""LinkageSearch on numbers, fronts, orders and subsets."""

import math
import random
import statistics

import numpy as np
import pytest

import deap_linkage as dl
from benchmarks.field import jobs, ours, peers

from .helpers import BothList, Counted, MinList, run


@pytest.mark.parametrize("seed", [0, 16, 19])
def test_smooth_blocks_converge_to_full_precision_and_are_reported(seed):
    """With these seeds a regression on the search's rows sees a group that is not there."""
    random.seed(seed)
    rng = np.random.default_rng(0)
    blocks, turns = rng.permutation(15).reshape(5, 3), rng.normal(size=(5, 3, 3))
    strategy = dl.LinkageSearch([dl.Real(-5, 5)] * 15)
    _, log = run(
        strategy, lambda x: ((turns @ (np.array(x)[blocks, None] - 1)) ** 2).sum(), 900, MinList, target=1e-10
    )
    assert log[-1]["stop"] == "target" and strategy.linkage == dl.Linkage(blocks)


def test_local_optima_are_left_group_by_group():
    def rastrigin(x):
        return sum((v - 1.3) ** 2 + 10 - 10 * math.cos(2 * math.pi * (v - 1.3)) for v in x)

    strategy = dl.LinkageSearch([dl.Real(-5, 5)] * 10)
    # Seeds differ threefold.
    _, log = run(strategy, rastrigin, 4000, MinList, target=1e-8)
    assert log[-1]["stop"] == "target" and strategy.linkage == ()


def test_a_converged_optimum_is_not_polished_for_ever():
    shares = []
    for seed in range(4):
        points = []
        strategy = dl.LinkageSearch([dl.Real(0, 1)], seed=seed)
        run(strategy, lambda x, seen=points: seen.append(x[0]) or math.cos(9 * x[0] - 4) - x[0], 200)
        best = min(points, key=lambda x: x - math.cos(9 * x - 4))
        assert abs(best - (4 - math.asin(1 / 9)) / 9) < 1e-6
        shares.append(np.mean(np.abs(np.array(points[100:]) - best) < 0.005))
    assert np.mean(shares) < 0.4


def test_a_better_basin_right_beside_an_optimum_is_mostly_descended():
    def rastrigin(x):
        return (x[0] - 37.3) ** 2 + 10 - 10 * math.cos(2 * math.pi * (x[0] - 37.3))

    strategies = [dl.LinkageSearch([dl.Real(-500, 500)], seed=seed) for seed in range(12)]
    stops = [run(each, rastrigin, 1500, MinList, target=1e-8)[1][-1]["stop"] for each in strategies]
    assert stops.count("target") >= 8


@pytest.mark.parametrize("cliff", [0, 100])
def test_an_optimum_between_curved_constraints_is_reached(cliff):
    """The largest box in a ball, with its first side no longer than half of the second."""

    def cost(x):
        broken = max(0, np.dot(x, x) - 1) + max(0, 2 * x[0] - x[1])
        return -np.prod(x) + 20 * broken + cliff * (broken > 0)

    bests = [
        run(dl.LinkageSearch([dl.Real(0, 1)] * 4, seed=seed), cost, 500, MinList)[0][0] for seed in range(7)
    ]
    assert statistics.median(map(cost, bests)) == pytest.approx(-0.05, rel=5e-3)


@pytest.mark.parametrize("penalty", [0.0, -1e9, math.nan])
def test_a_flat_penalty_does_not_hide_what_is_worth_taking(penalty):
    rng = np.random.default_rng(0)
    weights, worths = rng.integers(5, 40, (2, 30))
    room, most = weights.sum() // 2, np.zeros(weights.sum() // 2 + 1)
    for weight, worth in zip(weights, worths, strict=True):
        most[weight:] = np.maximum(most[weight:], most[:-weight] + worth)

    def packed(x):
        return worths @ x if weights @ x <= room else penalty

    bests = [run(dl.LinkageSearch(30, seed=seed), packed, 120)[0][0] for seed in range(5)]
    assert statistics.median(map(packed, bests)) > 0.96 * most[-1]


def test_the_second_objective_is_searched_where_the_first_ties():
    def objectives(x):
        return -max(0, sum(x) - 8), np.abs(np.cumsum(x) - 1).sum()

    bests = [
        run(dl.LinkageSearch([dl.Real(-5, 5)] * 4, seed=seed, pareto=False), objectives, 700, BothList)[0][0]
        for seed in range(3)
    ]
    assert statistics.median(each.fitness.values[1] for each in bests) < 0.01


def test_a_number_that_interacts_with_one_value_of_a_category_is_reported():
    strategy = dl.LinkageSearch([list("abcdefgh")] + [dl.Real(-1, 1)] * 3, seed=2)
    run(strategy, lambda x: sum(v * v for v in x[1:]) + (x[0] == "c") * (3 * x[1] + 1), 300, MinList)
    assert strategy.linkage == dl.Linkage([(0, 1)])


def test_a_few_genes_of_many_values_beside_reals_are_solved_exactly():
    fits = np.random.default_rng(1).random((8, 6, 6))
    fits[:, 0, 0] = 1

    def output(x):
        return fits[range(8), x[:8], np.roll(x[:8], 1)].sum() * math.exp(
            -((x[8] - 0.3) ** 2) - (x[9] - 0.6) ** 2
        )

    for seed in range(3):
        _, log = run(
            dl.LinkageSearch([range(6)] * 8 + [dl.Real(0, 1)] * 2, seed=seed), output, 1100, target=7.999
        )
        assert log[-1]["stop"] == "target"


def test_faint_signs_lead_to_a_peak_among_dead_rows():
    def calls(seed):
        factors = np.random.default_rng(seed).permuted(np.tile(np.linspace(0, 1, 20) ** 4, (4, 1)), axis=1)
        strategy = dl.LinkageSearch([list("ACDEFGHIKLMNPQRSTVWY")] * 4, seed=seed)
        codes = {letter: code for code, letter in enumerate("ACDEFGHIKLMNPQRSTVWY")}
        run(strategy, lambda x: factors[range(4), [codes[each] for each in x]].prod(), 300, target=1.0)
        return strategy.record.count

    assert np.median([calls(seed) for seed in range(5)]) < 150


def test_numbers_are_linked_to_the_bits_that_move_them():
    def fitness(x):
        return sum((x[3 + i] - 2 * x[i]) ** 2 - x[i] for i in range(3))

    run(strategy := dl.LinkageSearch([(0, 1)] * 3 + [dl.Real(-5, 5)] * 3), fitness, 400, MinList)
    assert strategy.linkage == ((0, 3), (1, 4), (2, 5)) and strategy.record.best.values[0] == pytest.approx(
        -3
    )


def test_traps_beside_a_real_are_still_solved():
    traps = dl.benchmarks.Traps(8, 4)
    strategy = dl.LinkageSearch([(0, 1)] * 32 + [dl.Real(0, 1)])
    assert (
        run(strategy, lambda x: traps(x[:32])[0] * (2 - abs(x[32] - 0.3)), 3000, target=79.9)[1][-1]["stop"]
        == "target"
    )


@pytest.mark.parametrize("name", ["pest", "stock", "design"])
def test_a_small_budget_goes_further_than_any_peers(name):
    merits = [ours.curve(name, jobs.make(name, 0).budget // 4, None, seed)[0][-1] for seed in range(2)]
    assert statistics.mean(merits) > max(float(row[2]) for row in peers.recorded(name))


def test_a_right_hint_saves_and_a_wrong_one_costs_little():
    traps = dl.benchmarks.Traps(20, 5)
    hints = (), traps.blocks, dl.benchmarks.Traps(20, 5, seed=1).blocks
    none, right, wrong = (
        run(dl.LinkageSearch(100, linkage=each, seed=1), traps, 3000, target=120)[1][-1]["evals"]
        for each in hints
    )
    assert right < 0.8 * none and wrong < 1.25 * none


def test_the_exact_front_of_two_traps():
    assert ours.curve("twotraps", 2000, None, 0)[0][-1] == 170


def test_a_front_behind_a_penalty_and_failures():
    worth, weight = np.random.default_rng(0).integers(1, 30, (2, 14))

    def sack(x):
        return math.nan if x[0] and x[1] else (0, 10_000) if weight @ x > 90 else (worth @ x, weight @ x)

    every = ((np.arange(2**14)[:, None] >> np.arange(14)) & 1).tolist()
    best = {}
    for value, mass in sorted(
        filter(lambda each: each == each, map(sack, every)), key=lambda each: (each[1], -each[0])
    ):
        best |= {} if value <= max(best, default=-1) else {value: mass}
    front, _ = run(
        dl.LinkageSearch(14), lambda x: sack(x) if sack(x) == sack(x) else (math.nan, 0), 600, BothList
    )
    assert len({each.fitness.values for each in front} & set(best.items())) >= 0.9 * len(best)


def test_pieces_of_a_front_that_lie_apart_are_found():
    """The front has three pieces along one of twelve reals, and the last lies beyond a wide gap."""

    def objectives(x):
        off = np.abs(np.array(x[1:]) - 0.4).sum()
        bumps = sum(k * math.exp(-(((x[0] - at) / 0.03) ** 2)) for k, at in enumerate((0.1, 0.5, 0.9), 1))
        return -x[0], off - bumps

    for seed in range(2):
        pop, _ = run(dl.LinkageSearch([dl.Real(0, 1)] * 12, seed=seed), objectives, 1200, BothList)
        assert min(each.fitness.values[1] for each in pop) < -2.5


def test_growth_of_the_front_counts_against_stall():
    _, log = run(dl.LinkageSearch([dl.Real(0, 1)]), lambda x: (x[0], x[0]), 80, BothList, stall=10)
    assert log[-1]["stop"] == "max_evals" and log[-1]["front"] > 60


def sums_over(length, rng):
    table, places = rng.random((length, length)), np.arange(length)
    return {
        "tour": lambda x: (table + table.T)[x, np.roll(x, 1)].sum(),
        "one-way path": lambda x: table[x[:-1], x[1:]].sum(),
        "precedence": lambda x: np.triu(table[np.ix_(x, x)], 1).sum(),
        "places": lambda x: table[x, places].sum(),
    }


@pytest.mark.parametrize("name", sums_over(1, np.random.default_rng(0)))
def test_a_sum_over_an_order_is_recovered(name):
    fitness = Counted(sums_over(14, np.random.default_rng(0))[name])
    (best, *_), _ = run(strategy := dl.LinkageSearch(dl.Permutation(14)), fitness, 330)
    assert strategy._engine.scheduler.parts[0].is_exact and all(
        sorted(each) == list(range(14)) for each in fitness.calls
    )
    assert (
        best.fitness.values[0]
        >= run(dl.LinkageSearch(dl.Permutation(14), lambda_=2), fitness, 330)[0][0].fitness.values[0] - 1e-9
    )


def test_the_items_that_interact_are_reported():
    def fitness(x):
        return (
            3 * (x.index("a") < x.index("f"))
            + 2 * (abs(x.index("c") - x.index("g")) == 1)
            + random.gauss(0, 0.1)
        )

    run(strategy := dl.LinkageSearch(dl.Permutation("abcdefghij")), fitness, 400)
    assert str(strategy.linkage) == "[a, f] [c, g]"


def test_at_most_ten_of_two_hundred():
    fitness = Counted(lambda chosen: sum(1 if item % 40 == 7 else -0.1 for item in chosen))
    (best, *_), _ = run(dl.LinkageSearch(dl.Subset(200, at_most=10)), fitness, 500, target=5)
    assert best == list(range(7, 200, 40)) and all(
        1 <= len(set(each)) == len(each) <= 10 for each in fitness.calls
    )


@pytest.mark.parametrize("genes", [dl.Permutation("abcdefg"), dl.Subset("abcdefghijkl", 4)])
def test_fronts_of_items_with_workers_and_a_checkpoint(genes, tmp_path):
    def both(items):
        return sum(place * ord(item) for place, item in enumerate(items, 1)), sum(
            abs(ord(a) - ord(b)) % 3 for a, b in zip(items, items[1:], strict=False)
        )

    for budget in 60, 150:
        front, log = run(
            dl.LinkageSearch(genes, seed=1), both, budget, BothList, workers=2, checkpoint=tmp_path / "run"
        )
    assert (
        len(front) > 1
        and all(each.fitness.values == both(each) for each in front)
        and log[-1]["evals"] == 150
    )
