"""The parts, put together for a kind of space."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from ..linkage import Group, Linkage
from ..record.record import Record
from ..space.product import ProductSpace
from .climbing import Opening, SharedBase
from .context import Context, Task
from .decomposition import Decomposition
from .evolution import Evolution
from .grouping import Grouping
from .guided import Guided
from .neighbours import Neighbours
from .newton import Newton, Pairs
from .preferences import Preferences
from .probing import Probing
from .pyramid import GuidedPyramid, Pyramid
from .recovery import Recovery
from .regression import Regression
from .repair import Repair
from .scheduler import Part, Scheduler
from .screening import Screening
from .tracing import Tracing
from .view import View
from .walk import Walk

# Listed genes beside numbers are left to the model and the groups, unless they hold this many bits.
_LEAST_LISTED_BITS = 12
# The listed genes are searched afresh, with the numbers as they are by then, once the run has grown so much.
_GROWTH_TO_RENEW = 4


class Engine:
    """Its course depends on nothing but its random stream, and on what it is asked and told."""

    def __init__(self, record: Record, rng: np.random.Generator, hint: Linkage) -> None:
        self._context = context = Context(record, rng)
        self._hint, self.scheduler = hint, Scheduler(context)
        #: What gives the groups that the parts have measured.
        self._findings: dict[str, Callable[[], dict[Group, float]]] = {}
        self._listed: list[Part] = []
        self._grouping: Grouping | None = None
        self._renew_at, self._has_waited = float("inf"), False
        space, parts = context.space, self.scheduler.parts
        if record.front is not None:
            parts.append(screening := Screening(context))
            if isinstance(space, ProductSpace) and not space.numeric.any():
                parts += self._tracing_parts(lambda: screening.leads)
        elif not isinstance(space, ProductSpace):
            parts += [Recovery(context), Walk(context, screens=True)]
        else:
            guided = Guided(context)
            if space.numeric.any():
                parts += self._number_parts(lambda: guided.leads)
            if space.listed.all():
                parts += self._listed_parts(View(context), lambda: guided.leads or self._numbers_go_first())
            elif self._bits(space.variable) >= _LEAST_LISTED_BITS:
                self._renew_at = 0
            parts.append(guided)

    def _bits(self, genes: Iterable[int]) -> float:
        """How much there is to choose among those of these genes that are not searched as numbers."""
        space = self._context.space
        assert isinstance(space, ProductSpace)
        return sum(math.log2(space.sizes[gene]) for gene in genes if not space.numeric[gene])

    def _numbers_go_first(self) -> bool:
        """Long lists of numbers may be only labels. Trying each value is dear, so it comes late."""
        space = self._context.space
        assert isinstance(space, ProductSpace)
        return bool(space.numeric.any()) and self._context.record.count < 2 * space.indexing.move_count

    def _listed_parts(self, view: View, must_wait: Callable[[], bool]) -> list[Part]:
        probing = Probing(view, self._hint)
        preferences = Preferences(view)
        self._findings |= {"preferences": preferences.interactions, "probing": probing.confirmed}

        def groups() -> list[Group]:
            return [*self._hint, *Linkage.maximal(preferences.interactions() | probing.interactions())]

        return [
            Opening(view, must_wait),
            probing,
            preferences,
            Neighbours(view),
            Repair(view),
            Pyramid(view, groups),
            GuidedPyramid(view, groups),
            Regression(view),
        ]

    def _number_parts(self, must_wait: Callable[[], bool]) -> list[Part]:
        context = self._context
        self._grouping = grouping = Grouping(context, must_wait, self._hint)
        self._findings["grouping"] = grouping.interactions

        def is_split() -> bool:
            return grouping.groups is None or len(grouping.groups) > 1

        def evolution_waits() -> bool:
            """It competes with the opening's model, unless noise favours that one's wider view."""
            return context.record.race is not None if must_wait() else is_split()

        def pairs() -> Pairs:
            return None if grouping.is_dense else grouping.pairs

        return [
            grouping,
            Newton(context, lambda: grouping.groups is None, pairs, is_split),
            Decomposition(context, grouping, _parts_for_a_group),
            Evolution(context, evolution_waits),
            Walk(context, is_split),
        ]

    def _tracing_parts(self, must_wait: Callable[[], bool]) -> list[Part]:
        context = self._context
        views = [View(context, objective=each) for each in range(len(context.record.weights))]
        return [SharedBase(views, must_wait), Tracing(views), *(Probing(view, self._hint) for view in views)]

    def ask(self, trial: int) -> np.ndarray:
        if (
            self._context.record.count >= self._renew_at
            and self._grouping
            and self._grouping.groups is not None
        ):
            self._renew_listed_parts(self._grouping.groups)
        return self.scheduler.ask(trial)

    def _renew_listed_parts(self, groups: Sequence[Group]) -> None:
        context = self._context
        self._renew_at = _GROWTH_TO_RENEW * context.record.count
        self.scheduler.parts = [part for part in self.scheduler.parts if part not in self._listed]
        # Where the groups are small, their own searches go first.
        if self._has_waited or max(map(self._bits, groups or [()])) >= _LEAST_LISTED_BITS:
            view = View(context, context.elite)
            self._listed = [*self._listed_parts(view, lambda: False), _Transfer(view)]
            for part in self._listed:
                part.debt = min(each.debt for each in self.scheduler.parts if each.spent)
            self.scheduler.parts += self._listed
        self._has_waited = True

    def separates(self, group: Group) -> bool:
        return self._grouping is not None and self._grouping.separates(group)

    def findings(self) -> dict[Group, float]:
        """Groups that the parts have measured directly, and their strengths."""
        return {group: size for found in self._findings.values() for group, size in found().items()}


def _parts_for_a_group(context: Context) -> list[Part]:
    guided = Guided(context)
    return [
        Newton(context, lambda: guided.leads, lambda: None),
        Evolution(context),
        Walk(context, lambda: guided.leads),
        guided,
    ]


class _Transfer(Part):
    """Tries a view's best listed genes with the best numbers, which may have moved on since it was made."""

    share = 10.0

    def __init__(self, view: View) -> None:
        super().__init__()
        self._view, self._tried = view, b""

    def task(self) -> Task[None] | None:
        if self._view.elite.tobytes() == self._tried:
            return None
        self._tried = self._view.elite.tobytes()
        return self._try()

    def _try(self) -> Task[None]:
        context = self._view.context
        yield from context.score(self._view.lifted(self._view.elite, context.elite))
