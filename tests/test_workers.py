"""workers=, executor=, timeout= and on_error=."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import nullcontext

import numpy as np
import psutil
import pytest

import deap_linkage as dl
from deap_linkage.run.checkpoint import Checkpoint

from .helpers import ROOT, STRATEGIES, Counted, isolated, python, run, scoop

SCRIPT = ROOT / "tests/workers_script.py"


def logging_to(path, function):
    def evaluate(genes):
        with open(path, "a") as file:
            file.write("".join(map(str, genes)) + "\n")
        return function(genes)

    return evaluate


@pytest.mark.parametrize("kind", STRATEGIES)
def test_workers_keep_to_the_budget_and_resume(kind, tmp_path):
    evaluate = logging_to(tmp_path / "calls", sum)
    for budget, workers in (130, 3), (400, 2):
        pop, log = run(
            kind(20, seed=1), evaluate, budget, workers=workers, checkpoint=tmp_path / "run", verify=False
        )
        assert len((tmp_path / "calls").read_text().split()) == log[-1]["evals"] == budget
    assert all(each.fitness.values == (sum(each),) for each in pop) and sum(pop[0]) >= 17
    assert not psutil.Process().children() or all(
        "resource_tracker" in " ".join(each.cmdline()) for each in psutil.Process().children()
    )


def test_the_ecga_keeps_its_generations():
    serial, parallel = dl.ECGA(24, popsize=60, seed=1), dl.ECGA(24, popsize=60, seed=1)
    run(serial, sum, 250), run(parallel, sum, 250, workers=3)
    assert [each.tables for each in serial.history] == [each.tables for each in parallel.history]


def test_nobody_waits_for_a_slow_evaluation():
    calls, others_went_on = [], threading.Event()

    def evaluate(genes):
        calls.append(genes)
        if len(calls) == 1:
            assert others_went_on.wait(60)
        elif len(calls) > 60:
            others_went_on.set()
        return sum(genes)

    with ThreadPoolExecutor(4) as pool:
        assert run(dl.LinkageSearch(30), evaluate, 80, executor=pool)[1][-1]["evals"] == 80


def test_workers_draw_different_noise(tmp_path):
    run(
        dl.ECGA(30),
        lambda _: time.sleep(0.002) or np.random.random(),
        40,
        workers=2,
        checkpoint=tmp_path / "run",
    )
    assert len({each.fitness for each in dl.readCheckpoint(tmp_path / "run")}) == 40


def crash(genes):
    return os.kill(os.getpid(), signal.SIGKILL) if genes[:3] == [1, 1, 1] else sum(genes)


def hang(genes):
    return time.sleep(600) if genes[:3] == [1, 1, 1] else sum(genes)


@pytest.mark.parametrize(("evaluate", "reason", "tries"), [(crash, "died", 2), (hang, "timeout=0.6", 1)])
def test_a_crash_or_a_hang_is_skipped_with_its_reason_or_raised(evaluate, reason, tries, tmp_path):
    options = {"workers": 2, "timeout": 0.6}
    pop, log = run(dl.PBIL(5, seed=1), evaluate, 99, on_error="skip", checkpoint=tmp_path / "run", **options)
    failed = [each for each in dl.readCheckpoint(tmp_path / "run") if each.error]
    assert sum(pop[0]) == 4 and log[-1]["stop"] == "exhausted"
    assert len(failed) == sum(log.select("errors")) == 4 * tries and all(
        reason in each.error for each in failed
    )
    with pytest.raises(Exception, match=rf"(?s){reason}.*\[1, 1, 1, ., .\].*on_error"):
        run(dl.PBIL(5, seed=1), evaluate, 99, **options)


def test_a_worker_that_dies_once_costs_one_call(tmp_path):
    def evaluate(genes):
        try:
            (tmp_path / "died").touch(exist_ok=False)
        except FileExistsError:
            return sum(genes)
        os._exit(1)

    pop, log = run(dl.LinkageSearch(4), evaluate, 99, workers=2, keep=99)
    assert len(pop) == 16 and sum(log.select("errors")) == 1


def test_max_time_holds_when_a_worker_hangs():
    assert run(dl.ECGA(8, seed=1), hang, workers=2, max_time=1)[1][-1]["stop"] == "max_time"


def test_an_executor_abandons_what_it_cannot_end():
    release = threading.Event()
    with ThreadPoolExecutor(4) as pool:
        evaluate = lambda genes: release.wait() if all(genes) else sum(genes)  # noqa: E731
        pop, log = run(dl.LinkageSearch(5), evaluate, 99, executor=pool, timeout=0.3, on_error="skip")
        release.set()
    assert sum(pop[0]) == 4 and sum(log.select("errors")) == 1


def test_a_process_pool_takes_closures_and_says_when_it_is_broken():
    with ProcessPoolExecutor(2) as pool:
        assert all(run(dl.LinkageSearch(12), lambda genes: sum(genes), 60, executor=pool)[0][0])
        with pytest.raises(RuntimeError, match="workers="):
            run(dl.PBIL(5), crash, 99, executor=pool, on_error="skip")


@pytest.mark.parametrize(
    "options", [{"workers": 0}, {"timeout": -1}, {"on_error": "ignore"}, {"executor": map}]
)
def test_bad_options_are_named(options):
    with pytest.raises((ValueError, TypeError), match=next(iter(options))):
        run(dl.PBIL(5), sum, 10, **options)


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_lambdas_and_penalties_work_under_each_start_method(method, tmp_path):
    done = python(SCRIPT, "local", method, cwd=tmp_path)
    assert done.stdout == "result (8.0,) 80 True\n" and done.stderr == ""


def test_a_dask_client(tmp_path):
    assert "result (8.0,) 80" in isolated(SCRIPT, "dask", cwd=tmp_path).stdout


def test_scoop_as_an_executor_pays_once_for_slow_evaluations(tmp_path):
    printed = scoop(SCRIPT, "scoop", cwd=tmp_path, workers=3).stdout
    assert "result (8.0,) 80" in printed and "processes 3" in printed
    assert len((tmp_path / "calls").read_text()) == 80


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
def test_ctrl_c_or_a_kill_loses_only_what_hung_and_leaves_no_process(sent, tmp_path):
    command, environment = [sys.executable, SCRIPT, "long"], os.environ | {"PYTHONPATH": str(ROOT)}
    with subprocess.Popen(
        command, cwd=tmp_path, env=environment, stderr=subprocess.PIPE, start_new_session=True
    ) as process:
        while (
            process.poll() is None
            and not (tmp_path / "run").exists()
            or len(dl.readCheckpoint(tmp_path / "run")) < 20
        ):
            time.sleep(0.05)
        workers = psutil.Process(process.pid).children(recursive=True)
        (os.killpg if sent == signal.SIGINT else os.kill)(process.pid, sent)
        errors = process.communicate(timeout=60)[1]
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in psutil.wait_procs(workers, 2)[1])
    assert b"Traceback" not in errors and len(workers) >= 3
    lost = len((tmp_path / "calls").read_text()) - len(dl.readCheckpoint(tmp_path / "run"))
    # One call hangs, and a kill also takes the two that the other workers hold.
    assert 1 <= lost <= (1 if sent == signal.SIGINT else 3)
    stored = len(dl.readCheckpoint(tmp_path / "run"))
    assert (
        run(dl.LinkageSearch(40, seed=1), sum, stored + 5, checkpoint=tmp_path / "run")[1][-1]["evals"]
        == stored + 5
    )


def eager_map(function, individuals):
    return list(map(function, individuals))


@pytest.mark.parametrize("way", ["executor", "map"])
@pytest.mark.parametrize(("owner", "step"), [(Checkpoint, "append"), (dl.LinkageSearch, "ask")])
def test_ctrl_c_in_the_midst_of_our_own_work_loses_nothing(owner, step, way, tmp_path, monkeypatch):
    original, calls = getattr(owner, step), []

    def interrupted(*arguments):
        calls.append(step)
        if len(calls) == 3:
            signal.raise_signal(signal.SIGINT)
        return original(*arguments)

    monkeypatch.setattr(owner, step, interrupted)
    evaluate, usual = Counted(sum), signal.signal(signal.SIGINT, signal.default_int_handler)
    with ThreadPoolExecutor(4) as pool:
        options = {"executor": pool} if way == "executor" else {"map_": eager_map}
        _, log = run(dl.LinkageSearch(40, lambda_=4), evaluate, 99, checkpoint=tmp_path / "run", **options)
    assert signal.signal(signal.SIGINT, usual) is signal.default_int_handler
    assert log[-1]["stop"] == "interrupted"
    assert len(dl.readCheckpoint(tmp_path / "run")) == len(evaluate.calls) == log[-1]["evals"]


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_a_map_that_is_broken_off_keeps_what_it_had_finished(error, tmp_path):
    def sixth_fails(genes):
        if len(evaluate.calls) == 6:
            raise error
        return sum(genes)

    evaluate = Counted(sixth_fails)
    with pytest.raises(OSError, match="genome") if error is OSError else nullcontext():
        run(dl.LinkageSearch(40, lambda_=8), evaluate, 99, map_=eager_map, checkpoint=tmp_path / "run")
    assert len(dl.readCheckpoint(tmp_path / "run")) == 5


def test_deaths_among_cheap_evaluations_keep_to_the_budget(tmp_path):
    evaluate = logging_to(
        tmp_path / "calls", lambda genes: os._exit(1) if genes[:6] == [0] * 6 else sum(genes[6:])
    )
    run(dl.ECGA(30, seed=1), evaluate, 600, workers=2, on_error="skip")
    assert 560 < len((tmp_path / "calls").read_text().split()) <= 600
