"""The chance that a row escapes a penalty, learned apart from its worth (Gelbart, Snoek and Adams 2014)."""

from __future__ import annotations

import numpy as np

from .gaussian_process import GaussianProcess
from .targets import bounded

# A graded penalty also says how far beyond the edge a row lies, up to this many deviations.
_DEEPEST = 3
# The least doubt about a label, which is 1 inside and -1 or less outside.
_DOUBT = 0.3


class Feasibility:
    def __init__(self, model: GaussianProcess) -> None:
        self._model = model

    def fit(self, features: np.ndarray, values: np.ndarray, is_out: np.ndarray, tunes: bool) -> None:
        self._values, self._is_out = values, is_out
        self._model.fit(features, self._labels(), tunes)

    def extend(self, features: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Take in more rows, and say which were penalised: those nearer the cliff's foot than its top."""
        top = self._values[~self._is_out].min()
        foot = np.nanmax(self._values[self._is_out], initial=-np.inf)
        is_out = ~(values > (top + foot) / 2)
        self._values, self._is_out = np.append(self._values, values), np.append(self._is_out, is_out)
        self._model.extend(features)
        self._model.observe(self._labels())
        return is_out

    def _labels(self) -> np.ndarray:
        labels, penalties = np.ones(len(self._values)), bounded(self._values[self._is_out])
        depths = (penalties.max() - penalties) / (penalties.std() or 1)
        labels[self._is_out] = -1 - np.minimum(depths, _DEEPEST)
        return labels

    def chances(self, features: np.ndarray) -> np.ndarray:
        from scipy.special import ndtr

        means, deviations = self._model.predict(features)
        return ndtr(means / np.hypot(deviations, _DOUBT))
