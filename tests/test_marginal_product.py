import itertools
import math
import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import deap_linkage as dl
from deap_linkage.models import counting


def cells(rows, group):
    return math.prod(len(set(rows[:, gene])) for gene in group)


def complexity(rows, group):
    counts = Counter(map(tuple, rows[:, list(group)])).values()
    data = -sum(count * math.log2(count / len(rows)) for count in counts)
    return math.log2(len(rows) + 1) * (cells(rows, group) - 1) + data


def naive_partitions(rows, groups, cap):
    """Every partition that steepest merging can end in, with each tie broken each way."""
    savings = {
        (a, b): complexity(rows, a) + complexity(rows, b) - complexity(rows, a + b)
        for a, b in itertools.combinations(groups, 2)
        if len(a + b) <= cap and cells(rows, a + b) <= len(rows)
    }
    best = max(savings.values(), default=0)
    if best < 1e-7:
        yield tuple(sorted(groups))
        return
    for (a, b), saving in savings.items():
        if saving > best - 1e-7:
            yield from naive_partitions(
                rows, [g for g in groups if g not in (a, b)] + [tuple(sorted(a + b))], cap
            )


def dependent_rows(seed, count, sizes):
    rng = np.random.default_rng(seed)
    rows = rng.integers(sizes, size=(count, len(sizes)))
    for gene in range(1, len(sizes)):
        copied = rng.random(count) < rng.random()
        rows[copied, gene] = rows[copied, rng.integers(gene)] % sizes[gene]
    return rows[rng.integers(count, size=count)].astype(np.uint8)


def fit(rows, sizes, **options):
    model = dl.MarginalProductModel(**options)
    model.fit(rows, np.array(sizes), np.random.default_rng(0))
    return model


@given(
    st.integers(0, 999),
    st.integers(1, 300),
    st.lists(st.integers(1, 4), min_size=1, max_size=9),
    st.integers(1, 9),
)
def test_search_matches_the_naive_one(seed, count, sizes, cap):
    rows = dependent_rows(seed, count, sizes)
    model = fit(rows, sizes, max_group_size=cap)
    assert model.groups in naive_partitions(rows, [(gene,) for gene in range(len(sizes))], cap)
    assert model.combined_complexity == pytest.approx(
        sum(complexity(rows, g) for g in model.groups), abs=1e-6
    )


def test_counting_in_blocks_changes_nothing(monkeypatch):
    sizes = np.array([2, 3, 4, 2, 5])
    rows = dependent_rows(1, 200, sizes)
    whole = counting.Sample(rows, sizes).shared_bits()
    monkeypatch.setattr(counting.blocks, "__defaults__", (40,))
    assert counting.Sample(rows, sizes).shared_bits() == pytest.approx(whole)


@pytest.mark.parametrize("count", [1000, 337])
def test_samples_follow_the_tables_and_groups_are_independent(count):
    sizes = [2, 3, 4, 2, 3, 2]
    model, rng = fit(dependent_rows(3, 1000, sizes), sizes, max_group_size=3), np.random.default_rng(1)
    samples = np.vstack([model.sample(count, rng) for _ in range(30)])
    assert 1 < len(model.groups) < 6
    for group, table in zip(model.groups, model.tables, strict=True):
        seen = Counter(map(tuple, samples[:, list(group)].tolist()))
        assert {key: n / len(samples) for key, n in seen.items()} == pytest.approx(table, abs=0.003)
    assert abs(np.corrcoef(samples[:, model.groups[0][0]], samples[:, model.groups[1][0]])[0, 1]) < 0.04


def test_the_papers_population_of_zeros_and_ones_takes_one_bit_each():
    model = fit(np.array([[0] * 4, [1] * 4] * 200, np.uint8), [2] * 4)
    assert str(model) == "[0-3]"
    assert model.data_complexity == pytest.approx(400)
    assert model.tables == [{(0, 0, 0, 0): 0.5, (1, 1, 1, 1): 0.5}]


def test_a_subsample_picks_the_groups_and_everyone_fills_the_tables():
    rows = np.array([[0] * 4] * 701 + [[1] * 4] * 299, np.uint8)
    model = fit(rows, [2] * 4, subsample=7)
    assert max(map(len, model.groups)) <= 2
    assert all(sorted(table.values()) == [0.299, 0.701] for table in model.tables)


def test_linkage_prints_in_the_papers_notation_and_pickles():
    linkage = dl.Linkage([(27, 4, 7), (0, 1, 2, 3), (5, 6, 15), (25,)], [1, 2, 3, 0])
    assert str(linkage) == "[0-3] [4 7 27] [5-6 15] [25]"
    copy = pickle.loads(pickle.dumps(dl.Linkage([(1, 0)], [2.5], "ab")))
    assert (str(copy), copy.strengths) == ("[a, b]", (2.5,))
    assert dl.Linkage.maximal({(0, 1): 5, (0, 1, 2): 1, (2, 3): 2}).strengths == (5, 2)
