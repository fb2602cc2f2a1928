"""What every strategy shares: a space, a record, a seed, and trials that are told in any order."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..limits import whole
from ..linkage import Group, Linkage
from ..randomness import fresh_seed, generator
from ..ranking import Score, score_of, weights_of
from ..record.entry import Result
from ..record.evidence import linkage_in
from ..record.record import Record
from ..space.declare import declared
from ..space.individuals import Individual, are_same, attributes_of, builder, genes_of
from ..space.kinds import Genes


class Trial(NamedTuple):
    """A genome that a strategy wants scored."""

    id: int
    key: bytes


class Strategy(ABC):
    """The base of all strategies. Register ``generate`` and ``update``, as for ``deap.cma.Strategy``.

    A strategy goes on from its state until ``reset()``.

    :param genes: A number of bits, a list of genes, or a dict from names to genes. A gene is a list of
        values, an :class:`Integer`, a :class:`Real` or a :class:`When`.
    :param seed: Gives the strategy a random stream of its own, in place of ``random``.
    :param names: Gene names for printing and drawing ``linkage``.
    :param initial: Individuals to start from. Those with a fitness are not evaluated again.
    :param pareto: With several objectives, search for their Pareto front. False compares them in order.
    """

    #: How many individuals a batch holds, where the user chooses that.
    lambda_: int | None = None
    #: Whether ``ask`` gives as many trials as it is asked for.
    takes_any_count = False
    #: The groups, and the count of evaluations that they were found from.
    _linkage: tuple[int, Linkage]

    def __init__(
        self,
        genes: Genes,
        *,
        seed: int | None = None,
        names: Sequence[str] | None = None,
        initial: Iterable[Individual] = (),
        pareto: bool = True,
    ) -> None:
        self.space, self.pareto = declared(genes, names), bool(pareto)
        self.names = self.space.names
        self._given_seed = None if seed is None else whole("seed", seed, 0)
        self._builder: tuple[Callable, Callable, Score | None] | None = None
        self._take_initial(initial)

    def _take_initial(self, initial: Iterable[Individual]) -> None:
        initial = list(initial)
        if not all(isinstance(each, Iterable) and not isinstance(each, str | Mapping) for each in initial):
            raise TypeError(
                "initial must be a list of individuals, each a list of values in the genes' order. "
                "For a pandas table, pass table.values.tolist()."
            )
        keys = self._keys(initial)
        paid = [hasattr(each, "fitness") and each.fitness.valid for each in initial]
        self.known = [(key, _result(each)) for key, each, ok in zip(keys, initial, paid, strict=True) if ok]
        self._unscored = [key for key, ok in zip(keys, paid, strict=True) if not ok]

    @property
    def linkage(self) -> Linkage:
        """The genes that the evaluations so far show to interact."""
        if self.started and self._linkage[0] != self.record.count:
            self._linkage = self.record.count, linkage_in(self.record, self.measured(), self.measured_apart)
        return self._linkage[1].named(self.names)

    @property
    def finished(self) -> bool:
        """True once the strategy can propose nothing new."""
        return False

    def reset(self) -> None:
        """Forget the run, and start afresh at the next ``generate``."""
        self.seed: int | None = None
        self._record: Record | None = None
        self._stream: np.random.Generator | None = None
        #: The keys of the trials that wait for a score, by id.
        self.pending: dict[int, bytes] = {}
        #: How many trials have been asked for.
        self.asked = 0
        self._linkage = 0, Linkage()
        self._issued: list[tuple[Trial, Individual, list]] = []
        #: The pending trials that ask again for a genome that failed.
        self.retries: set[int] = set()
        self._begin()

    def generate(self, ind_init: Callable[[list], Individual] | None = None) -> list[Individual]:
        """The next batch of individuals to evaluate; never empty.

        :param ind_init: Makes an individual from a list of genes, as ``creator.Individual`` does.
        """
        build = self.builder(ind_init)
        trials = self._batch()
        genomes = self.space.decode(self.space.rows([trial.key for trial in trials]))
        individuals = [build(genes.copy()) for genes in genomes]
        self._issued = list(zip(trials, individuals, genomes, strict=True))
        return individuals.copy()

    def update(self, population: Sequence[Individual]) -> None:
        """Learn from evaluated individuals.

        :param population: Some or all of the last batch, in any order, and any others.
        """
        if len(population) == 0:
            raise ValueError("The population is empty. Pass update the individuals that generate returned.")
        results = list(map(_result, population))
        if not self.started:
            self.start(weights_of(population[0]))
        issued = {id(individual): (trial, genes) for trial, individual, genes in self._issued}
        strangers = []
        for individual, result in zip(population, results, strict=True):
            # One of our own objects with other genes has been repaired. Any other is known by its genes.
            trial, genes = issued.pop(id(individual), (None, None))
            is_same = genes is not None and are_same(genes, genes_of(individual))
            key = trial.key if trial and is_same else self.space.key(genes_of(individual))
            if trial is not None and trial.id in self.pending:
                self.tell(trial.id, result if key == trial.key else result._replace(repaired=key))
            else:
                strangers.append((key, result))
        waiting: dict[bytes, list[int]] = {}
        for trial_id, key in self.pending.items() if strangers else ():
            waiting.setdefault(key, []).append(trial_id)
        for key, result in strangers:
            if waiting.get(key):
                self.tell(waiting[key].pop(0), result)
            else:
                self.adopt(key, result)
        self._issued = []
        self._updated([(key, self.record.weighted(result.values)) for key, result in strangers])

    # What follows is for eaGenerateUntil, which needs no individuals and no batches.

    @property
    def started(self) -> bool:
        return self._record is not None

    @property
    def record(self) -> Record:
        assert self._record is not None
        return self._record

    @property
    def ready(self) -> bool:
        """Whether ``ask`` can go on before the pending trials are told."""
        return True

    def builder(self, ind_init: Any) -> Callable[[list], Individual]:
        if not callable(ind_init):
            raise TypeError(
                "generate needs your class: "
                'toolbox.register("generate", strategy.generate, creator.Individual).'
            )
        if self._builder is None or self._builder[0] is not ind_init:
            examples = self.space.examples()
            build = builder(ind_init, examples)
            example = build(examples[0])
            self._builder = ind_init, build, weights_of(example) if hasattr(example, "fitness") else None
        if (weights := self._builder[2]) is not None:
            self.start(weights)
        return self._builder[1]

    def measured_apart(self, group: Group) -> bool:
        """Whether it has measured that these genes do not all interact."""
        return False

    def measured(self) -> dict[Group, float]:
        """Groups that the search has found by experiments of its own, and their strengths."""
        return {}

    def own_seed(self) -> int:
        """The seed of a run that starts now."""
        return fresh_seed() if self._given_seed is None else self._given_seed

    def start(self, weights: Score) -> None:
        if self._record is None:
            self._record = Record(self.space, weights, self.pareto)
            for key, result in self.known:
                self._told(None, key, self._record.add_known(key, result).score)
        elif weights != self._record.weights:
            raise ValueError(
                f"This strategy has learned under the weights {self._record.weights}, and these individuals "
                f"have {weights}. Build a new strategy, or call strategy.reset()."
            )

    def ask(self, count: int | None = None) -> list[Trial]:
        """New trials: ``count`` of them, unless the algorithm has batches of its own."""
        keys = self._unscored if self.asked == 0 else []
        keys = keys or [row.tobytes() for row in self._ask(count)]
        trials = list(map(Trial, range(self.asked, self.asked + len(keys)), keys))
        self.asked += len(trials)
        self.pending.update(trials)
        return trials

    def tell(self, trial_id: int, result: Result | None) -> None:
        """Give a trial its result, or None if the record's will do."""
        key = self.pending.pop(trial_id)
        entry = self.record.get(key) if result is None else self.record.add(key, result)
        assert entry is not None
        score = entry.score if result is None else self.record.weighted(result.values)
        self._told(trial_id if trial_id >= len(self._unscored) else None, entry.key, score)

    def adopt(self, key: bytes, result: Result) -> None:
        """Take in an evaluation that was not asked for."""
        entry = self.record.add(key, result)
        self._told(None, entry.key, self.record.weighted(result.values))

    def repeat(self, key: bytes, result: Result) -> None:
        """Take in a repeat that was made to measure the fitness, and not to search."""
        self.record.add(key, result)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_builder": None, "_issued": []}

    @property
    def _rng(self) -> np.random.Generator:
        if self._stream is None:
            self.seed = self.own_seed() if self.seed is None else self.seed
            self._stream = generator(self.seed)
        return self._stream

    def _keys(self, individuals: Sequence[Individual]) -> list[bytes]:
        return [row.tobytes() for row in self.space.encode(list(map(genes_of, individuals)))]

    @abstractmethod
    def _begin(self) -> None:
        """Set up a run's state, without drawing random numbers. A subclass's __init__ ends with reset()."""

    @abstractmethod
    def _ask(self, count: int | None) -> Sequence[np.ndarray] | np.ndarray:
        """Canonical rows. Their trials are numbered on from ``asked``."""

    @abstractmethod
    def _told(self, trial_id: int | None, key: bytes, score: Score) -> None:
        """A score has come, for a trial of ``_ask`` or for none."""

    @abstractmethod
    def _batch(self) -> list[Trial]:
        """The trials for ``generate``."""

    @abstractmethod
    def _updated(self, strangers: list[tuple[bytes, Score]]) -> None:
        """``update`` has told all its individuals, of which these were not the objects generated."""


def _result(individual: Individual) -> Result:
    score_of(individual)
    return Result(individual.fitness.values, None, attributes_of(individual))
