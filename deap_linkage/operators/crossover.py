"""Model building as a DEAP crossover: ``select`` feeds the model and ``mate`` samples it."""

from __future__ import annotations

import random
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..genome.individuals import Individual, genes_of, with_genes
from ..linkage import Linkage
from ..models.base import Model, checked, fitted, sampled
from ..models.marginal_product import MarginalProductModel
from ..randomness import generator, next_draw
from .parentage import Parentage, Selection, birthmark, signature
from .selection import require_individuals

_NO_SELECTION = (
    "The crossover has no selection to learn from. After you register select, add\n"
    '    toolbox.decorate("select", crossover.learn)\n'
    "and select through toolbox.select, or call crossover.estimate(selected) yourself."
)
_IDLE_SELECTIONS_TO_WARN = 3


class ModelCrossover:
    """Replace each pair of parents by two samples of a model of the selection that they came from.

    :param model: An unfitted :class:`Model`; each generation fits a copy.
    :param seed: Gives the crossover a random stream of its own, in place of ``random``.
    :param names: Gene names for printing and drawing ``linkage``.

    ::

        crossover = dl.ModelCrossover(dl.BayesianNetwork())
        toolbox.decorate("select", crossover.learn)
        toolbox.register("mate", crossover.mate)
    """

    def __init__(self, model: Model, *, seed: int | None = None, names: Sequence[str] | None = None) -> None:
        self._template, self.names = checked(model), names
        self._seed, self._attached = seed, False
        self.reset()

    def reset(self) -> None:
        """Forget every selection and model."""
        self._own_stream = None if self._seed is None else generator(self._seed)
        self._opening: tuple[int, int] | None = None
        self._parentage = Parentage()
        self._models: list[Model] = []
        self._run_start = 0
        self._by_hand: Selection | None = None
        self._idle_selections = 0
        self._mixed = _MixedChildren()

    @property
    def history(self) -> list[Model]:
        """Each generation's model in the latest run, of all its islands."""
        return self._models[self._run_start :]

    @property
    def model(self) -> Model | None:
        """The current model, or None before the first."""
        return self._models[-1] if self._models else None

    @property
    def linkage(self) -> Linkage:
        """The most informative generation's groups; a converged population shows none."""
        best = max(self.history, key=lambda model: model.information, default=self._template)
        return best.groups.named(self.names)

    def learn(self, select: Callable, *misplaced: Any) -> Callable:
        """The decorator for ``toolbox.select``."""
        if misplaced or not callable(select):
            raise TypeError(
                "learn is a decorator. Register your own select, then add "
                'toolbox.decorate("select", crossover.learn).'
            )
        self._attached = True
        return _WatchedSelect(self, select)

    def estimate(self, individuals: Sequence[Individual]) -> Model:
        """Fit the model to these individuals. ``mate`` samples it until the next selection."""
        self._by_hand = Selection(list(individuals))
        return self._fit(self._by_hand)

    def mate(self, ind1: Individual, ind2: Individual) -> tuple[Individual, Individual]:
        """Overwrite both parents with samples of the model."""
        if self._own_stream is None and self._by_hand is None:
            self._notice_rerun(random.getrandbits(64), ind1)
        selection = self._by_hand or self._parentage.origin(ind1, ind2)
        length = len(ind1) if selection is None else len(selection.codec)
        if len(ind1) != length or len(ind2) != length:
            raise ValueError(
                f"Parents have lengths {len(ind1)} and {len(ind2)}, not {length}. "
                "Every individual must have the same length."
            )
        if selection is None:
            return self._mix(ind1, ind2)
        if not selection.unborn:
            model = selection.model or self._fit(selection)
            pairs = (len(selection.rows) + 1) // 2
            selection.unborn = selection.codec.decode(sampled(model, 2 * pairs, self._generator()))
        ind1, ind2 = with_genes(ind1, selection.unborn.pop()), with_genes(ind2, selection.unborn.pop())
        selection.witness(ind1)
        return ind1, ind2

    def _notice_rerun(self, draw: int, individual: Individual) -> None:
        """The first call's random state and individual come together again only in a rerun."""
        if (
            self._opening is not None
            and draw == self._opening[0]
            and signature(individual) == self._opening[1]
        ):
            self.reset()
        self._opening = self._opening or (draw, signature(individual))

    def _generator(self) -> np.random.Generator:
        return self._own_stream or generator()

    def _remember(
        self, population: Sequence[Individual], chosen: Sequence[Individual], random_before: tuple
    ) -> None:
        if len(chosen) == 0:
            return
        selection = Selection(chosen, population)
        if self._own_stream is None:
            self._notice_rerun(next_draw(random_before), population[0])
        # Strangers begin a new run. If the earlier ones come back, they were all islands of one.
        start = self._parentage.retire_ancestors(population)
        self._run_start = len(self._models) if start is None else min(start, self._run_start)
        selection.run_start = self._run_start
        self._parentage.add(selection)
        self._by_hand, self._mixed = None, _MixedChildren()

    def _fit(self, selection: Selection) -> Model:
        if self.names is not None and len(self.names) != len(selection.codec):
            raise ValueError(f"Give one name for each of the {len(selection.codec)} genes.")
        self._idle_selections = self._idle_selections + 1 if selection.teaches_nothing else 0
        if self._idle_selections == _IDLE_SELECTIONS_TO_WARN:
            warnings.warn(
                "select keeps returning its whole input, or a single pair, so the model learns nothing. "
                "Select a whole generation's parents in one call, and favour the fit, as "
                "tools.selTournament with tournsize=16 does.",
                stacklevel=3,
            )
        selection.model = fitted(
            self._template, selection.rows, selection.codec.alphabets, self._generator(), self.names
        )
        self._models.append(selection.model)
        return selection.model

    def _mix(self, ind1: Individual, ind2: Individual) -> tuple[Individual, Individual]:
        """Uniform crossover, for the one generation that eaMuPlusLambda mates before it selects."""
        if not self._attached or self._mixed.include(ind1) or self._mixed.include(ind2):
            raise RuntimeError(_NO_SELECTION)
        first, second = genes_of(ind1), genes_of(ind2)
        for gene in np.flatnonzero(self._generator().random(len(first)) < 0.5).tolist():
            first[gene], second[gene] = second[gene], first[gene]
        ind1, ind2 = with_genes(ind1, first), with_genes(ind2, second)
        self._mixed.add(ind1)
        return ind1, ind2


class MPMCrossover(ModelCrossover):
    """The extended compact GA (Harik 1999) as a crossover.

    ::

        crossover = dl.MPMCrossover()
        toolbox.register("select", tools.selTournament, tournsize=16)
        toolbox.decorate("select", crossover.learn)
        toolbox.register("mate", crossover.mate)
        algorithms.eaSimple(pop, toolbox, cxpb=1.0, mutpb=0.0, ngen=10)

    ``max_group_size`` and ``subsample`` are those of :class:`MarginalProductModel`.
    """

    def __init__(
        self,
        *,
        max_group_size: int | None = None,
        subsample: int | None = None,
        seed: int | None = None,
        names: Sequence[str] | None = None,
    ) -> None:
        super().__init__(MarginalProductModel(max_group_size, subsample), seed=seed, names=names)


class _WatchedSelect:
    """A class and not a closure, so that a toolbox still pickles."""

    def __init__(self, crossover: ModelCrossover, select: Callable) -> None:
        self._crossover, self._select = crossover, select

    def __call__(self, individuals: Sequence[Individual], *args: Any, **kwargs: Any) -> Any:
        require_individuals(individuals)
        state = random.getstate()
        chosen = self._select(individuals, *args, **kwargs)
        self._crossover._remember(individuals, chosen, state)
        return chosen


class _MixedChildren:
    """Children mixed without a model. If they become parents in turn, the selection is bypassing us."""

    def __init__(self) -> None:
        self._unevaluated: list[tuple[Individual, tuple]] = []
        self._marks: dict[int, tuple] = {}

    def add(self, child: Individual) -> None:
        self._unevaluated.append((child, birthmark(child)))

    def include(self, parent: Individual) -> bool:
        if self._unevaluated:
            child, inherited = self._unevaluated[0]
            if birthmark(child) and birthmark(child) is not inherited:
                marks = (birthmark(child) for child, _ in self._unevaluated)
                self._marks |= {id(mark): mark for mark in marks if mark}
                self._unevaluated = []
        return self._marks.get(id(birthmark(parent))) is birthmark(parent)
