"""The evaluated individuals that a crossover has been shown, kept apart for each line of descent."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..ranking import Score, has_own_order
from ..record.entry import Result
from ..record.record import Record
from ..space.base import Space
from ..space.individuals import Individual, genes_of
from ..space.observed import genomes_of, observed_space
from .origins import shared_values, signature

_MOST_GENOMES, _MOST_GENES = 12_000, 6_000_000
# Enough for many islands. A line that has been idle longest is dropped first.
_MOST_LINEAGES = 64
_CHILDREN_KEPT = 32
_GROWTH_TO_OBSERVE = 1.3


class Memory:
    """It keeps the first genomes, which are the most varied, and the latest.

    Encoding waits until it is needed.
    """

    def __init__(self, most: int | None = None) -> None:
        self.genomes: list[list] = []
        self.values: list[tuple[float, ...]] = []
        self.weights: Score = ()
        self._most = most
        self._record: Record | None = None
        self._recorded = self._observed_at = 0
        #: The weighted values of the last individuals shown, by their ids. Holding them keeps the ids unique.
        self.marks: dict[int, tuple] = {}
        #: A few of the latest children, by which the next population is known to descend from this one.
        self.children: list[tuple[Individual, int]] = []
        #: Whatever the crossover has learned from this line.
        self.learned: Any = None

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, marks={id(mark): mark for mark in state["marks"].values()})

    def add(self, individuals: Sequence[Individual]) -> None:
        marks = {id(mark := shared_values(each)): (mark, each) for each in individuals}
        fresh = [each for key, (mark, each) in marks.items() if mark and key not in self.marks]
        self.marks = dict(list(self.marks.items())[-len(marks) :]) | {
            key: mark for key, (mark, _) in marks.items() if mark
        }
        if not fresh:
            return
        self.weights = tuple(map(float, fresh[0].fitness.weights))
        self.genomes += genomes_of(fresh)
        self.values += [each.fitness.values for each in fresh]
        most = self._most or min(_MOST_GENOMES, _MOST_GENES // len(self.genomes[0]))
        if len(self.genomes) > most:
            del self.genomes[most // 3 : -most // 3], self.values[most // 3 : -most // 3]
            self._record = None

    def note_child(self, child: Individual) -> None:
        if len(self.children) < _CHILDREN_KEPT:
            self.children.append((child, signature(child)))

    def record(self, is_patient: bool = False) -> Record | None:
        """The genomes as a record, over the space that they suggest.

        :param is_patient: Leave out genomes with new values for a while, and keep the record as it is.
        """
        if not self.genomes:
            return None
        rows: Any = None
        record, fresh = self._record, self.genomes[self._recorded :]
        if record is not None:
            assert isinstance(record.space, Space)
            rows = rows_or_none(record.space, fresh)
            may_wait = is_patient and len(self.genomes) < _GROWTH_TO_OBSERVE * self._observed_at
            rows = rows if may_wait or all(row is not None for row in rows) else None
        if record is None or rows is None:
            earlier = record.space if record and isinstance(record.space, Space) else None
            space, rows = observed_space(self.genomes, earlier)
            record, self._recorded, self._observed_at = Record(space, self.weights), 0, len(self.genomes)
        for row, values in zip(rows, self.values[self._recorded :], strict=True):
            if row is not None:
                record.add(row.tobytes(), Result(values))
        self._record, self._recorded = record, len(self.genomes)
        return record


def rows_or_none(space: Space, genomes: list[list]) -> list[np.ndarray | None]:
    """Each genome's row, if it lies in the space."""
    try:
        return list(space.encode(genomes))
    except ValueError:
        half = len(genomes) // 2
        return (
            [*rows_or_none(space, genomes[:half]), *rows_or_none(space, genomes[half:])] if half else [None]
        )


class Lineages:
    """Islands and a toolbox's second problem must not learn from each other's fitness."""

    def __init__(self) -> None:
        self._memories: list[Memory] = []

    @property
    def latest(self) -> Memory | None:
        return self._memories[-1] if self._memories else None

    def of_parents(self, *parents: Individual) -> Memory | None:
        marks = [id(shared_values(each)) for each in parents]
        related = (each for each in reversed(self._memories) if any(mark in each.marks for mark in marks))
        return next(related, self.latest)

    def show(self, population: Sequence[Individual]) -> Memory:
        memory = self._ancestor(population) or Memory()
        memory.add(population)
        memory.children = memory.children[-_CHILDREN_KEPT // 2 :]
        self._memories = [
            *(each for each in self._memories[1 - _MOST_LINEAGES :] if each is not memory),
            memory,
        ]
        return memory

    def _ancestor(self, population: Sequence[Individual]) -> Memory | None:
        marks, objects = {id(shared_values(each)) for each in population}, set(map(id, population))

        def kinship(memory: Memory) -> float:
            children = sum(id(child) in objects for child, _ in memory.children) / _CHILDREN_KEPT
            return len(marks & memory.marks.keys()) / len(marks) + children

        memory = max(reversed(self._memories), key=kinship, default=None)
        if memory is not None and not kinship(memory):
            # The population may have been copied, to a worker and back for instance.
            signatures = set(map(signature, population))
            copied = (
                m
                for m in reversed(self._memories)
                if 2 * len(signatures & {s for _, s in m.children}) > max(4, len(m.children))
            )
            memory = next(copied, None)
        return memory if memory is not None and not _has_changed(memory, population) else None


def _has_changed(memory: Memory, population: Sequence[Individual]) -> bool:
    """Whether a line of descent has met another problem: other genes, or old genomes that all score anew."""
    first = population[0]
    if not memory.genomes or has_own_order(first.fitness) and not first.fitness.valid:
        return False
    if len(first) != len(memory.genomes[0]) or tuple(first.fitness.weights) != memory.weights:
        return True
    if any(id(shared_values(each)) in memory.marks for each in population):
        return False
    recent = memory.genomes[-2 * len(population) :]
    known = [each for each in population[:20] if genes_of(each) in recent]
    scored = (
        list(zip(recent, memory.values[-len(recent) :], strict=True))
        if 4 * len(known) > min(len(population), 20)
        else []
    )
    return (
        bool(scored)
        and all((genes_of(each), each.fitness.values) not in scored for each in known)
        and not (memory._record and memory._record.erratic)
    )
