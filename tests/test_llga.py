import math
import pickle
import random
from copy import deepcopy

import numpy as np
import pytest
from deap import base, tools
from hypothesis import given
from hypothesis import strategies as st

import deap_linkage as dl
from benchmarks import newman

from .helpers import Ring

SHAPES = st.tuples(st.lists(st.integers(1, 4), min_size=1, max_size=8), st.integers(0, 12), st.booleans())


def rings(shape, seed):
    random.seed(seed)
    sizes, introns, expression = shape
    return [dl.initRing(Ring, [range(size) for size in sizes], introns, expression) for _ in range(2)]


def rotations(genes):
    return [genes[start:] + genes[:start] for start in range(len(genes))]


@given(SHAPES, st.integers(0, 999))
def test_a_child_is_a_stretch_of_the_donor_and_then_the_recipient(shape, seed):
    donor, recipient = rings(shape, seed)
    recipient.fitness.values = (1,)
    before, child = (list(donor), list(recipient)), dl.splice(donor, recipient)

    def identity(gene):
        return gene if shape[2] else gene[0]

    def explains(length):
        taken = set(map(identity, child[:length]))
        rest = [gene for gene in recipient if identity(gene) not in taken]
        from_donor = any(each[:length] == child[:length] for each in rotations(donor))
        return from_donor and child[length:] in (rotations(rest) or [[]])

    assert sorted(map(identity, child)) == sorted(map(identity, donor))
    assert any(map(explains, range(1, len(child) + 1)))
    assert (donor, recipient) == before and recipient.fitness.valid and not child.fitness.valid


@given(SHAPES, st.integers(0, 999))
def test_operators_work_in_place_and_leave_rings_whole(shape, seed):
    first, second = rings(shape, seed)
    assert list(map(id, dl.cxSplice(first, second))) == [id(first), id(second)]
    before, (mutant,) = dl.express(first), dl.mutFlipAllele(first, 1.0)
    after = dl.express(pickle.loads(pickle.dumps(mutant)))
    assert mutant is first
    assert [new != old for new, old in zip(after, before, strict=True)] == [size > 1 for size in shape[0]]


@given(
    st.permutations(range(12)),
    st.sets(st.integers(0, 11), min_size=1),
    st.sampled_from(["largest-gap", "squared-gaps"]),
)
def test_linkage_does_not_depend_on_rotation(loci, block, metric):
    values = {
        dl.ringLinkage(dl.Ring(each), block, metric) for each in rotations([(locus, 0) for locus in loci])
    }
    assert len(values) == 1


def test_both_metrics_by_hand():
    ring = dl.Ring((locus, 1) for locus in range(150))
    assert dl.ringLinkage(ring, (0, 1, 2, 3)) == pytest.approx(146 / 150)
    assert dl.ringLinkage(ring, (0, 50), "squared-gaps") == pytest.approx(5 / 9)


def test_the_first_allele_is_expressed():
    ring = Ring([(1, "b"), (-1, None), (0, 0), (1, "a"), (0, 1)])
    assert dl.express(ring) == [0, "b"]
    assert dl.express(dl.mutFlipAllele(ring, 1)[0]) == [1, "a"]


def test_hand_built_rings_mutate_and_mate():
    first, second = Ring([[1, True], [0, False]]), Ring([(0, True), (1, True)])
    assert repr(dl.express(dl.mutFlipAllele(first, 1)[0])) == "[True, False]"
    assert {locus for locus, _ in dl.splice(first, second)} == {0, 1}
    assert dl.mutFlipAllele(Ring([(0, "a")]), 1, alleles=["ab"])[0] == [(0, "b")]
    with pytest.raises(ValueError, match="alleles="):
        dl.mutFlipAllele(Ring([(0, "a")]), 1)


def test_expressed_passes_arguments_and_works_around_a_penalty():
    toolbox = base.Toolbox()
    toolbox.register("evaluate", lambda values, bonus: (sum(values) + bonus,), bonus=10)
    assert dl.Expressed(lambda weight, values: weight * sum(values))(3, Ring([(0, 1)])) == 3
    toolbox.decorate("evaluate", tools.DeltaPenalty(lambda values: values[0], -5, sum), dl.Expressed)
    assert [toolbox.evaluate(Ring([(1, 1), (0, first)])) for first in (1, 0)] == [(12,), (-6,)]


def test_a_hall_of_fame_holds_one_rotation():
    hall = tools.HallOfFame(5, dl.sameExpression)
    population = list(map(Ring, rotations([(0, 1), (1, 0), (2, 1)])))
    for ring in population:
        ring.fitness.values = (2,)
    hall.update(population)
    assert len(hall) == 1


@pytest.mark.parametrize("optimal", [1, [1] * 4, all])
def test_statistics_per_block_and_over_optimal_rings(optimal):
    population = [Ring([(0, 1), (1, 1), (2, 0), (3, 0)]), Ring([(0, 0), (2, 1), (1, 1), (3, 0)])]
    blocks = [(0, 1), (2, 3)]
    stats = tools.MultiStatistics(
        all=dl.LinkageStatistics(blocks), best=dl.LinkageStatistics(blocks, optimal=optimal)
    )
    record = stats.compile(population)
    assert record["all"] == {"avg": (0.375, 0.375), "min": (0.25, 0.25), "max": (0.5, 0.5)}
    assert record["best"]["avg"][0] == 0.5 and math.isnan(record["best"]["avg"][1])


@pytest.mark.parametrize("by_hand", [False, True])
@pytest.mark.parametrize("expression", [False, True])
@pytest.mark.parametrize("damage", [tools.cxTwoPoint, lambda ring, _: tools.mutUniformInt(ring, 0, 1, 0.5)])
def test_a_damaged_ring_names_the_cause(damage, expression, by_hand):
    first, second = (dl.initRing(Ring, 30, 10, expression) for _ in range(2))
    first = Ring(list(first)) if by_hand else deepcopy(first)
    damage(first, second)
    with pytest.raises(ValueError, match="Use dl.cxSplice"):
        dl.express(first)


def test_other_bad_input_is_named():
    with pytest.raises(ValueError, match="different loci"):
        dl.cxSplice(dl.initRing(Ring, 4), dl.initRing(Ring, 5))
    with pytest.raises(ValueError, match=r"loci \[9\]"):
        dl.ringLinkage(dl.initRing(Ring, 4), (0, 9))
    with pytest.raises(ValueError, match="metric"):
        dl.LinkageStatistics([(0, 1)], metric="gap")
    with pytest.raises(TypeError, match="dl.Ring"):
        dl.express([0, 1])


def test_experiment_two_climbs_as_reported():
    means = np.mean([newman.experiment("II", seed) for seed in range(4)], axis=0)[:, 0]
    assert means[[0, -1]] == pytest.approx([0.51, 0.87], abs=0.05)
