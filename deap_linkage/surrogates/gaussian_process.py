"""A Gaussian process with a Matérn 5/2 kernel (Rasmussen and Williams 2006, chapters 2, 4 and 5).

Each group of features has a weight of its own, drawn towards a weight that all groups of its kind share.
With few evaluations the kernel thus treats genes alike, and with more it learns which ones matter.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

# Standard deviations of the priors, on a log scale.
_KIND_SPREAD, _GROUP_SPREAD, _NOISE_SPREAD = 1.5, 1.0, 3.0
_USUAL_NOISE, _LEAST_NOISE = 1e-2, 1e-8
# The prior mean of the squared distance between two rows of the data. Fitness is mostly smoother than 1.
_USUAL_DISTANCE = 0.25
# Tight priors, for a group's weight and for that distance. Without them a few peaks among dead rows pass for
# a fitness with no pattern at all.
_TIGHT_GROUP_SPREAD, _TIGHT_DISTANCE_SPREAD = 0.7, 0.5
# Later fits go on from the last, and need fewer steps.
_FIRST_STEPS, _LATER_STEPS, _FEW = 20, 8, 60
_MANY_FEATURES = 200


def _matern(squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The kernel at these squared distances, and its slope."""
    distance = np.sqrt(5 * np.maximum(squares, 0))
    decay = np.exp(-distance)
    near = (1 + distance) * decay
    return near + distance * distance * decay / 3, near


def _squares(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    lengths = np.einsum("ij,ij->i", first, first)[:, None] + np.einsum("ij,ij->i", second, second)
    return (lengths - 2 * (first @ second.T)).astype(float, copy=False)


def _inverse_factor(kernel: np.ndarray, noise: float) -> np.ndarray:
    """The inverse of the Cholesky factor.

    Rounding can make a kernel indefinite, and more noise mends that.
    """
    from scipy.linalg.lapack import dpotrf, dtrtri

    factor, failed = dpotrf(kernel + noise * np.eye(len(kernel)), lower=True, clean=True)
    return (
        _inverse_factor(kernel, 10 * noise + 1e-9)
        if failed
        else dtrtri(factor, lower=True, overwrite_c=True)[0]
    )


class GaussianProcess:
    """``groups`` is each feature's group, ``kinds`` each group's kind, ``offsets`` each kind's log weight."""

    def __init__(
        self, groups: np.ndarray, kinds: np.ndarray, offsets: Sequence[float], tight: bool = False
    ) -> None:
        self._groups = groups
        self._kinds = kinds
        self._offsets = np.array(offsets, float)
        count = len(offsets)
        group_spread = _TIGHT_GROUP_SPREAD if tight else _GROUP_SPREAD
        self._distance_precision = tight / _TIGHT_DISTANCE_SPREAD**2
        self._spreads = np.repeat([group_spread, _KIND_SPREAD, _NOISE_SPREAD], [len(kinds), count, 1])
        #: Each group's and each kind's log weight and the log noise, in deviations from their priors.
        self._parameters = np.zeros(len(self._spreads))
        self._unit, self.is_tuned = 1.0, False
        # Kinds that are expected to matter more, such as numbers, are also expected to be rougher.
        self._roughness = math.exp(self._offsets[kinds].max(initial=0))

    def _unpacked(self, parameters: np.ndarray) -> tuple[np.ndarray, float]:
        logs, count = parameters * self._spreads, len(self._kinds)
        weights = self._unit * np.exp(logs[:count] + (logs[count:-1] + self._offsets)[self._kinds])
        return weights, _LEAST_NOISE + _USUAL_NOISE * math.exp(logs[-1])

    @property
    def weights(self) -> np.ndarray:
        """How much each feature counts in distances."""
        return self._unpacked(self._parameters)[0][self._groups]

    @property
    def noise(self) -> float:
        """The variance that the kernel cannot explain, as a share of what it can."""
        return self._unpacked(self._parameters)[1]

    def _centred(self, features: np.ndarray) -> np.ndarray:
        # Close real numbers need double precision, and many indicators need speed.
        return (features - self._centre).astype(
            float if features.shape[1] < _MANY_FEATURES else np.float32, copy=False
        )

    def tune(self, features: np.ndarray, values: np.ndarray) -> None:
        """Move the weights and the noise towards their most probable values."""
        from scipy.optimize import minimize

        self._centre = features[0]
        (varying,) = (features != features[0]).any(axis=0).nonzero()
        centred, groups, count = self._centred(features)[:, varying], self._groups[varying], len(values)
        if len(varying) == 0:
            return
        by_column = centred.var(axis=0)
        self._unit = (
            _USUAL_DISTANCE
            * self._roughness
            / (2 * float(by_column @ np.exp(self._offsets[self._kinds[groups]])) + 1e-30)
        )
        if count < 4 or not np.ptp(values):
            return
        squared, variances = centred**2, np.bincount(groups, by_column, len(self._kinds))

        def cost(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            weights, noise = self._unpacked(parameters)
            scaled = centred * np.sqrt(weights[groups]).astype(centred.dtype)
            kernel, slope = _matern(_squares(scaled, scaled))
            factor = _inverse_factor(kernel, noise)
            whitened, _, variance = self._whitened(factor, values)
            pull = factor.T @ whitened
            excess = np.outer(pull, pull / variance) - factor.T @ factor
            mixed = (excess * slope).astype(centred.dtype)
            by_feature = mixed.sum(axis=0) @ squared - np.einsum("ij,ij->j", centred, mixed @ centred)
            by_group = 5 / 6 * np.bincount(groups, by_feature, len(weights)) * weights
            distances = 2 * weights * variances + 1e-300
            surplus = math.log(distances.sum() / _USUAL_DISTANCE)
            by_group += self._distance_precision * surplus * distances / distances.sum()
            by_kind = np.bincount(self._kinds, by_group, len(self._offsets))
            gradient = np.concatenate([by_group, by_kind, [-0.5 * noise * np.trace(excess)]])
            value = count / 2 * math.log(variance) - np.log(factor.diagonal()).sum()
            prior = parameters @ parameters + self._distance_precision * surplus**2
            return value + prior / 2, gradient * self._spreads + parameters

        steps = _LATER_STEPS if self.is_tuned and count > _FEW else _FIRST_STEPS
        options = {"maxfun": steps, "maxiter": steps, "ftol": 1e-4}
        bounds = [(-5, 5)] * len(self._parameters)
        self._parameters = minimize(cost, self._parameters, jac=True, bounds=bounds, options=options).x
        self.is_tuned = True

    def condition(self, features: np.ndarray) -> None:
        """Take these points as the data. Their values are given to ``observe``."""
        self._centre = features[0]
        centred = self._centred(features)
        self._scale, self._noise = np.sqrt(self.weights).astype(centred.dtype), self.noise
        self._points = centred * self._scale
        self._factor = _inverse_factor(_matern(_squares(self._points, self._points))[0], self._noise)

    def fit(self, features: np.ndarray, values: np.ndarray, tunes: bool) -> None:
        if tunes or not self.is_tuned:
            self.tune(features, values)
        self.condition(features)
        self.observe(values)

    def extend(self, features: np.ndarray) -> None:
        """Add points to the data, at a cost in the square of its size."""
        points, old = self._centred(features) * self._scale, len(self._points)
        across = _matern(_squares(points, self._points))[0] @ self._factor.T
        corner = _inverse_factor(_matern(_squares(points, points))[0] - across @ across.T, self._noise)
        factor = np.zeros((old + len(points),) * 2)
        factor[:old, :old], factor[old:, old:] = self._factor, corner
        factor[old:, :old] = -corner @ across @ self._factor
        self._factor, self._points = factor, np.vstack([self._points, points])

    def evidence(self, values: np.ndarray) -> float:
        """The log likelihood of these values at the data's points, up to a constant."""
        return -len(values) / 2 * math.log(self._whitened(self._factor, values)[2])

    def observe(self, values: np.ndarray) -> None:
        whitened, self._mean, self._variance = self._whitened(self._factor, values)
        self._pull = self._factor.T @ whitened

    def _whitened(self, factor: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, float, float]:
        """The residuals made independent, the constant mean, and the likeliest variance."""
        # The plain mean of a search's rows is hopeful about distant ones. Among categories that finds more,
        # and among numbers it only leads into corners, so there the likeliest mean is taken.
        ones, whitened = factor.sum(axis=1), factor @ values
        mean = float(ones @ whitened / (ones @ ones) if self._roughness > 1 else values.mean())
        whitened = whitened - mean * ones
        return whitened, mean, float(whitened @ whitened) / len(values) or 1.0

    def held_out_error(self) -> float:
        """The mean squared error in predicting each observed value from the others."""
        return float(np.mean((self._pull / np.einsum("ij,ij->j", self._factor, self._factor)) ** 2))

    def predict(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The posterior means and standard deviations."""
        kernel = _matern(_squares(self._centred(features) * self._scale, self._points))[0]
        across = kernel @ self._factor.T
        doubt = np.maximum(1 - np.einsum("ij,ij->i", across, across), 1e-14)
        return self._mean + kernel @ self._pull, np.sqrt(self._variance * doubt)
