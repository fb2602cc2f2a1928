"""Groups of genes that belong together, as every algorithm here reports them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

Group = tuple[int, ...]


class Linkage(tuple[Group, ...]):
    """A tuple of groups, each a tuple of gene indices. It prints in Harik's notation.

    ``strengths`` has one number for each group, and ``names`` the genes' names, if any were given.

    >>> print(Linkage([(0, 1, 2, 3), (4, 7, 27)]))
    [0-3] [4 7 27]
    """

    strengths: tuple[float, ...]
    names: tuple[str, ...] | None

    def __new__(
        cls,
        groups: Iterable[Iterable[int]] = (),
        strengths: Iterable[float] | None = None,
        names: Sequence[str] | None = None,
    ) -> Linkage:
        members = [tuple(sorted(map(int, group))) for group in groups]
        weights = [float(len(group) > 1) for group in members] if strengths is None else strengths
        ranked = sorted(zip(members, map(float, weights), strict=True))
        self = super().__new__(cls, (group for group, _ in ranked))
        self.strengths = tuple(strength for _, strength in ranked)
        self.names = None if names is None else tuple(names)
        return self

    @classmethod
    def maximal(cls, strengths: Mapping[Group, float]) -> Linkage:
        """Keep the groups that lie in no other. Each takes the greatest strength found within it."""
        kept: dict[frozenset[int], float] = {}
        holding: dict[int, list[frozenset[int]]] = defaultdict(list)
        for group in sorted(strengths, key=len, reverse=True):
            genes = frozenset(group)
            covers = [larger for larger in holding[group[0]] if genes <= larger]
            if not covers:
                covers = [genes]
                for gene in genes:
                    holding[gene].append(genes)
            for cover in covers:
                kept[cover] = max(kept.get(cover, 0.0), strengths[group])
        return cls(kept, kept.values())

    def named(self, names: Sequence[str] | None) -> Linkage:
        """The same groups, printed and drawn with these gene names."""
        return Linkage(self, self.strengths, names)

    def __str__(self) -> str:
        return " ".join(f"[{self._spell(group)}]" for group in self) or "(no groups found)"

    def _spell(self, group: Group) -> str:
        if self.names:
            return ", ".join(self.names[gene] for gene in group)
        runs = ([gene for _, gene in run] for _, run in groupby(enumerate(group), lambda at: at[1] - at[0]))
        return " ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
