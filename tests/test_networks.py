from collections import Counter

import numpy as np
import pytest
from deap import algorithms, tools
from hypothesis import given
from hypothesis import strategies as st

import deap_linkage as dl

from .helpers import crossover_toolbox, population

NETWORKS = [dl.ChainModel(), dl.ChainModel(tree=True), dl.BayesianNetwork(), dl.BayesianNetwork(trees=False)]


def noisy_copies(parents, values):
    rng = np.random.default_rng(0)
    rows = rng.integers(values, size=(6000, len(parents)), dtype=np.uint8)
    for gene, parent in parents.items():
        if parent is not None:
            copied = rng.random(len(rows)) < 0.7
            rows[copied, gene] = rows[copied, parent]
    return rows


def fit(model, rows):
    model.fit(rows, rows.max(axis=0).astype(np.intp) + 1, np.random.default_rng(0))
    return model


def distance(rows, model):
    """Total variation between the rows and the model's samples."""
    samples = model.sample(len(rows) * 10, np.random.default_rng(1))
    true, drawn = Counter(map(bytes, rows)), Counter(map(bytes, samples))
    return sum(abs(true[key] / len(rows) - drawn[key] / len(samples)) for key in true | drawn) / 2


@pytest.mark.parametrize("values", [2, 3])
@pytest.mark.parametrize("model", NETWORKS)
def test_a_chain_is_recovered_and_sampled(model, values):
    rows = noisy_copies({2: None, 0: 2, 4: 0, 1: 4, 3: 1}, values)
    # MIMIC starts at the gene of least entropy, so make that an end of the chain.
    rows = rows[(rows[:, 2] > 0) | (np.arange(len(rows)) % 2 == 0)]
    fit(model, rows)
    edges = {frozenset((gene, parent)) for gene, parents in enumerate(model.parents) for parent in parents}
    true = set(map(frozenset, [(2, 0), (0, 4), (4, 1), (1, 3)]))
    # A greedy network may point two edges at one gene, and then needs an edge between its parents.
    assert true <= edges and len(edges - true) <= (0 if isinstance(model, dl.ChainModel) else 2)
    assert distance(rows, model) < 0.08


def test_only_the_tree_recovers_a_star():
    rows = noisy_copies({0: None, 1: 0, 2: 0, 3: 0, 4: 0}, 2)
    assert fit(dl.ChainModel(tree=True), rows).groups == ((0, 1), (0, 2), (0, 3), (0, 4))
    assert distance(rows, fit(dl.ChainModel(), rows)) > 2 * distance(
        rows, fit(dl.ChainModel(tree=True), rows)
    )


@pytest.mark.parametrize("trees", [True, False])
def test_a_network_recovers_a_gene_with_two_parents(trees):
    rows = np.random.default_rng(0).integers(2, size=(4000, 6), dtype=np.uint8)
    rows[:, 4] = rows[:, 0] & rows[:, 2]
    model = fit(dl.BayesianNetwork(trees), rows)
    assert model.groups == ((0, 2, 4), (1,), (3,), (5,))
    samples = model.sample(2000, np.random.default_rng(1))
    assert (samples[:, 4] == samples[:, 0] & samples[:, 2]).all()
    assert max(map(len, fit(dl.BayesianNetwork(trees, max_parents=1), rows).parents)) == 1


@pytest.mark.parametrize("model", NETWORKS)
@given(st.integers(0, 999), st.integers(1, 60), st.lists(st.integers(1, 5), min_size=1, max_size=7))
def test_any_population_gives_valid_samples(model, seed, count, sizes):
    rng = np.random.default_rng(seed)
    rows = rng.integers(sizes, size=(count, len(sizes)), dtype=np.uint8).repeat(
        rng.integers(1, 9, count), axis=0
    )
    model.fit(rows, np.array(sizes), rng)
    samples = model.sample(20, rng)
    assert samples.shape == (20, len(sizes)) and (samples < sizes).all()


def test_a_network_behind_the_crossover_solves_traps():
    traps, individuals = dl.benchmarks.Traps(5, 4), population(2500, 20)
    toolbox = crossover_toolbox(traps, dl.ModelCrossover(dl.BayesianNetwork()), tournsize=4)
    algorithms.eaSimple(individuals, toolbox, 1.0, 0.0, 12, verbose=False)
    assert traps.solved(tools.selBest(individuals, 1)[0]) == 5


def test_a_faulty_model_is_named():
    class Wild(dl.Model):
        def fit(self, rows, sizes, rng):
            self.length = len(sizes)

        def sample(self, count, rng):
            return np.full((count, self.length), 2)

    crossover, individuals = dl.ModelCrossover(Wild()), population(20, 5)
    crossover.estimate(individuals)
    with pytest.raises(ValueError, match="Wild.sample must return"):
        crossover.mate(*individuals[:2])
    with pytest.raises(TypeError, match="Pass an instance"):
        dl.ModelCrossover(dl.BayesianNetwork)
