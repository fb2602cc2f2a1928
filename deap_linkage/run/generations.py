"""The course of a run: ask, evaluate, log, and confirm the best before stopping."""

from __future__ import annotations

import math
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ..record import repeats
from ..record.entry import Entry, Result
from ..space.individuals import Individual, genes_of, make_comparable
from .batches import Batches
from .checkpoint import Checkpoint
from .dispatch import Dispatcher
from .evaluator import Evaluator
from .interrupts import uninterrupted
from .journal import Journal, Totals
from .resume import Resume, random_state
from .sources import Direct, Source
from .stopping import Limits, Stopping
from .verify import change_in

# After Ctrl-C, evaluations in flight get this long to finish. A second Ctrl-C ends them at once.
_SECONDS_OF_GRACE = 2.0
# A run that stops for one of these reasons has time to make sure of its result.
_UNHURRIED = "stall", "exhausted", "converged"
# A strategy that only repeats itself is asked this often before the run waits for a result again.
_MOST_ASKS = 32


class Run:
    def __init__(
        self,
        source: Source,
        caller: Batches | Dispatcher,
        checkpoint: Checkpoint | None,
        journal: Journal,
        limits: Limits,
        skips: bool,
        callback: Callable[[dict[str, Any]], Any] | None,
        halloffame: Any,
    ) -> None:
        self._source, self._journal, self._callback, self._hall = source, journal, callback, halloffame
        self._evaluator = Evaluator(source, caller, checkpoint, skips, self._found)
        self._stopping = Stopping(limits, self._evaluator, time.monotonic())
        self._resume: Resume | None = None
        self._individuals: list[Individual] = []
        self._is_live = self._was_called_off = self._has_spent_reserve = False
        self._state_after_asking: Any = None
        self._hall_before = [] if halloffame is None else list(halloffame)

    def check_fitness(self, is_another_function: bool) -> None:
        """On a second call, make sure that the record is still this fitness function's."""
        evaluator, record, limits = self._evaluator, self._source.record, self._stopping.limits
        if not is_another_function and (record.race or not repeats.reserve(record, limits.evals)):
            return

        def evaluate(keys: list[bytes]) -> list[Result]:
            affordable = keys[: int(min(len(keys), limits.evals - evaluator.evals))]
            evaluator.evals += len(affordable)
            results = evaluator.aside(affordable, self._stopping.deadline)
            return results + [Result((math.nan,) * len(record.weights))] * (len(keys) - len(results))

        if change := change_in(record, evaluate, 1 + is_another_function):
            warnings.warn(
                f"The fitness function has changed since the last call: {change}. The search starts afresh.",
                stacklevel=3,
            )
            self._source.reset()
            self._stopping.restart()

    def resume(
        self, checkpoint: Checkpoint, verifies: bool, opening_state: Any, earlier: list[Entry]
    ) -> None:
        """``earlier`` is what calls before this one have paid for, with or without the checkpoint."""
        evaluator, source = self._evaluator, self._source
        if checkpoint.count:
            self._journal.announce(f"Resuming from {checkpoint.count:,} evaluations in {checkpoint.path}")
        left = self._stopping.deadline - time.monotonic() + evaluator.seconds_aside

        def deadline() -> float:
            """Calls of evaluate use up max_time, and replaying does not."""
            return time.monotonic() + left - evaluator.seconds_aside

        self._resume = Resume(checkpoint, evaluator, self._replay_generation, self._restart, opening_state)
        self._resume.go(verifies, deadline)
        self._stopping.deadline = deadline()
        for entry in (each for each in earlier if source.record.get(each.key) is None):
            source.adopt(entry.key, Result(entry.values, None, entry.attributes))

    def go_on_writing(self, checkpoint: Checkpoint) -> None:
        """Another's strategy cannot be rewound, and stands where the checkpoint that it wrote ends."""
        evaluator = self._evaluator
        evaluator.evals, evaluator.generation = checkpoint.count, self._source.generation
        evaluator.plan(self._source.pending())

    def _restart(self) -> None:
        self._source.reset()
        for part in self._evaluator, self._stopping, self._journal:
            part.restart()
        self._individuals = []

    def _replay_generation(self, count: int | None) -> None:
        self._end_generation(None)
        self._open_generation(count)

    def until_stopped(self) -> None:
        evaluator, stopping, source = self._evaluator, self._stopping, self._source
        self._is_live = True
        if evaluator.generation < 0:
            evaluator.plan(source.pending() if not evaluator.open else ())
            evaluator.generation += bool(evaluator.queue)
        if self._hall is not None:
            for entry in source.record.leaders(getattr(self._hall, "maxsize", None) or 10):
                self._offer(source.evaluated(entry))
        asks = 0
        while not (stop := self._reason_to_stop()):
            if (room := self._room()) != 0:
                self._end_generation(None)
                if self._was_called_off:
                    continue
                wanted = [] if evaluator.open_repeats else repeats.due(source.record, room or 8)
                if wanted:
                    evaluator.plan_repeats(wanted)
                # A search that is broken off has to be rebuilt, which would use up the time of grace.
                with uninterrupted(evaluator.caller.running > 0):
                    self._open_generation(room and room - len(wanted))
                if evaluator.caller.width and self._room() != 0 and (asks := asks + 1) < _MOST_ASKS:
                    continue
            asks = 0
            evaluator.pay(self._budget(), stopping.deadline)
        if stop != "max_time":
            evaluator.drain(stopping.deadline)
        self._raise_if_failed()
        self._end_generation(stop)
        stopping.explain(stop)

    def interrupted(self) -> None:
        with suppress(KeyboardInterrupt):
            self._evaluator.drain(time.monotonic() + _SECONDS_OF_GRACE)
        if self._resume is not None and not self._resume.is_whole:
            # Whatever the replay had yet to reach is paid for too.
            self._resume.relearn()
        self._callback = None
        self._write_log("interrupted")

    def _room(self) -> int | None:
        """How many trials to ask for now; None for a batch of the strategy's own size."""
        evaluator, source = self._evaluator, self._source
        width = evaluator.caller.width
        if not source.ready or (evaluator.queue and not width):
            return 0
        if width is None:
            return source.batch_size
        room = min(width, self._budget() - evaluator.evals) - evaluator.outstanding
        return max(0, int(room))

    def _budget(self) -> float:
        """The evaluations that the search may use."""
        most = self._stopping.limits.evals
        if self._has_spent_reserve or most == math.inf:
            return most
        return most - repeats.reserve(self._source.record, most)

    def _reason_to_stop(self) -> str | None:
        evaluator, stopping = self._evaluator, self._stopping
        if evaluator.fatal:
            return "error"
        reason, is_at_reserve = stopping.reason(), evaluator.evals >= self._budget()
        if reason in _UNHURRIED or (reason is None and (is_at_reserve or stopping.claim)):
            self._confirm(reason is not None or is_at_reserve)
            self._has_spent_reserve |= is_at_reserve
            reason = "error" if evaluator.fatal else stopping.reason()
        return reason or ("callback" if self._was_called_off else None)

    def _confirm(self, is_final: bool) -> None:
        """Pay for the repeats that a genome on target needs, or that the result does."""
        evaluator, stopping, source = self._evaluator, self._stopping, self._source
        most, deadline = stopping.limits.evals, stopping.deadline
        evaluator.drain(deadline)
        began, trials = evaluator.evals, evaluator.queue.copy()
        evaluator.queue.clear()
        while time.monotonic() < deadline and not evaluator.fatal:
            record, claim = source.record, stopping.claim
            left = (
                min(most, began + max(repeats.LEAST_AT_THE_END, repeats.reserve(record, began)))
                - evaluator.evals
            )
            width = int(min(left, evaluator.caller.width or (1 if evaluator.caller.is_serial else 8)))
            if width <= 0:
                break
            if claim is not None:
                wanted = [] if repeats.is_certain(record, claim) else [claim] * (width if record.race else 1)
            else:
                wanted = repeats.final(record, width) if is_final else []
            if not wanted:
                break
            evaluator.plan_repeats(wanted)
            while (
                evaluator.outstanding
                and evaluator.evals < most
                and time.monotonic() < deadline
                and not evaluator.fatal
            ):
                evaluator.pay(most, deadline)
        evaluator.queue += trials

    def _raise_if_failed(self) -> None:
        if self._evaluator.fatal:
            failure, key = self._evaluator.fatal
            failure.throw(self._source.space.genes(key))

    def _open_generation(self, count: int | None) -> None:
        evaluator = self._evaluator
        self._source.generation = evaluator.generation = evaluator.generation + 1
        if count != 0:
            trials = self._source.ask(count)
            if evaluator.checkpoint is not None and not isinstance(self._source, Direct):
                self._state_after_asking = random_state()
            evaluator.plan(trials)

    def _end_generation(self, stop: str | None) -> None:
        evaluator = self._evaluator
        # Another's strategy shares the global generators with evaluate, which a replay does not call.
        before, checkpoint = self._state_after_asking, evaluator.checkpoint
        if self._is_live and before and checkpoint and (state := random_state()) != before:
            checkpoint.save_random(evaluator.generation, state)
        self._source.end_generation()
        if stop or evaluator.generation >= 0:
            self._write_log(stop)

    def _write_log(self, stop: str | None) -> None:
        evaluator, journal, generation = self._evaluator, self._journal, max(self._evaluator.generation, 0)
        is_due = journal.is_due(generation)
        if stop or is_due or self._callback:
            totals = Totals(generation, evaluator.evals, evaluator.hits, evaluator.nan, evaluator.errors)
            line = journal.draft(totals, self._source.record, self._individuals, stop is not None)
            if self._callback and self._callback(line) and not stop:
                self._callback, self._was_called_off = None, True
                if self._is_live:
                    # This line is written again as the last.
                    return
            if stop or is_due:
                journal.write(totals, line | {"stop": stop} if stop else line)
        self._individuals = []

    def _found(self, entry: Entry, result: Result | None) -> None:
        record = self._source.record
        if result is not None:
            self._stopping.note(entry, result, self._is_live)
            self._journal.show(self._evaluator.evals, record)
        is_offered = self._hall is not None and result is not None
        if (
            is_offered
            and record.front is not None
            and hasattr(self._hall, "maxsize")
            and self._hall.maxsize is None
        ):
            # A ParetoFront compares each offer with all its members, which is slow.
            is_offered = (
                entry.score != ()
                and (record.front.points[record.front.covering(entry.score)] == entry.score).all()
            )
        if entry.score and (is_offered or self._journal.stats is not None):
            individual = self._source.evaluated(entry)
            self._individuals += [individual] * (self._journal.stats is not None)
            if is_offered:
                self._offer(individual)

    def _offer(self, individual: Individual) -> None:
        make_comparable(self._hall, individual)
        self._hall.update([individual])

    def result(self, keep: int) -> list[Individual]:
        source, record = self._source, self._source.record
        if self._hall is not None and record.erratic:
            # It has filled with lucky scores.
            self._hall.clear()
            honest = map(source.evaluated, record.leaders(getattr(self._hall, "maxsize", None) or keep))
            earlier = (each for each in self._hall_before if not self._is_known(each))
            for individual in [*honest, *earlier]:
                self._offer(individual)
        return list(map(source.evaluated, record.leaders(keep)))

    def _is_known(self, individual: Individual) -> bool:
        try:
            return self._source.record.get(self._source.space.key(genes_of(individual))) is not None
        except ValueError:
            return False
