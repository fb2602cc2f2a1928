"""What every strategy shares: declared genes, seeding, warm starts, and individuals to and from rows."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..genome.codec import Genes, declared
from ..genome.individuals import Individual, builder, clone, genes_of
from ..limits import whole
from ..linkage import Linkage
from ..randomness import RerunWatch, generator
from ..ranking import Score, score_of


class Strategy(ABC):
    """The base of all strategies. A subclass works on rows of codes and on scores, where greater is better.

    :param genes: A number of bits, each gene's values, or a dict from gene names to their values.
    :param seed: Gives the strategy a random stream of its own, in place of ``random``.
    :param names: Gene names for printing and drawing ``linkage``.
    :param initial: Individuals to start from. Those with a fitness are not evaluated again.
    """

    def __init__(
        self,
        genes: Genes,
        *,
        seed: int | None = None,
        names: Sequence[str] | None = None,
        initial: Iterable[Individual] = (),
    ) -> None:
        self.codec = declared(genes)
        if names is None and isinstance(genes, Mapping):
            names = list(genes)
        if names is not None and (isinstance(names, str) or len(names) != len(self.codec)):
            raise ValueError(f"names must be a list with one name for each of the {len(self.codec)} genes.")
        self.names = None if names is None else tuple(map(str, names))
        self._seed = None if seed is None else whole("seed", seed, 0)

        initial = list(initial)
        if not all(isinstance(each, Iterable) and not isinstance(each, str | Mapping) for each in initial):
            raise TypeError(
                "initial must be a list of individuals, each a list of values in the genes' order."
            )
        rows = self._rows(initial)
        paid = np.array([hasattr(each, "fitness") and each.fitness.valid for each in initial], bool)
        #: Copies of the initial individuals that came with a fitness.
        self.known = [clone(each) for each, is_paid in zip(initial, paid, strict=True) if is_paid]
        self._initial_unpaid = rows[~paid]
        self._builder: tuple[Callable, Callable] | None = None

    @property
    def linkage(self) -> Linkage:
        """The genes that belong together, as far as the run has shown."""
        return self._linkage().named(self.names)

    @property
    def finished(self) -> bool:
        """True once the strategy can propose nothing new."""
        return False

    def reset(self) -> None:
        """Forget the run, and start afresh at the next ``generate``."""
        self._watch: RerunWatch | None = None
        self._stream: np.random.Generator | None = None
        self._unpaid = self._initial_unpaid
        self._issued: tuple[list[list], np.ndarray] = [], self._unpaid[:0]
        self._warm_rows = self._rows(self.known)
        self._warm_scores = [score_of(each) for each in self.known]
        self._begin()

    def generate(self, ind_init: Callable[[list], Individual] | None = None) -> list[Individual]:
        """The next batch of individuals to evaluate; never empty."""
        if not callable(ind_init):
            raise TypeError(
                "generate needs your class: "
                'toolbox.register("generate", strategy.generate, creator.Individual).'
            )
        if self._watch is not None and self._watch.is_rerun():
            watch = self._watch
            self.reset()
            self._watch, self._stream = watch, generator(watch.first_draw)
        elif self._seed is None and self._stream is None:
            self._watch = RerunWatch()
            self._stream = generator(self._watch.first_draw)
        if self._builder is None or self._builder[0] is not ind_init:
            self._builder = ind_init, builder(ind_init, self.codec.probes())
        rows = self._unpaid
        if len(rows) == 0:
            self._finish_warm_start()
            rows = self._ask()
        self._issued = self.codec.decode(rows), rows
        return [self._builder[1](genes.copy()) for genes in self._issued[0]]

    def update(self, population: Sequence[Individual]) -> None:
        """Learn from evaluated individuals: a whole batch, or as much of one as was evaluated."""
        if len(population) == 0:
            raise ValueError("The population is empty. Pass update the individuals that generate returned.")
        if self._watch is not None:
            self._watch.end_step()
        genomes, scores = list(map(genes_of, population)), list(map(score_of, population))
        rows = self._issued[1] if genomes == self._issued[0] else self.codec.encode(genomes)
        if len(self._unpaid):
            self._unpaid = self._unpaid[len(rows) :]
            self._warm_rows = np.concatenate([self._warm_rows, rows])
            self._warm_scores += scores
        else:
            self._finish_warm_start()
            self._tell(rows, scores)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_builder": None, "_issued": ([], self._unpaid[:0])}

    @property
    def _rng(self) -> np.random.Generator:
        if self._stream is None:
            self._stream = generator(self._seed)
        return self._stream

    def _rows(self, individuals: Sequence[Individual]) -> np.ndarray:
        return self.codec.encode([genes_of(each) for each in individuals])

    def _finish_warm_start(self) -> None:
        if self._warm_scores:
            rows, scores, self._warm_scores = self._warm_rows, self._warm_scores, []
            self._warm(rows, scores)

    def _linkage(self) -> Linkage:
        return Linkage((gene,) for gene in range(len(self.codec)))

    @abstractmethod
    def _begin(self) -> None:
        """Set up a run's state, without drawing random numbers. A subclass's __init__ ends with reset()."""

    @abstractmethod
    def _warm(self, rows: np.ndarray, scores: list[Score]) -> None:
        """Take in the user's initial individuals, before the first ``_ask``."""

    @abstractmethod
    def _ask(self) -> np.ndarray: ...

    @abstractmethod
    def _tell(self, rows: np.ndarray, scores: list[Score]) -> None: ...
