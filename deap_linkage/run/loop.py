"""``eaGenerateUntil``: the generate and update loop that knows when to stop."""

from __future__ import annotations

import math
import os
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from deap.tools import Logbook

from ..genome.individuals import Individual
from ..limits import whole, within
from ..strategies.base import Strategy
from .checkpoint import Checkpoint, random_state
from .evaluator import Evaluator
from .journal import Journal
from .standing import Standing

_REPEATS_TO_GIVE_UP = 10_000
_LAST_CHECKPOINT: WeakKeyDictionary[Strategy, os.PathLike] = WeakKeyDictionary()
_REGISTER = {
    "generate": "strategy.generate, creator.Individual",
    "update": "strategy.update",
    "evaluate": "your_fitness_function",
}


def eaGenerateUntil(
    toolbox: Any,
    max_evals: int | None = None,
    *,
    target: float | Sequence[float] | None = None,
    max_time: float | None = None,
    stall: int | None = None,
    callback: Callable[[dict[str, Any]], Any] | None = None,
    checkpoint: str | os.PathLike | None = None,
    verify: bool = True,
    keep: int = 10,
    stats: Any = None,
    halloffame: Any = None,
    verbose: bool = True,
) -> tuple[list[Individual], Logbook]:
    """Generate, evaluate and update until a limit is met. A genome is paid for once.

    ``pop, log = dl.eaGenerateUntil(toolbox, max_evals=20_000, checkpoint="run.db")``

    :param toolbox: Has ``generate``, ``update``, ``evaluate`` and ``map``.
    :param max_evals: The most real calls of ``evaluate``, those in the checkpoint included.
    :param target: Stop after the batch that reaches this fitness, in the direction of its weights.
    :param max_time: Stop after this many seconds.
    :param stall: Stop after this many evaluations without a new best.
    :param callback: Called with each generation's log record; a true result stops the run.
    :param checkpoint: A file that keeps every evaluation. Rerun the script to go on.
    :param verify: On resuming, evaluate two stored genomes again, to refuse a changed fitness function.
    :param keep: How many individuals to return.
    :return: The best distinct individuals, best first, and the logbook. ``log[-1]["stop"]`` is one of
        max_evals, target, max_time, stall, callback, exhausted, converged and interrupted (Ctrl-C).
    """
    for name, arguments in _REGISTER.items():
        if not hasattr(toolbox, name):
            raise ValueError(f'The toolbox has no {name}. Add toolbox.register("{name}", {arguments}).')
    budget = None if max_evals is None else whole("max_evals", max_evals)
    limits = _Limits(
        evals=budget or math.inf,
        deadline=math.inf if max_time is None else time.monotonic() + within("max_time", max_time, 0),
        stall=math.inf if stall is None else whole("stall", stall),
        callback=callback,
    )
    goal = None if target is None else [within("target", t, -math.inf) for t in np.ravel(target).tolist()]
    standing = Standing(whole("keep", keep), goal, halloffame)
    with ExitStack() as stack:
        store = None if checkpoint is None else stack.enter_context(closing(Checkpoint(checkpoint)))
        journal = stack.enter_context(closing(Journal(stats, verbose, budget)))
        run = _Run(toolbox, limits, store, verify, standing, journal)
        stack.callback(run.evaluator.cache.close)
        run.until_stopped()
    return standing.leaders.ranked(), journal.logbook


def _strategy_of(toolbox: Any) -> Strategy | None:
    """Our own strategies also tell their search space, their warm start and when they are done."""
    methods = (getattr(each, "func", each) for each in (toolbox.generate, toolbox.update))
    owner, learner = (getattr(method, "__self__", None) for method in methods)
    if not isinstance(owner, Strategy):
        return None
    if isinstance(learner, Strategy) and learner is not owner:
        raise ValueError("generate and update belong to different strategies. Register both from one.")
    return owner


@dataclass
class _Limits:
    evals: float
    deadline: float
    stall: float
    callback: Callable[[dict[str, Any]], Any] | None


class _Run:
    def __init__(
        self,
        toolbox: Any,
        limits: _Limits,
        checkpoint: Checkpoint | None,
        verify: bool,
        standing: Standing,
        journal: Journal,
    ) -> None:
        self.toolbox, self.limits, self.checkpoint, self.verify = toolbox, limits, checkpoint, verify
        self.standing, self.journal, self.strategy = standing, journal, _strategy_of(toolbox)
        codec = self.strategy.codec if self.strategy else None
        self.space = codec.space if codec else math.inf
        self.evaluator = Evaluator(toolbox, codec, checkpoint, self._found)
        self.generation = self.hits_at_last_call = 0

    def until_stopped(self) -> None:
        if self.checkpoint is not None:
            self._rewind(self.checkpoint)
        try:
            while not self._step():
                self.generation += 1
            self.standing.end()
        except KeyboardInterrupt:
            # Whatever a replay had yet to reach is paid for too.
            self.evaluator.absorb_replay()
            totals = self._totals()
            self.journal.write(totals, self.journal.draft(totals, []) | {"stop": "interrupted"})

    def _rewind(self, checkpoint: Checkpoint) -> None:
        """Go back to where the stored run began."""
        if checkpoint.count == 0:
            checkpoint.save_random(-1, random_state())
        else:
            self.journal.announce(f"Resuming from {checkpoint.count:,} evaluations in {checkpoint.path}")
            checkpoint.restore_random(-1)
        if self.strategy is not None:
            # A strategy that wrote this file earlier in this process must replay it from the start too.
            if checkpoint.count and _LAST_CHECKPOINT.get(self.strategy) == checkpoint.path:
                self.strategy.reset()
            _LAST_CHECKPOINT[self.strategy] = checkpoint.path

    def _step(self) -> bool:
        """Run one generation, and say whether it was the last."""
        batch = list(self.toolbox.generate())
        if not batch:
            raise ValueError("toolbox.generate returned no individuals. It must return at least one.")
        if self.generation == 0:
            self._begin(batch[0])
        done = [] if self.standing.reached_target else self._evaluate(batch)
        if len(done) == len(batch) or (done and self.strategy):
            self.toolbox.update(list(done))

        stop, is_due = self._reason_to_stop(), self.journal.is_due(self.generation)
        if stop or is_due or self.limits.callback:
            totals = self._totals()
            record = self.journal.draft(totals, done)
            if self.limits.callback and self.limits.callback(record):
                stop = stop or "callback"
            if stop or is_due:
                self.journal.write(totals, record | {"stop": stop} if stop else record)
        return stop is not None

    def _begin(self, example: Individual) -> None:
        if not hasattr(getattr(example, "fitness", None), "weights"):
            raise TypeError(
                'Individuals need a fitness. Use creator.create("Individual", list, fitness=...), '
                "and register generate with creator.Individual."
            )
        if self.evaluator.caller.parallel and getattr(self.strategy, "lambda_", None) == 1:
            warnings.warn("Batches of one keep one worker busy. Set lambda_ to your workers.", stacklevel=5)
        self.standing.begin(example)
        self.evaluator.begin(example, self.verify)
        for individual in self.strategy.known if self.strategy else ():
            self.evaluator.remember(individual)
            self.standing.rank(individual)

    def _evaluate(self, batch: list[Individual]) -> list[Individual]:
        # Another's strategy shares the global generators with evaluate, which a replay does not call.
        shared = None if self.strategy else self.checkpoint
        before = shared and random_state()
        positions = []
        for position in self.evaluator.evaluate(batch, self.generation, self.limits.evals):
            positions.append(position)
            if self.evaluator.caller.serial and self._out_of_time():
                break
        if shared is not None:
            if (after := random_state()) == before:
                shared.restore_random(self.generation)
            else:
                shared.save_random(self.generation, after)
        return [batch[position] for position in sorted(positions)]

    def _found(self, individual: Individual) -> None:
        self.standing.add(individual)
        self.hits_at_last_call = self.evaluator.hits
        self.journal.show(self.evaluator.evals, self.standing.best)

    def _out_of_time(self) -> bool:
        return time.monotonic() >= self.limits.deadline and not self.evaluator.replay

    def _reason_to_stop(self) -> str | None:
        evaluator = self.evaluator
        if self.standing.reached_target:
            return "target"
        if len(evaluator.cache) >= self.space and evaluator.is_deterministic:
            return "exhausted"
        if evaluator.evals >= self.limits.evals:
            return "max_evals"
        if self._out_of_time():
            return "max_time"
        if self.standing.since_best >= self.limits.stall:
            return "stall"
        repeats = evaluator.hits - self.hits_at_last_call
        if repeats >= _REPEATS_TO_GIVE_UP + 2 * evaluator.evals or (self.strategy and self.strategy.finished):
            return "converged"
        return None

    def _totals(self) -> dict[str, Any]:
        counts = {"evals": self.evaluator.evals, "hits": self.evaluator.hits, "nan": self.standing.nan}
        return {"gen": self.generation, **counts, "best": self.standing.best}
