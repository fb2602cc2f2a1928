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

from ..genome.individuals import Individual, make_comparable
from ..limits import whole, within
from ..ranking import Score, score_from
from ..strategies.base import Strategy
from .checkpoint import Checkpoint, random_state
from .evaluator import Evaluator
from .journal import Journal
from .leaders import Leaders

_FLAT_EVALUATIONS_TO_WARN = 100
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
        target=None
        if target is None
        else [within("target", t, -math.inf) for t in np.ravel(target).tolist()],
        deadline=math.inf if max_time is None else time.monotonic() + within("max_time", max_time, 0),
        stall=math.inf if stall is None else whole("stall", stall),
        callback=callback,
    )
    leaders = Leaders(whole("keep", keep))
    with ExitStack() as stack:
        store = None if checkpoint is None else stack.enter_context(closing(Checkpoint(checkpoint)))
        journal = stack.enter_context(closing(Journal(stats, verbose, budget)))
        run = _Run(toolbox, limits, store, verify, leaders, journal, halloffame)
        stack.callback(run.evaluator.cache.close)
        run.until_stopped()
    return leaders.ranked(), journal.logbook


@dataclass
class _Limits:
    evals: float
    target: list[float] | None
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
        leaders: Leaders,
        journal: Journal,
        halloffame: Any,
    ) -> None:
        self.toolbox, self.limits, self.checkpoint, self.verify = toolbox, limits, checkpoint, verify
        self.leaders, self.journal, self.halloffame = leaders, journal, halloffame
        # Our own strategies also tell their search space, their warm start and when they are done.
        owner, learner = (
            getattr(getattr(each, "func", each), "__self__", None)
            for each in (toolbox.generate, toolbox.update)
        )
        if isinstance(owner, Strategy) and isinstance(learner, Strategy) and owner is not learner:
            raise ValueError(
                "generate and update belong to different strategies. Register both from the same one."
            )
        self.strategy = owner if isinstance(owner, Strategy) else None
        self.space = self.strategy.codec.space if self.strategy else math.inf
        self.evaluator = Evaluator(toolbox, self.strategy.codec if self.strategy else None, checkpoint)
        self.generation = self.nan = self.evals_at_best = self.hits_at_last_call = 0
        self.best: Any = None
        self.goal: Score | None = None
        self.reached = self.warned = False
        self.distinct_scores: set[Score] = set()

    def until_stopped(self) -> None:
        if self.checkpoint is not None:
            if self.checkpoint.count == 0:
                self.checkpoint.save_random(-1, random_state())
            else:
                self.journal.announce(
                    f"Resuming from {self.checkpoint.count:,} evaluations in {self.checkpoint.path}"
                )
            self.checkpoint.restore_random(-1)
            if self.strategy is not None:
                # A strategy that wrote this file earlier in this process must replay it from the start too.
                if _LAST_CHECKPOINT.get(self.strategy) == self.checkpoint.path and self.checkpoint.count:
                    self.strategy.reset()
                _LAST_CHECKPOINT[self.strategy] = self.checkpoint.path
        try:
            while not self._step():
                self.generation += 1
            self._warn_if_flat(_FLAT_EVALUATIONS_TO_WARN // 5)
        except KeyboardInterrupt:
            # Whatever a replay had yet to reach is paid for too.
            self.evaluator.absorb_replay(self._found)
            self.journal.write(
                self._totals(), self.journal.draft(self._totals(), []) | {"stop": "interrupted"}
            )

    def _step(self) -> bool:
        """Run one generation, and say whether it was the last."""
        batch = list(self.toolbox.generate())
        if not batch:
            raise ValueError("toolbox.generate returned no individuals. It must return at least one.")
        if self.generation == 0:
            self._begin(batch[0])
            if self.evaluator.parallel and getattr(self.strategy, "lambda_", None) == 1:
                warnings.warn(
                    "Batches of one keep one worker busy. Set lambda_ to the number of workers.", stacklevel=4
                )
        done = [] if self.reached else self._evaluate(batch)
        if len(done) == len(batch) or (done and self.strategy):
            self.toolbox.update(list(done))

        stop = self._reason_to_stop()
        if stop or self.limits.callback or self.journal.is_due(self.generation):
            totals = self._totals()
            record = self.journal.draft(totals, [each for each in done if score_from(each.fitness.wvalues)])
            if self.limits.callback and self.limits.callback(record):
                stop = stop or "callback"
            if stop or self.journal.is_due(self.generation):
                self.journal.write(totals, record | {"stop": stop} if stop else record)
        return stop is not None

    def _begin(self, example: Individual) -> None:
        if not hasattr(getattr(example, "fitness", None), "weights"):
            raise TypeError(
                'Individuals need a fitness. Use creator.create("Individual", list, fitness=...), '
                "and register generate with creator.Individual."
            )
        weights, target = example.fitness.weights, self.limits.target
        if target is not None:
            if len(target) != len(weights):
                raise ValueError(f"target has {len(target)} value(s). Give one for each of {weights}.")
            self.goal = tuple(value * weight for value, weight in zip(target, weights, strict=True))
        make_comparable(self.halloffame, example)
        self.evaluator.begin(example, self.verify)
        for individual in self.strategy.known if self.strategy else ():
            self.evaluator.remember(individual)
            self._rank(individual)

    def _evaluate(self, batch: list[Individual]) -> list[Individual]:
        # Another's strategy shares the global generators with evaluate, which a replay does not call.
        shared = None if self.strategy else self.checkpoint
        before = shared and random_state()
        positions = []
        for position in self.evaluator.evaluate(batch, self.generation, self.limits.evals, self._found):
            positions.append(position)
            if self.evaluator.serial and self._out_of_time():
                break
        if shared is not None:
            if (after := random_state()) == before:
                shared.restore_random(self.generation)
            else:
                shared.save_random(self.generation, after)
        return [batch[position] for position in sorted(positions)]

    def _found(self, individual: Individual) -> None:
        score = self._rank(individual)
        self.nan += not score
        self.hits_at_last_call = self.evaluator.hits
        self.journal.show(self.evaluator.evals, self.best)
        if len(self.distinct_scores) < 2:
            self.distinct_scores.add(score)
            self._warn_if_flat(_FLAT_EVALUATIONS_TO_WARN + 2 * len(individual))

    def _warn_if_flat(self, evaluations: int) -> None:
        if len(self.distinct_scores) == 1 and self.evaluator.evals >= evaluations and not self.warned:
            self.warned, score = True, "NaN" if self.best is None else self.best
            warnings.warn(
                f"All {self.evaluator.evals} evaluations so far scored {score}, "
                "so the search has nothing to follow. A flat penalty is the usual cause: make it grow with "
                "the distance from feasibility, as DeltaPenalty's third argument does.",
                stacklevel=1,
            )

    def _rank(self, individual: Individual) -> Score:
        score = score_from(individual.fitness.wvalues)
        if not score:
            return score
        if score > self.leaders.best_score:
            values = individual.fitness.values
            self.best, self.evals_at_best = values[0] if len(values) == 1 else values, self.evaluator.evals
            self.reached = self.goal is not None and score >= self.goal
        self.leaders.offer(individual, score)
        if self.halloffame is not None:
            self.halloffame.update([individual])
        return score

    def _out_of_time(self) -> bool:
        return time.monotonic() >= self.limits.deadline and not self.evaluator.replay

    def _reason_to_stop(self) -> str | None:
        evaluator = self.evaluator
        if self.reached:
            return "target"
        if len(evaluator.cache) >= self.space and evaluator.is_deterministic:
            return "exhausted"
        if evaluator.evals >= self.limits.evals:
            return "max_evals"
        if self._out_of_time():
            return "max_time"
        if evaluator.evals - self.evals_at_best >= self.limits.stall:
            return "stall"
        repeats = evaluator.hits - self.hits_at_last_call
        if repeats >= _REPEATS_TO_GIVE_UP + 2 * evaluator.evals or (self.strategy and self.strategy.finished):
            return "converged"
        return None

    def _totals(self) -> dict[str, Any]:
        counts = {"evals": self.evaluator.evals, "hits": self.evaluator.hits, "nan": self.nan}
        return {"gen": self.generation, **counts, "best": self.best}
