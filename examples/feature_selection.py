"""Choose features of scikit-learn's breast cancer data, and score the choice on held-out rows."""

import random

import numpy as np
from deap import base, creator
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.naive_bayes import GaussianNB

import deap_linkage as dl

creator.create("FitnessMax", base.Fitness, weights=(1.0,))
creator.create("Individual", list, fitness=creator.FitnessMax)
data = load_breast_cancer()
train, held_out, train_labels, held_out_labels = train_test_split(
    data.data, data.target, stratify=data.target, random_state=0
)


def accuracy(keep):
    if not any(keep):
        # With no features, the best that a model can do is name the commonest class.
        return np.bincount(train_labels).max() / len(train_labels)
    return cross_val_score(GaussianNB(), train[:, keep], train_labels, cv=5).mean() - 0.001 * sum(keep)


def held_out_accuracy(keep):
    return GaussianNB().fit(train[:, keep], train_labels).score(held_out[:, keep], held_out_labels)


def main():
    random.seed(1)
    strategy = dl.LinkageSearch(dict.fromkeys(data.feature_names, (False, True)))
    toolbox = base.Toolbox()
    toolbox.register("generate", strategy.generate, creator.Individual)
    toolbox.register("update", strategy.update)
    toolbox.register("evaluate", accuracy)
    (best, *_), _ = dl.eaGenerateUntil(toolbox, max_evals=500, verbose=False)

    print("Kept:", ", ".join(data.feature_names[best]))
    print(f"Held-out accuracy with these {sum(best)} features: {held_out_accuracy(best):.3f}")
    print(f"Held-out accuracy with all {len(best)} features: {held_out_accuracy([True] * len(best)):.3f}")


if __name__ == "__main__":
    main()
