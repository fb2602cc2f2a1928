"""Tune a model's categorical options on a budget, with parallel workers and a checkpoint.

Kill it at any moment and run it again: it goes on from tuning.db in the current folder.
"""

from multiprocessing import Pool

from deap import base, creator
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

import deap_linkage as dl

creator.create("FitnessMin", base.Fitness, weights=(-1.0,))
creator.create("Individual", list, fitness=creator.FitnessMin)
features, labels = load_wine(return_X_y=True)
WORKERS = 2
OPTIONS = {
    "scaler": (None, StandardScaler, MinMaxScaler, RobustScaler),
    "n_neighbors": (1, 3, 5, 9, 15, 25, 41),
    "weights": ("uniform", "distance"),
    "metric": ("euclidean", "manhattan", "chebyshev", "cosine", "canberra"),
}


def error_rate(individual):
    options = dict(zip(OPTIONS, individual, strict=True))
    scaler = options.pop("scaler")
    model = make_pipeline(scaler and scaler(), KNeighborsClassifier(**options))
    return 1 - cross_val_score(model, features, labels, cv=5).mean()


def main():
    strategy = dl.LinkageSearch(OPTIONS, lambda_=WORKERS, seed=1)
    toolbox = base.Toolbox()
    toolbox.register("generate", strategy.generate, creator.Individual)
    toolbox.register("update", strategy.update)
    toolbox.register("evaluate", error_rate)
    with Pool(WORKERS) as pool:
        toolbox.register("map", dl.ChunkedMap(pool.map, WORKERS))
        (best, *_), log = dl.eaGenerateUntil(toolbox, max_evals=80, checkpoint="tuning.db", verbose=False)
    print(f"Error rate {best.fitness.values[0]:.3f} after {log[-1]['evals']} evaluations with")
    for name, value in zip(OPTIONS, best, strict=True):
        print(f"  {name} = {getattr(value, '__name__', value)}")


if __name__ == "__main__":
    main()
