"""LinkageSearch as a strategy. The search itself is in ``deap_linkage.search``."""

from __future__ import annotations

import zlib
from array import array
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..genome.codec import Genes
from ..genome.individuals import Individual
from ..limits import batch_size, check_linkable
from ..linkage import Linkage
from ..ranking import Score
from ..search.engine import Engine
from .base import Strategy

# In the transcript, any other event is the place in the batch of the row that was scored.
_ASK, _ADOPT = -1, -2


class LinkageSearch(Strategy):
    """The best answer for a budget, with no settings: the strategy to try first.

    It climbs, recovers the fitness as a sum of small terms where it is one, and otherwise mixes
    over learned linkage. ``linkage`` holds only groups that it has evidence for, and they may overlap.

    :param lambda_: The batch size. Set it to the number of workers.

    ``strategy = dl.LinkageSearch(100, lambda_=16)``. See :class:`Strategy` for the other arguments.
    """

    def __init__(
        self,
        genes: Genes,
        *,
        lambda_: int = 1,
        seed: int | None = None,
        names: Sequence[str] | None = None,
        initial: Iterable[Individual] = (),
    ) -> None:
        super().__init__(genes, seed=seed, names=names, initial=initial)
        check_linkable(len(self.codec), int(self.codec.sizes.sum()))
        self.lambda_ = batch_size("lambda_", lambda_, len(self.codec))
        self.reset()

    def __getstate__(self) -> dict[str, Any]:
        # The engine's tasks are generators, which do not pickle. The transcript rebuilds them.
        return super().__getstate__() | {"_engine": None}

    def _begin(self) -> None:
        self._engine: Engine | None = None
        self._engine_seed: int | None = None
        self._asked: list[bytes] = []
        self._events, self._values, self._adopted = array("i"), array("d"), list[np.ndarray]()
        self._checksum = 0

    def _linkage(self) -> Linkage:
        return Linkage() if self._engine_seed is None else self._running().linkage()

    def _warm(self, rows: np.ndarray, scores: list[Score]) -> None:
        for row, score in zip(rows, scores, strict=True):
            self._adopted.append(row)
            self._happen(_ADOPT, score)

    def _ask(self) -> np.ndarray:
        rows = self._happen(_ASK, ())
        self._asked = [row.tobytes() for row in rows]
        joined = b"".join(self._asked)
        self._checksum = zlib.crc32(joined)
        return np.frombuffer(joined, self.codec.dtype).reshape(len(rows), -1)

    def _tell(self, rows: np.ndarray, scores: list[Score]) -> None:
        keys = [row.tobytes() for row in rows]
        # A whole batch in which some rows differ from those asked for was repaired by evaluate.
        repaired = (
            len(keys) == len(self._asked) and keys != self._asked and sorted(keys) != sorted(self._asked)
        )
        for index, (key, score) in enumerate(zip(keys, scores, strict=True)):
            if repaired or key in self._asked:
                place = 0 if repaired else self._asked.index(key)
                self._happen(place, score)
                del self._asked[place]
            else:
                self._warm(rows[index : index + 1], [score])

    def _happen(self, event: int, score: Score) -> list[np.ndarray]:
        # If Ctrl-C breaks off a task, the engine stays dropped and is rebuilt.
        engine, self._engine = self._running(), None
        score = tuple(map(float, score))
        rows = _apply(engine, event, score, self._adopted[-1:])
        self._events.append(event)
        if event != _ASK:
            self._values.extend((len(score), *score))
        self._engine = engine
        return rows

    def _running(self) -> Engine:
        if self._engine is None:
            if self._engine_seed is None:
                self._engine_seed = int(self._rng.integers(2**63))
            engine, rows = Engine(self.codec.sizes, self.lambda_, self._engine_seed), list[np.ndarray]()
            values, adopted = iter(self._values), iter(self._adopted)
            for event in self._events:
                score = () if event == _ASK else tuple(next(values) for _ in range(int(next(values))))
                rows = _apply(engine, event, score, [next(adopted)] if event == _ADOPT else []) or rows
            if zlib.crc32(b"".join(row.tobytes() for row in rows)) != self._checksum:
                raise RuntimeError(
                    "This LinkageSearch was pickled under other versions of deap_linkage, numpy or scipy. "
                    "Load it with those, or start a new one with initial=. Checkpoints work across versions."
                )
            self._engine = engine
        return self._engine


def _apply(engine: Engine, event: int, score: Score, adopted: list[np.ndarray]) -> list[np.ndarray]:
    if event == _ASK:
        return engine.scheduler.ask()
    if event == _ADOPT:
        engine.adopt(adopted[0], score)
    else:
        engine.scheduler.tell(event, score)
    return []
