"""Genomes that list items: what orders and subsets share."""

from __future__ import annotations

import json
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np

from .base import Space
from .individuals import describe
from .text import dumps, name_of
from .values import Values


class ItemSpace(Space):
    """An individual lists items. For ``linkage``, each item is a gene."""

    #: What a fitness may be a sum over, the cheapest to learn first.
    aspects: Sequence[int]

    def __init__(self, items: Values) -> None:
        self.items, self.length = items, len(items)
        self._values = np.fromiter(items, object, len(items))
        self.names = tuple(name_of(item) if callable(item) else str(item) for item in items)

    @abstractmethod
    def _members(self, row: np.ndarray) -> np.ndarray:
        """The codes of a row's items, in the individual's order."""

    @abstractmethod
    def terms(self, rows: np.ndarray, aspect: int) -> np.ndarray:
        """Which terms of a sum over this aspect each row has."""

    @abstractmethod
    def freedom(self, aspect: int) -> int:
        """About how many evaluations determine such a sum."""

    @abstractmethod
    def same_move_elsewhere(self, aspects: Sequence[int], rng: np.random.Generator) -> np.ndarray:
        """A row and a move of it; then for each aspect another such pair, whose terms change alike."""

    def move_names(self, row: np.ndarray, moved: np.ndarray) -> np.ndarray:
        """A number for each of these moves, from the items at its two ends."""
        changed = moved != row
        first, last = changed.argmax(axis=1), self.length - 1 - changed[:, ::-1].argmax(axis=1)
        items = self._items_at(row)
        return items[first] * self.length + items[last]

    def _items_at(self, row: np.ndarray) -> np.ndarray:
        """The item that each entry of a row is about."""
        return np.arange(self.length)

    def summer(self, weights: np.ndarray, aspect: int) -> Callable[[np.ndarray], np.ndarray]:
        """What adds up each row's terms."""
        return lambda rows: self.terms(rows, aspect) @ weights

    def _codes(self, genes: list, kind: str) -> list[int]:
        with suppress(KeyError, TypeError):
            if len(set(codes := list(map(self.items.codes.__getitem__, genes)))) == len(codes):
                return codes
        codes = []
        for item in genes:
            if (code := self.items.code_of(item)) is None:
                raise ValueError(f"{describe(genes)} is no {kind}: {item!r} is not among the items.")
            codes.append(code)
        if len(set(codes)) < len(codes):
            ((code, _),) = Counter(codes).most_common(1)
            raise ValueError(f"{describe(genes)} is no {kind}: it repeats {self.items[code]!r}.")
        return codes

    def decode(self, rows: np.ndarray) -> list[list]:
        return [self._values[self._members(row)].tolist() for row in rows]

    def examples(self) -> list[list]:
        return [list(self.items)]

    def text(self, key: bytes) -> str:
        members = self._members(np.frombuffer(key, self.dtype)).tolist()
        return f"[{','.join(map(self.items.spellings.__getitem__, members))}]"

    def parse(self, stored: list) -> bytes:
        return self.key([self.items[self.items.by_spelling[dumps(item)]] for item in stored])

    @cached_property
    def _stored_items(self) -> list:
        return [json.loads(text) for text in self.items.spellings]
