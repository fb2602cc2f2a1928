"""LinkageSearch on a field job, with no settings."""

import contextlib
import random
import time

import numpy as np
from deap import base, creator

import deap_linkage as dl

from .. import harness
from . import jobs, more, peers  # noqa: F401 (it adds jobs)

creator.create("FieldFitness", base.Fitness, weights=(1.0, 1.0))
creator.create("FieldList", list, fitness=creator.FieldFitness)
TwoObjectives = creator.FieldList
#: A run goes on for this many budgets, if it has not yet matched the best peer.
STRETCH = 4


def genes_of(job):
    if isinstance(job.genes, jobs.Order):
        return dl.Permutation(job.genes.count)
    if isinstance(job.genes, jobs.Pick):
        return dl.Subset(*job.genes)
    kinds = {jobs.Span: dl.Real, jobs.Steps: lambda count: dl.Integer(0, count - 1), jobs.Choice: range}
    return [kinds[type(gene)](*gene) for gene in job.genes]


def search(job, seed, **options):
    """The strategy after the job's last call, and its own CPU seconds for each call."""
    strategy, spent = dl.LinkageSearch(genes_of(job), seed=seed, **options), []

    def timed(genes):
        began = time.process_time()
        values = job(genes)
        spent.append(time.process_time() - began)
        return values

    toolbox = harness.toolbox_for(
        strategy, timed, TwoObjectives if job.objectives == 2 else harness.Individual
    )
    began = time.process_time()
    with contextlib.suppress(jobs.Spent):
        is_solved = lambda _: job.landscape.digits and job.curve[-1] >= 8  # noqa: E731
        dl.eaGenerateUntil(toolbox, callback=is_solved, verbose=False)
    return strategy, (time.process_time() - began - sum(spent)) / len(spent)


def curve(name, limit, dropped, seed):
    job = jobs.make(name, seed)
    job.limit = limit
    random.seed(seed)
    with harness.without(dropped):
        _, seconds = search(job, seed)
    return np.pad(job.curve, (0, limit - len(job.curve)), "edge"), seconds


def lead(name, rows, seeds):
    """The lead over these peers' rows, the mean curve, and the CPU seconds for each call.

    The search does not know its budget, so short runs are the start of long ones, and are tried first.
    """
    budget = jobs.make(name, 0).budget
    hardest = max(float(row[-2]) for row in rows)
    for share in 0.15 if budget >= 10_000 else 0.6, 1.5, STRETCH:
        limit = int(share * budget)
        (runs,) = harness.over_seeds(curve, [(name, limit, None)], seeds).values()
        mean = np.mean([each for each, _ in runs], axis=0)
        if peers.calls_to(mean, hardest) <= limit:
            break
    return peers.lead(mean, rows), mean, np.mean([seconds for _, seconds in runs])
