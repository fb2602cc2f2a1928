"""What each part of LinkageSearch is worth: the cost of dropping it, where it can act. Above 1, it pays."""

import numpy as np

import deap_linkage as dl

from . import harness, problems
from .field import jobs, ours, peers
from .search import on_pbo
from .untidy import UNTIDY

BUDGET = 20_000
LISTED = "Guided", "Probing", "Preferences", "Neighbours", "Repair", "Pyramid", "GuidedPyramid", "Regression"
FIELD = {
    jobs.CHOICES: ("Guided",),
    jobs.NUMBERS: ("Guided", "Grouping", "Newton", "Decomposition", "Evolution", "Walk"),
    jobs.FRONTS: ("Tracing",),
    jobs.ORDERS: ("Recovery",),
}


def cost(name, dropped, seed):
    with harness.without(dropped):
        if name == "N-Queens":
            return min(BUDGET, on_pbo(23, "linkage_search", seed)[0])
        problem = UNTIDY[name](seed) if name in UNTIDY else problems.make(name, seed)
        strategy = dl.LinkageSearch(problem.genes if name in UNTIDY else problem.length, seed=seed)
        return min(BUDGET, harness.solve(strategy, problem, BUDGET)[0])


def listed(options):
    sets = {
        "structured": problems.STRUCTURED,
        "others": (*problems.UNSTRUCTURED, "N-Queens"),
        "untidy": tuple(UNTIDY),
    }
    cases = [(name, part) for part in (None, *LISTED) for names in sets.values() for name in names]
    runs = harness.over_seeds(cost, cases, harness.seeds(options))
    rows = []
    for part in LISTED:
        ratios = {
            n: harness.geometric_mean(np.divide(runs[n, part], runs[n, None]))
            for n, each in cases
            if each == part
        }
        most = max(ratios, key=ratios.get)
        rows.append(
            (
                part,
                *(harness.geometric_mean([ratios[n] for n in names]) for names in sets.values()),
                f"{most}: {ratios[most]:.2g}",
            )
        )
    harness.print_table(f"Evaluations without it, within {BUDGET:,}", ["part", *sets, "needed most by"], rows)


def field(options):
    rows, seeds = [], harness.seeds(options)
    for names, parts in FIELD.items():
        names = jobs.available(names)
        leads = {
            p: np.array([ours.lead(n, peers.recorded(n), seeds, p, 0.6)[0] for n in names])
            for p in (None, *parts)
        }
        for part in parts:
            ratios = leads[None] / leads[part]
            rows.append(
                (part, harness.geometric_mean(ratios), f"{names[ratios.argmax()]}: {ratios.max():.2g}")
            )
    harness.print_table(
        "The lead with it against without", ["part", "its kind of job", "needed most by"], rows
    )


if __name__ == "__main__":
    harness.run_sections(__doc__, [listed, field], runs=3)
