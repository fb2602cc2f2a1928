"""Numpy generators that follow ``random.seed``. Numpy's global generator is never drawn from."""

import random

import numpy as np


def generator(seed: int | None = None) -> np.random.Generator:
    """A generator from ``seed``, or else from the next draw of ``random``."""
    return np.random.default_rng(random.getrandbits(64) if seed is None else seed)
