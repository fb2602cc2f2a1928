"""What the benchmarks share: DEAP classes, runs to a target, parallel repeats and tables."""

import argparse
import math
import multiprocessing
import random
import re
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
from deap import base, creator
from tqdm import tqdm

import deap_linkage as dl
from deap_linkage.search import engine

creator.create("BenchmarkFitness", base.Fitness, weights=(1.0,))
creator.create("BenchmarkList", list, fitness=creator.BenchmarkFitness)
creator.create("BenchmarkRing", dl.Ring, fitness=creator.BenchmarkFitness)
Fitness, Individual, Ring = creator.BenchmarkFitness, creator.BenchmarkList, creator.BenchmarkRing


def parser(description, runs):
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--runs", type=int, default=runs, help="seeds for each figure")
    options.add_argument("--first-seed", type=int, default=0)
    options.add_argument("--figures", type=Path, default=Path("docs/figures"), help="where plots go")
    return options


def seeds(options):
    return range(options.first_seed, options.first_seed + options.runs)


def save(figure, options, name):
    options.figures.mkdir(parents=True, exist_ok=True)
    figure.savefig(options.figures / name, dpi=90)
    print(f"Wrote {options.figures / name}")


def toolbox_for(strategy, evaluate, kind=Individual):
    toolbox = base.Toolbox()
    toolbox.register("generate", strategy.generate, kind)
    toolbox.register("update", strategy.update)
    toolbox.register("evaluate", evaluate)
    return toolbox


def random_population(count, length, values=2, kind=Individual):
    return [kind(random.choices(range(values), k=length)) for _ in range(count)]


def solve(strategy, problem, budget):
    """Run until the problem notes its target. Return the evaluations that took, or infinity, and the log."""
    _, log = dl.eaGenerateUntil(
        toolbox_for(strategy, problem), budget, callback=lambda _: problem.solved_at, verbose=False
    )
    return problem.solved_at or math.inf, log


@contextmanager
def without(part):
    """LinkageSearch with the part of this name, or none, given no evaluations."""
    with ExitStack() as stack:
        if part is not None:
            kind = getattr(engine, part)
            # A subclass is another part, and keeps working.
            stack.enter_context(
                mock.patch.object(engine, part, type(part, (kind,), _IDLE.get(part, _IDLE[None])))
            )
        yield


def _skip_grouping(grouping):
    grouping.is_dense, grouping.groups = True, [()]


def _skip_probing(probing):
    probing.view.known.is_inexact = probing.view.known.has_climbed


_IDLE = {
    None: {"task": lambda _: None, "leads": False},
    "Guided": {"task": lambda _: None, "leads": property(lambda part: part._context.record.best is None)},
    "Grouping": {"task": _skip_grouping},
    "Probing": {"task": _skip_probing},
}


def over_seeds(function, cases, seeds):
    """``{case: [function(*case, seed) for seed in seeds]}``, on every core and with a progress bar."""
    jobs = [(*case, seed) for case in cases for seed in seeds]
    with ProcessPoolExecutor() as pool:
        done = pool.map(function, *zip(*jobs, strict=True))
        results = iter(list(tqdm(done, function.__name__, len(jobs), leave=False, disable=None)))
    return {case: [next(results) for _ in seeds] for case in cases}


def _with_peak_megabytes(function, *args):
    result = function(*args)
    # Unlike ru_maxrss, this peak is not inherited from the parent process.
    return result, int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def in_new_process(function, *args):
    """The function's result, and the process's peak megabytes. Linux only."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak_megabytes, function, *args).result()


def geometric_mean(values):
    return float(np.exp(np.log(values).mean()))


def print_table(title, header, rows):
    """Print Markdown, ready for the docs."""
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(_cell, row)) + " |", flush=True)


def _cell(value):
    if isinstance(value, str):
        return value
    if not math.isfinite(value):
        return "failed"
    return f"{value:,.0f}" if abs(value) >= 100 or isinstance(value, int) else f"{value:.3g}"


def run_sections(description, sections, runs=None):
    """Run the sections named on the command line, or all. With ``runs``, each is passed the options."""
    named = {section.__name__: section for section in sections}
    command = parser(description, runs) if runs else argparse.ArgumentParser(description=description)
    command.add_argument("--only", nargs="+", choices=named, default=named)
    options = command.parse_args()
    for name in options.only:
        named[name](*[options] if runs else [])
