import multiprocessing
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

import deap_linkage as dl

from .helpers import ROOT, python, run, scoop

SCRIPT = ROOT / "tests/scoop_script.py"


class Awkward(Exception):
    def __init__(self, needs, two):
        super().__init__(needs)


def repairing(genes):
    genes[0] = 0
    return sum(genes)


def sometimes_failing(genes):
    if genes[:3] == [1, 1, 1]:
        raise Awkward("three ones", 2)
    return sum(genes)


@given(st.lists(st.integers(), max_size=3000), st.integers(1, 40))
def test_order_is_kept(numbers, workers):
    chunked = dl.ChunkedMap(map, workers)
    for _ in range(2):
        assert chunked(pow, numbers, [1] * len(numbers)) == numbers


def test_cheap_items_travel_in_bulk_and_dear_ones_alone():
    sent = []
    chunked = dl.ChunkedMap(lambda function, chunks: sent.append(len(chunks)) or map(function, chunks), 2)
    chunked(abs, range(20_000))
    chunked(time.sleep, [0.03] * 2)
    chunked(abs, range(100))
    assert sent[0] < 200 and sent[2] == 100


@pytest.mark.parametrize("pool", [multiprocessing.Pool, ProcessPoolExecutor, ThreadPoolExecutor])
@pytest.mark.parametrize("wrap", [dl.ChunkedMap, lambda map_: map_])
def test_a_pool_gives_the_serial_run(pool, wrap):
    serial = run(dl.LinkageSearch(20, lambda_=8, seed=1), repairing, 203)
    with pool(2) as workers:
        assert run(dl.LinkageSearch(20, lambda_=8, seed=1), repairing, 203, map_=wrap(workers.map)) == serial


@pytest.mark.parametrize("wrap", [dl.ChunkedMap, lambda map_: map_])
def test_a_workers_exception_keeps_its_traceback_and_every_other_result(wrap, tmp_path):
    batch = dl.ECGA(30, seed=1).generate(list)
    with multiprocessing.Pool(2) as pool, pytest.raises(RuntimeError, match="three ones") as caught:
        run(dl.ECGA(30, seed=1), sometimes_failing, 100, map_=wrap(pool.map), checkpoint=tmp_path / "run.db")
    assert "in sometimes_failing" in str(caught.value.__cause__)
    stored = [each.genes for each in dl.readCheckpoint(tmp_path / "run.db")]
    assert sorted(stored) == sorted(genes for genes in batch if genes[:3] != [1, 1, 1])


def test_scoop_gives_the_serial_run(tmp_path):
    serial = python(SCRIPT, "same", cwd=tmp_path).stdout.splitlines()
    parallel = scoop(SCRIPT, "same", cwd=tmp_path).stdout.splitlines()
    assert len(serial) == 5 and serial[-1] == "processes 1"
    assert [line for line in parallel if line.startswith(("result", "processes"))] == [
        *serial[:-1],
        "processes 2",
    ]


def test_scoop_survives_a_killed_worker(tmp_path):
    assert "result 300 max_evals" in scoop(SCRIPT, "killed", cwd=tmp_path).stdout
    assert (tmp_path / "killed").exists()


def test_scoop_repeats_only_what_a_killed_worker_held(tmp_path):
    assert "result True" in scoop(SCRIPT, "busy", cwd=tmp_path).stdout
    assert len((tmp_path / "calls").read_text()) == 3 * 20 + 1


def test_scoop_answers_once_and_keeps_a_worker_that_was_busy_when_another_died(tmp_path):
    printed = scoop(SCRIPT, "held", cwd=tmp_path, workers=3).stdout
    assert "result True\n" in printed and "result True with both" in printed


@pytest.mark.parametrize("workers", [2, 3])
def test_a_genome_that_kills_costs_scoop_one_worker(workers, tmp_path):
    assert "result 100 max_evals" in scoop(SCRIPT, "poison", cwd=tmp_path, workers=workers).stdout
    assert (tmp_path / "deaths").read_text().split() == ["scoop", "local"]


@pytest.mark.parametrize("workers", [1, 3])
def test_scoops_own_map_works_around_ours_and_inside_evaluate(workers, tmp_path):
    assert scoop(SCRIPT, "nest", cwd=tmp_path, workers=workers).stdout.count("result True") == 3


def test_a_genome_past_its_timeout_is_not_run_again_when_its_worker_dies(tmp_path):
    assert "result 200 1" in scoop(SCRIPT, "runaway", cwd=tmp_path).stdout


def test_a_worker_that_never_starts_costs_neither_a_timeout_nor_the_run(tmp_path):
    assert "result 20 max_evals" in scoop(SCRIPT, "absent", cwd=tmp_path).stdout


def test_timeout_outlives_a_worker_that_froze_while_idle(tmp_path):
    assert "result 20 max_evals" in scoop(SCRIPT, "frozen", cwd=tmp_path).stdout


def test_scoop_outlives_what_does_not_pickle(tmp_path):
    printed = scoop(SCRIPT, "unpicklable", cwd=tmp_path).stdout
    assert "at the top of a module" in printed and "_thread.lock" in printed and "result [1, 2]" in printed


def test_scoops_reports_do_not_garble_tasks(tmp_path):
    assert "result True" in scoop(SCRIPT, "reports", cwd=tmp_path).stdout


@pytest.mark.parametrize(("way", "workers"), [("idle-map", 2), ("idle-executor", 3), ("idle-unused", 2)])
def test_scoop_stops_with_the_cure_when_an_idle_workers_death_ends_its_broker(way, workers, tmp_path):
    done = scoop(SCRIPT, way, cwd=tmp_path, workers=workers)
    assert "broker has stopped" in done.stdout + done.stderr


def test_scoop_brings_back_a_workers_exception(tmp_path):
    assert "result ZeroDivisionError True" in scoop(SCRIPT, "raises", cwd=tmp_path).stdout


def test_scoop_does_not_repeat_a_slow_evaluation(tmp_path):
    assert "result 2 max_evals" in scoop(SCRIPT, "slow", cwd=tmp_path).stdout
    assert len((tmp_path / "calls").read_text()) == 2


@pytest.mark.parametrize("wrap", [dl.ChunkedMap, lambda map_: map_])
def test_results_that_finished_behind_a_slow_one_survive_ctrl_c(wrap, tmp_path):
    first, others_done = dl.ECGA(30, seed=1).generate(list)[0], threading.Semaphore(0)

    def evaluate(genes):
        if genes == first:
            for _ in range(49):
                others_done.acquire()
            time.sleep(0.5)
            raise KeyboardInterrupt
        others_done.release()
        return sum(genes)

    with ThreadPoolExecutor(2) as pool:
        pop, log = run(
            dl.ECGA(30, seed=1), evaluate, map_=wrap(pool.map), checkpoint=tmp_path / "a.db", keep=99
        )
    assert log[-1]["stop"] == "interrupted" and len(pop) == len(dl.readCheckpoint(tmp_path / "a.db")) == 49
    assert run(dl.ECGA(30, seed=1), sum, 200, checkpoint=tmp_path / "a.db") == run(
        dl.ECGA(30, seed=1), sum, 200
    )


def test_batches_of_one_on_a_pool_warn():
    with ThreadPoolExecutor(2) as pool, pytest.warns(UserWarning, match="lambda_"):
        run(dl.LinkageSearch(9), sum, 5, map_=pool.map)
