"""Polynomial problems at scale, for benchmarks and tests."""

from fractions import Fraction
from itertools import combinations, combinations_with_replacement, pairwise

import numpy as np

from sosproof.kernel.poly import Poly
from sosproof.kernel.statement import Relation


def names(count: int) -> list[str]:
    """Variables whose alphabetical order is their numerical one."""
    return [f"x{n:03}" for n in range(count)]


def rosenbrock(count: int) -> Poly:
    """The chained Rosenbrock function."""
    x = [*map(Poly.var, names(count))]
    return Poly.sum(100 * (b - a**2) ** 2 + (1 - a) ** 2 for a, b in pairwise(x))


def dense_quartic(count: int, seed: int) -> Poly:
    """Every monomial with a random coefficient in [−1, 1], and enough Σx⁴ to bound it below."""
    rng = np.random.default_rng(seed)
    monomials = [m for n in range(5) for m in combinations_with_replacement(names(count), n)]
    numerators = rng.integers(-100, 101, len(monomials)).tolist()
    noise = Poly({m: Fraction(c, 100) for m, c in zip(monomials, numerators, strict=True)})
    return noise + Poly({(name,) * 4: 3 + count for name in names(count)})


def max_cut(count: int, seed: int) -> tuple[Poly, list[Relation]]:
    """Minus the cut of a random graph with half of all edges, and the hypotheses x² = 1."""
    rng = np.random.default_rng(seed)
    edges = [edge for edge in combinations(names(count), 2) if rng.random() < 0.5]
    objective = Poly({**dict.fromkeys(edges, 1), (): -len(edges)}) / 2
    return objective, [Relation(Poly.var(name) ** 2 - 1, "==") for name in names(count)]
