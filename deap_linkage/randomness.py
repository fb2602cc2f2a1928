"""Numpy generators that follow ``random.seed``. Numpy's global generator is never drawn from."""

import random

import numpy as np


def generator(seed: int | None = None) -> np.random.Generator:
    """A generator from ``seed``, or else from the next draw of ``random``."""
    return np.random.default_rng(random.getrandbits(64) if seed is None else seed)


def next_draw(state: tuple) -> int:
    """The 64 bits that ``random`` gives next from this state. Nothing is drawn."""
    return _resumed(state).getrandbits(64)


def _resumed(state: tuple) -> random.Random:
    copy = random.Random(0)
    copy.setstate(state)
    return copy


class RerunWatch:
    """Notices that ``random`` has been seeded as it was when a run began.

    A fitness function that seeds ``random`` brings that state back too, but does so before a step ends.
    """

    def __init__(self) -> None:
        version, (*words, place), spare = random.getstate()
        # The last word of a state is its place in the others, so one step back gives the previous draw.
        self._draw_before = _resumed((version, (*words, max(place - 1, 0)), spare)).getrandbits(32)
        self._last_draw: int | None = None
        self.first_draw = random.getrandbits(64)

    def end_step(self) -> None:
        self._last_draw = random.getrandbits(32)

    def is_rerun(self) -> bool:
        return random.getrandbits(64) == self.first_draw and self._last_draw != self._draw_before
