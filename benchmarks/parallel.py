"""ChunkedMap under SCOOP. Run it on a private loopback, as docs/benchmarks.md shows."""

import random
import statistics
import time

import scoop
from deap import algorithms, base, tools
from scoop import futures

import deap_linkage as dl
from benchmarks import harness

TRAPS = dl.benchmarks.Traps(25, 4)


def busy(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass


def timed(function, *args, **options):
    began = time.perf_counter()
    list(function(*args, **options))
    return time.perf_counter() - began


def generations(map_):
    crossover, toolbox = dl.MPMCrossover(), base.Toolbox()
    toolbox.register("map", map_)
    toolbox.register("evaluate", TRAPS)
    toolbox.register("select", crossover.learn(tools.selTournament), tournsize=16)
    toolbox.register("mate", crossover.mate)
    return timed(
        algorithms.eaSimple, harness.random_population(4000, 100), toolbox, 1.0, 0.0, 2, verbose=False
    )


def search(strategy, map_):
    toolbox = harness.toolbox_for(strategy(100, seed=0, **BATCHES.get(strategy, {})), TRAPS)
    toolbox.register("map", map_)
    return timed(dl.eaGenerateUntil, toolbox, 5000, verbose=False)


BATCHES = {dl.LinkageSearch: {"lambda_": 16}, dl.CompactGA: {"lambda_": 16}}


def through_each_strategy():
    maps = map, dl.ChunkedMap(futures.map)
    rows = [("ECGA in eaSimple", *(1e6 / 12_000 * generations(each) for each in maps))]
    for strategy in dl.CompactGA, dl.PBIL, dl.ECGA, dl.MIMIC, dl.HBOA, dl.LinkageSearch:
        rows.append((strategy.__name__, *(1e6 / 5000 * search(strategy, each) for each in maps)))
    harness.print_table("Wall µs for each cheap evaluation of 100 genes", ["", "serial", "ChunkedMap"], rows)


def against_plain_maps():
    jobs = {
        "200 of 20 ms": (busy, [0.02] * 200),
        "200 uneven, the slow ones first": (busy, [0.15] * 20 + [0.002] * 180),
        "5,000 cheap evaluations of 40 genes": (dl.benchmarks.onemax, harness.random_population(5000, 40)),
    }

    def first_call(*job):
        return dl.ChunkedMap(futures.map)(*job)

    rows = []
    for name, job in jobs.items():
        # A large futures.map leaves requests at the broker that slow the next call, so it goes last.
        maps = map, first_call, futures.map
        serial, chunked, plain = (statistics.median(timed(each, *job) for _ in range(3)) for each in maps)
        rows.append((name, chunked, plain / chunked, serial / chunked))
    header = ["job", "ChunkedMap, s", "times faster than futures.map", "than serial"]
    harness.print_table("Two workers, medians of three", header, rows)


def main():
    if not scoop.IS_RUNNING:
        raise SystemExit(__doc__)
    random.seed(0)
    # This waits until the other worker is up.
    list(futures.map(busy, [0.02] * 200))
    through_each_strategy()
    against_plain_maps()


if __name__ == "__main__":
    main()
