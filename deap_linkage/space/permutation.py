"""Genomes that are one order of some items."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from .individuals import describe
from .items import ItemSpace
from .text import dumps
from .values import Values

SWAP, INSERT, REVERSE = range(3)
#: What a fitness may depend on in an order: which items touch, which follows which, which comes
#: earlier, and where each stands.
ASPECTS = NEIGHBOURS, SUCCESSORS, PRECEDENCE, PLACES = range(4)
_PATH = len(ASPECTS)
_SUMS = NEIGHBOURS, _PATH + NEIGHBOURS, PRECEDENCE, SUCCESSORS, _PATH + SUCCESSORS, PLACES
# Swapping two neighbours touches these many items.
_RUN = 4


class PermutationSpace(ItemSpace):
    """A row holds the code of the item at each place."""

    move_kinds, kind_priors = 3, (0.0,) * len(ASPECTS)

    def __init__(self, items: Values) -> None:
        super().__init__(items)
        self.dtype, self.count = np.min_scalar_type(self.length), math.factorial(self.length)
        self.move_count = self.length * (self.length - 1) // 2
        self.aspects = _SUMS if self.length > 2 * _RUN else ()

    @property
    def declaration(self) -> dict:
        return {"Permutation": self._stored_items}

    def lacks(self, declaration: Any) -> str | None:
        stored = declaration.get("Permutation") if isinstance(declaration, dict) else None
        if stored is None:
            return "another kind of genome"
        return None if set(map(dumps, stored)) == set(self.items.spellings) else "other items"

    def _members(self, row: np.ndarray) -> np.ndarray:
        return row

    def _items_at(self, row: np.ndarray) -> np.ndarray:
        return row.astype(np.intp)

    def encode(self, genomes: Sequence[list]) -> np.ndarray:
        rows = [self._codes(genes, "permutation") for genes in genomes]
        for genes, codes in zip(genomes, rows, strict=True):
            if len(codes) < self.length:
                missing = set(range(self.length)).difference(codes)
                raise ValueError(
                    f"{describe(genes)} is no permutation: it lacks {self.items[min(missing)]!r}."
                )
        return np.array(rows, self.dtype).reshape(-1, self.length)

    def every_row(self) -> Iterator[np.ndarray]:
        return (np.array(each, self.dtype) for each in itertools.permutations(range(self.length)))

    def random(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return rng.random((count, self.length)).argsort(axis=1).astype(self.dtype)

    def neighbours(self, rows: np.ndarray, rng: np.random.Generator, kind: int | None = None) -> np.ndarray:
        count, length = rows.shape
        if length < 2:
            return rows
        first = rng.integers(length, size=(count, 1))
        second = (first + rng.integers(1, length, size=(count, 1))) % length
        kinds = rng.integers(3, size=(count, 1)) if kind is None else np.full((count, 1), kind)
        # An insertion mostly moves one item, and sometimes a short run.
        return self.moved(rows, kinds, first, second, rng.geometric(0.7, (count, 1)))

    def moved(
        self,
        rows: np.ndarray,
        kinds: np.ndarray,
        first: np.ndarray,
        second: np.ndarray,
        run: np.ndarray | int,
    ) -> np.ndarray:
        """Swap two places, move a run from the first to the second, or reverse the stretch between."""
        places, low, high = np.arange(self.length), np.minimum(first, second), np.maximum(first, second)
        span = high - low + 1
        shift = np.minimum(run, span - 1) * np.sign(second - first)
        sources = np.where(kinds == INSERT, low + (places - low + shift) % span, low + high - places)
        inside = np.where(
            kinds == SWAP, (places == low) | (places == high), (low <= places) & (places <= high)
        )
        return np.take_along_axis(rows, np.where(inside, sources, places), axis=1)

    def cross(self, rows: np.ndarray, donors: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Keep a stretch in place, and fill in the other items in the donor's order."""
        low, high = np.sort(rng.integers(self.length + 1, size=(2, len(rows), 1)), axis=0)
        places = np.arange(self.length)
        free, their_places = (places < low) | (places >= high), np.take_along_axis(rows.argsort(1), donors, 1)
        children = rows.copy()
        children[free] = donors[np.take_along_axis(free, their_places, 1)]
        return children

    def redrawn(self, rows: np.ndarray, gene: int, rng: np.random.Generator) -> np.ndarray:
        places = (rows == gene).argmax(axis=1)[:, None]
        return self.moved(
            rows, np.full(places.shape, INSERT), places, rng.integers(self.length, size=places.shape), 1
        )

    def value_of(self, row: np.ndarray, gene: int) -> Any:
        return int((row == gene).argmax())

    @cached_property
    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        first, second = np.triu_indices(self.length, 1)
        return first, second

    @cached_property
    def feature_groups(self) -> np.ndarray:  # type: ignore[override]
        square = self.length**2
        return np.repeat(ASPECTS, [max(1, self.move_count), square, self.move_count, square])

    @property
    def feature_kinds(self) -> np.ndarray:
        return np.array(ASPECTS)

    def features(self, rows: np.ndarray) -> np.ndarray:
        features = np.hstack([self.terms(rows, each) for each in ASPECTS], dtype=np.float32)
        # A move changes about this many times more pairs' precedence than it changes neighbours.
        features[:, self.move_count + self.length**2 :][:, : self.move_count] /= math.sqrt(
            1 + self.length / 6
        )
        return features

    def distances(self, rows: np.ndarray, centre: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Nearly the same as between features, in time that is linear in the items."""
        each = weights[np.searchsorted(self.feature_groups, ASPECTS)]
        places = centre.argsort()[rows]
        steps = (np.roll(places, -1, axis=1) - places) % self.length
        shifts = np.abs(places - np.arange(self.length))
        changes = (
            (steps > 1) & (steps < self.length - 1),
            steps != 1,
            shifts / (3 + self.length / 2),
            shifts > 0,
        )
        return each @ np.array([change.sum(axis=1) for change in changes])

    def _cells(self, rows: np.ndarray, aspect: int) -> np.ndarray:
        """Each row's terms by their numbers, for the aspects in which a row has few."""
        length, rows = self.length, rows.astype(np.intp)
        if aspect == PLACES:
            return rows * length + np.arange(length)
        if aspect >= _PATH:
            # A path is a tour through one more item, which stands for its start and its end.
            rows = np.pad(rows, ((0, 0), (1, 0)), constant_values=length)
            length = length + 1
            aspect = aspect - _PATH
        after = np.concatenate([rows[:, 1:], rows[:, :1]], axis=1)
        if aspect == SUCCESSORS:
            return rows * length + after
        low, high = np.minimum(rows, after), np.maximum(rows, after)
        return low * (2 * length - low - 3) // 2 + high - 1

    def terms(self, rows: np.ndarray, aspect: int) -> np.ndarray:
        if aspect == PRECEDENCE:
            places = rows.argsort(axis=1).astype(self.dtype)
            return places.take(self.pairs[0], axis=1) < places.take(self.pairs[1], axis=1)
        length = self.length + (aspect >= _PATH)
        table = np.zeros((len(rows), length**2 if aspect % _PATH else max(1, math.comb(length, 2))), bool)
        np.put_along_axis(table, self._cells(rows, aspect), True, axis=1)
        return table

    def summer(self, weights: np.ndarray, aspect: int) -> Callable[[np.ndarray], np.ndarray]:
        if aspect == PRECEDENCE:
            return super().summer(weights, aspect)
        return lambda rows: weights.take(self._cells(rows, aspect)).sum(axis=1)

    def freedom(self, aspect: int) -> int:
        return self.move_count * (1 if aspect % _PATH in (NEIGHBOURS, PRECEDENCE) else 2) + 1

    def same_move_elsewhere(self, aspects: Sequence[int], rng: np.random.Generator) -> np.ndarray:
        first, start = self.random(1, rng)[0], int(rng.integers(self.length - _RUN + 1))
        run, rows = first[start : start + _RUN], [first]
        for aspect in aspects:
            kept = (
                run[1:-1]
                if aspect in (PRECEDENCE, PLACES)
                else run[:: -1 if aspect % _PATH == NEIGHBOURS else 1]
            )
            others = rng.permutation(np.setdiff1d(first, kept))
            at = start + 1 if aspect == PLACES else rng.integers(len(others) + 1)
            rows.append(np.insert(others, at, kept))
        swap = np.arange(self.length, dtype=self.dtype)
        swap[run[1:-1]] = run[-2:0:-1]
        return np.array([each for row in rows for each in (row, swap[row])])
