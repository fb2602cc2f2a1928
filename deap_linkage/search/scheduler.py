"""Shares the evaluations between the parts by what they yield, and keeps any number of trials in flight."""

from __future__ import annotations

from abc import ABC, abstractmethod
from bisect import insort
from collections import deque
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from ..ranking import Score
from .context import LATE, Context, Hurried, Task

# After this many tasks in a row that needed no evaluation, a part loses its turn, or a random row is taken.
_IDLE_TASKS_PER_PART, _IDLE_TASKS_PER_ROW = 3, 18
# Such a task is charged one evaluation, and this much more for each in a row, as it takes time all the same.
_IDLE_CHARGE = 0.25
_TRIES_FOR_A_NEW_ROW = 20
# Under uneven times the slowest of many evaluations takes several times as long as the rest, so a task that
# hurries leaves this share of its rows behind.
_STRAGGLERS = 0.2


class Part(ABC):
    """One way of searching. Each evaluation adds ``1 / share`` to its debt, and a new best clears it.

    The part with the least debt goes next, so one that keeps finding better rows keeps the budget,
    and parts that all find nothing split it by their shares.
    """

    def __init__(self) -> None:
        self.debt = 0.0
        self.spent = self.idle = 0
        #: How many of its tasks are under way.
        self.running = 0
        #: Rows that its tasks wait for, and that are not in flight yet.
        self.wanted: deque[tuple[_Request, int]] = deque()
        self.nearly_answered: list[_Request] = []

    @property
    @abstractmethod
    def share(self) -> float: ...

    @abstractmethod
    def task(self) -> Task[None] | None:
        """More work to run beside its tasks under way, or None if it has none just now."""


class _Request:
    """The rows that a task waits for."""

    def __init__(self, part: Part, task: Task[None], rows: Sequence[np.ndarray]) -> None:
        self.part, self.task, self.rows = part, task, rows
        self.scores = [LATE] * len(rows)
        self.missing = len(rows)
        self.spare = int(_STRAGGLERS * len(rows)) if isinstance(rows, Hurried) else 0
        self.is_over = False

    def answer(self, index: int, score: Score) -> None:
        if self.is_over:
            return
        self.scores[index] = score
        self.missing -= 1
        if self.missing == 0:
            self.close()
        elif self.missing == self.spare:
            self.part.nearly_answered.append(self)

    def close(self) -> None:
        if not self.is_over:
            self.is_over = True
            _advance(self.part, self.task, self.scores)


def _advance(part: Part, task: Task[None], scores: Any) -> None:
    try:
        request = _Request(part, task, task.send(scores))
    except StopIteration:
        part.running -= 1
        return
    part.wanted.extend([(request, index) for index in range(len(request.rows))])


class Scheduler:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.parts: list[Part] = []
        #: For each trial in flight, its key and the tasks that wait for it.
        self._trials: dict[int, tuple[bytes, list[tuple[_Request, int]]]] = {}
        self._every_row: Iterator[np.ndarray] = context.space.every_row()
        self._was_alone = False

    def ask(self, trial: int) -> np.ndarray:
        context = self._context
        waiting: list[tuple[_Request, int]] = []
        context.width = max(context.width, len(self._trials) + 1)
        row = self._next(waiting)
        key = row.tobytes()
        self._trials[trial], context.in_flight[key] = (key, waiting), waiting
        return row

    def ask_again(self, old: int, new: int) -> None:
        self._trials[new] = self._trials.pop(old)

    def tell(self, trial: int, score: Score) -> None:
        """The record has the result already."""
        context, (key, waiting) = self._context, self._trials.pop(trial)
        context.in_flight.pop(key, None)
        # Two results in a row with nothing else in flight mean that the run has become serial.
        if not self._trials and context.width > 1 and self._was_alone:
            context.width = 1
        self._was_alone = not self._trials
        if waiting and context.gained_at == context.record.count:
            waiting[0][0].part.debt = 0.0
        for request, index in waiting:
            request.answer(index, score)

    def _next(self, waiting: list[tuple[_Request, int]]) -> np.ndarray:
        idle: list[Part] = []
        parts = sorted(self.parts, key=attrgetter("debt"))
        while parts and len(idle) <= _IDLE_TASKS_PER_ROW:
            part = parts.pop(0)
            if (wanted := self._wanted_by(part)) is None:
                if (task := part.task()) is None:
                    continue
                part.running += 1
                _advance(part, task, None)
                wanted = self._wanted_by(part)
            if wanted is not None:
                part.debt, part.spent, part.idle = part.debt + 1 / part.share, part.spent + 1, 0
                waiting.append(wanted)
                return wanted[0].rows[wanted[1]]
            part.debt, part.idle = part.debt + (1 + _IDLE_CHARGE * part.idle) / part.share, part.idle + 1
            idle.append(part)
            if idle.count(part) < _IDLE_TASKS_PER_PART:
                insort(parts, part, key=attrgetter("debt"))
        return self._unseen_row()

    def _wanted_by(self, part: Part) -> tuple[_Request, int] | None:
        """The part's next row that nobody else has asked for in the meantime."""
        context = self._context
        while part.wanted or part.nearly_answered:
            # Only now, so that a batch's results have all been told, and a serial run leaves nothing behind.
            if not part.wanted:
                part.nearly_answered.pop().close()
                continue
            request, index = part.wanted.popleft()
            key = request.rows[index].tobytes()
            if (entry := context.record.cached(key)) is not None:
                request.answer(index, entry.score)
            elif key in context.in_flight and context.record.race is None:
                context.in_flight[key].append((request, index))
            else:
                return request, index
        return None

    def _unseen_row(self) -> np.ndarray:
        """When no part has anything new, try a random row. In a space nearly covered, go through the rest."""
        context = self._context
        for _ in range(_TRIES_FOR_A_NEW_ROW):
            if context.is_worth_trying(row := context.space.random(1, context.rng)[0]):
                return row
        return next(filter(context.is_worth_trying, self._every_row), row)
