"""LinkageSearch as a strategy. The search itself is in ``deap_linkage.search``."""

from __future__ import annotations

import zlib
from array import array
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ..limits import batch_size, check_linkable
from ..linkage import Group, Linkage
from ..ranking import Score
from ..record import repeats
from ..record.entry import Result
from ..record.record import Record
from ..search.engine import Engine
from ..space.individuals import Individual
from ..space.kinds import Genes
from ..space.product import ProductSpace
from .base import Strategy, Trial

# The events of a transcript. Any other is the id of a trial that was told.
_ASK, _ADOPT, _REPEAT = -1, -2, -3


class LinkageSearch(Strategy):
    """The best answer for a budget, with no settings: the strategy to try first.

    A model of the fitness chooses its first evaluations. It then finds out which genes interact, recovers
    the fitness as a sum of small terms where it is one, and otherwise searches group by group.

    :param genes: As for :class:`Strategy`, or a :class:`Permutation` or :class:`Subset`.
    :param lambda_: The batch size, for a parallel ``toolbox.map``. ``workers`` and ``executor`` need none.
    :param linkage: A hint: groups of genes, by index or name, that you expect to interact, such as an
        earlier run's ``linkage``. A wrong or incomplete hint costs little.
    :param seed: Gives it a random stream of its own, in place of ``random``.
    :param names: Gene names, for printing and drawing.
    :param initial: Individuals to start from. Those with a fitness are not evaluated again.
    :param pareto: With several objectives, search for their front. False compares them in order.

    ``strategy = dl.LinkageSearch({"depth": range(1, 9), "rate": dl.Real(1e-4, 1, log=True)})``
    """

    takes_any_count = True
    lambda_: int

    def __init__(
        self,
        genes: Genes,
        *,
        lambda_: int = 1,
        linkage: Iterable[Iterable] = (),
        seed: int | None = None,
        names: Sequence[str] | None = None,
        initial: Iterable[Individual] = (),
        pareto: bool = True,
    ) -> None:
        super().__init__(genes, seed=seed, names=names, initial=initial, pareto=pareto)
        if isinstance(self.space, ProductSpace):
            check_linkable(self.space.length, int(self.space.sizes.sum()))
        self.lambda_ = batch_size("lambda_", lambda_, self.space.length)
        self._hint = Linkage.from_hint(linkage, self.space.length, self.names)
        self.reset()

    def _begin(self) -> None:
        self._engine: Engine | None = None
        self._failed: list[tuple[int, bytes]] = []
        self._passed_over: set[int] = set()
        # The engine's tasks are generators, which do not pickle. This transcript rebuilds them.
        self._events, self._values = array("q"), array("d")
        self._extras: dict[int, tuple[bytes | None, Result | None]] = {}
        self._checksum, self._is_broken = 0, False

    def __getstate__(self) -> dict[str, Any]:
        blank = self._record and Record(self.space, self._record.weights, self.pareto)
        return super().__getstate__() | {"_engine": None, "_record": blank, "_is_broken": self.started}

    @property
    def record(self) -> Record:
        if self._is_broken:
            self._mend()
        assert self._record is not None
        return self._record

    def _mend(self) -> None:
        if self._is_broken:
            state = vars(self).copy()
            try:
                self._rebuild()
            except BaseException:
                # A second Ctrl-C must not cost the transcript.
                vars(self).update(state)
                raise

    @property
    def ready(self) -> bool:
        record = self.record
        return (
            not self.pending
            or record.race is not None
            or record.genomes + len(self.pending) < self.space.count
        )

    def _rebuild(self) -> None:
        assert self._record is not None
        events, values, extras, checksum = self._events, iter(self._values), self._extras, self._checksum
        weights, seed, keep = self._record.weights, self.seed, self._record.keep
        self.reset()
        self.start(weights)
        self.seed, self.record.keep = seed, keep
        for place, event in enumerate(events):
            if event == _ASK:
                self.ask(int(next(values)))
                continue
            key, result = extras.get(place) or (None, Result(tuple(next(values) for _ in weights)))
            if event >= 0:
                self.tell(event, result)
            elif key is not None and result is not None:
                (self.adopt if event == _ADOPT else self.repeat)(key, result)
        if self._checksum != checksum:
            raise RuntimeError(
                "This LinkageSearch was pickled under other versions of deap_linkage, numpy or scipy. "
                "Load it with those, or start a new one with initial=. Checkpoints work across versions."
            )

    def _transcribed(
        self, event: int, key: bytes | None, result: Result | None, act: Callable[[], Any]
    ) -> None:
        """If Ctrl-C breaks off a task, the transcript still has the result, and the engine is rebuilt."""
        self._mend()
        if key is None and result is not None and result[1:] == (None, None, None):
            self._values.extend(result.values)
        else:
            self._extras[len(self._events)] = key, result
        self._events.append(event)
        self._guarded(act)

    def _guarded(self, act: Callable[[], Any]) -> Any:
        try:
            return act()
        except BaseException:
            self._is_broken = True
            raise

    def ask(self, count: int | None = None) -> list[Trial]:
        self._mend()
        trials = self._guarded(lambda: Strategy.ask(self, count or self.lambda_))
        self._values.append(count or self.lambda_)
        self._events.append(_ASK)
        for trial in trials:
            self._checksum = zlib.crc32(trial.key, self._checksum)
        return trials

    def tell(self, trial_id: int, result: Result | None) -> None:
        self._transcribed(trial_id, None, result, lambda: self._tell(trial_id, result))

    def adopt(self, key: bytes, result: Result) -> None:
        self._transcribed(_ADOPT, key, result, lambda: Strategy.adopt(self, key, result))

    def repeat(self, key: bytes, result: Result) -> None:
        self._transcribed(_REPEAT, key, result, lambda: Strategy.repeat(self, key, result))

    def _tell(self, trial_id: int, result: Result | None) -> None:
        record, is_own = self.record, trial_id >= len(self._unscored)
        is_retry = trial_id in self.retries
        self.retries.discard(trial_id)
        is_nan = result is not None and result.error is None and not record.weighted(result.values)
        if result is not None and is_nan and is_own and not is_retry and repeats.is_worth_retrying(record):
            # It may have been a passing fault, which would mislead the part that asked.
            self._failed.append((trial_id, key := self.pending.pop(trial_id)))
            record.add(key, result)
        elif result is None and record.get(self.pending[trial_id]) is None:
            self._pass_over(trial_id)
        else:
            super().tell(trial_id, result)

    def _ask(self, count: int | None) -> list[np.ndarray]:
        assert count is not None
        self._engine = self._engine or Engine(self.record, self._rng, self._hint)
        rows = []
        for trial_id in range(self.asked, self.asked + count):
            if self._failed:
                failed, key = self._failed.pop(0)
                self._engine.scheduler.ask_again(failed, trial_id)
                self.retries.add(trial_id)
                rows.append(np.frombuffer(key, self.space.dtype))
            else:
                rows.append(self._engine.ask(trial_id))
        return rows

    def _told(self, trial_id: int | None, key: bytes, score: Score) -> None:
        if trial_id is not None and self._engine is not None:
            self._engine.scheduler.tell(trial_id, score)

    def _batch(self) -> list[Trial]:
        # A strategy whose individuals have no fitness class learns the weights from its first update.
        if not self.started:
            raise TypeError(
                'Individuals need a fitness. Use creator.create("Individual", list, fitness=...).'
            )
        record = self.record
        trials = list(map(Trial._make, self.pending.items()))
        trials += [Trial(-1, entry.key) for entry in repeats.due(record, self.lambda_ - len(trials))][
            : max(0, self.lambda_ - len(trials))
        ]
        return trials + self.ask(self.lambda_ - len(trials)) if len(trials) < self.lambda_ else trials

    def _updated(self, strangers: list[tuple[bytes, Score]]) -> None:
        """A trial that is passed over for other individuals twice is not going to be evaluated as it is."""
        for trial_id in self._passed_over.intersection(self.pending) if strangers else ():
            self.tell(trial_id, None)
        self._passed_over = set(self.pending) if strangers else set()

    def _pass_over(self, trial_id: int) -> None:
        """The task that waits for this trial goes on with the score of the most similar recent genome."""
        row = np.frombuffer(self.pending.pop(trial_id), self.space.dtype)
        entries = self.record.entries[-4 * self.lambda_ :]
        nearest = entries[int((self.space.rows([each.key for each in entries]) != row).sum(axis=1).argmin())]
        self._told(trial_id if trial_id >= len(self._unscored) else None, nearest.key, nearest.score)

    def measured(self) -> dict[Group, float]:
        self._mend()
        return self._engine.findings() if self._engine else {}

    def measured_apart(self, group: Group) -> bool:
        return self._engine is not None and self._engine.separates(group)
