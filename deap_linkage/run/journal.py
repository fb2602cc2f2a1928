"""The logbook of a run, and its progress on the screen."""

from __future__ import annotations

import sys
import time
from typing import Any, NamedTuple

import numpy as np
from deap.tools import Logbook

from ..ranking import HUGE
from ..record.record import Record

# Past this many generations a record covers a thousandth of the run so far, which bounds memory.
_FULL_RECORDS = 10_000
_SECONDS_BETWEEN_LINES = 30
_POINTS_FOR_A_REFERENCE = 10
# A large front's volume is computed again once this share of its points is new.
_SHARE_TO_REMEASURE = 0.02


class Totals(NamedTuple):
    """A run's counts so far."""

    gen: int = 0
    evals: int = 0
    hits: int = 0
    nan: int = 0
    errors: int = 0


class Journal:
    """A progress bar on a terminal or in a notebook, and a logbook line now and then elsewhere."""

    def __init__(self, stats: Any, verbose: bool, max_evals: int | None) -> None:
        self.stats = stats
        is_watched = sys.stderr is not None and (
            sys.stderr.isatty() or "ipykernel" in type(sys.stderr).__module__
        )
        self._bar = None
        if verbose and is_watched:
            from tqdm import tqdm

            self._bar = tqdm(total=max_evals, unit=" evals")
        self._verbose, self._streams = verbose, verbose and not is_watched
        self.restart()

    def restart(self) -> None:
        self.logbook, self._printed = Logbook(), Logbook()
        self._recorded = Totals()
        self._printed_at, self._printed_evals = time.monotonic(), -1
        self._reference: np.ndarray | None = None
        self._volume, self._measured_gains = 0.0, -1

    def announce(self, message: str) -> None:
        if self._bar is not None:
            self._bar.write(message, sys.stderr)
        elif self._verbose and sys.stderr is not None:
            print(message, file=sys.stderr)

    def show(self, evals: int, record: Record) -> None:
        if self._bar is not None:
            best = _best(record)
            text = f"best={best:.6g}" if isinstance(best, float) else f"best={best}"
            self._bar.set_postfix_str(f"front={len(record.front)}" if record.front else text, False)
            self._bar.update(evals - self._bar.n)

    def is_due(self, generation: int) -> bool:
        return generation < _FULL_RECORDS or generation >= 1.001 * self._recorded.gen

    def draft(self, totals: Totals, record: Record, individuals: list, is_last: bool) -> dict[str, Any]:
        """A line, in which nevals, hits, nan and errors count what has happened since the last."""
        last = self._recorded
        line: dict[str, Any] = {
            "gen": totals.gen,
            "evals": totals.evals,
            "hits": totals.hits - last.hits,
            "nan": totals.nan - last.nan,
            "errors": totals.errors - last.errors,
            "nevals": totals.evals - last.evals,
            "best": _best(record, is_last),
        }
        if record.front is not None:
            line["front"] = len(record.leaders(0) if is_last else record.front)
            line["hypervolume"] = self._hypervolume(record, is_last)
        if self.stats is not None and individuals:
            line |= self.stats.compile(individuals)
        elif isinstance(self.stats, dict):
            # A logbook cannot print unless each chapter has every record.
            line |= {chapter: {} for chapter in self.stats}
        return line

    def _hypervolume(self, record: Record, is_last: bool) -> float:
        """Measured from a little beyond the worst of the first evaluations."""
        assert record.front is not None
        if self._reference is None:
            points = np.array(
                [each.score for each in record.entries if each.score and max(map(abs, each.score)) < HUGE]
            )
            if len(points) < (1 if is_last else _POINTS_FOR_A_REFERENCE):
                return 0.0
            points = points[:_POINTS_FOR_A_REFERENCE]
            self._reference = points.min(axis=0) - np.where(
                np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), 1
            )
        if is_last or record.gains - self._measured_gains > _SHARE_TO_REMEASURE * len(record.front):
            self._volume, self._measured_gains = record.front.hypervolume(self._reference), record.gains
        return self._volume

    def write(self, totals: Totals, line: dict[str, Any]) -> None:
        self._recorded = totals
        self._add(self.logbook, line)
        if not self._streams:
            return
        is_late = time.monotonic() - self._printed_at > _SECONDS_BETWEEN_LINES
        if is_late or "stop" in line or totals.evals > 2 * self._printed_evals:
            self._printed_at, self._printed_evals = time.monotonic(), totals.evals
            self._add(self._printed, line)
            print(self._printed.stream, flush=True)

    def _add(self, logbook: Logbook, line: dict[str, Any]) -> None:
        logbook.record(**line)
        if logbook.header is None:
            quality = ["front", "hypervolume"] if "front" in line else ["best"]
            counts = "gen", "nevals", "evals", "hits", "nan", "errors"
            logbook.header = [*counts, *quality, *getattr(self.stats, "fields", ()), "stop"]
            # Each chapter is given a copy of every column, and would print them all.
            for name, chapter in logbook.chapters.items():
                chapter.header = self.stats[name].fields if isinstance(self.stats, dict) else None

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def _best(record: Record, is_last: bool = False) -> Any:
    best = next(iter(record.leaders(1)), None) if is_last and record.erratic else record.best
    if best is None:
        return None
    values = tuple(map(float, best.values))
    return values[0] if len(values) == 1 else values
