"""Newton polytopes: which monomials a square can hold without outgrowing the target.

Follow the curve xᵢ = aᵢ·t^wᵢ with every aᵢ > 0. If each premise is positive there for large t, no
summand of a certificate can cancel another, so none grows faster than the target does.

An equality allows the directions in which its leading terms can cancel. There a square may also be
small through cancellation, so the pruning is a guess. But it is the right one at a zero such as
(√3, 0, 0) of a sphere: a rational square that vanishes there vanishes on the whole axis.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import product, zip_longest

import numpy as np

from sosproof.kernel import limits
from sosproof.kernel.poly import Monomial, Poly


class Newton:
    """The growth of a target along those directions w in which the premises stay positive."""

    def __init__(
        self,
        variables: Sequence[str],
        support: Sequence[Monomial],
        premises: Sequence[Poly],
        equalities: Sequence[Poly] = (),
    ) -> None:
        self._index = {atom: n for n, atom in enumerate(variables)}
        self._directions = _directions(len(variables))
        valid = np.ones(self._directions.shape[1], dtype=bool)
        for premise in premises:
            valid &= ~self._leads_negative(premise)
        for equality in equalities:
            valid &= self._leads_negative(equality) & self._leads_negative(-equality)
        self._directions = self._directions[:, valid]
        self._ceiling = self._growth(support).max(axis=0)

    def pruned(self, basis: Sequence[Monomial], weight: Poly) -> list[Monomial]:
        """The monomials m for which weight·m² grows no faster than the target."""
        if not basis:
            return []
        room = self._ceiling - self._growth(list(weight.terms)).max(axis=0)
        fits = (2 * self._growth(basis) <= room).all(axis=1)
        return [m for m, keep in zip(basis, fits.tolist(), strict=True) if keep]

    def _leads_negative(self, poly: Poly) -> np.ndarray:
        """For each direction, whether one of the fastest terms is negative."""
        growth = self._growth(list(poly.terms))
        negative = np.array([c < 0 for c in poly.terms.values()])
        return (growth == growth.max(axis=0))[negative].any(axis=0)

    def _growth(self, monomials: Sequence[Monomial]) -> np.ndarray:
        """w·α for each exponent α and direction w."""
        limits.spend(len(monomials) * (1 + self._directions.shape[1] // 100))
        growth = np.zeros((len(monomials), self._directions.shape[1]), dtype=np.int16)
        # The last row of the directions is zero, and pads the shorter monomials.
        for atoms in zip_longest(*monomials):
            growth += self._directions[[self._index.get(atom, -1) for atom in atoms]]
        return growth


@lru_cache(maxsize=16)
def _directions(count: int) -> np.ndarray:
    """Small integer vectors, as columns. The zero-diagonal pruning finds the facets they miss."""
    if count <= 5:
        steps = range(-2, 3) if count <= 3 else range(-1, 2)
        columns = np.array(list(product(steps, repeat=count))).T
    else:
        axes = np.hstack([np.eye(count), np.ones((count, 1))])
        columns = np.hstack([axes, -axes])
    return np.vstack([columns, np.zeros(columns.shape[1])]).astype(np.int16)
