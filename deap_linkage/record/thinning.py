"""From a search's rows, which lie close together, to a part of them that could pass for a random sample."""

import numpy as np

from ..space.base import Space

# Rows are close if their squared distance is this many deviations under that of random pairs, and under this
# share of it. So many pairs are drawn.
_DEVIATIONS, _SHARE, _PAIRS = 4.0, 0.5, 200


def thinned(space: Space, rows: np.ndarray) -> np.ndarray:
    """Which rows to keep, the earliest first, so that no two are close."""
    first, second = np.split(space.features(space.random(2 * _PAIRS, np.random.default_rng(0))), 2)
    usual = ((first - second) ** 2).sum(axis=1)
    radius = min(usual.mean() - _DEVIATIONS * usual.std(), _SHARE * usual.mean())
    features = space.features(rows)
    inner, kept = features @ features.T, np.ones(len(rows), bool)
    lengths = inner.diagonal()
    for at in range(len(rows)):
        if kept[at]:
            kept[at + 1 :] &= (lengths + lengths[at] - 2 * inner[at])[at + 1 :] >= radius
    return kept
