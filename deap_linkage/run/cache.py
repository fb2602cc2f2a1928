"""Results already paid for. The older ones move to a temporary file, so memory stays bounded."""

import json
import sqlite3
from hashlib import blake2b
from typing import NamedTuple

_MOST_IN_MEMORY = 100_000


class Result(NamedTuple):
    values: tuple[float, ...]
    #: The genome as text, if evaluate changed it.
    repaired: str | None = None


def _digest(genome: str) -> bytes:
    return blake2b(genome.encode(), digest_size=16).digest()


class Cache:
    """Results by the text of their genomes."""

    def __init__(self) -> None:
        self._recent: dict[bytes, Result] = {}
        self._older: sqlite3.Connection | None = None
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def get(self, genome: str) -> Result | None:
        return self._find(_digest(genome))

    def add(self, genome: str, result: Result) -> Result | None:
        """Keep a genome's first result. Return the earlier one if this is not the first."""
        key = _digest(genome)
        earlier = self._find(key)
        if earlier is None:
            self._recent[key] = result
            self._count += 1
            if len(self._recent) >= _MOST_IN_MEMORY:
                self._spill()
        return earlier

    def close(self) -> None:
        if self._older is not None:
            self._older.close()

    def _find(self, key: bytes) -> Result | None:
        found = self._recent.get(key)
        if found is None and self._older is not None:
            for values, repaired in self._older.execute(
                "SELECT fitness, repaired FROM old WHERE key = ?", [key]
            ):
                return Result(tuple(json.loads(values)), repaired)
        return found

    def _spill(self) -> None:
        if self._older is None:
            # An empty name makes a private file that sqlite deletes, even after a kill.
            self._older = sqlite3.connect("")
            self._older.execute("CREATE TABLE old (key BLOB PRIMARY KEY, fitness, repaired) WITHOUT ROWID")
        rows = (
            (key, json.dumps(found.values), found.repaired) for key, found in sorted(self._recent.items())
        )
        with self._older:
            self._older.executemany("INSERT INTO old VALUES (?, ?, ?)", rows)
        self._recent = {}
