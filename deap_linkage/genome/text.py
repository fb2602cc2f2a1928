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
        spelled: dict[int, dict[Hashable, str]] = {}
        for values in codec.alphabets if codec else ():
            if id(values) not in spelled:
                spelled[id(values)] = {value: self._json(value) for value in values}
        self._spellings = [spelled[id(values)] for values in codec.alphabets] if codec else []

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
        genes = json.loads(text, object_hook=lambda found: self._objects.get(found.get("object", ""), found))
        if self._codec is None:
            return genes
        # Through the codec, each value comes back as the very object that was declared.
        return self._codec.decode(self._codec.encode([list(map(hashable, genes))]))[0]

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
    """Turn the lists that JSON makes of tuples back into tuples."""
    return tuple(map(hashable, value)) if isinstance(value, list) else value
