"""From raw fitness values to targets that a smooth model can fit, in spite of penalties and failures."""

import numpy as np

from ..ranking import HUGE

# The worst values say only "bad", so this share of them is raised to one level.
_FLOOR = 0.1
#: Compressions to choose from. A value this many typical gaps below the best is taken by its log.
BENDS = (100.0, 3.0, 1.0, 0.3, 0.1)
# Dead rows stay at the bottom under any root, so it is stronger than the mean asks for, within a limit.
_LIFT, _LEAST_MEAN_HEIGHT = 1.5, 0.05
# A few levels above a gap may simply be a fitness that moves in large steps.
_LEVELS_ABOVE_A_CLIFF = 5
# A penalty of 0 may lie closer to the other values than they spread. Its gap is still a cliff if it is this
# many times any above it, this share of their spread, and this many times the spread below it.
_WIDER, _SHARE_OF_THE_SPREAD, _FLATTER = 2, 0.25, 4


def bounded(values: np.ndarray) -> np.ndarray:
    """Failures and infinities become the worst or the best of the others."""
    is_usable = np.abs(values) < HUGE
    if is_usable.all():
        return values
    usable = values[is_usable] if is_usable.any() else np.zeros(1)
    margin = 0.1 * np.ptp(usable) or 1.0
    return np.where(is_usable, values, np.where(values > 0, usable.max() + margin, usable.min() - margin))


def compressed(values: np.ndarray, bend: float) -> tuple[np.ndarray, float]:
    """Standardised targets, and the log of the Jacobian, by which compressions can be compared."""
    ordered = np.sort(values := bounded(values))
    floor = ordered[int(_FLOOR * len(values))]
    gaps = ordered[-1] - (np.maximum(values, floor) if floor < ordered[-1] else values)
    if not gaps.any():
        return gaps, 0.0
    below = np.sort(gaps[gaps > 0])
    unit = max(bend * below[len(below) // 2], below[-1] / HUGE, np.finfo(float).tiny)
    targets = -np.log1p(gaps / unit)
    spread = targets.std()
    return (targets - targets.mean()) / spread, float(
        targets.sum() - len(values) * (np.log(unit) + np.log(spread))
    )


def normal_scores(ranks: np.ndarray) -> np.ndarray:
    """Targets that keep only an order, from the ranks that ``ranking.ranks`` gives."""
    from scipy.special import ndtri

    return ndtri((ranks + 0.5) / (ranks.max() + 1))


def lifted(targets: np.ndarray) -> np.ndarray:
    """Where most rows are nearly dead, a root brings out the faint signs of life that lead to a peak."""
    if not np.ptp(targets):
        return targets
    heights = (targets - targets.min()) / np.ptp(targets)
    # The power that would move the mean height to the middle.
    power = np.log(0.5) / np.log(np.clip(heights.mean(), _LEAST_MEAN_HEIGHT, 0.5))
    heights **= power**_LIFT
    return (heights - heights.mean()) / heights.std()


def penalised(scores: np.ndarray, height: float = 0.0) -> np.ndarray:
    """Which rows failed, or lie below a cliff in some objective, over ``height`` times the spread on top."""
    found = np.asarray(~(scores > -HUGE).all(axis=1))
    for values in scores.T:
        found |= values <= _foot_of_cliff(np.sort(values[~found & (values < HUGE)]), height)
    return found


def _foot_of_cliff(ordered: np.ndarray, height: float) -> float:
    """A cliff is a gap wider than all above it and than the upper half below, as none in a long tail is."""
    (feet,) = np.diff(ordered).nonzero()
    gaps, above = ordered[feet + 1] - ordered[feet], ordered[-1:] - ordered[feet + 1]
    below = ordered[feet] - ordered[(feet + 1) // 2]
    widest_above = np.append(np.maximum.accumulate(gaps[:0:-1])[::-1], 0)
    least = np.maximum(np.maximum(_WIDER * widest_above, _SHARE_OF_THE_SPREAD * above), _FLATTER * below)
    is_cliff = (gaps > np.maximum(above, below)) | ((gaps > least) & (feet > 0))
    is_cliff &= gaps > height * above
    cliffs = feet[:-_LEVELS_ABOVE_A_CLIFF][is_cliff[:-_LEVELS_ABOVE_A_CLIFF]]
    return float(ordered[cliffs[-1]]) if len(cliffs) else -np.inf
