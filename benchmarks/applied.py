"""Problems like those that users bring, whose best value is unknown. Each gives (genes, fitness)."""

from functools import cache

import numpy as np
from sklearn import datasets
from sklearn.preprocessing import scale

from . import problems


def _feature_selection(load):
    """Leave-one-out accuracy of the nearest neighbour, less a little for each feature."""

    def build(seed):
        features, labels = load(return_X_y=True)
        some = np.random.default_rng(seed).permutation(len(labels))[:200]
        features, labels = scale(features[some]), labels[some]

        def fitness(genes):
            chosen = features[:, np.array(genes, bool)]
            distances = (chosen**2).sum(axis=1) - 2 * chosen @ chosen.T
            np.fill_diagonal(distances, np.inf)
            return float((labels[distances.argmin(axis=1)] == labels).mean() - 0.001 * sum(genes))

        return [range(2)] * features.shape[1], fitness

    return build


def _knapsack(seed):
    problem = problems.make("knapsack-100", seed)
    return [range(2)] * problem.length, lambda genes: problem(genes) / problem.target


def _configuration(seed):
    """Twenty options of 2 to 6 values. Some interact in pairs and triples, and the effects multiply."""
    rng = np.random.default_rng(seed)
    sizes = rng.integers(2, 7, 20)
    scopes = [rng.choice(20, order, replace=False) for order in [1] * 20 + [2] * 12 + [3] * 4]
    tables = [rng.normal(0, 0.05, sizes[scope]) for scope in scopes]

    @cache
    def speed(genes):
        row = np.array(genes)
        return float(
            np.exp(sum(table[tuple(row[scope])] for table, scope in zip(tables, scopes, strict=True)))
        )

    return [range(size) for size in sizes], lambda genes: speed(tuple(genes))


APPLIED = {
    "features: breast cancer": _feature_selection(datasets.load_breast_cancer),
    "features: digits": _feature_selection(datasets.load_digits),
    "knapsack of 100": _knapsack,
    "configuration": _configuration,
}
