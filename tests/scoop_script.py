"""Run by test_parallel.py, under SCOOP and without it."""

import multiprocessing
import os
import random
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil
import scoop
from deap import algorithms, tools
from scoop import futures

import deap_linkage as dl
from deap_linkage.run import scoop_link, scoop_pool
from tests import helpers

TRAPS = dl.benchmarks.Traps(5, 4)
penalised = tools.DeltaPenalty(lambda genes: sum(genes) <= 12, 0, sum)(TRAPS)


def evaluate(genes):
    return penalised(genes)


def process(_):
    time.sleep(0.02)
    return os.getpid()


def killed(genes):
    time.sleep(0.005)
    if not scoop.IS_ORIGIN:
        Path("killed").touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return sum(genes)


def late(number):
    """A worker dies while the origin is busy and most of the batch has not been handed out."""
    with open("calls", "a") as file:
        file.write(".")
    if number >= 100 and scoop.IS_ORIGIN:
        wait_for("killed")
    elif number >= 100:
        killed([])
    time.sleep(0.03)
    return number


def wait_for(name):
    while not Path(name).exists():
        time.sleep(0.02)


def deserts(_):
    """The worker dies with nothing in hand."""
    time.sleep(0.02)
    if not scoop.IS_ORIGIN and first_to("deserter"):
        threading.Thread(target=die_once_idle).start()
        return True


def die_once_idle():
    wait_for("idle")
    die_while_waiting()


def lose_a_worker(when):
    chunked = dl.ChunkedMap(futures.map)
    if when == "busy":
        batches = [list(range(start, start + 20)) for start in (0, 100, 200)]
        print("result", [chunked(late, batch) for batch in batches] == batches)
    else:
        while not any(chunked(deserts, range(4))):
            pass
        Path("idle").touch()
        wait_until_it_is_gone()
        options = {"executor": futures} if when == "idle-executor" else {"map_": chunked}
        helpers.run(dl.ECGA(40), sum, 300, **options)


def held(number):
    """One worker dies while another holds a slow task."""
    if scoop.IS_ORIGIN:
        wait_for("slow")
        wait_for("dead")
    elif first_to("slow"):
        wait_for("answered")
    elif first_to("dead"):
        os.kill(os.getpid(), signal.SIGKILL)
    return number


def first_to(name):
    with suppress(FileExistsError):
        Path(name).touch(exist_ok=False)
        return True


def survivors_go_on():
    chunked = dl.ChunkedMap(futures.map)
    print("result", chunked(held, range(9)) == list(range(9)))
    Path("answered").touch()
    while len(set(chunked(process, range(20)))) < 2:
        pass
    print("result", chunked(abs, range(500)) == list(range(500)), "with both")


def poison(genes):
    """The first genome that reaches one of SCOOP's workers kills every process that tries it."""
    name = "".join(map(str, genes))
    if multiprocessing.parent_process() is None and first_to("chosen"):
        Path(name).touch()
    if Path(name).exists():
        with open("deaths", "a") as file:
            file.write("scoop " if multiprocessing.parent_process() is None else "local ")
        os.kill(os.getpid(), signal.SIGKILL)
    time.sleep(0.01)
    return sum(genes)


def runaway(genes):
    """A genome passes its timeout, and its worker dies later, as if out of memory."""
    name = "".join(map(str, genes))
    if multiprocessing.parent_process() is None and first_to("chosen"):
        Path(name).touch()
        wait_for("timed out")
        killed([])
    time.sleep(600 if Path(name).exists() else 0.01)
    return sum(genes)


def outlive_a_runaway():
    def callback(line):
        if line["errors"]:
            Path("timed out").touch()
            wait_for("killed")

    options = {"executor": futures, "timeout": 3, "on_error": "skip", "callback": callback}
    _, log = helpers.run(dl.ECGA(40), runaway, 200, **options)
    print("result", log[-1]["evals"], sum(log.select("errors")))


def island(number):
    return dl.ChunkedMap(futures.map)(abs, range(-number % 5, 0, -1))


def nested(genes):
    return sum(futures.map(abs, genes[:1])) + sum(dl.ChunkedMap(futures.map)(abs, genes[1:3]))


def nest():
    print("result", list(futures.map(island, range(250))) == [list(range(-n % 5, 0, -1)) for n in range(250)])
    print("result", dl.ChunkedMap(futures.map)(nested, [[-n, 1] for n in range(10)]) == list(range(1, 11)))
    print("result", helpers.run(dl.ECGA(40), nested, 20, executor=futures)[1][-1]["evals"] == 20)


def lock(_):
    return threading.Lock()


def refuse_what_does_not_pickle():
    # A failed map's other tasks fail later, and must not be raised in the next.
    for function, item in [(lambda _: 0, 0), (id, lock(0)), (lock, 0)] * 20:
        try:
            dl.ChunkedMap(futures.map)(function, [item] * 4)
        except TypeError as error:
            print("result", error)
        answers = dl.ChunkedMap(futures.map)(abs, [-1, -2])
    print("result", answers)


def report():
    while True:
        # It reads queues that change meanwhile.
        with suppress(RuntimeError):
            scoop._control.execQueue.socket._reportFutures()
            return


def workers_id(_):
    if not scoop.IS_ORIGIN:
        return os.getpid()
    time.sleep(0.02)


def outlive_a_frozen_worker():
    while not (pids := set(dl.ChunkedMap(futures.map)(workers_id, range(4))) - {None}):
        pass
    worker = psutil.Process(pids.pop())
    worker.suspend()
    try:
        _, log = helpers.run(dl.ECGA(40), sum, 20, executor=futures, timeout=1, on_error="skip")
    finally:
        worker.resume()
    print("result", log[-1]["evals"], log[-1]["stop"])


def report_all_the_time():
    """SCOOP's thread reports every 25 s, on the socket that tasks use."""
    scoop.TIME_BETWEEN_STATUS_REPORTS = 0.001
    threading.Thread(target=report, daemon=True).start()
    print("result", all(dl.ChunkedMap(futures.map)(abs, range(50)) == list(range(50)) for _ in range(100)))


def raises(genes):
    time.sleep(0.01)
    return sum(genes) / scoop.IS_ORIGIN


def slow(genes):
    with open("calls", "a") as file:
        file.write(".")
    time.sleep(1.5 if scoop.IS_ORIGIN else 7)
    return sum(genes)


def same(plain):
    for map_, kind in (plain, dl.LinkageCrossover), (dl.ChunkedMap(plain), dl.MPMCrossover):
        random.seed(1)
        crossover, individuals = kind(), helpers.population(200, 20)
        toolbox = helpers.crossover_toolbox(TRAPS, crossover)
        toolbox.register("map", map_)
        algorithms.eaSimple(individuals, toolbox, 1.0, 0.0, 3, verbose=False)
        print("result", individuals, crossover.linkage)
    print("result", helpers.run(dl.ECGA(20), evaluate, 400, map_=map_))
    rings = [dl.initRing(helpers.Ring, 20, 10) for _ in range(50)]
    print("result", map_(dl.Expressed(evaluate), rings))
    print("processes", len(set(map_(process, range(60)))))


def wait_for_the_workers():
    while len(set(dl.ChunkedMap(futures.map)(process, range(20)))) < scoop.SIZE:
        pass


def wait_until_it_is_gone():
    wait_for("gone")
    with suppress(psutil.NoSuchProcess):
        while psutil.Process(int(Path("gone").read_text())).status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.02)
    time.sleep(0.5)


def die_while_waiting():
    while not getattr(scoop._control.execQueue, "lastStatus", 0):
        time.sleep(0.05)
    time.sleep(0.5)
    Path("going").write_text(str(os.getpid()))
    Path("going").rename("gone")
    os.kill(os.getpid(), signal.SIGKILL)


SCENES = {
    "same": lambda: same(futures.map if scoop.IS_RUNNING else map),
    "held": survivors_go_on,
    "runaway": outlive_a_runaway,
    "frozen": outlive_a_frozen_worker,
    "nest": nest,
    "unpicklable": refuse_what_does_not_pickle,
    "reports": report_all_the_time,
}

if "absent" in sys.argv and not scoop.IS_ORIGIN:
    wait_for("over")
elif "idle-unused" in sys.argv and not scoop.IS_ORIGIN:
    threading.Thread(target=die_while_waiting, daemon=True).start()
elif __name__ == "__main__" and sys.argv[1] == "absent":
    # A task then waits at the broker for longer than its timeout.
    scoop_pool._SECONDS_TO_TAKE_BACK = 4
    _, log = helpers.run(dl.ECGA(40), sum, 20, executor=futures, timeout=3)
    print("result", log[-1]["evals"], log[-1]["stop"])
    Path("over").touch()
elif __name__ == "__main__" and sys.argv[1] == "idle-unused":
    scoop_link._PATIENCE = 2
    wait_until_it_is_gone()
    helpers.run(dl.ECGA(40), sum, 300, executor=futures)
elif __name__ == "__main__":
    if scoop.IS_RUNNING:
        wait_for_the_workers()
    if sys.argv[1] in SCENES:
        SCENES[sys.argv[1]]()
    elif sys.argv[1] == "poison":
        pop, log = helpers.run(dl.ECGA(40), poison, 100, executor=futures, on_error="skip")
        print("result", log[-1]["evals"], log[-1]["stop"])
    elif sys.argv[1] in ("busy", "idle-map", "idle-executor"):
        lose_a_worker(sys.argv[1])
    else:
        try:
            budget = 2 if sys.argv[1] == "slow" else 300
            _, log = helpers.run(dl.ECGA(40), globals()[sys.argv[1]], budget, map_=dl.ChunkedMap(futures.map))
            print("result", log[-1]["evals"], log[-1]["stop"])
        except ZeroDivisionError as error:
            print("result ZeroDivisionError", "in raises" in str(error.__cause__))
