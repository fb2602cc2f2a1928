"""Every picture of linkage and progress, written to the folder given, or else to the current one."""

import random
import sys
from pathlib import Path

from deap import base, creator
from matplotlib import pyplot
from traps import main as run_ecga
from traps import traps

import deap_linkage as dl


def run(strategy, evaluate, budget):
    toolbox = base.Toolbox()
    toolbox.register("generate", strategy.generate, creator.Individual)
    toolbox.register("update", strategy.update)
    toolbox.register("evaluate", evaluate)
    return dl.eaGenerateUntil(toolbox, budget, verbose=False)[1]


def main(folder):
    crossover = run_ecga()
    figure, axes = pyplot.subplots(1, 3, figsize=(16, 5.4), layout="constrained")
    dl.plotLinkageHistory(crossover.history, axes[0])
    dl.plotLinkageMatrix(crossover.linkage, axes[1])
    dl.plotLinkageGraph(crossover.linkage, axes[2])
    figure.savefig(folder / "linkage.png", dpi=80)

    random.seed(1)
    figure, axes = pyplot.subplots(1, 2, figsize=(12, 4.5), layout="constrained")
    logbooks = {
        kind.__name__: run(kind(40), traps, 8000) for kind in (dl.LinkageSearch, dl.ECGA, dl.CompactGA)
    }
    dl.plotProgress(logbooks, axes[0]).set_title("Ten scattered traps")
    compact = dl.CompactGA(24, popsize=60)
    run(compact, dl.benchmarks.onemax, 8000)
    dl.plotProbabilities(compact, axes[1])
    figure.savefig(folder / "progress.png", dpi=80)


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "."))
