"""Searches each group of interacting genes alone, as in cooperative coevolution (Potter and De Jong 1994).

Groups add up, so what a setting of one is worth does not depend on the others. Each group thus keeps a record
of its own, and leaves a local optimum without disturbing the rest.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from ..linkage import Group
from ..record.entry import Result
from ..record.record import Record
from ..space.product import Condition, ProductSpace
from .context import Context, Task, value_of
from .grouping import Grouping
from .scheduler import Part, Scheduler

# A group that finds nothing still gets some of an average one's share, and the best only so much more.
_LEAST_SHARE, _MOST_SHARE = 0.4, 2.0
# A group's gains fade by this factor with each of its evaluations.
_MEMORY = 0.9
_SHARE = 6.0


class _Subsearch:
    """Its values are relative to the first setting that it saw."""

    def __init__(self, context: Context, genes: Group, parts: Callable[[Context], list[Part]]) -> None:
        space, place = context.space, {gene: index for index, gene in enumerate(genes)}
        assert isinstance(space, ProductSpace)
        conditions = [
            Condition(place[g], place[p], on) for g, p, on in space.conditions if g in place and p in place
        ]
        self.genes = np.array(genes)
        self.space = ProductSpace([space.domains[gene] for gene in genes], conditions)
        self.record = Record(self.space, (1.0,))
        self.context = Context(self.record, context.rng)
        self.scheduler = Scheduler(self.context)
        self.scheduler.parts = parts(self.context)
        self.record.add(self.key(context.elite), Result((0.0,)))
        self.asked, self.debt, self.gain = 0, 0.0, 0.0

    def key(self, row: np.ndarray) -> bytes:
        return row[self.genes].astype(self.space.dtype).tobytes()

    def within(self, row: np.ndarray, setting: np.ndarray) -> np.ndarray:
        row = row.copy()
        row[self.genes] = setting
        return row

    @property
    def is_exhausted(self) -> bool:
        return self.record.genomes + len(self.context.in_flight) >= self.space.count


class Decomposition(Part):
    """``parts`` makes the parts that search one group."""

    def __init__(self, context: Context, grouping: Grouping, parts: Callable[[Context], list[Part]]) -> None:
        super().__init__()
        self._context, self._grouping, self._parts = context, grouping, parts
        self._groups: list[Group] = []
        self._searches: list[_Subsearch] = []
        self._is_behind = False
        self._doubts = 0

    @property
    def share(self) -> float:
        return _SHARE / (1 + self._doubts) ** 2

    def task(self) -> Task[None] | None:
        context, groups = self._context, self._grouping.groups
        if (
            not groups
            or len(groups) < 2
            or self._grouping.running
            or not math.isfinite(value_of(context.elite_score))
        ):
            return None
        if groups is not self._groups:
            self._groups = groups
            self._searches = [_Subsearch(context, group, self._parts) for group in groups]
        if self._is_behind:
            self._is_behind = False
            return self._combine()
        search = min(
            (each for each in self._searches if not each.is_exhausted),
            key=lambda each: each.debt,
            default=None,
        )
        if search is None:
            return None
        usual = sum(each.gain for each in self._searches) / len(self._searches)
        search.debt += 1 / (_LEAST_SHARE + (min(_MOST_SHARE, search.gain / usual) if usual else 1))
        return self._step(search)

    def _value(self, row: np.ndarray) -> Task[float]:
        return value_of((yield from self._context.score(row)))

    def _step(self, search: _Subsearch) -> Task[None]:
        context, record = self._context, search.record
        elite = context.elite
        total = value_of(context.elite_score)
        best = value_of(search.context.elite_score)
        if (own := record.get(search.key(elite))) is None:
            # Another part has changed this group, so its new setting is measured against the best known.
            worth = best + total - (yield from self._value(search.within(elite, search.context.elite)))
            if record.get(search.key(elite)) is None:
                record.add(search.key(elite), Result((worth,)))
            return
        trial, search.asked = search.asked, search.asked + 1
        setting = search.scheduler.ask(trial)
        worth = value_of(own.score) + ((yield from self._value(search.within(elite, setting))) - total)
        entry = record.get(setting.tobytes()) or record.add(setting.tobytes(), Result((worth,)))
        search.scheduler.tell(trial, entry.score)
        search.gain = _MEMORY * search.gain + (
            worth - best if best + 1e-9 * abs(total) < worth < math.inf else 0
        )
        self._is_behind |= worth > best and search.key(context.elite) != setting.tobytes()

    def _combine(self) -> Task[None]:
        """Gains that were made side by side are put together."""
        context = self._context
        row, total, gain = context.elite.copy(), value_of(context.elite_score), 0.0
        for search in self._searches:
            if (
                (own := search.record.get(search.key(row)))
                and own.score
                and own.score < search.context.elite_score
            ):
                gain += value_of(search.context.elite_score) - value_of(own.score)
                row[search.genes] = search.context.elite
        if gain > 1e-9 * abs(total) and not (yield from self._value(row)) >= total + gain / 2 and gain > 1e-9:
            self._doubts += 1
            self._grouping.doubt()
