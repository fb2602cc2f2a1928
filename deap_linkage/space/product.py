"""Genomes of separate genes: bits, categories, integers and reals, some of them conditional."""

from __future__ import annotations

import itertools
import json
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from functools import cached_property
from operator import getitem
from typing import Any, NamedTuple

import numpy as np

from ..indexing import Indexing, blocks, code_type
from .base import Space
from .individuals import describe
from .kinds import Integer, Real
from .scale import Scale
from .text import dumps
from .values import MUTABLE, Values, is_missing, is_number

#: With more values than this, trying each in turn costs too much, and a gene is searched as a number.
MOST_STEPS = 32
# A number moves by anything from this share of its range up to a half, evenly on a log scale.
_FINEST_MOVE = 1e-3


class Condition(NamedTuple):
    """``gene`` is on while ``parent`` is, and has one of these entries in the row."""

    gene: int
    parent: int
    entries: tuple[float, ...]


class ProductSpace(Space):
    """A row holds the code of each listed gene's value, and each other number itself.

    :param conditions: Parents before their children.
    """

    def __init__(
        self,
        domains: Sequence[Values | Integer | Real],
        conditions: Sequence[Condition] = (),
        names: Sequence[str] | None = None,
    ) -> None:
        self.domains, self.conditions, self.length = tuple(domains), tuple(conditions), len(domains)
        self.names = None if names is None else tuple(names)
        #: Each listed gene's values. A short range of integers is listed too.
        self.alphabets = tuple(map(_alphabet, domains))
        #: How many values each gene lists; 1 for the others.
        self.sizes = np.fromiter((len(each) or 1 for each in self.alphabets), np.intp)
        self.listed = np.fromiter(map(bool, self.alphabets), bool)
        self.ordered = np.array([not isinstance(each, Values) or each.is_ordered for each in domains])
        #: The genes that are searched as numbers.
        self.numeric = ~self.listed | (self.ordered & (self.sizes > MOST_STEPS))
        #: Those, and the short ranges that were declared as numbers.
        self.is_number = self.numeric | [not isinstance(each, Values) for each in domains]
        self.indexing, self.scale = Indexing(self.sizes), Scale(domains, self.alphabets)
        self.dtype = code_type(self.sizes) if self.listed.all() else np.dtype(float)
        (self.variable,) = (self.scale.low < self.scale.high).nonzero()
        self.move_count = int(np.where(self.numeric, 4, self.sizes - 1)[self.variable].sum())
        self._values = np.fromiter(itertools.chain(*(each or [None] for each in self.alphabets)), object)
        self._codes = [each.codes for each in self.alphabets]
        self._unlisted = np.flatnonzero(~self.listed).tolist()
        mutable = {id(each) for each in _unique(self.alphabets) if any(isinstance(v, MUTABLE) for v in each)}
        self._mutable = [gene for gene, each in enumerate(self.alphabets) if id(each) in mutable]
        self._filler = self.scale.rows(np.full((1, self.length), 0.5))[0].astype(self.dtype)
        self._is_simple = not (self._unlisted or self._mutable or self.conditions)

    def label(self, gene: int) -> str:
        return repr(self.names[gene]) if self.names else str(gene)

    @cached_property
    def count(self) -> float:  # type: ignore[override]
        children: dict[int, list[Condition]] = {}
        for each in self.conditions:
            children.setdefault(each.parent, []).append(each)

        def settings(gene: int) -> float:
            low, high, below = self.scale.low[gene], self.scale.high[gene], children.get(gene, [])
            own = int(high - low + 1) if self.scale.whole[gene] or low == high else math.inf
            switching = {entry for each in below for entry in each.entries}
            products = (math.prod(settings(c.gene) for c in below if e in c.entries) for e in switching)
            return own - len(switching) + sum(products)

        counts = list(map(settings, set(range(self.length)) - {each.gene for each in self.conditions}))
        return math.inf if math.inf in counts else math.prod(counts)

    def active(self, rows: np.ndarray) -> np.ndarray:
        on = np.ones(rows.shape, bool)
        for genes, parents, entries in self._stacked_conditions:
            on[..., genes] = on[..., parents] & (rows[..., parents, None] == entries).any(axis=-1)
        return on

    @cached_property
    def _stacked_conditions(self) -> list[list[np.ndarray]]:
        """Conditions of one depth and one length side by side, parents before children."""
        depths: dict[int, int] = {}
        stacks: dict[tuple[int, int], list[Condition]] = {}
        for each in self.conditions:
            depths[each.gene] = depths.get(each.parent, 0) + 1
            stacks.setdefault((depths[each.gene], len(each.entries)), []).append(each)
        return [list(map(np.array, zip(*stacks[kind], strict=True))) for kind in sorted(stacks)]

    def canonical(self, rows: np.ndarray) -> np.ndarray:
        return np.where(self.active(rows), rows, self._filler) if self.conditions else rows

    def codes(self, rows: np.ndarray) -> np.ndarray:
        """The listed genes' codes, with 0 for the others."""
        return np.where(self.listed, rows, 0).astype(code_type(self.sizes)) if self._unlisted else rows

    def encode(self, genomes: Sequence[list]) -> np.ndarray:
        for genes in genomes:
            if len(genes) != self.length:
                raise ValueError(
                    f"The genome {describe(genes)} has {len(genes)} genes, not {self.length}. "
                    "Every individual must have the same length."
                )
        with suppress(KeyError, TypeError):
            codes = map(getitem, itertools.cycle(self._codes), itertools.chain.from_iterable(genomes))
            rows = np.fromiter(codes, self.dtype, len(genomes) * self.length).reshape(-1, self.length)
            return self.canonical(rows)
        if not self.listed.any() and {int, float}.issuperset(
            map(type, itertools.chain.from_iterable(genomes))
        ):
            rows = np.array(genomes, float).reshape(-1, self.length) + 0.0
            rows[
                (rows < self.scale.low)
                | (rows > self.scale.high)
                | (self.scale.whole & (rows != np.floor(rows)))
            ] = np.nan
        else:
            entries = [list(map(self.entry_of, range(self.length), genes)) for genes in genomes]
            rows = np.array(entries, float).reshape(-1, self.length)
        for index, gene in np.argwhere(np.isnan(rows) & self.active(rows)).tolist():
            domain = self.domains[gene]
            declared = describe(domain) if isinstance(domain, Values) else domain
            raise ValueError(
                f"Gene {self.label(gene)} is {genomes[index][gene]!r}, which is not among its declared "
                f"values {declared}. Declare that value too."
            )
        return self.canonical(rows).astype(self.dtype)

    def entry_of(self, gene: int, value: Any) -> float | None:
        """What a row holds for this value, or None if the gene lacks it."""
        if self.listed[gene]:
            return self.alphabets[gene].code_of(value)
        fits = not is_missing(value) and is_number(value) and not (self.scale.whole[gene] and value % 1)
        return value + 0.0 if fits and self.scale.low[gene] <= value <= self.scale.high[gene] else None

    def decode(self, rows: np.ndarray) -> list[list]:
        genomes = []
        for part in blocks(*rows.shape):
            values = self._values.take(self.codes(rows[part]) + self.indexing.starts)
            if not self._is_simple:
                for kind, genes in self._numbers:
                    values[:, genes] = rows[part, genes].astype(kind)
                for index, gene in itertools.product(range(len(values)), self._mutable):
                    # So that evaluate cannot change the declared value.
                    values[index, gene] = deepcopy(values[index, gene])
                values[~self.active(rows[part])] = None
            genomes += values.tolist()
        return genomes

    @cached_property
    def _numbers(self) -> list[tuple[type, np.ndarray]]:
        whole = self.scale.whole
        return [(int, np.flatnonzero(~self.listed & whole)), (float, np.flatnonzero(~whole))]

    def examples(self) -> list[list]:
        # Thirds show up a class that would round them.
        ends = self.scale.rows(np.array([[0.0], [1 / 3], [1.0]]).repeat(self.length, axis=1))
        steps = np.arange(max(self.sizes.max(), 3))
        rows = np.where(self.listed, steps[:, None] % self.sizes, ends[steps % 3])
        return self.decode(rows.astype(self.dtype))

    def every_row(self) -> Iterator[np.ndarray]:
        if self.count < math.inf:
            row = self.scale.low.copy()
            while True:
                yield self.canonical(row.astype(self.dtype))
                (room,) = ((row < self.scale.high) & self.active(row)).nonzero()
                if len(room) == 0:
                    return
                # Children turn before their parents, so that a gene that is off is skipped.
                gene = room[self._turn[room].argmax()]
                row = np.where(self._turn > self._turn[gene], self.scale.low, row)
                row[gene] += 1

    @cached_property
    def _turn(self) -> np.ndarray:
        turn = np.arange(self.length)
        turn[[each.gene for each in self.conditions]] = self.length + np.arange(len(self.conditions))
        return turn

    def random(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.from_units(rng.random((count, self.length)))

    def from_units(self, units: np.ndarray) -> np.ndarray:
        return self.canonical(self.scale.rows(units).astype(self.dtype))

    def neighbours(self, rows: np.ndarray, rng: np.random.Generator, kind: int | None = None) -> np.ndarray:
        if len(self.variable) == 0:
            return rows
        count, scale = len(rows), self.scale
        genes, at = self.variable[rng.integers(len(self.variable), size=count)], np.arange(count)
        old, sizes = rows[at, genes], self.sizes[genes]
        new = (old + 1 + (rng.random(count) * (sizes - 1)).astype(np.intp)) % sizes
        # Listed numbers may be only labels, so they jump as often as they step.
        (steps,) = (~self.listed[genes] | (self.ordered[genes] & (rng.random(count) < 0.5))).nonzero()
        if len(steps):
            some, before = genes[steps], old[steps]
            move = rng.normal(size=len(some)) * 0.5 * _FINEST_MOVE ** (rng.random(len(some)) ** 2)
            after = scale.rows(scale.units(before, some) + move, some)
            nudged = np.clip(before + np.sign(move), scale.low[some], scale.high[some])
            new[steps] = np.where((after == before) & scale.whole[some], nudged, after)
        moved = rows.copy()
        moved[at, genes] = new
        if self.conditions:
            fresh = scale.rows(rng.random(rows.shape)).astype(self.dtype)
            moved = np.where(self.active(rows) | (rng.random((count, 1)) < 0.5), moved, fresh)
        return self.canonical(moved)

    def cross(self, rows: np.ndarray, donors: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self.canonical(np.where(rng.random(rows.shape) < rng.random((len(rows), 1)), donors, rows))

    def redrawn(self, rows: np.ndarray, gene: int, rng: np.random.Generator) -> np.ndarray:
        rows, at = rows.copy(), np.array([gene])
        rows[:, at] = self.scale.rows(rng.random((len(rows), 1)), at)
        return self.canonical(rows)

    def value_of(self, row: np.ndarray, gene: int) -> Any:
        if not self.active(row)[gene]:
            return None
        entry = row[gene].item()
        return (
            self.alphabets[gene][int(entry)]
            if self.listed[gene]
            else int(entry)
            if self.scale.whole[gene]
            else entry
        )

    @cached_property
    def _columns(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The gene, value and height of each indicator column; and the genes with a column for their size."""
        gene_of, value_of = self.indexing.gene_of, self.indexing.value_of
        sizes = self.sizes[gene_of]
        kept = (sizes > 2) | (value_of == 1)
        height = np.where(sizes == 2, 1, math.sqrt(0.5)).astype(np.float32)
        sized = np.intersect1d(np.flatnonzero(self.ordered), self.variable)
        return gene_of[kept], value_of[kept], height[kept], sized

    @cached_property
    def feature_genes(self) -> np.ndarray:
        return np.concatenate([self._columns[0], self._columns[3]])

    @cached_property
    def feature_is_number(self) -> np.ndarray:
        return np.arange(len(self.feature_genes)) >= len(self._columns[0])

    @cached_property
    def feature_groups(self) -> np.ndarray:  # type: ignore[override]
        return np.unique(self.feature_genes + self.length * self.feature_is_number, return_inverse=True)[1]

    # A declared number's size says more than its identity. Listed numbers may be only labels.
    kind_priors = (0.0, -2.0, -2.0, 1.0)

    @cached_property
    def feature_kinds(self) -> np.ndarray:
        kinds = np.zeros(self.feature_groups.max(initial=0) + 1, np.intp)
        kinds[self.feature_groups] = 2 * self.is_number[self.feature_genes] + self.feature_is_number
        return kinds

    def features(self, rows: np.ndarray) -> np.ndarray:
        genes, values, heights, sized = self._columns
        indicators = (rows.take(genes, axis=1) == values) * heights
        if len(sized) == 0:
            return indicators
        return np.hstack([indicators, self.scale.units(rows[:, sized], sized)], dtype=np.float32)

    @cached_property
    def _spellings(self) -> list[list[str]]:
        return [each.spellings for each in self.alphabets]

    def text(self, key: bytes) -> str:
        row = np.frombuffer(key, self.dtype)
        if self._unlisted or self.conditions:
            entries = zip(self._spellings, row.tolist(), self.scale.whole, self.active(row), strict=True)
            texts: Any = (
                "null" if not on else known[int(entry)] if known else dumps(int(entry) if whole else entry)
                for known, entry, whole, on in entries
            )
        else:
            texts = map(getitem, self._spellings, row.tolist())
        return f"[{','.join(texts)}]"

    def parse(self, stored: list) -> bytes:
        if self._is_plain:
            return self.key(stored)
        return self.key(list(map(self._meaning, range(self.length), stored)))

    @cached_property
    def _is_plain(self) -> bool:
        """Whether JSON gives every value back as it is."""
        return all(text[0] not in "[{" for each in _unique(self.alphabets) for text in each.spellings)

    def _meaning(self, gene: int, stored: Any) -> Any:
        code = self.alphabets[gene].by_spelling.get(dumps(stored))
        return stored if code is None else self.alphabets[gene][code]

    @cached_property
    def declaration(self) -> list:
        lists = {id(each): json.loads(f"[{','.join(each.spellings)}]") for each in _unique(self.alphabets)}
        return [
            lists[id(alphabet)] if alphabet else {type(domain).__name__: [domain.low, domain.high]}  # type: ignore[union-attr]
            for domain, alphabet in zip(self.domains, self.alphabets, strict=True)
        ]

    def lacks(self, declaration: Any) -> str | None:
        if not isinstance(declaration, list):
            return "another kind of genome"
        if len(declaration) != self.length:
            return f"{len(declaration)} genes, and you {self.length}"
        for gene, stored in enumerate(declaration):
            if stored == self.declaration[gene]:
                continue
            if isinstance(stored, dict):
                ((kind, (low, high)),) = stored.items()
                if kind == "Real" and self.scale.whole[gene]:
                    return f"a real number for gene {self.label(gene)}"
                stored = range(low, high + 1) if self.listed[gene] else (low, high)
            for value in stored:
                if self.entry_of(gene, self._meaning(gene, value)) is None:
                    return f"the value {dumps(value)} for gene {self.label(gene)}"
        return None


def _alphabet(domain: Values | Integer | Real) -> Values:
    if isinstance(domain, Values):
        return domain
    is_short = isinstance(domain, Integer) and domain.high - domain.low < MOST_STEPS
    return Values(range(int(domain.low), int(domain.high) + 1) if is_short else ())


def _unique(alphabets: Sequence[Values]) -> list[Values]:
    """Many genes share one list of values."""
    return list({id(each): each for each in alphabets}.values())
