"""Shares the evaluations between the parts by what they yield, and fills each batch."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import product
from operator import attrgetter

import numpy as np

from ..ranking import Score
from .ledger import Ledger, Task

_IDLE_TASKS_PER_ROW = 3
_TRIES_FOR_A_NEW_ROW = 20


class Part(ABC):
    """One way of searching. Each evaluation adds ``1 / share`` to its debt, and a new best clears it.

    The part with the least debt goes next, so one that keeps finding better rows keeps the budget,
    and parts that all find nothing split it by their shares.
    """

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.debt = 0.0
        self.spent = 0
        #: Rows that its tasks wait for, and that no batch holds yet.
        self.wanted: deque[tuple[_Job, int]] = deque()

    @property
    @abstractmethod
    def share(self) -> float: ...

    @abstractmethod
    def task(self) -> Task[None] | None:
        """More work to run beside its tasks under way, or None if it has none just now."""


class _Job:
    """A task under way."""

    def __init__(self, part: Part, task: Task[None]) -> None:
        self.part, self.task = part, task
        self.rows: Sequence[np.ndarray] = ()
        self.scores: list[Score] = []
        self.missing = 0

    def advance(self) -> None:
        try:
            self.rows = self.task.send(self.scores) if self.rows else next(self.task)
        except StopIteration:
            return
        self.missing = len(self.rows)
        self.scores = [()] * self.missing
        self.part.wanted.extend([(self, index) for index in range(self.missing)])


class Scheduler:
    def __init__(self, ledger: Ledger, parts: list[Part], batch_size: int) -> None:
        self._ledger, self._parts, self._batch_size = ledger, parts, batch_size
        self._waiting: list[tuple[_Job | None, int, np.ndarray]] = []
        self._every_row: Iterator[tuple[int, ...]] = product(*map(range, ledger.sizes.tolist()))

    def ask(self) -> list[np.ndarray]:
        """The rows that wait for a score: the same until they are told."""
        if not self._waiting:
            self._waiting = [self._next() for _ in range(self._batch_size)]
        return [row for _, _, row in self._waiting]

    def tell(self, place: int, score: Score) -> None:
        job, index, row = self._waiting.pop(place)
        gains = self._ledger.gains
        self._ledger.record(row, score)
        if job is not None:
            job.scores[index] = score
            job.missing -= 1
            if job.missing == 0:
                job.advance()
            if self._ledger.gains > gains:
                job.part.debt = 0.0

    def _next(self) -> tuple[_Job | None, int, np.ndarray]:
        idle = 0
        for part in sorted(self._parts, key=attrgetter("debt")):
            if not part.wanted:
                if (task := part.task()) is None:
                    continue
                _Job(part, task).advance()
            # A task that needed no evaluation is charged one, or it would come first for ever.
            part.debt += 1 / part.share
            if part.wanted:
                part.spent += 1
                job, index = part.wanted.popleft()
                return job, index, job.rows[index]
            if (idle := idle + 1) > _IDLE_TASKS_PER_ROW:
                break
        return None, 0, self._unseen_row()

    def _unseen_row(self) -> np.ndarray:
        """When no part has anything new, the space is nearly covered: go through the rest in order."""
        for _ in range(_TRIES_FOR_A_NEW_ROW):
            if self._ledger.recall(row := self._ledger.random_row()) is None:
                return row
        unseen = (np.array(codes, row.dtype) for codes in self._every_row)
        return next((each for each in unseen if self._ledger.recall(each) is None), row)
