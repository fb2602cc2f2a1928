"""ChunkedMap under SCOOP. Run it on a private loopback, as docs/benchmarks.md shows."""

import random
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


def main():
    if not scoop.IS_RUNNING:
        raise SystemExit(__doc__)
    random.seed(0)
    # This also waits until the other worker is up.
    list(futures.map(busy, [0.02] * 200))
    jobs = {
        "5,000 cheap evaluations of 40 genes": (dl.benchmarks.onemax, harness.random_population(5000, 40)),
        "200 of 20 ms": (busy, [0.02] * 200),
        "200 uneven, the slow ones first": (busy, [0.15] * 20 + [0.002] * 180),
    }
    rows = []
    for name, job in jobs.items():
        serial, plain, chunked = (
            timed(each, *job) for each in (map, futures.map, dl.ChunkedMap(futures.map))
        )
        rows.append((name, chunked, plain / chunked, serial / chunked))
    harness.print_table(
        "Two workers", ["job", "ChunkedMap, s", "times faster than futures.map", "than serial"], rows
    )

    rows = [
        (
            "ECGA in eaSimple",
            1e6 / 12_000 * generations(map),
            1e6 / 12_000 * generations(dl.ChunkedMap(futures.map)),
        )
    ]
    for strategy in dl.CompactGA, dl.PBIL, dl.ECGA, dl.MIMIC, dl.HBOA, dl.LinkageSearch:
        rows.append(
            (strategy.__name__, *(200 * search(strategy, each) for each in (map, dl.ChunkedMap(futures.map))))
        )
    harness.print_table("Wall µs for each cheap evaluation of 100 genes", ["", "serial", "ChunkedMap"], rows)


if __name__ == "__main__":
    main()
