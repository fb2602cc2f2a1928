"""The experiments of Newman (2005), and Harik's as that report describes them, with the public operators."""

import random
import time
from math import comb

import numpy as np
from deap import algorithms, base
from matplotlib import pyplot
from scipy import stats

import deap_linkage as dl

from . import harness

GENES, BLOCK, POPULATION, GENERATIONS = 150, (0, 1, 2, 3), 500, 50
POWERS, RATES = (2, 3, 4, 5, 6, 8), (1.2, 1.5, 2.0)
ALLELES = {"optimal": (1,), "complement": (0,), "random": (0, 1)}


def random_ring(alleles):
    return dl.initRing(dl.Ring, [ALLELES[alleles]] * len(BLOCK), GENES - len(BLOCK), expression=False)


def ones(ring):
    return sum(dl.express(ring))


def linkage(ring):
    return dl.ringLinkage(ring, BLOCK)


def optimal(ring):
    return ones(ring) == len(BLOCK)


def ramp(power):
    return lambda ring: ones(ring) ** power


def as_donor_to(alleles):
    return lambda ring, selected: dl.splice(ring, random_ring(alleles))


# Name: (first population, weight in selection, child of a selected ring, the report's final linkage).
EXPERIMENTS = {
    "Ia": ("optimal", linkage, lambda ring, selected: dl.splice(ring, random.choice(selected)), "0.79"),
    "Ib": ("optimal", linkage, lambda ring, selected: ring, "above Ia"),
    "II": ("optimal", optimal, as_donor_to("complement"), "0.87"),
    "III": ("random", optimal, as_donor_to("complement"), "about 0.84"),
    "IV": ("random", optimal, as_donor_to("random"), "a rise of 0.1"),
    "Va": ("random", ramp(10), as_donor_to("random"), "much as IV"),
    "Vb": ("random", ramp(1), as_donor_to("random"), "no rise"),
    "shift": (
        "optimal",
        optimal,
        lambda ring, selected: dl.splice(random_ring("complement"), ring),
        "a rise",
    ),
}


def experiment(name, seed):
    """For each generation's selected rings: mean, least and greatest linkage, and the variance."""
    first, weight, child, _ = EXPERIMENTS.get(name) or ("random", ramp(name), as_donor_to("random"), "")
    random.seed(seed)
    population, curve = [random_ring(first) for _ in range(POPULATION)], []
    for _ in range(GENERATIONS + 1):
        selected = random.choices(population, list(map(weight, population)), k=POPULATION)
        measured = np.array(list(map(linkage, selected)))
        curve.append((measured.mean(), measured.min(), measured.max(), measured.var()))
        population = [child(ring, selected) for ring in selected]
    return curve


def selection_rate(rate, seed):
    """Harik's main experiment: a 3-bit trap on rings of 100. The optimal blocks' share and linkage."""
    random.seed(seed)
    toolbox, statistics = base.Toolbox(), dl.LinkageStatistics([(0, 1, 2)], optimal=1)
    toolbox.register("evaluate", dl.Expressed(dl.benchmarks.Traps(1, 3)))
    toolbox.register("select", dl.selFractionalTournament, rate=rate)
    toolbox.register("mate", dl.cxSplice)
    population = [dl.initRing(harness.Ring, 3, 97, expression=False) for _ in range(POPULATION)]
    curve = []
    for _ in range(GENERATIONS + 1):
        share = np.mean([ones(ring) == 3 for ring in population])
        curve.append((share, statistics.compile(population)["avg"][0]))
        algorithms.eaSimple(population, toolbox, 1.0, 0.0, 1, verbose=False)
    return curve


def children(spacing, recipient, donors_optimal, seed):
    """The chances of 0 to 4 ones in a child. A donor that is not optimal is the complement."""
    random.seed(seed)
    donors = [dl.Ring((-1 - intron, None) for intron in range(GENES - len(BLOCK))) for _ in (0, 1)]
    for allele, donor in enumerate(donors):
        for locus in BLOCK:
            donor.insert(locus * spacing, (locus, allele))
    counts = [
        ones(dl.splice(donors[random.random() < donors_optimal], random_ring(recipient))) for _ in range(2000)
    ]
    return np.bincount(counts, minlength=5) / len(counts)


def report_experiments(runs, options):
    figure, axes = pyplot.subplots(2, 4, figsize=(14, 7), sharex=True, sharey=True, layout="constrained")
    rows = []
    for ax, (name, (*_, reported)) in zip(axes.flat, EXPERIMENTS.items(), strict=True):
        mean, least, greatest, variance = np.mean(runs[name,], axis=0).T
        ax.plot(mean, label="mean")
        ax.fill_between(range(len(mean)), least, greatest, alpha=0.2, label="least to greatest")
        if name == "II":
            ax.plot(mean[0] + np.cumsum([0, *(variance / mean)[:-1]]), "--", label="Harik's skew law")
            ax.legend(loc="lower right")
        ax.set(title=f"Experiment {name}" if name != "shift" else "Harik's shift", ylim=(0.2, 1))
        rows.append((name, mean[0], mean[-1], reported))
    figure.supxlabel("generation")
    figure.supylabel("linkage of the selected rings")
    harness.print_table("Experiments", ["experiment", "first", "last", "report"], rows)
    harness.save(figure, options, "newman.png")


def report_powers(runs, ax):
    rows = []
    for power, name in ((1, "Vb"), *zip(POWERS, POWERS, strict=True), (10, "Va")):
        first, last = np.array(runs[name,])[:, [0, -1], 0].T
        share = 4**power / sum(comb(4, count) * count**power for count in range(5))
        rows.append((power, share, (last - first).mean(), f"{stats.ttest_ind(last, first).pvalue:.1g}"))
    harness.print_table("Fitness power", ["power", "optimal donors at first", "rise", "p (t-test)"], rows)
    ax.plot([row[0] for row in rows], [row[2] for row in rows], "o-")
    ax.set(title="Experiment V by fitness power", xlabel="power", ylabel="rise in linkage")


def report_children(seeds, axes):
    tight, loose = 1, GENES // 4
    settings = ("complement", 1), ("random", 1), ("random", 0.5)
    cases = [(spacing, *setting) for setting in settings for spacing in (tight, loose)]
    chances = {
        case: np.mean(runs, axis=0) for case, runs in harness.over_seeds(children, cases, seeds).items()
    }
    rows = []
    for setting, reported in zip(settings, ("0.49", "0.28 (0.53, 0.25)", "0.14 (0.26, 0.12)"), strict=True):
        good, poor = chances[(tight, *setting)][4], chances[(loose, *setting)][4]
        rows.append((*setting, good, poor, good - poor, reported))
    header = ["recipient", "optimal donors", "tight", "spread", "difference", "report"]
    harness.print_table("Chance of an optimal child", header, rows)
    for ax, setting, number in zip(axes, settings, (11, 12), strict=False):
        ax.bar(np.arange(5) - 0.2, chances[(loose, *setting)], 0.4, label="spread donor")
        ax.bar(np.arange(5) + 0.2, chances[(tight, *setting)], 0.4, label="tight donor")
        ax.set(
            title=f"Figure {number}: {setting[0]} recipient", xlabel="ones in the child", ylabel="probability"
        )
        ax.legend()


def report_rates(seeds, axes):
    rows = []
    for (rate,), runs in harness.over_seeds(selection_rate, [(rate,) for rate in RATES], seeds).items():
        share, tightness = np.ma.masked_invalid(runs).mean(axis=0).T
        axes[0].plot(share, label=f"rate {rate}")
        axes[1].plot(tightness, label=f"rate {rate}")
        rows.append((rate, share[-1], tightness[0], tightness.max()))
    for ax, label in zip(axes, ("share of optimal blocks", "linkage of optimal blocks"), strict=True):
        ax.set(title="Harik's selection rates", xlabel="generation", ylabel=label)
        ax.legend()
    harness.print_table(
        "Selection rates", ["rate", "optimal at the end", "first linkage", "peak linkage"], rows
    )


def main():
    options, began = harness.parser(__doc__, runs=30).parse_args(), time.monotonic()
    seeds = harness.seeds(options)
    runs = harness.over_seeds(experiment, [(name,) for name in (*EXPERIMENTS, *POWERS)], seeds)
    report_experiments(runs, options)
    figure, axes = pyplot.subplots(2, 3, figsize=(13, 7.5), layout="constrained")
    report_powers(runs, axes[0, 0])
    report_children(seeds, axes[0, 1:])
    report_rates(seeds, axes[1, :2])
    axes[1, 2].remove()
    harness.save(figure, options, "newman_mechanisms.png")
    print(f"Took {time.monotonic() - began:.0f} s")


if __name__ == "__main__":
    main()
