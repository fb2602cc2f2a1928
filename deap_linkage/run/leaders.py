"""The best distinct individuals of a run."""

from bisect import bisect_left

from ..genome.individuals import Individual, clone, genes_of
from ..ranking import Score


class Leaders:
    """Copies of the best ``size``. Among equals, the earlier ranks higher."""

    def __init__(self, size: int) -> None:
        self._size = size
        # All three run from worst to best.
        self._scores: list[Score] = []
        self._genomes: list[list] = []
        self._individuals: list[Individual] = []

    @property
    def best_score(self) -> Score:
        return self._scores[-1] if self._scores else ()

    def ranked(self) -> list[Individual]:
        return self._individuals[::-1]

    def offer(self, individual: Individual, score: Score) -> None:
        full = len(self._scores) == self._size
        if full and score <= self._scores[0]:
            return
        genes = genes_of(individual)
        if genes in self._genomes:
            twin = self._genomes.index(genes)
            if score <= self._scores[twin]:
                return
            self._drop(twin)
        elif full:
            self._drop(0)
        place = bisect_left(self._scores, score)
        self._scores.insert(place, score)
        self._genomes.insert(place, genes)
        self._individuals.insert(place, clone(individual))

    def _drop(self, place: int) -> None:
        del self._scores[place], self._genomes[place], self._individuals[place]
