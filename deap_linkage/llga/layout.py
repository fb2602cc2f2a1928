"""Which genes a ring must hold, in whatever order."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import cached_property, lru_cache
from numbers import Integral
from operator import itemgetter
from typing import Any

#: A locus and an allele. An intron has a negative locus, and no allele.
Gene = tuple[int, Any]

locus_of = itemgetter(0)

DAMAGED = (
    "DEAP's positional operators, such as cxTwoPoint and mutUniformInt, damage rings. "
    "Use dl.cxSplice and dl.mutFlipAllele."
)


class Layout:
    """The loci of a ring and their alleles. With ``expression`` it holds every allele, and else one."""

    def __init__(
        self, alleles: dict[int, tuple[Hashable, ...]], introns: Sequence[Gene], expression: bool
    ) -> None:
        #: A locus has no alleles here if they are unknown, as in a one-copy ring built by hand.
        self.alleles, self.introns, self.expression = alleles, tuple(introns), expression
        self.loci = sorted(alleles)

    @cached_property
    def every_gene(self) -> list[Gene]:
        return [(locus, allele) for locus in self.loci for allele in self.alleles[locus]] + list(self.introns)

    @cached_property
    def identities(self) -> frozenset:
        """What tells one gene from another: with expression the whole gene, and else its locus."""
        return frozenset(self.every_gene if self.expression else [*self.loci, *map(locus_of, self.introns)])

    def __reduce__(self) -> tuple:
        return layout_for, (tuple(self.alleles.items()), self.introns, self.expression)

    def check(self, genes: Sequence[Gene]) -> None:
        _check_pairs(genes)
        held = set(genes if self.expression else map(locus_of, genes))
        if len(genes) != len(self.identities) or held != self.identities:
            missing = sorted(self.identities - held, key=repr)[:5]
            raise ValueError(f"This ring has lost or repeated genes; among the lost are {missing}. {DAMAGED}")

    @classmethod
    def of(cls, genes: Sequence[Gene]) -> Layout:
        """The layout of a ring built by hand."""
        _check_pairs(genes)
        alleles = defaultdict(list)
        for locus, allele in sorted(genes, key=locus_of):
            alleles[locus].append(allele)
        introns = tuple((locus, alleles.pop(locus)[0]) for locus in list(alleles) if locus < 0)
        if not alleles:
            raise ValueError("This ring has no genes. Use dl.initRing, or pass (locus, allele) pairs.")
        expression = 2 * sum(len(each) > 1 for each in alleles.values()) > len(alleles)
        held = tuple(
            (locus, tuple(sorted(set(each), key=repr)) * expression) for locus, each in alleles.items()
        )
        layout = layout_for(held, introns, expression)
        if len(layout.identities) != len(genes):
            raise ValueError(
                f"This ring repeats some loci. It must hold each locus once, or every allele of every locus "
                f"once, and number its introns -1, -2 and so on. {DAMAGED}"
            )
        return layout


def layout_for(alleles: tuple, introns: tuple[Gene, ...], expression: bool) -> Layout:
    """Equal layouts are one object, so comparing parents costs nothing. The repr tells True from 1."""
    return _shared(alleles, introns, expression, repr(alleles))


@lru_cache(maxsize=64)
def _shared(alleles: tuple, introns: tuple[Gene, ...], expression: bool, _spelling: str) -> Layout:
    return Layout(dict(alleles), introns, expression)


def _check_pairs(genes: Sequence[Gene]) -> None:
    for gene in genes:
        if not (isinstance(gene, tuple) and len(gene) == 2 and isinstance(gene[0], int | Integral)):
            raise ValueError(
                f"This ring holds {gene!r}, not a (locus, allele) pair with an integer locus. {DAMAGED}"
            )
