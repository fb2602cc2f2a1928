"""Select, fit a model, sample it, replace: the loop of the ECGA, MIMIC and hBOA, written once."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Sequence

import numpy as np

from ..genome.codec import Genes
from ..genome.individuals import Individual
from ..limits import MAX_BATCH_GENES, batch_size, check_linkable, whole
from ..linkage import Linkage
from ..models.base import Model, checked, fitted, sampled
from ..ranking import Score, best_first, ranks, tournament_winners
from .base import Strategy
from .replacement import restricted_tournament

_REPLACEMENTS = ("restricted", "full")
_LEAST_POPSIZE = 50
_MOST_POPSIZE = 200_000
_LARGEST_BATCH = 1000
_FIRST_SCATTER = 0.125
_HISTORY = 200


class ModelStrategy(Strategy):
    """A population whose every generation is sampled from a model of its tournament winners.

    :param model: An unfitted :class:`Model`; each generation fits a copy.
    :param popsize: By default the population starts small, and starts again twice as large
        whenever it converges or stops improving. A large generation then comes in several batches.
    :param tournsize: The size of the tournaments, which are held without replacement.
    :param replacement: ``"restricted"`` tournament replacement, or ``"full"``, where the children
        replace the population.

    See :class:`Strategy` for the other arguments.
    """

    def __init__(
        self,
        genes: Genes,
        model: Model,
        *,
        popsize: int | None = None,
        tournsize: int = 4,
        replacement: str = "restricted",
        seed: int | None = None,
        names: Sequence[str] | None = None,
        initial: Iterable[Individual] = (),
    ) -> None:
        super().__init__(genes, seed=seed, names=names, initial=initial)
        check_linkable(len(self.codec), int(self.codec.sizes.sum()))
        if replacement not in _REPLACEMENTS:
            raise ValueError(f"replacement must be one of {_REPLACEMENTS}, not {replacement!r}.")
        self._template, self.replacement = checked(model), replacement
        self.tournsize = whole("tournsize", tournsize, 2)
        self._given_popsize = None if popsize is None else batch_size("popsize", popsize, len(self.codec))
        self.reset()

    @property
    def model(self) -> Model | None:
        """The current model, or None before the first."""
        return self.history[-1] if self.history else None

    @property
    def converged(self) -> bool:
        """All the selected individuals are the same."""
        return self._converged

    @property
    def finished(self) -> bool:
        return self._given_popsize is not None and self._converged

    def _linkage(self) -> Linkage:
        return super()._linkage() if self._most_informative is None else self._most_informative.groups

    def _begin(self) -> None:
        # With fewer individuals than genes and values, a model could learn nothing but chance.
        enough = max(self.codec.sizes.sum() // 2, 2 * self.codec.sizes.max())
        self.popsize = self._given_popsize or int(np.clip(enough, _LEAST_POPSIZE, _LARGEST_BATCH))
        #: The latest generations' models.
        self.history: deque[Model] = deque(maxlen=_HISTORY)
        self._most_informative: Model | None = None
        self._seeds: tuple[np.ndarray, list[Score]] = self._rows([]), []
        self._scatter = 1.0
        self._restart()

    def _restart(self) -> None:
        self._members, self._scores = self._seeds[0], list(self._seeds[1])
        self._unborn = self._members[:0]
        self._size = 0
        self._best: Score = ()
        self._idle = self._generation = 0
        self._converged = False

    def _grow(self) -> None:
        most = min(_MOST_POPSIZE, MAX_BATCH_GENES // len(self.codec), 4 * self.codec.space)
        self.popsize = max(self.popsize, min(2 * self.popsize, most))
        self._scatter *= 2
        if self._scatter >= 1:
            self._seeds = self._rows([]), []
        self._restart()

    def _warm(self, rows: np.ndarray, scores: list[Score]) -> None:
        order = best_first(scores)[: self._given_popsize]
        self._seeds = rows[order], [scores[index] for index in order]
        if self._given_popsize is None:
            self.popsize, self._scatter = max(self.popsize, 2 * len(rows)), _FIRST_SCATTER
        self._restart()
        self._advance()

    def _ask(self) -> np.ndarray:
        missing = self._size + self.popsize - len(self._members)
        if len(self._unborn) == 0:
            self._unborn = (
                sampled(self.history[-1], missing, self._rng) if self._size else self._founders(missing)
            )
        count = missing if self._given_popsize else min(missing, _LARGEST_BATCH)
        rows, self._unborn = self._unborn[:count], self._unborn[count:]
        return rows

    def _founders(self, count: int) -> np.ndarray:
        """Random rows; after a warm start, variations of the user's, which scatter more at each restart."""
        rows = self._rng.integers(self.codec.sizes, size=(count, len(self.codec)), dtype=self.codec.dtype)
        if self._scatter >= 1:
            return rows
        return np.where(
            self._rng.random(rows.shape) < self._scatter, rows, self._rng.choice(self._seeds[0], count)
        )

    def _tell(self, rows: np.ndarray, scores: list[Score]) -> None:
        self._members = np.concatenate([self._members, rows])
        self._scores += scores
        self._advance()

    def _advance(self) -> None:
        """Once the children, which follow the first ``_size`` members, are all in, make the next model."""
        if len(self._members) < self._size + self.popsize:
            return
        rank, self._unborn = self._replace(), self._unborn[:0]
        selected = self._members[tournament_winners(rank, self._size, self.tournsize, self._rng)]
        self._converged = bool((selected == selected[0]).all())
        if self._given_popsize is None and (self._converged or self._stalled()):
            self._grow()
            return
        model = fitted(self._template, selected, self.codec.alphabets, self._rng, self.names)
        self.history.append(model)
        if self._most_informative is None or model.information > self._most_informative.information:
            self._most_informative = model

    def _replace(self) -> np.ndarray:
        """Keep the survivors, and return their ranks."""
        rank = ranks(self._scores)
        if self._size and self.replacement == "restricted":
            survivors = restricted_tournament(self._members, rank, self._size, self.codec.sizes, self._rng)
        else:
            survivors = np.arange(self._size, len(rank))
        self._members, self._size = self._members[survivors], len(survivors)
        self._scores = [self._scores[index] for index in survivors.tolist()]
        return rank[survivors]

    def _stalled(self) -> bool:
        """Niches, ties and noise all keep a population from converging, so progress is watched too."""
        # The mark is the score that a tenth reach: the very best is too often a lucky one.
        mark = sorted(self._scores)[-1 - self._size // 10]
        self._idle = 0 if mark > self._best else self._idle + 1
        self._best, self._generation = max(self._best, mark), self._generation + 1
        return self._idle > 2 + self._generation / 8
