"""Genomes as JSON, which is how the cache names them and a checkpoint stores them."""

import json
from collections.abc import Hashable
from operator import getitem
from typing import Any

import numpy as np

from .codec import Codec


class GenomeText:
    """Writes and reads genomes. A value that JSON lacks, such as a class, is written as its name."""

    def __init__(self, codec: Codec | None) -> None:
        self._codec = codec
        self._labels: dict[Hashable, str] = {}
        self._objects: dict[str, Hashable] = {}
        self._json = json.JSONEncoder(separators=(",", ":"), check_circular=False, default=self._plain).encode
        #: The declared genes as text. Writing them first numbers their objects alike in every process.
        self.declaration = self._json(None if codec is None else codec.alphabets)
        alphabets = codec.alphabets if codec else ()
        spelled = {id(values): values for values in alphabets}
        there = {key: {value: self._json(value) for value in values} for key, values in spelled.items()}
        back = {
            key: {hashable(json.loads(text)): value for value, text in each.items()}
            for key, each in there.items()
        }
        self._spellings = [there[id(values)] for values in alphabets]
        self._meanings = [back[id(values)] for values in alphabets]

    def write(self, genes: list) -> str:
        if self._codec is None:
            return self._json(genes)
        if len(genes) != len(self._spellings):
            raise self._codec.misfit([genes])
        try:
            return f"[{','.join(map(getitem, self._spellings, genes))}]"
        except (KeyError, TypeError):
            raise self._codec.misfit([genes]) from None

    def read(self, text: str) -> list:
        if self._codec is None:
            return json.loads(
                text, object_hook=lambda found: self._objects.get(found.get("object", ""), found)
            )
        # Each value comes back as the very object that was declared.
        return list(map(getitem, self._meanings, map(hashable, json.loads(text))))

    def _plain(self, value: Any) -> Any:
        if isinstance(value, np.ndarray | np.generic):
            return value.tolist()
        if not isinstance(value, Hashable):
            raise TypeError(f"The gene {value!r} is unhashable. Use numbers, strings or tuples as genes.")
        if value not in self._labels:
            name = getattr(value, "__name__", None) or getattr(value, "name", None) or type(value).__name__
            self._labels[value] = label = f"{name} #{len(self._labels)}"
            self._objects[label] = value
        return {"object": self._labels[value]}


def hashable(value: Any) -> Any:
    """Turn the lists that JSON makes of tuples back into tuples, and a stored object into its name."""
    if isinstance(value, dict):
        return value.get("object", value)
    return tuple(map(hashable, value)) if isinstance(value, list) else value
