"""Sign symmetry: changes of sign that fix the problem split each Gram matrix into blocks."""

from collections.abc import Iterable, Sequence

from sosproof.kernel.poly import Monomial, Poly


class Parities:
    """Exponents modulo 2, and modulo those of the monomials that every symmetry must fix."""

    def __init__(
        self, variables: Sequence[str], fixed: Iterable[Monomial], equalities: Iterable[Poly] = ()
    ) -> None:
        self._bits = {atom: 1 << n for n, atom in enumerate(variables)}
        self._echelon: dict[int, int] = {}
        # An equality may change its sign, so only the quotients of its terms are fixed.
        quotients = (m + next(iter(e.terms)) for e in equalities for m in e.terms)
        for monomial in (*fixed, *quotients):
            if parity := self.of(monomial):
                self._echelon[parity.bit_length()] = parity

    def of(self, monomial: Monomial) -> int:
        """A label that two monomials share exactly when every symmetry fixes their product."""
        parity = label = 0
        for atom in monomial:
            parity ^= self._bits[atom]
        while parity:
            if (top := parity.bit_length()) in self._echelon:
                parity ^= self._echelon[top]
            else:
                label ^= 1 << (top - 1)
                parity ^= 1 << (top - 1)
        return label

    def split(self, basis: Iterable[Monomial]) -> list[list[Monomial]]:
        """The basis, by label."""
        classes: dict[int, list[Monomial]] = {}
        for monomial in basis:
            classes.setdefault(self.of(monomial), []).append(monomial)
        return list(classes.values())
