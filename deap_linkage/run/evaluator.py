"""Gives a batch its fitness as cheaply as it can: from the cache, from the checkpoint, and last by paying."""

from __future__ import annotations

import json
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any

from ..genome.codec import Codec
from ..genome.individuals import Individual, clone, genes_of, with_genes
from ..genome.text import GenomeText
from ..ranking import same_fitness
from .cache import Cache, Result
from .calls import Caller
from .checkpoint import Checkpoint
from .resume import Replay, verify

_FIRST_NOISE_CHECKS = 3


@dataclass
class _Batch:
    individuals: list[Individual]
    genomes: list[str]
    generation: int
    #: Results that have arrived, by the first position that they serve.
    results: dict[int, Result] = field(default_factory=dict)


#: One call of the fitness function, as the positions in a batch that take its result.
_Call = list[int]


class Evaluator:
    """Counts real calls (``evals``) apart from cache hits (``hits``). A replayed call counts as real.

    The individual of each real call is passed to ``found``.
    """

    def __init__(
        self,
        toolbox: Any,
        codec: Codec | None,
        checkpoint: Checkpoint | None,
        found: Callable[[Individual], None],
    ) -> None:
        self.text, self.cache = GenomeText(codec), Cache()
        self.caller, self._checkpoint, self._found = Caller(toolbox, self.text), checkpoint, found
        self.replay = Replay(checkpoint.stored() if checkpoint else iter(()))
        self.evals = self.hits = self._noise_checks = 0
        self.noisy = False
        self._example: Individual = None

    @property
    def is_deterministic(self) -> bool:
        """Repeats have been tried, and all gave the same fitness."""
        return not self.noisy and self._noise_checks > 0

    def begin(self, example: Individual, check_fitness: bool) -> None:
        """Take an individual to build others like, and make sure that the checkpoint is this problem's."""
        if self._checkpoint is not None:
            weights = tuple(map(float, example.fitness.weights))
            self._checkpoint.claim(
                genes=self.text.declaration, lengths=str(len(example)), weights=json.dumps(weights)
            )
            if check_fitness:
                verify(self._checkpoint, weights, partial(self._evaluate_again, example))
        self._example = clone(example)

    def remember(self, individual: Individual) -> None:
        self.cache.add(self.text.write(genes_of(individual)), Result(individual.fitness.values))

    def evaluate(self, individuals: list[Individual], generation: int, budget: float) -> Iterator[int]:
        """Give a fitness to as many as ``budget`` evaluations in all allow, and yield their positions."""
        batch = _Batch(individuals, [self.text.write(genes_of(each)) for each in individuals], generation)
        calls = yield from self._plan(batch, range(len(individuals)), budget)
        for first, *_ in calls if self.replay else ():
            if stored := self.replay.take(generation, batch.genomes[first]):
                batch.results[first] = stored
        if self.replay and len(batch.results) < len(calls):
            # The script or the algorithm has changed. What was paid for still counts, and is still free.
            for first in list(batch.results):
                self._absorb(batch.genomes[first], batch.results.pop(first))
            self.absorb_replay()
            calls = yield from self._plan(batch, sorted(chain.from_iterable(calls)), budget)

        # Results are stored as they arrive but taken in order, so that timing cannot change the run.
        waiting = deque(calls)
        try:
            for _ in self._pay(batch, [call[0] for call in calls if call[0] not in batch.results]):
                while waiting and waiting[0][0] in batch.results:
                    yield from self._settle(batch, waiting.popleft())
        finally:
            for call in waiting:
                if call[0] in batch.results:
                    self._settle(batch, call)

    def absorb_replay(self) -> None:
        """Count and cache the stored results that the run has not asked for."""
        for _, genome, result in self.replay.drain() if self._example is not None else ():
            self._absorb(genome, result)

    def _plan(
        self, batch: _Batch, positions: Iterable[int], budget: float
    ) -> Generator[int, None, list[_Call]]:
        """Answer from the cache, and return the calls left to make."""
        calls: list[_Call] = []
        planned: dict[str, _Call] = {}
        for position in positions:
            genome, affordable = batch.genomes[position], self.evals + len(calls) < budget
            cached = self.cache.get(genome)
            is_repeat = not self.noisy and (cached is not None or genome in planned)
            if affordable and (not is_repeat or self._checks_noise()):
                calls.append([position])
                planned[genome] = calls[-1]
            elif not is_repeat:
                break
            elif cached is None:
                planned[genome].append(position)
            else:
                self.hits += 1
                batch.individuals[position] = self._applied(batch.individuals[position], cached)
                yield position
        return calls

    def _checks_noise(self) -> bool:
        """Pay for a repeat after all: the first few, then one each time the evaluations grow tenfold."""
        later = self._noise_checks - _FIRST_NOISE_CHECKS
        due = later < 0 or self.evals >= 1000 * 10**later
        self._noise_checks += due
        return due

    def _pay(self, batch: _Batch, positions: list[int]) -> Iterator[None]:
        """Call the fitness function. Pause before the first result, and after each."""
        yield
        if positions:
            texts = [batch.genomes[position] for position in positions]
            for index, result in self.caller.results([batch.individuals[each] for each in positions], texts):
                batch.results[positions[index]] = result
                if self._checkpoint is not None:
                    self._checkpoint.append(batch.generation, texts[index], result)
                yield

    def _settle(self, batch: _Batch, call: _Call) -> _Call:
        result = batch.results[call[0]]
        self._count(batch.genomes[call[0]], result)
        self.hits += len(call) - 1
        for position in call:
            batch.individuals[position] = self._applied(batch.individuals[position], result)
        self._found(batch.individuals[call[0]])
        return call

    def _absorb(self, genome: str, result: Result) -> None:
        self._count(genome, result)
        self._found(self._applied(self._individual(self._example, genome), result))

    def _count(self, genome: str, result: Result) -> None:
        self.evals += 1
        earlier = self.cache.add(genome, result)
        if earlier is not None and not same_fitness(earlier.values, result.values):
            self.noisy = True
        if result.repaired is not None:
            self.cache.add(result.repaired, Result(result.values))

    def _applied(self, individual: Individual, result: Result) -> Individual:
        if result.repaired is not None:
            individual = with_genes(individual, self.text.read(result.repaired))
        individual.fitness.values = result.values
        return individual

    def _individual(self, example: Individual, genome: str) -> Individual:
        return with_genes(clone(example), self.text.read(genome))

    def _evaluate_again(self, example: Individual, genome: str) -> Result:
        ((_, result),) = self.caller.results([self._individual(example, genome)], [genome])
        return result
