"""Undoing a monotone curve around a sum: a root, a product, a reciprocal or a logarithm."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

_STARTS = ((0.0, 0.0), (0.05, 0.0), (-0.05, 0.0), (0.0, 0.3), (0.0, -0.3))
_NEWTON_STEPS = 30
_STEP = 1e-6
_LEAST_GAIN = 1000


@dataclass(frozen=True)
class Warp:
    """The shifted power family of Box and Cox, as a logarithm followed by an exponential.

    With both bends 0 it is the identity, and near 0 it always is.
    """

    log_bend: float = 0.0
    exp_bend: float = 0.0

    def undo(self, change: float) -> float:
        try:
            if self.log_bend:
                change = math.log1p(self.log_bend * change) / self.log_bend
            return math.expm1(self.exp_bend * change) / self.exp_bend if self.exp_bend else change
        except (ValueError, OverflowError):
            return math.nan

    def errors(self, sums: list[list[float]]) -> np.ndarray:
        """Each entry is a joint change followed by its parts. How far are the parts from adding up?"""
        return np.array([self.undo(joint) - math.fsum(map(self.undo, parts)) for joint, *parts in sums])


def fit_warp(sums: list[list[float]]) -> Warp:
    """The warp under which most changes add up, or else the identity. True interactions are outliers."""
    unit = float(np.median([abs(joint) for joint, *_ in sums])) or 1.0
    # Equal sums are one equation, and many warps satisfy one equation.
    scaled = list({round(each[0] / unit, 9): [change / unit for change in each] for each in sums}.values())

    def misfit(bends: np.ndarray) -> np.ndarray:
        warp = Warp(*bends.tolist())
        # Relative errors, or a warp that flattens everything would win.
        sizes = np.array([sum(abs(warp.undo(change)) for change in each) for each in scaled])
        return np.nan_to_num(warp.errors(scaled) / (sizes + 1e-300), nan=1.0)

    tried = []
    for start in _STARTS:
        bends = np.array(start)
        for _ in range(_NEWTON_STEPS):
            errors = misfit(bends)
            tried.append((float(np.median(np.abs(errors))), bends.tolist()))
            weights = 1 / np.hypot(errors, tried[-1][0] + 1e-300)
            slopes = np.column_stack([misfit(bends + step) - errors for step in _STEP * np.eye(2)]) / _STEP
            step = np.linalg.lstsq(slopes * weights[:, None], errors * weights)[0]
            if np.abs(step).max() < 1e-15:
                break
            bends = bends - step
    bends = np.array(min(tried)[1])
    # Two bends can satisfy any two equations, so a third must agree.
    convincing = np.abs(misfit(np.zeros(2))) > _LEAST_GAIN * np.abs(misfit(bends))
    if convincing.sum() < max(3, len(scaled) / 2):
        return Warp()
    return Warp(*(bends / unit).tolist())
