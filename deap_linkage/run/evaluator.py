"""Gives a batch its fitness as cheaply as it can: from the cache, from the checkpoint, and last by paying."""

from __future__ import annotations

import json
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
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


class Evaluator:
    """Counts real calls (``evals``) apart from cache hits (``hits``). A replayed call counts as real."""

    def __init__(self, toolbox: Any, codec: Codec | None, checkpoint: Checkpoint | None) -> None:
        self.text, self.cache = GenomeText(codec), Cache()
        self._caller, self._checkpoint = Caller(toolbox, self.text), checkpoint
        self.replay = Replay(checkpoint.stored() if checkpoint else iter(()))
        self.evals = self.hits = 0
        self.noisy = False
        self.serial, self.parallel = self._caller.serial, self._caller.parallel
        self._noise_checks = 0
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

    def evaluate(
        self, batch: list[Individual], generation: int, budget: float, found: Callable[[Individual], None]
    ) -> Iterator[int]:
        """Set the fitness of as much of the batch as ``budget`` evaluations in all allow.

        Yields the position of each individual that is done. Each new result is passed to ``found``.
        """
        genomes = [self.text.write(genes_of(individual)) for individual in batch]
        calls = yield from self._plan(batch, genomes, range(len(batch)), budget)
        results: dict[int, Result] = {}
        for call in calls if self.replay else ():
            if stored := self.replay.take(generation, genomes[call[0]]):
                results[call[0]] = stored
        if len(results) < len(calls) and self.replay:
            # The script or the algorithm has changed. What was paid for still counts, and is still free.
            for first, stored in results.items():
                self._absorb(genomes[first], stored, found)
            self.absorb_replay(found)
            results = {}
            calls = yield from self._plan(batch, genomes, sorted(chain.from_iterable(calls)), budget)

        # Results are stored as they arrive but taken in order, so that timing cannot change the run.
        waiting = deque(calls)
        try:
            for _ in self._pay(
                batch, genomes, [call[0] for call in calls if call[0] not in results], generation, results
            ):
                while waiting and waiting[0][0] in results:
                    call = waiting.popleft()
                    yield from self._settle(batch, genomes, call, results[call[0]], found)
        finally:
            for call in waiting:
                if call[0] in results:
                    self._settle(batch, genomes, call, results[call[0]], found)

    def _pay(
        self,
        batch: list[Individual],
        genomes: list[str],
        positions: list[int],
        generation: int,
        results: dict[int, Result],
    ) -> Iterator[None]:
        """Add to ``results`` by calling the fitness function. Pause before the first, and after each."""
        yield
        if positions:
            texts = [genomes[position] for position in positions]
            for index, result in self._caller.results([batch[position] for position in positions], texts):
                results[positions[index]] = result
                if self._checkpoint is not None:
                    self._checkpoint.append(generation, texts[index], result)
                yield

    def absorb_replay(self, found: Callable[[Individual], None]) -> None:
        """Count and cache the stored results that the run has not asked for."""
        for _, genome, result in self.replay.drain() if self._example is not None else ():
            self._absorb(genome, result, found)

    def _absorb(self, genome: str, result: Result, found: Callable[[Individual], None]) -> None:
        self._count(genome, result)
        found(self._applied(self._individual(self._example, genome), result))

    def _plan(
        self, batch: list[Individual], genomes: list[str], positions: Iterable[int], budget: float
    ) -> Generator[int, None, list[list[int]]]:
        """Answer from the cache. Return the calls left to make, each as the positions that it serves."""
        calls: list[list[int]] = []
        planned: dict[str, list[int]] = {}
        for position in positions:
            genome, affordable = genomes[position], self.evals + len(calls) < budget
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
                batch[position] = self._applied(batch[position], cached)
                yield position
        return calls

    def _checks_noise(self) -> bool:
        """Pay for a repeat after all: the first few, then one each time the evaluations grow tenfold."""
        later = self._noise_checks - _FIRST_NOISE_CHECKS
        due = later < 0 or self.evals >= 1000 * 10**later
        self._noise_checks += due
        return due

    def _settle(
        self,
        batch: list[Individual],
        genomes: list[str],
        call: list[int],
        result: Result,
        found: Callable[[Individual], None],
    ) -> list[int]:
        self._count(genomes[call[0]], result)
        self.hits += len(call) - 1
        for position in call:
            batch[position] = self._applied(batch[position], result)
        found(batch[call[0]])
        return call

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
        ((_, result),) = self._caller.results([self._individual(example, genome)], [genome])
        return result
