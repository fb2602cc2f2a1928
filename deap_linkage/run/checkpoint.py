"""The checkpoint file: lines of JSON that are only ever added to. docs/long-runs.md gives the format.

Any copy of it is thus a whole checkpoint of some moment, and reading it takes no lock.
"""

from __future__ import annotations

import json
import os
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

from ..record.entry import Result
from ..space.base import Keys
from ..space.text import dumps, name_of, plain, restored
from . import format_1

FORMAT_VERSION = 2
_OPENING = b'{"deap_linkage":'
_SECONDS_BETWEEN_SYNCS = 1.0

#: One line of the file.
Line = dict[str, Any]


class CheckpointError(ValueError):
    """The file cannot serve this run. What it holds is left as it was."""


class _Evaluation(NamedTuple):
    generation: int
    genes: list
    fitness: tuple[float, ...]


class Evaluation(_Evaluation):
    """One call of the fitness function: the genes as it left them, and the values that it returned."""

    #: Why it failed, if it raised, died or ran out of time.
    error: str | None = None
    #: What it left on its individual.
    attributes: dict[str, Any]


def readCheckpoint(path: str | os.PathLike) -> list[Evaluation]:
    """Every evaluation in a checkpoint, in order. The run may still be going on.

    :param path: The file that ``eaGenerateUntil`` was given, or a copy of it.
    :return: Tuples of ``generation``, ``genes`` and ``fitness``, which also have ``error`` and
        ``attributes``.
    """
    evaluations = []
    for line in Stored(path, must_exist=True).evaluations():
        genes = list(restored(line.get("repaired", line["genes"])))
        evaluations.append(evaluation := Evaluation(line["gen"], genes, tuple(line["fitness"])))
        evaluation.error, evaluation.attributes = line.get("error"), _attributes(line) or {}
    return evaluations


def _attributes(line: Line) -> dict[str, Any] | None:
    return (
        {name: restored(each) for name, each in line["attributes"].items()} if "attributes" in line else None
    )


def parsed(line: Line, space: Keys) -> tuple[bytes, Result]:
    repaired = space.parse(line["repaired"]) if "repaired" in line else None
    return space.parse(line["genes"]), Result(
        tuple(line["fitness"]), repaired, _attributes(line), line.get("error")
    )


class Stored:
    """What a checkpoint held when it was opened."""

    def __init__(self, path: str | os.PathLike, must_exist: bool = False) -> None:
        self.path = Path(path).expanduser().resolve()
        if must_exist and not self.path.is_file():
            raise FileNotFoundError(f"There is no checkpoint at {os.fspath(path)!r}.")
        self.count = self._end = 0
        #: The latest run's description, and that of the latest which began the search anew.
        self.run: Line = {}
        self.origin: Line = {}
        #: How many evaluations came before the origin.
        self.inherited = 0
        #: The global generators' states at the end of a generation, where evaluate drew from them.
        self.random_states: dict[int, Any] = {}
        #: The groups that a search has measured for itself, with their strengths.
        self.groups: list = []
        #: The lines of a file in format 1, until it is written again.
        self.converted: list[Line] | None = None
        self._retried: dict[int, Line] = {}
        self._open()

    def _open(self) -> None:
        try:
            opening = b""
            if self.path.exists():
                with self.path.open("rb") as file:
                    opening, self._end = file.read(len(_OPENING)), file.seek(0, os.SEEK_END)
            if opening == format_1.OPENING:
                self.converted = format_1.lines(self.path)
            elif opening not in (b"", _OPENING):
                raise ValueError("is not a deap_linkage checkpoint")
        except OSError as error:
            raise self.refusal(f"cannot be read ({error.strerror})") from None
        except ValueError as error:
            raise self.refusal(str(error)) from None
        for line in self._lines():
            self._note(line)

    def _note(self, line: Line) -> None:
        if "replaces" in line:
            self._retried[line["replaces"]] = line
        elif "fitness" in line:
            self.count += 1
        elif "run" in line:
            self.run = line["run"]
            if "random" in self.run:
                self.origin, self.inherited, self.random_states = self.run, self.count, {}
        elif "groups" in line:
            self.groups = line["groups"]
        elif "random" in line:
            self.random_states[line["gen"]] = line["random"]
        elif line.get("deap_linkage", 0) > FORMAT_VERSION:
            raise self.refusal(f"has the newer format {line['deap_linkage']}", "Upgrade deap_linkage.")

    @property
    def has_retries(self) -> bool:
        """Whether a failure since the origin has been replaced."""
        return max(self._retried, default=-1) >= self.inherited

    def refusal(self, why: str, cure: str = "Use another path for this run.") -> CheckpointError:
        return CheckpointError(f"The checkpoint {str(self.path)!r} {why}. It is left as it was. {cure}")

    def _lines(self) -> Iterator[Line]:
        if self.converted is not None or self._end == 0:
            yield from self.converted or ()
            return
        read = 0
        with self.path.open("rb") as file:
            for number, text in enumerate(file, 1):
                # A last line with no end was being written when the run died or the file was copied.
                if read >= self._end or not text.endswith(b"\n"):
                    break
                read += len(text)
                try:
                    line = dict(json.loads(text))
                except (ValueError, TypeError):
                    raise self.refusal(
                        f"is damaged at line {number}", "Delete that line, or restore a copy."
                    ) from None
                yield line
        self._end = read

    def evaluations(self) -> Iterator[Line]:
        """In order, each with its ``number`` and its run's ``batched``. A retry stands in for its failure."""
        number, batched = 0, True
        for line in self._lines():
            batched = line["run"]["batched"] if "run" in line else batched
            if "fitness" in line and "replaces" not in line:
                if number in self._retried:
                    line = {
                        name: line[name] for name in ("gen", "asked", "repeat") if name in line
                    } | self._retried[number]
                yield line | {"number": number, "batched": batched}
                number += 1


class Checkpoint(Stored):
    """A checkpoint that this run writes, locked against others until it is closed or the process dies."""

    def __init__(self, path: str | os.PathLike) -> None:
        self._file: IO[bytes] | None = None
        self._waiting: list[Line] = []
        self._synced, self._has_warned = time.monotonic(), False
        super().__init__(path)

    def _open(self) -> None:
        import filelock

        if not self.path.parent.is_dir() or self.path.is_dir():
            raise self.refusal("cannot be opened", "Name a file in a folder that exists.")
        # A lock on the checkpoint itself could be lost by closing a copy of it.
        self._lock = filelock.FileLock(f"{self.path}.lock", thread_local=False)
        try:
            with self._writing():
                self._lock.acquire(blocking=False)
        except CheckpointError as error:
            if isinstance(error.__context__, filelock.Timeout):
                raise self.refusal(
                    "is in use by another run", "Wait for that run to end, or use another path."
                ) from None
            raise
        try:
            super()._open()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        with suppress(OSError):
            if self._file is not None:
                with self._file:
                    os.fsync(self._file)
        with suppress(OSError):
            os.unlink(self._lock.lock_file)
        self._lock.release()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise CheckpointError(
                f"The checkpoint {str(self.path)!r} cannot be written: {error.strerror}. "
                "What it holds is safe. If the disk is full, make room; or copy it to a folder that you can "
                "write to. Then run again."
            ) from None

    def describe_run(self, run: Line) -> None:
        """It is written with the run's first result, so a run that adds nothing changes nothing."""
        self._waiting = [{"run": run}]

    def save_groups(self, measured: dict[tuple[int, ...], float]) -> None:
        if measured and (groups := [[list(genes), size] for genes, size in measured.items()]) != self.groups:
            self._write(dumps({"groups": groups}))

    def save_random(self, generation: int, state: Any) -> None:
        self._write(dumps({"gen": generation, "random": state}))

    def append(self, space: Keys, key: bytes, result: Result, fields: Line) -> None:
        fields["fitness"] = result.values
        if result.error is not None:
            fields["error"] = result.error
        if result.attributes:
            fields["attributes"] = {
                name: plain(each, self._unstorable) for name, each in result.attributes.items()
            }
        repaired = f',"repaired":{space.text(result.repaired)}' if result.repaired else ""
        self._write(text := f'{dumps(fields)[:-1]},"genes":{space.text(key)}{repaired}}}')
        if "replaces" in fields:
            self._note(json.loads(text))

    def _unstorable(self, value: Any) -> str:
        if not self._has_warned:
            self._has_warned = True
            warnings.warn(
                f"evaluate left a {type(value).__name__} on its individual. A checkpoint holds only numbers, "
                "text, arrays and containers of them, so after a resume only its name will be there.",
                stacklevel=1,
            )
        return name_of(value)

    def _write(self, text: str) -> None:
        with self._writing():
            if self._file is None:
                self._file = self._opened()
            data = "".join([*(dumps(line) + "\n" for line in self._waiting), text, "\n"]).encode()
            self._waiting = []
            while data:
                data = data[self._file.write(data) :]
            # Each write survives a kill. To survive a power cut it must reach the disk, which is slower.
            if time.monotonic() - self._synced > _SECONDS_BETWEEN_SYNCS:
                os.fsync(self._file)
                self._synced = time.monotonic()

    def _opened(self) -> IO[bytes]:
        if self.converted is not None or self._end == 0:
            self._replace_with(self.converted or ())
        else:
            os.truncate(self.path, self._end)
        return self.path.open("ab", buffering=0)

    def _replace_with(self, lines: Iterable[Line]) -> None:
        """The new file takes the old one's place only once it is whole."""
        draft = Path(f"{self.path}.new")
        try:
            with draft.open("w", encoding="ascii", newline="\n") as file:
                file.writelines(dumps(line) + "\n" for line in [{"deap_linkage": FORMAT_VERSION}, *lines])
                file.flush()
                os.fsync(file)
            draft.replace(self.path)
        finally:
            draft.unlink(missing_ok=True)
        Path(f"{self.path}-wal").unlink(missing_ok=True)
