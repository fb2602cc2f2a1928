"""Further jobs of the same kinds, which need no data."""

import numpy as np

from .jobs import Choice, Landscape, Order, Pick, Span, Steps, landscape

MORE = (
    "roster",
    "options",
    "projects",
    "signal",
    "oscillator",
    "ripples",
    "plant",
    "ranking",
    "coverage",
    "tradeoff",
)


@landscape
def roster(rng):
    """Eight nurses over a week, each day off, early or late. Cover and rest outweigh their wishes."""
    wishes = rng.random((8, 7, 3))

    def score(x):
        shifts = x.reshape(8, 7)
        cover = sum(np.abs((shifts == kind).sum(0) - need).sum() for kind, need in ((1, 3), (2, 2)))
        rest = ((shifts[:, :-1] == 2) & (shifts[:, 1:] == 1)).sum() + np.maximum(
            (shifts > 0).sum(1) - 5, 0
        ).sum()
        return np.take_along_axis(wishes, shifts[..., None], 2).sum() - 5 * cover - 3 * rest

    return Landscape([Choice(3)] * 56, 2000, score)


def _multiplied_effects(rng, sizes):
    scopes = [rng.choice(len(sizes), order, replace=False) for order in [1] * 16 + [2] * 10 + [3] * 4]
    tables = [rng.laplace(0, 0.06, sizes[scope]) for scope in scopes]
    return lambda x: np.exp(sum(table[tuple(x[scope])] for table, scope in zip(tables, scopes, strict=True)))


@landscape
def options(rng):
    """Sixteen options of a program, whose effects on its speed multiply."""
    sizes = rng.integers(2, 6, 16)
    return Landscape(list(map(Choice, sizes.tolist())), 160, _multiplied_effects(rng, sizes))


@landscape
def projects(rng):
    """Fund some of 36 projects, a few of which help each other. A plan over the budget is worth nothing."""
    costs = rng.lognormal(0, 0.6, 36)
    worths = np.diag(costs * rng.uniform(0.5, 2, 36)) + rng.normal(0, 0.5, (36, 36)) * (
        rng.random((36, 36)) < 0.03
    )
    return Landscape(
        [Choice(2)] * 36, 300, lambda x: x @ worths @ x if costs @ x < 0.45 * costs.sum() else 0.0
    )


@landscape
def signal(rng):
    """A radar code of 48 bits with faint echoes of itself (Golay's merit factor), which is very rugged."""

    def score(x):
        spins = 2 * x - 1
        return 48**2 / 2 / (np.correlate(spins, spins, "full")[48:] ** 2).sum()

    return Landscape([Choice(2)] * 48, 400, score)


@landscape
def oscillator(rng):
    """Fit a damped wave's shape, frequency, damping, height and delay to noisy readings."""
    times = np.linspace(0, 4, 80)

    def wave(x):
        phase = x[1] * (times - x[4] / 50)
        return (
            x[3]
            * np.exp(-x[2] * times)
            * (np.sin(phase), np.sign(np.sin(phase)), np.cos(phase) ** 3)[int(x[0])]
        )

    readings = wave([2, 3.7, 0.45, 12.0, 17]) + rng.normal(0, 0.1, 80)
    genes = [Choice(3), Span(0.5, 10, True), Span(0.01, 5, True), Span(1, 100, True), Steps(50)]
    return Landscape(genes, 160, lambda x: -np.mean((wave(x) - readings) ** 2), digits=True)


@landscape
def ripples(rng):
    """Eight rotated pairs of reals, each with many local optima."""
    turn, best = np.linalg.qr(rng.normal(size=(8, 2, 2)))[0], rng.uniform(-3, 3, (8, 2, 1))

    def score(x):
        z = turn @ (x.reshape(8, 2, 1) - best)
        return -(z**2 + 3 - 3 * np.cos(2 * np.pi * z)).sum()

    return Landscape([Span(-5, 5)] * 16, 4000, score)


@landscape
def plant(rng):
    """Ten choices of equipment that suit their neighbours or not, and two settings that scale the output."""
    fits = rng.random((10, 6, 6))

    def score(x):
        kinds = x[:10].astype(int)
        return fits[np.arange(10), kinds, np.roll(kinds, 1)].sum() * np.exp(-((x[10:] - 0.3) ** 2).sum())

    return Landscape([Choice(6)] * 10 + [Span(0, 1)] * 2, 2500, score)


@landscape
def ranking(rng):
    """Rank 22 teams so that the upsets among their matches weigh least, the worst of them most."""
    upsets = rng.integers(0, 9, (22, 22)) * (rng.random((22, 22)) < 0.5)
    return Landscape(Order(22), 1500, lambda x: -(np.tril(upsets[np.ix_(x, x)], -1).sum(1) ** 1.3).sum())


@landscape
def coverage(rng):
    """Choose 12 of 150 tests that cover most of 400 weighted lines."""
    covers, weights = rng.random((150, 400)) < rng.uniform(0.02, 0.12, (150, 1)), rng.pareto(2, 400)
    return Landscape(Pick(150, 12), 1500, lambda x: weights @ covers[x].any(0))


@landscape
def tradeoff(rng):
    """Speed against size over twenty options."""
    sizes = rng.integers(2, 5, 20)
    speed, smallness = _multiplied_effects(rng, sizes), _multiplied_effects(rng, sizes)
    return Landscape(
        list(map(Choice, sizes.tolist())), 800, lambda x: (speed(x), smallness(x)), reference=(0.5, 0.5)
    )
