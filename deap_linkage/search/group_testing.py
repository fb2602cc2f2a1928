"""In place of bisection, tests that many workers can make at once, and that never wait for each other.

Each test leaves out a random group of a mispredicted set's changes, and belief propagation pools the results
(Aldridge, Johnson and Scarlett 2019, "Group testing: an information theory perspective", section 3.3).
"""

from __future__ import annotations

import numpy as np

#: A set of changes and its value.
Evaluation = tuple[np.ndarray, float]

_PROPAGATIONS, _DAMPING = 3, 0.5
# A change this likely to be needed is never left out together with others.
_LIKELY = 0.7


class Suspects:
    """The changes that may be in an unknown term, and the chance of each.

    :param trail: Mispredicted sets. The last holds the same unknown terms as ``features`` do.
    :param first: A change that is known to be needed.
    :param priors: The chance that each of ``rest`` is.
    """

    def __init__(self, trail: list[Evaluation], first: int, rest: np.ndarray, priors: np.ndarray) -> None:
        self.trail, self.features = trail, np.append(rest, first)
        self.tests = self.running = 0
        #: The genes that it has claimed.
        self.claims: list[int] = []
        priors = np.minimum(np.append(priors, 1), 0.5)
        self._priors = np.log(priors / (1 - priors))
        #: A row for each group without which the error vanished, so that it holds a needed change.
        self._groups = self.features[None] == first
        self._messages = np.zeros(self._groups.shape)
        self._made: set[bytes] = set()
        self._propagate()

    @property
    def evaluation(self) -> Evaluation:
        return self.trail[-1]

    @property
    def needed(self) -> np.ndarray:
        """Which of ``features`` are proven to be needed."""
        return self._groups[self._groups.sum(axis=1) == 1].any(axis=0)

    def keep_only(self, kept: np.ndarray) -> None:
        is_kept = np.isin(self.features, kept, assume_unique=True)
        self.features, self._priors = self.features[is_kept], self._priors[is_kept]
        self._groups, self._messages = self._groups[:, is_kept], self._messages[:, is_kept]
        self._propagate()

    def note_no_error(self, kept: np.ndarray) -> None:
        self._groups = np.vstack([self._groups, ~np.isin(self.features, kept, assume_unique=True)])
        self._messages = np.vstack([self._messages, np.zeros(len(self.features))])
        self._propagate()

    @property
    def is_contradictory(self) -> bool:
        """Terms that cancel each other can hide an error."""
        return not self._groups.any(axis=1).all()

    def _propagate(self) -> None:
        for _ in range(_PROPAGATIONS):
            # Minus the log of the chance that each member is not needed, by the other groups.
            weights = (
                np.logaddexp(0, self._priors + self._messages.sum(axis=0) - self._messages) * self._groups
            )
            others = np.maximum(weights.sum(axis=1, keepdims=True) - weights, 1e-9)
            fresh = -np.log(-np.expm1(-others)) * self._groups
            self._messages = _DAMPING * self._messages + (1 - _DAMPING) * fresh
        self.chances = np.clip(1 / (1 + np.exp(-self._priors - self._messages.sum(axis=0))), 1e-9, 1 - 1e-9)
        p = self.chances[~self.needed]
        #: About how many more tests it needs.
        self.entropy = float(-(p * np.log2(p) + (1 - p) * np.log2(1 - p)).sum())

    def next_test(self, rng: np.random.Generator) -> np.ndarray | None:
        """The changes to keep, so that the error stays about half the time.

        None if enough tests are under way.
        """
        if self.running >= 1 + self.entropy:
            return None
        order = rng.permutation(np.flatnonzero(~self.needed))
        unlikely = order[self.chances[order] < _LIKELY]
        weights = -np.log1p(-self.chances[unlikely])
        group = unlikely[: max(1, np.searchsorted(weights.cumsum() - weights / 2, np.log(2)))]
        for left_out in group, *order[np.argsort(self.chances[order]), None]:
            kept = np.delete(self.features, left_out)
            if len(left_out) and kept.tobytes() not in self._made:
                self._made.add(kept.tobytes())
                return kept
        return None
