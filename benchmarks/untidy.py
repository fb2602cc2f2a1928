"""Problems with the blemishes of real fitness functions, each with a known best value."""

import itertools
import math
import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from . import problems


@dataclass
class Untidy:
    """``observe`` is what the optimiser sees, and ``is_best`` says when it has truly arrived."""

    genes: int | list[range]
    observe: Callable[[np.ndarray], float]
    is_best: Callable[[np.ndarray], bool]
    evaluations: int = 0
    solved_at: int | None = None

    def __call__(self, genes):
        row = np.asarray(genes)
        self.evaluations += 1
        if self.solved_at is None and self.is_best(row):
            self.solved_at = self.evaluations
        return self.observe(row)


def _seen_through(name, distort, slack=1e-9):
    """A problem of the suite whose value is distorted on its way to the optimiser."""

    def build(seed):
        clean, rng = problems.make(name, seed), np.random.default_rng(seed + 1)
        return Untidy(
            clean.length, lambda x: distort(clean(x), x, rng), lambda x: clean(x) >= clean.target - slack
        )

    return build


def _chance(x):
    """A number from 0 to 1 that is fixed for each genome."""
    return zlib.crc32(x.tobytes()) / 2**32


def _tables(block_sizes, values=2, weight=1.0, idle=0, spoil=None, finish=float):
    """Separate blocks of genes, each scored from a random table; block i weighs ``weight ** i``."""

    def build(seed):
        rng = np.random.default_rng(seed)
        length = sum(block_sizes) + idle
        blocks = np.split(rng.permutation(length), np.cumsum(block_sizes))[:-1]
        tables = [weight**index * rng.random([values] * size) for index, size in enumerate(block_sizes)]
        for table in tables[:3] if spoil is not None else ():
            table[tuple(rng.integers(values, size=2))] = spoil

        def parts(x):
            return [table[tuple(x[block])] for table, block in zip(tables, blocks, strict=True)]

        best = [np.nanmax(table) for table in tables]
        return Untidy([range(values)] * length, lambda x: finish(sum(parts(x))), lambda x: parts(x) == best)

    return build


def _royal_road(seed):
    rng = np.random.default_rng(seed)
    blocks, wanted = rng.permutation(64).reshape(-1, 8), rng.integers(2, size=64)
    return Untidy(64, lambda x: float((x == wanted)[blocks].all(axis=1).sum()), lambda x: (x == wanted).all())


def _dense_quadratic(seed):
    couplings = np.triu(np.random.default_rng(seed).normal(size=(18, 18)))
    every = np.array(list(itertools.product((0, 1), repeat=18)))
    best = ((every @ couplings) * every).sum(axis=1).max()
    return Untidy(18, lambda x: float(x @ couplings @ x), lambda x: x @ couplings @ x >= best - 1e-9)


def _exactly_ten(seed):
    """Choose 10 of 60 items; any other count is penalised."""
    worth = np.random.default_rng(seed).random(60)
    best = (worth >= np.sort(worth)[-10]).astype(int)
    return Untidy(60, lambda x: float(worth @ x - 5 * abs(x.sum() - 10)), lambda x: (x == best).all())


UNTIDY = {
    "scaled by 1e-12": _seen_through("nk3-50", lambda f, x, rng: f * 1e-12),
    "offset by 1e9": _seen_through("nk3-50", lambda f, x, rng: f + 1e9),
    "single precision": _seen_through("nk3-50", lambda f, x, rng: float(np.float32(f))),
    "rounded to 3 decimals": _seen_through("nk3-50", lambda f, x, rng: round(f, 3), 2e-3),
    "rounded to 2 decimals": _seen_through("nk3-50", lambda f, x, rng: round(f, 2), 0.02),
    "rounded to 1 decimal": _seen_through("nk3-50", lambda f, x, rng: round(f, 1), 0.1),
    "faint ripple": _seen_through("cyclic-60", lambda f, x, rng: f + 0.01 * _chance(x)),
    "1% of genomes off": _seen_through("cyclic-60", lambda f, x, rng: f - 3 * (_chance(x) < 0.01)),
    "5% of genomes NaN": _seen_through("cyclic-60", lambda f, x, rng: math.nan if _chance(x) < 0.05 else f),
    "square root of a sum": _seen_through("nk3-50", lambda f, x, rng: math.sqrt(f)),
    "a hierarchy behind a wavy curve": _seen_through("hiff-64", lambda f, x, rng: f + 0.9 * math.sin(f)),
    "moderate noise": _seen_through("nk3-50", lambda f, x, rng: f + 0.03 * rng.normal(), 0.05),
    "faint noise": _seen_through("nk3-50", lambda f, x, rng: f + 0.001 * rng.normal(), 5e-3),
    "heavy noise": _seen_through("onemax-50", lambda f, x, rng: f + 3 * rng.normal()),
    "weights from 1 to 1e9": _tables([4] * 10, weight=10),
    "terms of 1 to 8 genes": _tables([1, 2, 3, 4, 5, 6, 7, 8]),
    "160 genes that do nothing": _tables([5] * 8, idle=160),
    "categorical": _tables([3] * 8, values=4),
    "NaN combinations": _tables([3] * 8, values=3, spoil=math.nan),
    "infinite penalties": _tables([4] * 10, spoil=-math.inf),
    "categorical, warped": _tables([2] * 10, values=5, finish=math.log),
    "plateaus": _royal_road,
    "all pairs interact": _dense_quadratic,
    "exactly 10 of 60": _exactly_ten,
}
