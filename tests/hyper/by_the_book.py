"""The moment rule as docs/format-data.md states it, in fractions and with no shared code."""

from collections import Counter
from fractions import Fraction
from itertools import combinations_with_replacement, product
from math import factorial, floor, prod, trunc

import numpy as np


def exactly(array):
    return np.vectorize(Fraction, otypes=[object])(np.asarray(array, dtype=float))


def ratio(X, v, order=4, center=False):
    """E f^order / (E f²)^(order/2) for f = ⟨v, x⟩, exactly."""
    f = exactly(X) @ np.array([Fraction(entry) for entry in v])
    f = f - f.sum() / len(f) * center
    return len(f) ** (order // 2 - 1) * (f**order).sum() / (f**2).sum() ** (order // 2)


def root_above(value, order):
    root = 0
    for bit in reversed(range(value.bit_length() // order + 1)):
        root += (root + 2**bit) ** order <= value and 2**bit
    return root + 1


def multinomial(monomial):
    return factorial(len(monomial)) // prod(map(factorial, Counter(monomial).values()))


def rounded_rows(z, V):
    squares = (z * z).sum(axis=0)
    e = [(s.numerator.bit_length() - s.denominator.bit_length()) // 2 + 1 for s in squares]
    q = np.zeros((len(z), V.shape[1]), object)
    for (i, j), n in product(np.ndindex(z.shape), range(V.shape[1])):
        omega, alpha = floor(V[j, n] * Fraction(2) ** (e[j] + 20)), z[i, j] / Fraction(2) ** e[j]
        for t in range(1, abs(omega).bit_length() // 20 + 2):
            digit = (abs(omega) >> 20 * (t - 1)) % 2**20 * (1 if omega > 0 else -1)
            q[i, n] += Fraction(digit * trunc(alpha * 2 ** (20 * t)), 2**40)
    return [[floor(entry) for entry in row] for row in q]


def constant(X, evidence, order, center):
    """The κ that the evidence shows."""
    k, N, W = order // 2, len(X), np.array(evidence.whitening)
    x, r = exactly(X), W.shape[1]
    mean = x.sum(axis=0) / N * center
    S = ((x - mean) @ W).T @ ((x - mean) @ W)
    least = min(2 * S[n, n] - abs(S[n]).sum() for n in range(r))
    q = rounded_rows(np.column_stack([exactly(np.ones(N)), x]), np.vstack([-mean @ W, W]))
    monomials, shift = list(combinations_with_replacement(range(r), k)), {2: 36, 3: 37}[k]
    features = np.array(
        [[prod(row[j] for j in m) >> shift for row in q] for m in monomials], object
    )
    L, level, rest = evidence.factor.astype(object), int(evidence.level), Counter()
    gram = features @ features.T + L @ L.T * 2**evidence.shift
    for (a, left), (b, right) in product(enumerate(monomials), repeat=2):
        weight = multinomial(left) * multinomial(right)
        rest[tuple(sorted(left + right))] += weight * gram[a, b] - (a == b) * level * multinomial(
            left
        )
    top = level + root_above(sum(-(-c * c // multinomial(m)) for m, c in rest.items()), 2)
    top = (root_above(top, 2) + root_above(N * r**k, 2)) ** 2 * 4**shift
    top = (root_above(top, order) + root_above(N * (4 * r) ** k, order)) ** order
    return N ** (k - 1) * top / least**k
