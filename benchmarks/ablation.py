"""What each part of LinkageSearch is worth: the cost of dropping it, where it can act. Above 1, it pays."""

import numpy as np

import deap_linkage as dl

from . import harness, problems
from .field import jobs, ours, peers
from .search import on_pbo
from .untidy import UNTIDY

BUDGET = 20_000
LISTED = "Guided", "Probing", "Preferences", "Neighbours", "Repair", "Pyramid", "GuidedPyramid", "Regression"
#: Parts, and the jobs that last long enough for them to act.
FIELD = {
    ("Guided",): (*jobs.CHOICES, "storm", "zip", "kernelridge"),
    ("Grouping", "Newton", "Decomposition", "Evolution", "Walk"): (*jobs.NUMBERS[3:], "ripples", "plant"),
    ("Tracing",): ("twotraps", "twonk"),
    ("Recovery",): ("gr24", "nug20", "depots"),
}
FIELD_BUDGET = 2_500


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


def slowdown(without, whole):
    """The ratio of their calls to the worse final merit. A curve that ends behind is charged its length."""
    merit = min(without[-1], whole[-1])
    calls = [
        peers.calls_to(own, merit) if peers.calls_to(own, other[-1]) <= len(own) else len(own)
        for own, other in ((without, whole), (whole, without))
    ]
    return calls[0] / calls[1]


def field(options):
    rows = []
    for parts, names in FIELD.items():
        limits = {name: min(FIELD_BUDGET, jobs.make(name, 0).budget) for name in jobs.available(names)}
        cases = [(name, limit, part) for name, limit in limits.items() for part in (None, *parts)]
        runs = harness.over_seeds(ours.curve, cases, harness.seeds(options))
        curves = {
            (name, part): np.mean([c for c, _ in each], axis=0) for (name, _, part), each in runs.items()
        }
        for part in parts:
            ratios = {name: slowdown(curves[name, part], curves[name, None]) for name in limits}
            most = max(ratios, key=ratios.get)
            rows.append((part, harness.geometric_mean(list(ratios.values())), f"{most}: {ratios[most]:.2g}"))
    harness.print_table("Evaluations without it", ["part", "its field jobs", "needed most by"], rows)


if __name__ == "__main__":
    harness.run_sections(__doc__, [listed, field], runs=3)
