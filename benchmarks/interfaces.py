"""Our own time for each kind of job through each way of calling, at a usual size and at ten times that."""

import random
import tempfile
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from deap import algorithms

import deap_linkage as dl

from . import harness, sizes
from .field.ours import TwoObjectives

EVALUATIONS = 600


def mixed(count, rng):
    genes, weights = [], rng.normal(size=count)
    for at in range(0, count, 4):
        genes += [range(3), dl.When(at, [2], dl.Real(0, 1)), dl.Integer(1, 999, log=True), dl.Real(-1, 1)]
    return genes, lambda x: np.sin(np.log1p(np.abs([each or 0 for each in x])) * weights).sum()


def noisy(count, rng):
    genes, fitness = sizes.bits(count, rng)
    return genes, lambda x: fitness(x) + random.gauss(0, 0.3)


def front(count, rng):
    (genes, first), (_, second) = sizes.bits(count, rng), sizes.bits(count, rng)
    return genes, lambda x: (first(x), second(x))


def partial_bits(count, rng):
    genes, fitness = sizes.bits(count, rng)
    return genes, lambda x: fitness([each or 0 for each in x])


JOBS = [
    *((dl.LinkageSearch, kind, 40) for kind in (sizes.bits, noisy, front)),
    (dl.LinkageSearch, sizes.subset, 200),
    *((dl.LinkageSearch, kind, 12) for kind in (sizes.reals, mixed, sizes.order)),
    *((strategy, mixed, 12) for strategy in (dl.CompactGA, dl.ECGA)),
    (dl.ECGA, front, 40),
    (dl.MessyGA, sizes.bits, 40),
    (dl.ICGA, partial_bits, 40),
]


def milliseconds(strategy, kind, count):
    """Wall time for each evaluation in each way, the cheap fitness function included; and for one explain."""
    genes, score = kind(count, np.random.default_rng(0))
    fitness = score if kind is front else lambda x: (score(x),)
    individual = TwoObjectives if kind is front else harness.Individual

    def timed(budget=EVALUATIONS, **options):
        toolbox = harness.toolbox_for(strategy(genes, seed=0), fitness, individual)
        began = time.perf_counter()
        _, log = dl.eaGenerateUntil(toolbox, budget, verbose=False, **options)
        return 1000 * (time.perf_counter() - began) / log[-1]["evals"]

    def in_deaps_loop():
        toolbox = harness.toolbox_for(strategy(genes, seed=0), fitness, individual)
        began, calls = time.perf_counter(), 0
        while calls < EVALUATIONS:
            calls += algorithms.eaGenerateUpdate(toolbox, 1, verbose=False)[1][0]["nevals"]
        return 1000 * (time.perf_counter() - began) / calls

    warnings.simplefilter("ignore")
    # The first run pays for the imports.
    timed(30)
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(4) as pool:
        path = Path(folder, "run.jsonl")
        costs = [in_deaps_loop(), timed(), timed(checkpoint=path), timed(checkpoint=path)]
        costs += [timed(workers=2), timed(executor=pool)]
        began = time.perf_counter()
        str(dl.explain(path))
        return *costs, 1000 * (time.perf_counter() - began)


def interfaces():
    rows = [
        (strategy.__name__, kind.__name__.replace("partial_", ""), size, *milliseconds(strategy, kind, size))
        for strategy, kind, usual in JOBS
        for size in (usual, 10 * usual)
    ]
    ways = ["eaGenerateUpdate", "eaGenerateUntil", "checkpoint", "resume", "workers=2", "4 threads"]
    title = f"Milliseconds for each of the first {EVALUATIONS} evaluations"
    harness.print_table(title, ["strategy", "job", "genes", *ways, "one explain"], rows)


if __name__ == "__main__":
    harness.run_sections(__doc__, [interfaces])
