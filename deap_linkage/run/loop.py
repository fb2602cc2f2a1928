"""``eaGenerateUntil``: the generate and update loop that knows when to stop."""

from __future__ import annotations

import math
import os
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from deap.tools import Logbook

from ..limits import MAX_WORKERS, check_size, whole, within
from ..space.individuals import Individual
from .batches import Batches
from .checkpoint import Checkpoint
from .dispatch import Dispatcher
from .generations import Run
from .journal import Journal
from .resume import random_state, restore_random
from .sources import Direct, Source, Toolboxed, is_direct, strategy_of
from .stopping import Limits


class _LastCall(NamedTuple):
    evaluate: tuple[int, ...]
    checkpoint: os.PathLike | None


_LAST_CALLS: WeakKeyDictionary[Any, _LastCall] = WeakKeyDictionary()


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
    workers: int | None = None,
    executor: Any = None,
    timeout: float | None = None,
    on_error: str = "raise",
    keep: int = 10,
    stats: Any = None,
    halloffame: Any = None,
    verbose: bool = True,
) -> tuple[list[Individual], Logbook]:
    """Generate, evaluate and update until a limit is met. A second call goes on from the first.

    ``best, log = dl.eaGenerateUntil(toolbox, 500, workers=8, checkpoint="run.jsonl")``

    :param toolbox: Has ``generate``, ``update`` and ``evaluate``. Its ``map`` evaluates each batch, unless
        ``workers``, ``executor`` or ``timeout`` is given.
    :param max_evals: The most calls of ``evaluate``: in this call, and in the checkpoint if there is one.
    :param target: Stop at a genome that is at least this good in every objective.
    :param max_time: Stop after this many seconds.
    :param stall: Stop after this many evaluations without a new best, or without growth of the front.
    :param callback: Called with each generation's log record; a true result stops the run.
    :param checkpoint: A file that keeps every evaluation. Rerun the script to go on.
    :param verify: Before going on, evaluate earlier genomes again, to notice a changed fitness function.
    :param workers: Evaluate in this many local processes; with ``executor``, keep this many in flight.
    :param executor: SCOOP's ``futures``, a dask ``Client``, or anything with a ``concurrent.futures``
        ``submit``.
    :param timeout: The most seconds for one evaluation. Past them it has failed.
    :param on_error: ``"raise"``, or ``"skip"`` to rank worst a genome whose evaluation raises, kills its
        worker twice or times out.
    :param keep: How many individuals to return. A front is returned whole.
    :param stats: A DEAP ``Statistics`` or ``MultiStatistics``, compiled over each generation.
    :param halloffame: A DEAP ``HallOfFame`` or ``ParetoFront`` to keep up to date.
    :param verbose: Show progress.
    :return: The best distinct individuals, best first, or the Pareto front; and the logbook.
        ``log[-1]["stop"]`` is one of max_evals, target, max_time, stall, callback, exhausted, converged,
        errors and interrupted (Ctrl-C).
    """
    strategy = strategy_of(toolbox)
    budget, keep = None if max_evals is None else whole("max_evals", max_evals), whole("keep", keep)
    limits = Limits(
        evals=budget or math.inf,
        seconds=math.inf if max_time is None else within("max_time", max_time, 0),
        stall=math.inf if stall is None else whole("stall", stall),
        target=None
        if target is None
        else [within("target", t, -math.inf) for t in np.ravel(target).tolist()],
    )
    workers, timeout = _checked_workers(workers, executor, timeout, on_error)
    with ExitStack() as stack:
        store = None if checkpoint is None else stack.enter_context(closing(Checkpoint(checkpoint)))
        owner = strategy or toolbox
        this = _LastCall(_identity(toolbox.evaluate), store.path if store else None)
        last = _LAST_CALLS.get(owner)
        # One that wrote this file earlier in this process replays it from the start, like any other.
        rewinds = store is not None and store.count > 0 and last is not None and last.checkpoint == store.path
        _LAST_CALLS[owner] = this
        earlier = list(strategy.record.entries) if store and strategy and strategy.started else []
        source, state = _source(toolbox, strategy, store, rewinds)
        source.record.keep = max(keep, source.record.keep)
        caller = _caller(toolbox, source, workers, executor, timeout, on_error == "skip")
        stack.callback(caller.close)
        journal = stack.enter_context(closing(Journal(stats, verbose, budget)))
        run = Run(source, caller, store, journal, limits, on_error == "skip", callback, halloffame)
        try:
            is_another_function = last is not None and last.evaluate != this.evaluate
            if verify and source.record.count > source.record.given and (is_another_function or not rewinds):
                run.check_fitness(is_another_function)
            if store is not None and rewinds and source.is_continued:
                run.go_on_writing(store)
            elif store is not None:
                run.resume(
                    store,
                    verify,
                    state,
                    earlier if source.record.count or (rewinds and not is_another_function) else [],
                )
            run.until_stopped()
        except KeyboardInterrupt:
            run.interrupted()
        if store is not None and strategy is not None:
            store.save_groups(strategy.measured())
    return run.result(keep), journal.logbook


def _identity(evaluate: Any) -> tuple[int, ...]:
    """Registering one function twice makes two partials. A method is a new object at each look-up."""
    function = getattr(evaluate, "func", evaluate)
    parts = getattr(function, "__self__", None), getattr(function, "__func__", function)
    return tuple(
        map(id, (*parts, *getattr(evaluate, "args", ()), *getattr(evaluate, "keywords", {}).values()))
    )


def _checked_workers(
    workers: Any, executor: Any, timeout: Any, on_error: Any
) -> tuple[int | None, float | None]:
    if on_error not in ("raise", "skip"):
        raise ValueError(f'on_error must be "raise" or "skip", not {on_error!r}.')
    if executor is not None and not callable(getattr(executor, "submit", None)):
        raise TypeError(
            "executor must have submit(), as SCOOP's futures, a dask Client and concurrent.futures "
            f"executors do, and {executor!r} has none. In place of a multiprocessing pool, pass workers=."
        )
    if workers is not None and executor is None:
        check_size("workers", whole("workers", workers), MAX_WORKERS, "Give a cluster as executor=.")
    return None if workers is None else whole("workers", workers), None if timeout is None else within(
        "timeout", timeout, 1e-3
    )


def _source(toolbox: Any, strategy: Any, store: Checkpoint | None, rewinds: bool) -> tuple[Source, Any]:
    """The source, and the state of the global generators that it began from."""
    state = None if store is None else random_state()
    if rewinds and strategy is not None:
        seed = strategy.seed
        strategy.reset()
        strategy.seed = seed
    if is_direct(toolbox, strategy):
        return Direct(toolbox, strategy), state
    if strategy is None and Toolboxed.is_known(toolbox) and rewinds:
        return Toolboxed(toolbox, None, state), state
    stored = store.origin.get("random") if store is not None and store.count else None
    if stored is not None:
        restore_random(stored)
    return Toolboxed(toolbox, strategy, stored if rewinds else state), stored or state


def _caller(
    toolbox: Any, source: Source, workers: int | None, executor: Any, timeout: float | None, skips: bool
) -> Batches | Dispatcher:
    caller: Batches | Dispatcher
    if workers or timeout or executor is not None:
        caller = Dispatcher(toolbox, source, workers, executor, timeout)
        is_idle = caller.width > 1 and not isinstance(source, Direct)
    else:
        caller = Batches(toolbox, source, skips)
        is_idle = caller.is_parallel
    if is_idle and source.strategy is not None and source.strategy.lambda_ == 1:
        warnings.warn("Batches of one keep one worker busy. Set lambda_ to your workers.", stacklevel=3)
    return caller
