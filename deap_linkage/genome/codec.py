"""Between genomes and matrices of codes: gene ``g`` with code ``c`` is ``alphabets[g][c]``."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set, Sized
from contextlib import suppress
from itertools import chain, cycle, islice
from numbers import Number, Real
from operator import getitem
from typing import Any

import numpy as np

from .. import limits
from ..models.base import code_type
from ..models.counting import blocks, starts_of
from .individuals import Individual, describe, genes_of

Alphabet = tuple[Hashable, ...]
#: A number of bits, each gene's values, or a mapping from gene names to their values.
Genes = int | Iterable[Iterable[Hashable]] | Mapping[str, Iterable[Hashable]]

_EXAMPLE = '[("sgd", "adam"), range(5), (False, True)]'
_COARSEN = "Round the gene to fewer values, or split it into several genes."


class Codec:
    """Each gene's values, and the conversion of whole batches of genomes."""

    def __init__(self, alphabets: Sequence[Alphabet]) -> None:
        self.alphabets = tuple(alphabets)
        self.sizes = np.fromiter(map(len, alphabets), np.intp)
        self.starts, self.dtype = starts_of(self.sizes), code_type(self.sizes)
        self._values = np.fromiter(chain.from_iterable(alphabets), object)
        codes = {
            alphabet: {value: code for code, value in enumerate(alphabet)} for alphabet in set(alphabets)
        }
        self._codes = [codes[alphabet] for alphabet in alphabets]

    def __len__(self) -> int:
        return len(self.alphabets)

    @property
    def space(self) -> int:
        """How many different genomes there are."""
        return math.prod(self.sizes.tolist())

    def encode(self, genomes: Sequence[list]) -> np.ndarray:
        length = len(self.alphabets)
        with suppress(KeyError, TypeError):
            if all(len(genes) == length for genes in genomes):
                codes = map(getitem, cycle(self._codes), chain.from_iterable(genomes))
                return np.fromiter(codes, self.dtype, len(genomes) * length).reshape(-1, length)
        raise self.misfit(genomes)

    def misfit(self, genomes: Sequence[list]) -> ValueError:
        """The error that says why these genomes cannot be encoded."""
        for genes in genomes:
            if len(genes) != len(self):
                return ValueError(
                    f"The genome {describe(genes)} has {len(genes)} genes, not {len(self)}. "
                    "Every individual must have the same length."
                )
        gene, value = next(
            (gene, value)
            for genes in genomes
            for gene, value in enumerate(genes)
            if value not in self.alphabets[gene]
        )
        return ValueError(
            f"Gene {gene} is {value!r}, which is not among its declared values "
            f"{describe(self.alphabets[gene])}. Declare that value too."
        )

    def decode(self, rows: np.ndarray) -> list[list]:
        genomes = []
        for part in blocks(*rows.shape):
            genomes += self._values.take(rows[part] + self.starts).tolist()
        return genomes

    def probes(self) -> list[list]:
        """A few genomes that hold every value between them."""
        return self.decode(np.arange(self.sizes.max())[:, None] % self.sizes)


def declared(genes: Genes) -> Codec:
    """The codec of a strategy's ``genes`` argument."""
    if isinstance(genes, Number):
        count = limits.whole("The number of genes", genes)
        limits.check_size("genes", count, limits.MAX_GENES, "Split the problem.")
        return Codec([(0, 1)] * count)
    if isinstance(genes, str | bytes) or not isinstance(genes, Iterable):
        raise TypeError(f"genes must be a number of bits, or each gene's values as in {_EXAMPLE}.")
    listed = _at_most(genes.values() if isinstance(genes, Mapping) else genes, "genes", limits.MAX_GENES)
    if not listed:
        raise ValueError(f"genes is empty. Give a number of bits, or each gene's values as in {_EXAMPLE}.")
    total = sum(
        min(len(values), limits.MAX_VALUES_PER_GENE) for values in listed if isinstance(values, Sized)
    )
    limits.check_size("values over all genes", total, limits.MAX_VALUES, _COARSEN)
    labels = map(repr, genes) if isinstance(genes, Mapping) else map(str, range(len(listed)))
    return Codec(list(map(_alphabet, labels, listed)))


def _at_most(items: Iterable, what: str, limit: int) -> list:
    listed = list(islice(items, limit + 1))
    size = len(items) if isinstance(items, Sized) else len(listed)
    limits.check_size(what, size, limit, "Split the problem." if what == "genes" else _COARSEN)
    return listed


def _alphabet(gene: str, values: Any) -> Alphabet:
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        count = f", or range({values}) for that many" if isinstance(values, int) else ""
        raise TypeError(
            f"Gene {gene} is declared as {values!r}, where a list of its values was expected, as in "
            f"{_EXAMPLE}. Write [{values!r}] for a gene with that one value{count}."
        )
    listed = _at_most(values, f"values for gene {gene}", limits.MAX_VALUES_PER_GENE)
    if isinstance(values, np.ndarray):
        listed = values.tolist()
    elif isinstance(values, Set):
        # A set's order changes between processes, and a seeded run must not.
        listed.sort(key=repr)
    if not listed:
        raise ValueError(f"Gene {gene} has no values. Give it at least one.")
    if len(_distinct(gene, listed)) < len(listed):
        raise ValueError(
            f"Gene {gene} has repeated values: {describe(listed)}. List each once; "
            "1, 1.0 and True are the same value to Python."
        )
    return tuple(listed)


def _distinct(gene: int | str, values: Iterable) -> Alphabet:
    try:
        return tuple(dict.fromkeys(values))
    except TypeError as error:
        raise TypeError(
            f"Gene {gene} has an unhashable value ({error}). Use a tuple in place of a list or dict, "
            "and keep each individual a flat sequence of genes."
        ) from None


def observed(individuals: Sequence[Individual]) -> tuple[Codec, np.ndarray]:
    """The codec of the values that these individuals hold, and their rows."""
    if len(individuals) == 0:
        raise ValueError("The population is empty. Select at least one individual to learn from.")
    # A selection holds the same objects many times over.
    unique = {id(individual): individual for individual in individuals}
    lengths = set(map(len, unique.values()))
    if len(lengths) > 1 or 0 in lengths:
        raise ValueError(
            f"Genomes have lengths {describe(sorted(lengths))}. Give every individual the same length, "
            "of at least one gene; pad shorter ones with a value such as None."
        )
    limits.check_linkable(lengths.pop(), 0)
    genomes = [genes_of(individual) for individual in unique.values()]
    alphabets = [_distinct(gene, values) for gene, values in enumerate(zip(*genomes, strict=True))]
    _refuse_real_values(alphabets, len(genomes))
    for gene, alphabet in enumerate(alphabets):
        limits.check_size(f"values for gene {gene}", len(alphabet), limits.MAX_VALUES_PER_GENE, _COARSEN)
    limits.check_linkable(len(alphabets), sum(map(len, alphabets)))
    codec, place = Codec(alphabets), {key: index for index, key in enumerate(unique)}
    return codec, codec.encode(genomes)[[place[id(individual)] for individual in individuals]]


def _refuse_real_values(alphabets: list[Alphabet], individuals: int) -> None:
    """Nearly every value distinct is strong evidence in fractions, and weak evidence in other values."""
    if individuals < 3:
        return
    scattered = [gene for gene, values in enumerate(alphabets) if len(values) > 0.9 * individuals]
    fractional = [
        gene for gene in scattered if all(isinstance(value, Real) and value % 1 for value in alphabets[gene])
    ]
    # Genes over one grid of fractions share their values, and real-valued genes never do.
    values = [value for gene in fractional for value in alphabets[gene]]
    if len(set(values)) >= max(20, 0.9 * len(values)) or (scattered and individuals >= 100):
        gene = (fractional or scattered)[0]
        raise ValueError(
            f"Gene {gene} looks real-valued: nearly every individual has a value of its own "
            f"({len(alphabets[gene])} among {individuals}). Linkage learning needs bits or categories. "
            "Round the gene to a few values, or use deap.cma for continuous problems."
        )
