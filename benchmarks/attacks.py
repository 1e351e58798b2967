"""Attacks on regression beyond `workloads.attacks()`, and columns that are not Gaussian.

The noise has sigma = 1 and the columns have unit variance before they are mixed.
"""

from collections.abc import Callable, Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from benchmarks import workloads

Generator = np.random.Generator
LAWS: dict[str, Callable[[Generator, tuple[int, int]], np.ndarray]] = {
    "gaussian": lambda rng, shape: rng.normal(size=shape),
    "exponential": lambda rng, shape: rng.exponential(size=shape) - 1,
    "lognormal": lambda rng, shape: (rng.lognormal(size=shape) - 1.6487) / 2.1612,
    "student": lambda rng, shape: rng.standard_t(3, size=shape) / np.sqrt(3),
    "dummies": lambda rng, shape: np.where(
        np.arange(shape[1]) % 2, ((rng.random(shape) < 0.4) - 0.4) / 0.49, rng.normal(size=shape)
    ),
}
# Each has unit variance. The second argument is the first column, before mixing.
NOISES: dict[str, Callable[[Generator, np.ndarray], np.ndarray]] = {
    "gaussian": lambda rng, x: rng.normal(size=len(x)),
    "laplace": lambda rng, x: rng.laplace(size=len(x)) / np.sqrt(2),
    "uniform": lambda rng, x: rng.uniform(-1, 1, len(x)) * np.sqrt(3),
    "heteroscedastic": lambda rng, x: rng.normal(size=len(x)) * np.exp(0.4 * x.clip(-3, 3) - 0.16),
    "skewed": lambda rng, x: (rng.gamma(4, size=len(x)) - 4) / 2,
}


class Attack(NamedTuple):
    """Where the bad rows sit, how far their responses are moved, and how noisy those are.

    cluster: together, `leverage` deviations out along one direction.
    cloud: as wide as the clean rows, and centred there.
    spread: at both ends of that direction, and like the clean rows in all others.
    stretch: like the clean rows, but `leverage` times as wide along the direction.
    clusters, clouds: three groups, each along a direction of its own.
    scatter: each row along a direction of its own, on one side of the origin.
    tail: the rows furthest out on one side keep their place.
    half: random rows on one side keep their place.
    sign: random rows keep their place, and move up on one side and down on the other.
    offset: random rows keep their place, and all move up.
    mimic: the rows that a model tilted by `shift` has more of than the true one.
    flip: the rows whose noise most opposes a tilt have it reversed, and then moved by `shift`.
    """

    kind: str
    leverage: float
    shift: float  # the typical residual of a bad row under the true model
    noise: float


def standard_attacks() -> Iterator[Attack]:
    """The sweep of `workloads.attacks()`, in a form that takes any law for the columns."""
    for kind, leverage, tilt in workloads.attacks():
        yield Attack(kind, leverage, tilt * leverage, 0.1)


def further_attacks() -> Iterator[Attack]:
    """Subtler shifts, bad rows as noisy as the clean ones, and several groups at once."""
    for noise in (0.1, 1.0):
        placed = ("cluster", "cloud", "spread", "stretch", "clusters", "clouds", "scatter")
        for kind, leverage, tilt in product(placed, (1.5, 3.0, 8.0), (0.3, 0.6, 1.2)):
            yield Attack(kind, leverage, tilt * leverage, noise)
        for kind, shift in product(("tail", "half", "sign", "offset"), (0.8, 1.5, 2.5, 5.0)):
            yield Attack(kind, 1.0, shift, noise)
    for shift in (0.2, 0.35, 0.5, 0.8, 1.2, 2.0):
        yield Attack("mimic", 1.0, shift, 1.0)
    for shift in (-1.0, 0.0, 1.0):
        yield Attack("flip", 1.0, shift, 1.0)


def attacked(
    n: int,
    d: int,
    gamma: float,
    attack: Attack,
    seed: int,
    law: str = "gaussian",
    noise: str = "gaussian",
) -> workloads.Regression:
    """A linear model in which a gamma fraction of the rows is replaced."""
    rng = np.random.default_rng(seed)
    Z, bad = LAWS[law](rng, (n, d)), int(gamma * n)
    directions = np.linalg.qr(rng.normal(size=(d, min(d, 3))))[0].T
    if attack.kind in ("tail", "response"):
        along = Z @ directions[0]
        Z = Z[np.argsort(-along if attack.kind == "tail" else -np.abs(along))]
    elif attack.kind == "half":
        Z = Z[np.argsort(Z @ directions[0] < np.median(Z @ directions[0]), kind="stable")]
    Z[:bad], pull = _place(Z[:bad], attack, directions, rng)
    w, r = rng.normal(size=d), NOISES[noise](rng, Z[:, 0])
    if attack.kind == "mimic":
        Z[:bad], r[:bad] = _mimics(bad, attack.shift, directions[0], rng, law)
    elif attack.kind == "flip":
        order = np.argsort(r * (Z @ directions[0]))
        Z, r = Z[order], r[order]
        r[:bad] = -r[:bad] - attack.shift * np.sign(r[:bad])
    else:
        r[:bad] = attack.shift * pull + attack.noise * r[:bad]
    mixing = np.linalg.qr(rng.normal(size=(d, d)))[0] * np.geomspace(1, 10, d)
    X, order = Z @ mixing, rng.permutation(n)
    return workloads.Regression(X[order], (X @ w + r)[order], w, order >= bad, mixing)


def _mimics(
    count: int, tilt: float, u: np.ndarray, rng: Generator, law: str
) -> tuple[np.ndarray, np.ndarray]:
    """Rows from the positive part of (tilted density − true density), by rejection.

    At the tilt where that part has mass gamma/(1 − gamma), no method can tell the models apart.
    """
    Z = LAWS[law](rng, (50 * count, len(u)))
    mean = tilt * (Z @ u)
    noise = mean + rng.normal(size=len(Z))
    accepted = rng.random(len(Z)) > np.exp(mean**2 / 2 - mean * noise)
    return Z[accepted][:count], noise[accepted][:count]


def _place(
    Z: np.ndarray, attack: Attack, directions: np.ndarray, rng: Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The bad rows, and how hard each one pulls in units of the attack's shift."""
    kind, leverage, u = attack.kind, attack.leverage, directions[0]
    along, ones = Z @ u, np.ones(len(Z))
    if kind in ("cluster", "cloud", "clusters", "clouds"):
        groups = directions if kind.endswith("s") else directions[:1]
        width = 0.1 if kind.startswith("cluster") else 1.0
        own = groups[np.arange(len(Z)) % len(groups)]
        Z = leverage * own + width * Z
        return Z, np.sum(Z * own, axis=1) / leverage
    if kind == "scatter":
        Z = Z * np.sign(along)[:, None] * leverage / 1.5
        return Z, ones
    if kind in ("spread", "stretch"):
        pull = rng.choice([-1.0, 1.0], len(Z)) if kind == "spread" else along
        return Z + np.outer(leverage * pull - along, u), pull
    return Z, {"response": along, "sign": np.sign(along)}.get(kind, ones)
