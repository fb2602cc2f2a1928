"""Going on from a checkpoint.

The run is replayed, with its trials answered from the file. If it leaves the stored path, the strategy starts
again and learns from all the evaluations instead.
"""

from __future__ import annotations

import json
import random
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from hashlib import blake2b
from itertools import islice
from typing import Any

import numpy as np

from ..record.entry import Result
from ..record.record import Record
from ..space.text import restored
from . import format_1
from .calls import Call
from .checkpoint import Checkpoint, Line, parsed
from .evaluator import Evaluator
from .sources import Direct
from .verify import change_in

# Failures are retried this many at a time, until a whole round fails again.
_RETRIES_IN_A_ROUND = 8


def random_state() -> Any:
    """Both global generators, in JSON's types. ``deap.cma`` draws from numpy's."""
    return json.loads(json.dumps([random.getstate(), np.random.get_state()], default=np.ndarray.tolist))


def restore_random(state: Any) -> None:
    python, numpy = restored(state)
    random.setstate(python)
    np.random.set_state(numpy)


def _move_random_on(count: int) -> None:
    """A script seeds the global generators as it did before, and evaluate must not get the same draws."""
    digest = blake2b(json.dumps([random_state(), count]).encode()).digest()
    random.seed(digest[:32])
    np.random.seed(np.frombuffer(digest[32:], np.uint32))


@contextmanager
def other_draws(count: int) -> Iterator[None]:
    state = random_state()
    _move_random_on(-count)
    try:
        yield
    finally:
        restore_random(state)


class Resume:
    """``advance`` ends the open generation and begins the next, with so many trials if it can."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        evaluator: Evaluator,
        advance: Callable[[int | None], None],
        restart: Callable[[], None],
        opening_state: Any,
    ) -> None:
        self._checkpoint, self._evaluator, self._source = checkpoint, evaluator, evaluator.source
        self._advance, self._restart, self._opening_state = advance, restart, opening_state
        source, strategy = self._source, self._source.strategy
        if isinstance(source, Direct) and strategy is not None and strategy.seed is None:
            strategy.seed = strategy.own_seed()
        self._run: Line = {
            "genes": source.space.declaration,
            "length": getattr(source.space, "length", None) or source.example_length,
            "conditions": getattr(source.space, "conditions", ()),
            "names": source.space.names,
            "weights": list(source.weights),
            "strategy": type(strategy).__name__ if strategy else "another",
            "batched": evaluator.caller.width is None,
        }
        self._is_accepted = self.is_whole = False

    def go(self, verifies: bool, deadline: Callable[[], float]) -> None:
        """Check the file, retry its failures, and rebuild the run."""
        checkpoint = self._checkpoint
        if checkpoint.count == 0:
            self.is_whole = True
            self._begin_anew()
            return
        self._check_problem()
        with other_draws(checkpoint.count):
            self._check_and_retry(verifies, deadline)
        changes = [
            name
            for name in ("strategy", "genes")
            if checkpoint.run.get(name, self._run[name]) != self._run[name]
        ]
        if "genes" in changes and checkpoint.run["genes"] is not None and "strategy" not in changes:
            self.relearn()
        elif changes or not self._replay():
            self.relearn()
            # A retry that succeeded also changes the run's course, and that needs no word.
            if changes or not checkpoint.has_retries:
                learns = "learns from" if self._source.strategy else "does not pay twice for"
                self._say(
                    "was written by another strategy, or under other settings or another version",
                    f"The search starts again, and {learns} its evaluations.",
                )
        else:
            checkpoint.describe_run(self._run)
        self.is_whole = True
        self._give_evaluate_new_draws()

    def _say(self, what: str, outcome: str) -> None:
        warnings.warn(
            f"The checkpoint {str(self._checkpoint.path)!r} {what}. {outcome} For an independent "
            f"run, use another path.",
            stacklevel=1,
        )

    def _begin_anew(self) -> None:
        seed = self._source.strategy.seed if isinstance(self._source, Direct) else None
        self._checkpoint.describe_run(self._run | {"seed": seed, "random": self._opening_state})

    def _check_problem(self) -> None:
        checkpoint, space = self._checkpoint, self._source.space
        if checkpoint.converted:
            format_1.rename_objects(checkpoint.converted, space)
        stored, own = checkpoint.run, self._run
        fault = space.lacks(stored["genes"])
        if stored["weights"] != own["weights"]:
            fault = f"the weights {stored['weights']}, and you {own['weights']}"
        elif stored["genes"] is None and stored["length"] != own["length"]:
            fault = f"{stored['length']} genes, and you {own['length']}"
        elif isinstance(stored["genes"], list) and stored.get("names") and own["names"]:
            # Renaming is harmless, but genes that have changed places would swap their values.
            moved = (
                a for a, b in zip(stored["names"], own["names"], strict=False) if a != b and a in own["names"]
            )
            fault = fault or next((f"the gene {name!r} in another place" for name in moved), None)
        if (
            "conditions" in stored
            and stored["conditions"] != json.loads(json.dumps(own["conditions"]))
            and stored["genes"] == own["genes"]
        ):
            fault = fault or "other conditions"
        if fault:
            raise checkpoint.refusal(f"is from a different problem: it has {fault}")
        self._is_accepted = True

    def _stored(self) -> Iterator[tuple[Line, bytes, Result]]:
        for line in self._checkpoint.evaluations():
            try:
                key, result = parsed(line, self._source.space)
            except ValueError as error:
                fault = str(error).partition(". Declare")[0]
                raise self._checkpoint.refusal(
                    f"is from a different problem. In its genomes, {fault}"
                ) from None
            yield line, key, result

    def _check_and_retry(self, verifies: bool, deadline: Callable[[], float]) -> None:
        source, evaluator, checkpoint = self._source, self._evaluator, self._checkpoint
        record, failures = Record(source.space, source.weights, False), {}
        for line, key, result in self._stored():
            if "lost" not in line and not record.add(key, result).score:
                failures[key] = line["number"]
        if verifies and (change := change_in(record, lambda keys: evaluator.aside(keys, deadline()))):
            raise checkpoint.refusal(
                f"is from a different fitness function: {change}",
                "Use another path, or pass verify=False if the function is the same and only erratic.",
            )
        keys = [key for key in failures if not ((entry := record.get(key)) and entry.score)]
        # The latest goes first and the rest are mixed, so that no outage hides behind lasting failures.
        keys = keys[-1:] + random.Random(checkpoint.count).sample(keys[:-1], len(keys[:-1]))
        size, credit = max(_RETRIES_IN_A_ROUND, evaluator.caller.width or 0), 1
        checkpoint.describe_run(self._run)
        while keys and credit > 0:
            some, keys, credit = keys[:size], keys[size:], credit - 1
            for place, result in evaluator.each_aside(some, deadline()):
                if record.weighted(result.values):
                    checkpoint.append(source.space, some[place], result, {"replaces": failures[some[place]]})
                    credit = 3

    def _replay(self) -> bool:
        """Say whether the run kept to the stored path."""
        checkpoint, evaluator, stored = self._checkpoint, self._evaluator, self._stored()
        self._take_the_stored_seed()
        for line, key, result in islice(stored, checkpoint.inherited):
            self._adopt(line, key, result)
        answered: set[Call] = set()
        try:
            for line, key, result in stored:
                while evaluator.generation < line["gen"]:
                    evaluator.settle()
                    missing = line["asked"] - self._source.asked if "asked" in line else None
                    if missing != 0 and not self._source.ready:
                        return False
                    self._restore_after(evaluator.generation)
                    self._advance(missing)
                if not self._answer(line, key, result, answered):
                    return False
            evaluator.settle()
        finally:
            evaluator.queue = deque(call for call in evaluator.queue if call not in answered)
        return True

    def _answer(self, line: Line, key: bytes, result: Result, answered: set[Call]) -> bool:
        evaluator = self._evaluator
        call = (
            None
            if "repeat" in line
            else next((c for c in evaluator.open.get(key, ()) if c not in answered), None)
        )
        if call is None:
            # Format 1 did not mark its repeats.
            if "repeat" not in line and (
                "asked" in line or not (key in evaluator.open or self._source.record.get(key))
            ):
                return False
            call = Call(key, line.get("repeat", self._source.asked))
        if "lost" in line:
            evaluator.count_lost()
            return True
        answered.add(call)
        while evaluator.queue and evaluator.queue[0] in answered:
            evaluator.queue.popleft()
        evaluator.arrived.append((call, result))
        if not line["batched"]:
            evaluator.settle()
        if len(answered) > 2 * len(evaluator.queue) + 10_000:
            answered &= {*evaluator.queue, *(call for call, _ in evaluator.arrived)}
        return True

    def _take_the_stored_seed(self) -> None:
        origin, source = self._checkpoint.origin, self._source
        if isinstance(source, Direct):
            strategy, seed = source.strategy, origin.get("seed")
            if seed is None:
                with other_draws(0):
                    restore_random(origin["random"])
                    seed = strategy.own_seed()
            differs, strategy.seed = seed != strategy.seed, seed
        else:
            differs = source.state_before != origin["random"]
        if differs:
            self._say("was begun under another seed", "The stored run goes on with its own.")

    def _restore_after(self, generation: int) -> None:
        if generation in self._checkpoint.random_states and not isinstance(self._source, Direct):
            restore_random(self._checkpoint.random_states[generation])

    def _give_evaluate_new_draws(self) -> None:
        checkpoint, generation = self._checkpoint, self._evaluator.generation
        if isinstance(self._source, Direct) or (
            checkpoint.random_states and generation not in checkpoint.random_states
        ):
            _move_random_on(checkpoint.count)
        else:
            self._restore_after(generation)

    def relearn(self) -> None:
        """Start again, and take in every stored evaluation as one that was not asked for."""
        if not self._is_accepted:
            self._check_problem()
        self._restart()
        for line, key, result in self._stored():
            self._adopt(line, key, result)
        self._evaluator.plan(self._source.pending())
        self._begin_anew()
        self.is_whole = True

    def _adopt(self, line: Line, key: bytes, result: Result) -> None:
        if "lost" in line:
            self._evaluator.count_lost()
        else:
            self._evaluator.adopt(key, result)
