"""Numpy generators that follow ``random.seed``. Numpy's global generator is never drawn from."""

import random

import numpy as np


def generator(seed: int | None = None) -> np.random.Generator:
    """A generator from ``seed``, or else from the next draw of ``random``."""
    return np.random.default_rng(random.getrandbits(64) if seed is None else seed)


def next_draw(state: tuple | None) -> int | None:
    """The 64 bits that ``random`` gives next from this state. Nothing is drawn."""
    if state is None:
        return None
    copy = random.Random(0)
    copy.setstate(state)
    return copy.getrandbits(64)
