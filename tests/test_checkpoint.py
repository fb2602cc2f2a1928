import contextlib
import math
import random
import shutil
import sqlite3

import numpy as np
import pytest
from deap import cma, tools

import deap_linkage as dl
from deap_linkage.benchmarks import onemax

from .helpers import ROOT, STRATEGIES, Counted, MinList, Numpy, python, run, strategy_toolbox

TRAPS = dl.benchmarks.Traps(6, 4)
CHECKS = 2


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run #1?.db"


def failing_at(call, function):
    def evaluate(genes):
        if len(counted.calls) == call:
            raise ZeroDivisionError
        return function(genes)

    counted = Counted(evaluate)
    return counted


@pytest.mark.parametrize("kind", STRATEGIES)
def test_a_crashed_run_ends_as_an_unbroken_one(kind, path):
    halls = tools.HallOfFame(3), tools.HallOfFame(3)
    unbroken = run(kind(24), TRAPS, 900, halloffame=halls[0])
    random.seed(0)
    with pytest.raises(ZeroDivisionError):
        run(kind(24), failing_at(333, TRAPS), 900, checkpoint=path)
    assert len(dl.readCheckpoint(path)) == 332
    random.seed()
    fitness = Counted(TRAPS)
    assert run(kind(24), fitness, 900, checkpoint=path, halloffame=halls[1]) == unbroken
    assert list(halls[0]) == list(halls[1]) and len(fitness.calls) <= 900 - 332 + CHECKS


KILLED = """
import os, random, signal, sys
import deap_linkage as dl
from tests.helpers import run
calls = 0
def evaluate(genes):
    global calls
    calls += 1
    if calls == int(sys.argv[1]):
        os.kill(os.getpid(), signal.SIGKILL)
    return dl.benchmarks.Traps(6, 4)(genes)
print(run(dl.ECGA(24), evaluate, 400, checkpoint="run.db", verify=False), calls)
"""


def test_an_unseeded_script_survives_kills_and_repeats_only_what_was_in_flight(tmp_path):
    for call in 1, 31, 101:
        assert python("-c", KILLED, call, cwd=tmp_path, check=False).returncode == -9
    result, calls = python("-c", KILLED, 0, cwd=tmp_path).stdout.rsplit(maxsplit=1)
    assert int(calls) == 400 - 130
    with contextlib.closing(sqlite3.connect(tmp_path / "run.db")) as db, db:
        db.execute("DELETE FROM evaluations WHERE id > 1")
    assert python("-c", KILLED, 0, cwd=tmp_path).stdout.rsplit(maxsplit=1) == [result, "399"]


@pytest.mark.parametrize("seed", [None, 3])
def test_a_larger_budget_continues_even_with_the_same_objects(path, seed):
    unbroken = run(dl.ECGA(24, seed=seed), TRAPS, 500)
    random.seed(0)
    fitness = Counted(TRAPS)
    toolbox = strategy_toolbox(dl.ECGA(24, seed=seed), fitness)
    for budget in 120, 120, 500:
        result = dl.eaGenerateUntil(toolbox, budget, checkpoint=path, verify=False, verbose=False)
    assert result == unbroken and len(fitness.calls) == 500


def test_cma_resumes_though_its_fitness_draws_from_the_same_generator(path):
    def sphere(x):
        return sum(v * v for v in x) + 1e-3 * np.random.random()

    def main(budget, **options):
        return run(cma.Strategy([3.0] * 4, 1.0, lambda_=10), sphere, budget, MinList, **options)

    np.random.seed(1)
    unbroken = main(300)
    np.random.seed(1)
    main(100, checkpoint=path)
    np.random.seed(2)
    assert main(300, checkpoint=path) == unbroken


def test_a_noisy_run_resumes_and_a_shifted_one_is_refused(path):
    def main(budget, shift=0):
        return run(
            dl.ECGA(8), lambda genes: sum(genes) + shift + np.random.normal(0, 0.1), budget, checkpoint=path
        )

    np.random.seed(0)
    first = main(200)[1]
    assert main(400)[1][:3] == first[:3]
    with pytest.raises(dl.CheckpointError, match="different fitness"):
        main(500, shift=50)


def test_another_algorithm_inherits_what_was_paid_for(path):
    (best, *_), _ = run(dl.ECGA(24), TRAPS, 300, checkpoint=path)
    fitness = Counted(TRAPS)
    pop, log = run(dl.PBIL(24), fitness, 350, checkpoint=path, verify=False)
    assert len(fitness.calls) == 50 and log[-1]["evals"] == len(dl.readCheckpoint(path)) == 350
    assert pop[0].fitness >= best.fitness


def test_odd_values_repairs_and_nan_are_stored_and_read_back(path):
    genes = [
        (None, "it's; DROP TABLE evaluations", 0.5),
        [(1, (2, 3)), ()],
        (len, lambda: 0, lambda: 1),
        range(4),
    ]

    def repairing(individual):
        individual[3] = min(individual[3], 2)
        return math.nan if individual[0] is None else individual[3] + genes[2].index(individual[2])

    first = run(dl.PBIL(genes), repairing, 40, checkpoint=path)
    assert run(dl.PBIL(genes), repairing, 40, checkpoint=path) == first
    stored = dl.readCheckpoint(path)
    assert {each.genes[0] for each in stored} == set(genes[0]) and {each.genes[1] for each in stored} == set(
        genes[1]
    )
    assert all(
        each.genes[3] <= 2 and math.isnan(each.fitness[0]) == (each.genes[0] is None) for each in stored
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"genes": 28}, "different problem"),
        ({"genes": [(1, 2)] * 24}, "different problem"),
        ({"kind": MinList}, "different problem"),
        ({"evaluate": dl.benchmarks.Traps(6, 4, seed=1)}, "different fitness function"),
    ],
)
def test_another_problem_is_refused_and_the_file_left_whole(path, change, message):
    run(dl.ECGA(24), TRAPS, 100, checkpoint=path)
    before, options = path.read_bytes(), {"genes": 24, "evaluate": TRAPS} | change
    with pytest.raises(dl.CheckpointError, match=message):
        run(dl.ECGA(options.pop("genes")), max_evals=200, checkpoint=path, **options)
    assert path.read_bytes() == before


@pytest.mark.parametrize("content", [b"x", b"my notes\n" * 99, "CREATE TABLE mine (a)", "cut", "newer"])
def test_a_file_that_is_no_usable_checkpoint_is_refused_and_left_whole(path, content):
    if content in ("cut", "newer"):
        run(dl.ECGA(24), TRAPS, 900, checkpoint=path)
    if isinstance(content, bytes) or content == "cut":
        path.write_bytes(path.read_bytes()[:30_000] if content == "cut" else content)
    else:
        with contextlib.closing(sqlite3.connect(path)) as db:
            db.execute("PRAGMA user_version = 2" if content == "newer" else content)
    before = path.read_bytes()
    with pytest.raises(dl.CheckpointError, match="left as it was"):
        run(dl.ECGA(24), TRAPS, 10, checkpoint=path)
    assert path.read_bytes() == before


def test_a_checkpoint_in_use_is_refused_here_and_in_another_process(tmp_path):
    def intrude(record):
        with pytest.raises(dl.CheckpointError, match="in use"):
            run(dl.ECGA(24), TRAPS, 10, checkpoint=tmp_path / "run.db")
        assert "in use by another run" in python("-c", KILLED, 0, cwd=tmp_path, check=False).stderr
        return True

    for _ in range(2):
        assert run(dl.ECGA(24), TRAPS, checkpoint=tmp_path / "run.db", callback=intrude)[1][-1]["evals"] == 50


def test_a_file_of_format_1_opens_whole(path):
    shutil.copy(ROOT / "tests/data/format-1.sqlite", path)
    stored, fitness = dl.readCheckpoint(path), Counted(onemax)
    assert len(stored) == 60 and all(each.fitness == onemax(each.genes) for each in stored)
    (best, *_), _ = run(dl.ECGA(20), fitness, 70, checkpoint=path)
    assert len(fitness.calls) == 10 + CHECKS and sum(best) >= max(sum(each.genes) for each in stored)


@pytest.mark.parametrize("kind", [MinList, Numpy])
def test_nan_as_a_gene_and_a_passing_failure_do_not_block_a_resume(path, kind):
    genes = [(math.nan, 1.0)] * 8
    flaky = Counted(lambda each: math.nan if len(flaky.calls) == 1 else list(each).count(1.0))
    run(dl.PBIL(genes), flaky, 30, kind, checkpoint=path)
    assert run(dl.PBIL(genes), flaky, 60, kind, checkpoint=path)[1][-1]["evals"] == 60
