"""Each part of LinkageSearch alone, on the kind of problem that it is there for."""

import math
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import deap_linkage as dl
from deap_linkage.record.entry import Result
from deap_linkage.record.record import Record
from deap_linkage.search.bisection import Graph
from deap_linkage.search.climbing import Opening
from deap_linkage.search.context import LATE, Context
from deap_linkage.search.evolution import Evolution
from deap_linkage.search.group_testing import Suspects
from deap_linkage.search.grouping import Grouping
from deap_linkage.search.guided import Guided
from deap_linkage.search.neighbours import Neighbours
from deap_linkage.search.newton import Newton
from deap_linkage.search.predictor import Predictor
from deap_linkage.search.preferences import Preferences
from deap_linkage.search.probing import Probing
from deap_linkage.search.pyramid import Pyramid
from deap_linkage.search.regression import Regression
from deap_linkage.search.repair import Repair, _steepness
from deap_linkage.search.scheduler import Part, Scheduler
from deap_linkage.search.view import View
from deap_linkage.search.walk import Walk
from deap_linkage.space.declare import declared
from deap_linkage.surrogates.gaussian_process import GaussianProcess
from deap_linkage.surrogates.targets import BENDS, compressed, lifted, penalised

TRAPS = dl.benchmarks.Traps(6, 4)


def never():
    return False


def context_for(genes):
    return Context(Record(declared(genes), (1.0,)), np.random.default_rng(0))


def drive(context, parts, fitness, budget):
    """The best value after one random row and then these parts' rows."""
    scheduler, record = Scheduler(context), context.record
    for trial in range(budget):
        key = scheduler.ask(trial).tobytes()
        scheduler.tell(
            trial, record.add(key, Result((float(np.ravel(fitness(context.space.genes(key)))[0]),))).score
        )
        scheduler.parts = parts
    return record.best.score[0]


def after_a_climb(genes, make, fitness, budget):
    view = View(context := context_for(genes))
    return drive(context, [Opening(view, never), part := make(view)], fitness, budget), part


def answered(task, answer):
    try:
        asked = next(task)
        while True:
            asked = task.send(answer(asked))
    except StopIteration as end:
        return end.value


def test_the_scheduler_splits_fruitless_evaluations_by_share():
    class Sampler(Part):
        share = 1.0

        def task(self):
            return context.score(context.space.random(1, context.rng)[0])

    context, parts = context_for(40), [Sampler(), Sampler()]
    parts[1].share = 3.0
    drive(context, parts, lambda _: 0, 401)
    assert [part.spent for part in parts] == [100, 300]


def test_the_climb_crosses_a_plateau():
    best, _ = after_a_climb(40, lambda view: Opening(view, lambda: True), lambda x: np.cumprod(x).sum(), 500)
    assert best == 40


def test_probing_recovers_the_terms():
    best, probing = after_a_climb(24, Probing, TRAPS, 500)
    assert best == 30 and dl.Linkage.maximal(probing.interactions()) == TRAPS.blocks


def test_preferences_need_only_a_ranking():
    best, preferences = after_a_climb(24, Preferences, lambda x: math.exp(TRAPS(x)[0]), 500)
    assert best == math.exp(30) and preferences.interactions()
    assert all(
        any(set(group) <= set(block) for block in TRAPS.blocks) for group in preferences.interactions()
    )


def test_regression_sees_through_roughness():
    def make(view):
        view.known.is_inexact = True
        return Regression(view)

    assert after_a_climb(24, make, lambda x: TRAPS(x)[0] + random.Random(str(x)).random() / 2, 2500)[0] >= 30


def test_the_pyramid_solves_a_hierarchy():
    assert after_a_climb(32, lambda view: Pyramid(view, list), dl.benchmarks.hiff, 4000)[0] == 192


def test_neighbours_exchange_items_at_a_constraint():
    worth = np.random.default_rng(0).random(20)
    best, _ = after_a_climb(20, Neighbours, lambda x: worth @ x - 5 * abs(sum(x) - 5), 1500)
    assert best == pytest.approx(np.sort(worth)[-5:].sum())


def test_penalties_are_told_from_other_losses():
    rng = np.random.default_rng(0)
    penalties = 5.0 * rng.integers(1, 3, 200)
    assert _steepness(penalties + rng.uniform(-1, 1, 200)) == 1
    for losses in penalties, penalties + rng.uniform(0, 0.01, 200), rng.uniform(1, 10, 200), penalties[:0]:
        assert _steepness(losses) < 0.1


def test_a_root_lifts_faint_values_only_where_most_are_dead():
    even = np.linspace(0, 1, 101)
    assert np.corrcoef(lifted(even), even)[0, 1] == pytest.approx(1)
    peaked = lifted(even**10)
    assert (np.diff(peaked) > 0).all() and np.corrcoef(peaked, even)[0, 1] > 0.95


def test_repair_places_eight_queens():
    def queens(x):
        rows, columns = np.reshape(x, (8, 8)).nonzero()
        lines = rows, columns, rows + columns, rows - columns
        return len(rows) - 8 * sum(len(rows) - len(set(each.tolist())) for each in lines)

    assert after_a_climb(64, Repair, queens, 2500)[0] == 8


def test_the_model_finds_a_mixed_optimum_in_a_few_dozen_evaluations():
    context = context_for([list("abc"), dl.Real(0, 1), dl.Integer(1, 999)])
    assert (
        drive(
            context,
            [Guided(context)],
            lambda x: (x[0] == "b") - (x[1] - 0.2) ** 2 - abs(x[2] - 700) / 999,
            45,
        )
        > 0.99
    )


def test_the_model_tries_categories_that_are_good_only_together():
    def trap_with_a_dial(x):
        return (3, 2, 1, 0, 4)[sum(x[:4])] - (x[4] - 0.3) ** 2

    context = context_for([[0, 1]] * 4 + [dl.Real(0, 1)])
    assert drive(context, [Guided(context)], trap_with_a_dial, 70) > 3.99


def test_the_local_model_follows_the_edge_of_a_penalty():
    def cost(x):
        return x[0] + 2 * x[1] + 1000 * max(0, 8 - x[0] * x[1])

    # The least cost is 8, and the model of everything alone ends above 16.
    context = context_for([dl.Real(0, 100)] * 2)
    assert drive(context, [Guided(context)], lambda x: -cost(x), 120) > -12


def test_tiny_gains_among_numbers_do_not_count():
    context, counts = context_for([dl.Real(0, 1)]), []
    for place, value in enumerate([0, 10, 10.001, 12]):
        context.record.add(np.array([place / 4]).tobytes(), Result((value,)))
        counts.append(context.gained_at)
    assert counts == [1, 2, 2, 4]


def test_grouping_finds_a_chain_and_calls_a_rough_fitness_dense():
    for fitness, pairs in (
        (lambda x: np.dot(x[:9], x[1:10]), 9),
        (lambda x: random.Random(str(x)).random(), 0),
    ):
        drive(
            context := context_for([dl.Real(-1, 1)] * 20),
            [grouping := Grouping(context, never, ())],
            fitness,
            250,
        )
        assert set(grouping.interactions()) == {(gene, gene + 1) for gene in range(pairs)}
        assert grouping.is_dense == (not pairs)


@pytest.mark.parametrize("pairs", [None, [(0, 1), (1, 2)]])
def test_newton_reaches_an_optimum_on_a_bound(pairs):
    def valley(x):
        return -(100 * (x[1] - x[0] ** 2) ** 2 + (1 - x[0]) ** 2 + (x[2] - x[1]) ** 2 + x[3])

    context = context_for([dl.Real(0, 3)] * 4)
    assert drive(context, [Newton(context, never, lambda: pairs)], valley, 600) > -1e-10


def test_evolution_follows_a_kink():
    context = context_for([dl.Real(-5, 5)] * 3)
    assert (
        drive(
            context,
            [Evolution(context, never)],
            lambda x: -abs(x[0] - x[1]) * 9 - abs(x[1] - 1) - abs(x[2]),
            400,
        )
        > -1e-4
    )


def test_the_walk_learns_to_reverse_on_a_tour():
    towns, context = np.random.default_rng(0).random((30, 2)), context_for(dl.Permutation(30))
    drive(
        context,
        [walk := Walk(context)],
        lambda x: -np.linalg.norm(towns[x] - towns[np.roll(x, 1)], axis=1).sum(),
        1200,
    )
    assert np.bincount(walk._kinds(1000)).argmax() == 2


TERMS = st.sets(st.integers(0, 59), min_size=1, max_size=6)


@given(TERMS)
def test_bisection_finds_exactly_the_term(term):
    def has_effect(features):
        return (yield features)

    view, wanted = View(context_for(60)), {2 * gene + 1 for gene in term}
    task = Graph(view).smallest(view.starts + 1, has_effect, 12)
    assert set(answered(task, lambda some: wanted <= set(some.tolist())).tolist()) == wanted


@given(TERMS)
def test_group_tests_find_exactly_the_term_in_a_few_rounds(term):
    rng, rest = np.random.default_rng(0), np.setdiff1d(range(60), min(term))
    suspects = Suspects([], min(term), rest, np.full(59, 3 / 59))
    for _ in range(7):
        for kept in [suspects.next_test(rng) for _ in range(12)]:
            if kept is not None:
                (suspects.keep_only if term <= set(kept.tolist()) else suspects.note_no_error)(kept)
    assert set(suspects.features.tolist()) == term and suspects.needed.all()


def test_a_task_that_hurries_leaves_the_slowest_behind_only_when_it_has_to():
    class Hasty(Part):
        share = 1.0

        def task(self):
            seen.append((yield from context.scores(context.space.random(10, context.rng), hurries=True)))

    for told, late in (10, [0]), (8, [2]), (7, []):
        scheduler, seen = Scheduler(context := context_for(40)), []
        scheduler.parts = [Hasty()]
        for trial, row in enumerate([scheduler.ask(trial) for trial in range(10)][:told]):
            scheduler.tell(trial, context.record.add(row.tobytes(), Result((1.0,))).score)
        scheduler.ask(10)
        assert [sum(score is LATE for score in scores) for scores in seen] == late


def test_the_process_learns_which_features_matter_and_extends_exactly():
    rng = np.random.default_rng(0)
    points, process = rng.random((70, 3)), GaussianProcess(np.arange(3), np.zeros(3, int), [0])
    values = np.sin(5 * points[:, 0])
    process.tune(points[:60], values[:60])
    assert process.weights[0] > 10 * process.weights[1:].max()
    process.condition(points[:40])
    process.extend(points[40:60])
    process.observe(values[:60])
    extended = process.predict(points[60:])
    process.condition(points[:60])
    process.observe(values[:60])
    assert np.allclose(extended, process.predict(points[60:]), atol=1e-3) and np.allclose(
        extended[0], values[60:], atol=0.03
    )


def test_a_cliff_is_told_from_large_steps():
    assert penalised(np.array([[-900, -950, math.nan, *range(10)]]).T).tolist() == [True] * 3 + [False] * 10
    assert not penalised(np.array([[0, 0, 100, 101, 100]]).T).any()


@given(st.lists(st.floats(-1e100, 1e100) | st.just(math.nan), max_size=30))
def test_what_is_penalised_is_worse_than_all_the_rest(values):
    values = np.array(values, float)
    is_out = penalised(values[:, None])
    assert is_out[np.isnan(values)].all()
    assert np.nanmax(values[is_out], initial=-np.inf) < values[~is_out].min(initial=np.inf)


def test_a_cliff_can_be_asked_to_be_high():
    values = np.array([[-50, -50, *range(10)]]).T
    assert penalised(values, 5).sum() == 2 and not penalised(values, 6).any()


def test_a_gap_in_a_long_tail_is_no_cliff():
    tail = [-30, -90, -200, -350, -500, -700]
    assert not penalised(np.array([[*tail, *range(10)]]).T).any()


def test_a_penalty_that_was_in_flight_does_not_spoil_the_objectives_model():
    context = context_for(12)
    rows = np.unique(context.space.random(120, context.rng), axis=0)
    worth = rows @ np.arange(1.0, 13)
    is_heavy = rows.sum(axis=1) > 6
    late = np.flatnonzero(is_heavy)[0]

    def tell(at):
        context.record.add(rows[at].tobytes(), Result((-1e6 if is_heavy[at] else worth[at],)))

    for at in np.delete(np.arange(len(rows)), late):
        tell(at)
    predictor = Predictor(context.record)
    predictor.focus(context.elite)
    predictor.catch_up([rows[late].tobytes()])
    tell(late)
    predictor.catch_up([])
    means, _, feasible = predictor.predict(rows)
    assert np.corrcoef(means[:, 0], worth)[0, 1] > 0.97 and np.mean((feasible < 0.5) == is_heavy) > 0.9


def test_a_rugged_fitness_is_climbed_and_not_taken_for_noise():
    def low_autocorrelation(genes):
        spins = 2 * np.array(genes) - 1
        return -float((np.correlate(spins, spins, "full")[30:] ** 2).sum())

    def share_of_single_changes(seed):
        context = Context(Record(declared(30), (1.0,)), np.random.default_rng(seed))
        drive(context, [Guided(context)], low_autocorrelation, 80)
        rows = context.record.table().rows
        return np.mean([(rows[:at] != rows[at]).sum(axis=1).min() == 1 for at in range(1, len(rows))])

    assert min(map(share_of_single_changes, range(6))) > 0.1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("bend", BENDS)
def test_values_that_underflow_still_give_finite_targets(bend):
    targets, jacobian = compressed(-np.array([0, 5e-324, 5e-324, 5e-324, 1e-320, 1.0, 1.0]), bend)
    assert np.isfinite([*targets, jacobian]).all() and targets.argmax() == 0
