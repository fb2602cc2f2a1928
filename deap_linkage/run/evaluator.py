"""Answers trials as cheaply as it can: from the record, from a call that is under way, and last by paying."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing

from ..record.entry import Entry, Result
from ..strategies.base import Trial
from .batches import Batches
from .calls import Call, Failure, TaskLost, WorkerDied
from .checkpoint import Checkpoint, Line
from .dispatch import Dispatcher
from .interrupts import uninterrupted
from .sources import Source


class Evaluator:
    """Counts real calls (``evals``) apart from answers out of the record (``hits``).

    :param found: Is passed each answer's entry, and its result if it was paid for.
    """

    def __init__(
        self,
        source: Source,
        caller: Batches | Dispatcher,
        checkpoint: Checkpoint | None,
        skips: bool,
        found: Callable[[Entry, Result | None], None],
    ) -> None:
        self.source = source
        self.caller = caller
        self.checkpoint = checkpoint
        self._skips = skips
        self._found = found
        #: The time taken by calls outside the search.
        self.seconds_aside = 0.0
        self.restart()

    def restart(self) -> None:
        self.evals = self.hits = self.nan = self.errors = 0
        #: The number of the generation that is open.
        self.generation = -1
        #: Calls that have not been started.
        self.queue: deque[Call] = deque()
        #: The calls for trials that have no result yet, by genome.
        self.open: dict[bytes, list[Call]] = {}
        #: Results that wait for the rest of their batch, so that timing cannot change the run.
        self.arrived: list[tuple[Call, Result]] = []
        self.open_repeats = 0
        #: The first failure that is to be raised, once everything else is stored.
        self.fatal: tuple[Failure, bytes] | None = None

    @property
    def outstanding(self) -> int:
        return len(self.queue) + self.caller.running

    def plan(self, trials: Iterable[Trial]) -> None:
        for trial, key in trials:
            record = self.source.record
            if (entry := record.cached(key)) is not None and not self.source.insists(trial):
                self._hit(trial, entry)
            elif key in self.open and record.race is None:
                self.open[key][0].trials.append(trial)
            else:
                self.queue.append(call := Call(key, trial, [trial]))
                self.open.setdefault(key, []).append(call)

    def plan_repeats(self, entries: list[Entry]) -> None:
        """They go before any trial."""
        self.queue.extendleft(
            Call(key, self.source.asked) for key in sorted((each.key for each in entries), reverse=True)
        )
        self.open_repeats += len(entries)

    def _hit(self, trial: int, entry: Entry) -> None:
        self.hits += 1
        self.source.tell(trial, None)
        self._found(entry, None)

    def pay(self, budget: float, deadline: float) -> None:
        """Start the calls that the budget allows, and take in the next results."""
        caller = self.caller
        results = caller.results(self.queue, budget - self.evals - caller.running, deadline)
        # Where evaluate runs elsewhere, nothing in here takes long.
        with uninterrupted(bool(caller.width)), closing(results):
            try:
                for call, outcome in results:
                    result = self._failed(call, outcome) if isinstance(outcome, Failure) else outcome
                    if result is not None:
                        self._store(call, result, {})
                        self.arrived.append((call, result))
                    if caller.is_serial or caller.width:
                        self.settle()
            finally:
                self.settle()

    def drain(self, deadline: float) -> None:
        """Wait for the calls in flight."""
        while self.caller.running and time.monotonic() < deadline:
            self.pay(-math.inf, deadline)

    def _failed(self, call: Call, failure: Failure) -> Result | None:
        result = failure.result(len(self.source.weights))
        if isinstance(failure.error, WorkerDied) and (
            not call.has_killed or isinstance(failure.error, TaskLost)
        ):
            # The machine may be at fault, and not the genome.
            self._store(call, result, {"lost": True})
            self.count_lost()
            call.has_killed = not isinstance(failure.error, TaskLost)
            self.queue.appendleft(call)
        elif self._skips and not failure.is_misuse:
            return result
        else:
            self.fatal = self.fatal or (failure, call.key)
        return None

    def count_lost(self) -> None:
        self.evals, self.errors = self.evals + 1, self.errors + 1

    def _store(self, call: Call, result: Result, more: Line) -> None:
        if self.checkpoint is not None:
            fields = {"gen": max(self.generation, 0), "asked": self.source.asked} | more
            self.checkpoint.append(
                self.source.space, call.key, result, fields if call.trials else fields | {"repeat": call.turn}
            )

    def settle(self) -> None:
        """Tell the results that have arrived, in the order of their trials."""
        arrived, self.arrived = self.arrived, []
        if len(arrived) > 1:
            arrived.sort(key=lambda each: (each[0].turn, bool(each[0].trials), each[0].key))
        for call, result in arrived:
            if call.trials:
                self.open[call.key].remove(call)
                if not self.open[call.key]:
                    del self.open[call.key]
                self.source.tell(call.trials[0], result)
            else:
                self.open_repeats = max(self.open_repeats - 1, 0)
                self.source.repeat(call.key, result)
            entry = self._count(call.key, result)
            for trial in call.trials[1:]:
                self._hit(trial, entry)

    def adopt(self, key: bytes, result: Result) -> None:
        """Take in a stored evaluation that this run has not asked for."""
        self.source.adopt(key, result)
        self._count(key, result)

    def _count(self, key: bytes, result: Result) -> Entry:
        record = self.source.record
        entry = record.get(result.repaired or key)
        assert entry is not None
        self.evals += 1
        if result.error is not None:
            self.errors += 1
        elif any(map(math.isnan, result.values)):
            self.nan += 1
        self._found(entry, result)
        return entry

    def aside(self, keys: list[bytes], deadline: float) -> list[Result]:
        """Evaluate genomes outside the search. One that fails, or is not reached in time, gives NaN."""
        results = [Result((math.nan,) * len(self.source.weights))] * len(keys)
        for place, result in self.each_aside(keys, deadline):
            results[place] = result
        return results

    def each_aside(self, keys: list[bytes], deadline: float) -> Iterator[tuple[int, Result]]:
        queue = deque(map(Call, keys, range(len(keys))))
        began = time.monotonic()
        try:
            while (queue or self.caller.running) and time.monotonic() < deadline:
                for call, outcome in self.caller.results(queue, math.inf, deadline):
                    if not isinstance(outcome, Failure):
                        yield call.turn, outcome
                    elif outcome.is_misuse:
                        outcome.throw()
        finally:
            self.seconds_aside += time.monotonic() - began
            self.caller.abandon()
