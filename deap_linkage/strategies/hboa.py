"""The hierarchical Bayesian optimisation algorithm (Pelikan and Goldberg 2003)."""

from collections.abc import Iterable, Sequence

from ..genome.codec import Genes
from ..genome.individuals import Individual
from ..models.bayesian_network import BayesianNetwork
from .population import ModelStrategy


class HBOA(ModelStrategy):
    """A :class:`ModelStrategy` over the :class:`BayesianNetwork`.

    ``dl.HBOA(64)`` has decision trees and restricted tournament replacement.
    ``dl.HBOA(64, trees=False, replacement="full")`` is plain BOA.
    """

    def __init__(
        self,
        genes: Genes,
        *,
        trees: bool = True,
        max_parents: int | None = None,
        popsize: int | None = None,
        tournsize: int = 2,
        replacement: str = "restricted",
        seed: int | None = None,
        names: Sequence[str] | None = None,
        initial: Iterable[Individual] = (),
    ) -> None:
        super().__init__(
            genes,
            BayesianNetwork(trees, max_parents),
            popsize=popsize,
            tournsize=tournsize,
            replacement=replacement,
            seed=seed,
            names=names,
            initial=initial,
        )
