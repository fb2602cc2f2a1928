"""The logbook of a run, and its progress on the screen."""

import sys
from typing import Any

from deap.tools import Logbook
from tqdm import tqdm

from ..ranking import score_from

# Past this many generations a record covers a thousandth of the run so far, which bounds memory.
_FULL_RECORDS = 10_000


class Journal:
    """A progress bar on a terminal, and DEAP's logbook lines elsewhere."""

    def __init__(self, stats: Any, verbose: bool, max_evals: int | None) -> None:
        self.logbook = Logbook()
        self.logbook.header = [
            "gen",
            "nevals",
            "evals",
            "hits",
            "nan",
            "best",
            *(stats.fields if stats else []),
        ]
        self.logbook.header.append("stop")
        self._stats = stats
        self._recorded = {"gen": 0, "evals": 0, "hits": 0, "nan": 0}
        on_terminal = verbose and sys.stderr.isatty()
        self._bar = tqdm(total=max_evals, unit=" evals") if on_terminal else None
        self._streams = verbose and not on_terminal

    def announce(self, message: str) -> None:
        if self._bar is not None or self._streams:
            tqdm.write(message, sys.stderr)

    def show(self, evals: int, best: Any) -> None:
        if self._bar is not None:
            self._bar.set_postfix_str(
                f"best={best:.6g}" if isinstance(best, float) else f"best={best}", False
            )
            self._bar.update(evals - self._bar.n)

    def is_due(self, generation: int) -> bool:
        return generation < _FULL_RECORDS or generation >= 1.001 * self._recorded["gen"]

    def draft(self, totals: dict[str, Any], individuals: list) -> dict[str, Any]:
        """A record, in which nevals, hits and nan count what has happened since the last."""
        record, last = totals.copy(), self._recorded
        record["nevals"] = totals["evals"] - last["evals"]
        record["hits"] -= last["hits"]
        record["nan"] -= last["nan"]
        if self._stats is None:
            return record
        if scored := [each for each in individuals if score_from(each.fitness.wvalues)]:
            record |= self._stats.compile(scored)
        elif isinstance(self._stats, dict):
            # A logbook cannot print unless each chapter has every record.
            record |= {chapter: {} for chapter in self._stats}
        return record

    def write(self, totals: dict[str, Any], record: dict[str, Any]) -> None:
        self._recorded = totals
        self.logbook.record(**record)
        if self._streams:
            print(self.logbook.stream)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
