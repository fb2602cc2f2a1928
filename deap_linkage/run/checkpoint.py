"""The checkpoint file: an sqlite database of every evaluation. docs/long-runs.md gives the format."""

from __future__ import annotations

import json
import os
import random
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..genome.text import hashable
from .cache import Result

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"dlck", "big")
_SCHEMA = f"""
BEGIN;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE problem (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE random_states (generation INTEGER PRIMARY KEY, state TEXT NOT NULL);
CREATE TABLE evaluations (
    id INTEGER PRIMARY KEY, generation INTEGER NOT NULL,
    genes TEXT NOT NULL, fitness TEXT NOT NULL, repaired TEXT
);
COMMIT;
"""
_SECONDS_BETWEEN_SYNCS = 1.0
_PAGE = 1000
_json = json.JSONEncoder(check_circular=False).encode


class CheckpointError(ValueError):
    """The file cannot serve this run. It is left as it was."""


class Evaluation(NamedTuple):
    """One call of the fitness function: the genes as it left them, and the values that it returned."""

    generation: int
    genes: list
    fitness: tuple[float, ...]


class Stored(NamedTuple):
    generation: int
    genome: str
    result: Result


def readCheckpoint(path: str | os.PathLike) -> list[Evaluation]:
    """Every evaluation in the checkpoint of a run that is not running now, in order."""
    if not Path(path).expanduser().is_file():
        raise FileNotFoundError(f"There is no checkpoint at {os.fspath(path)!r}.")
    with closing(Checkpoint(path, create=False)) as checkpoint:
        return [
            Evaluation(generation, list(map(hashable, json.loads(result.repaired or genome))), result.values)
            for generation, genome, result in checkpoint.stored()
        ]


def random_state() -> str:
    """Both global generators, as JSON. ``deap.cma`` draws from numpy's."""
    return json.dumps([random.getstate(), np.random.get_state()], default=np.ndarray.tolist)


class Checkpoint:
    """An open checkpoint, locked against other runs until it is closed or the process dies."""

    def __init__(self, path: str | os.PathLike, create: bool = True) -> None:
        self.path = Path(path).expanduser()
        try:
            self._db = sqlite3.connect(self.path.absolute(), timeout=0, isolation_level=None)
        except sqlite3.Error as error:
            raise self.refusal(
                f"cannot be opened ({error})", "Name a file in a folder that exists."
            ) from None
        try:
            self._prepare(create)
        except (sqlite3.Error, CheckpointError) as error:
            self._db.close()
            raise self._explain(error) from None
        self._synced = time.monotonic()

    def refusal(self, why: str, cure: str = "Use another path for this run.") -> CheckpointError:
        return CheckpointError(f"The checkpoint {str(self.path)!r} {why}. It is left as it was. {cure}")

    def _explain(self, error: Exception) -> Exception:
        if isinstance(error, CheckpointError):
            return error
        if "locked" in str(error):
            return self.refusal("is in use by another run", "Wait for that run to end, or use another path.")
        return self.refusal(f"is not a usable deap_linkage checkpoint ({error})")

    def _prepare(self, create: bool) -> None:
        # Sqlite takes a file of one byte for an empty database, and would overwrite it.
        size = self.path.stat().st_size if self.path.exists() else 0
        # Each commit writes a whole page, so small pages are faster. This affects only a new file.
        self._db.execute("PRAGMA page_size = 1024")
        self._db.execute("PRAGMA locking_mode = EXCLUSIVE")
        self._db.execute("BEGIN EXCLUSIVE" if create else "BEGIN")
        application, version, pages = (
            self._db.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("application_id", "user_version", "schema_version")
        )
        self._db.execute("ROLLBACK")
        if create and size != 1 and application == version == pages == 0:
            self._db.executescript(_SCHEMA)
        elif application != _APPLICATION_ID:
            raise self.refusal("is not a deap_linkage checkpoint")
        elif version > FORMAT_VERSION:
            raise self.refusal(f"has the newer format {version}", "Upgrade deap_linkage.")
        if (verdict := self._db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise self.refusal(f"is damaged ({verdict})", "Restore a copy, or use another path.")
        if create:
            self._db.execute("PRAGMA journal_mode = WAL")
            self._db.execute("PRAGMA synchronous = NORMAL")
        #: How many evaluations the file held when it was opened.
        self.count: int = self._db.execute("SELECT coalesce(max(id), 0) FROM evaluations").fetchone()[0]

    def close(self) -> None:
        self._db.close()

    def claim(self, **problem: str) -> None:
        """Record the problem, or refuse if the evaluations here belong to another."""
        if self.count == 0:
            self._db.executemany("INSERT OR REPLACE INTO problem VALUES (?, ?)", problem.items())
        for name, value in self._db.execute("SELECT name, value FROM problem ORDER BY name DESC").fetchall():
            if problem[name] != value:
                start = max(0, len(os.path.commonprefix([value, problem[name]])) - 40)
                theirs, yours = (
                    "..." * bool(start) + text[start : start + 80] for text in (value, problem[name])
                )
                raise self.refusal(
                    f"is from a different problem: it has the {name} {theirs}, and you {yours}"
                )

    def save_random(self, generation: int, state: str) -> None:
        self._db.execute("INSERT OR REPLACE INTO random_states VALUES (?, ?)", (generation, state))

    def restore_random(self, generation: int) -> None:
        for (state,) in self._db.execute(
            "SELECT state FROM random_states WHERE generation = ?", [generation]
        ):
            python, numpy = hashable(json.loads(state))
            random.setstate(python)
            np.random.set_state(numpy)

    def append(self, generation: int, genome: str, result: Result) -> None:
        self._db.execute(
            "INSERT INTO evaluations VALUES (NULL, ?, ?, ?, ?)",
            (generation, genome, _json(result.values), result.repaired),
        )
        # Each commit survives a kill. To survive a power cut it must reach the disk, which is slower.
        if time.monotonic() - self._synced > _SECONDS_BETWEEN_SYNCS:
            self._db.execute("PRAGMA wal_checkpoint")
            self._synced = time.monotonic()

    def stored(self) -> Iterator[Stored]:
        """The evaluations that the file held when it was opened."""
        query = "SELECT generation, genes, fitness, repaired FROM evaluations WHERE id BETWEEN ? AND ?"
        for after in range(0, self.count, _PAGE):
            page = self._db.execute(
                query + " ORDER BY id", (after + 1, min(after + _PAGE, self.count))
            ).fetchall()
            for generation, genome, fitness, repaired in page:
                yield Stored(generation, genome, Result(tuple(json.loads(fitness)), repaired))
