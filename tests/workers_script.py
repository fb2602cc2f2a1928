"""Run by test_workers.py. Its classes are made inside a function, so no worker has them."""

import math
import multiprocessing
import os
import signal
import sys
import time
from pathlib import Path

from deap import base, creator, tools
from threadpoolctl import threadpool_info

import deap_linkage as dl
from deap_linkage.run import scoop_pool


def count_call():
    with open("calls", "a") as file:
        file.write(".")
        file.flush()
        return file.tell()


def main(evaluate, genes=12, budget=80, **options):
    creator.create("Fitness", base.Fitness, weights=(1.0,))
    creator.create("Individual", list, fitness=creator.Fitness)
    strategy, toolbox = dl.LinkageSearch(genes, seed=1), base.Toolbox()
    toolbox.register("generate", strategy.generate, creator.Individual)
    toolbox.register("update", strategy.update)
    toolbox.register("evaluate", evaluate)
    if genes == 12:
        toolbox.decorate(
            "evaluate", tools.DeltaPenalty(lambda each: sum(each) <= 8, 8, lambda each: sum(each) - 7)
        )
    pop, log = dl.eaGenerateUntil(toolbox, budget, keep=80, verbose=False, **options)
    print("result", pop[0].fitness.values, log[-1]["evals"], end=" ")
    return pop


def with_threads(genes):
    genes.threads = max(each["num_threads"] for each in threadpool_info())
    return (sum(genes),)


def under_scoop():
    from scoop import futures

    def evaluate(genes):
        Path(f"process {os.getpid()}").touch()
        while len(list(Path().glob("process *"))) < 3:
            time.sleep(0.02)
        time.sleep(3 if count_call() in (1, 2, 3) else 0.02)
        return (sum(genes[:8]),)

    # All three are to take part, however late a worker starts.
    scoop_pool._SECONDS_TO_TAKE_BACK = math.inf
    main(evaluate, 13, executor=futures)
    print("processes", len(list(Path().glob("process *"))))


if __name__ == "__main__":
    if sys.argv[1] == "local":
        multiprocessing.set_start_method(sys.argv[2])
        for name in "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS":
            os.environ.pop(name, None)
        print(main(lambda genes: with_threads(genes), workers=2)[0].threads <= max(1, os.cpu_count() // 2))
    elif sys.argv[1] == "dask":
        from dask.distributed import Client

        with Client(n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1") as client:
            main(lambda genes: (sum(genes),), executor=client)
    elif sys.argv[1] == "scoop":
        under_scoop()
    else:
        # A test run in a shell's background would hand down an ignored Ctrl-C.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        main(
            lambda x: time.sleep(600 if count_call() == 5 else 0.05) or sum(x),
            40,
            9999,
            workers=3,
            checkpoint="run",
        )
