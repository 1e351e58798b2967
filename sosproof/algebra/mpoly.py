"""Substitution and factoring, which flint's dense exponent vectors do much faster than `Poly`."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from sosproof.algebra import interrupt
from sosproof.kernel import limits
from sosproof.kernel.poly import Poly

_FACTOR_DEGREE = 40
_FACTOR_WORK = 20_000


def to_flint(poly: Poly, variables: Sequence[str]) -> fmpq_mpoly:
    """The polynomial with the given variables as its generators."""
    index = {atom: n for n, atom in enumerate(variables)}
    terms = {}
    for monomial, c in poly.terms.items():
        exponents = [0] * max(len(index), 1)
        for atom in monomial:
            exponents[index[atom]] += 1
        terms[tuple(exponents)] = c
    return fmpq_mpoly_ctx.get(("x", max(len(index), 1))).from_dict(terms)


def from_flint(poly: fmpq_mpoly, variables: Sequence[str]) -> Poly:
    """The inverse of `to_flint`, for variables in sorted order."""
    return Poly(
        {
            tuple(a for a, power in zip(variables, powers, strict=False) for _ in range(power)): c
            for powers, c in poly.terms()
        }
    )


def factors(poly: Poly) -> tuple[fmpq, list[tuple[Poly, int]]]:
    """A number, and the irreducible factors with their multiplicities.

    flint cannot be interrupted, so a polynomial that could take it long is left whole.
    """
    variables, (degree, bits) = sorted(poly.atoms), poly.size()
    work = len(poly.terms) * len(variables) * (1 + bits // 256)
    if degree > _FACTOR_DEGREE or work > _FACTOR_WORK:
        return fmpq(1), [(poly, 1)]
    unit, parts = to_flint(poly, variables).factor()
    return unit, [(from_flint(part, variables), int(power)) for part, power in parts]


class Substitution:
    """Replaces variables by polynomials, all at once. A variable with no image stays."""

    def __init__(self, images: Mapping[str, Poly]) -> None:
        self.images = {a: image for a, image in images.items() if image.terms != {(a,): 1}}
        self._monomial = all(len(image.terms) == 1 for image in self.images.values())
        self._done: dict[Poly, Poly] = {}

    @staticmethod
    def renaming(names: Mapping[str, str]) -> Substitution:
        """The substitution of one atom for another."""
        return Substitution({old: Poly({(new,): 1}) for old, new in names.items()})

    def __call__(self, poly: Poly) -> Poly:
        if self.images.keys().isdisjoint(poly.atoms):
            return poly
        if (image := self._done.get(poly)) is None:
            interrupt.check()
            image = self._done[poly] = (self._termwise if self._monomial else self._composed)(poly)
        return image

    def _composed(self, poly: Poly) -> Poly:
        old = sorted(poly.atoms)
        images = [self.images.get(atom, Poly({(atom,): 1})) for atom in old]
        new = sorted(set().union(*(image.atoms for image in images)))
        # flint cannot be interrupted, so the size of the result is charged beforehand.
        counts = {atom: len(image.terms) for atom, image in zip(old, images, strict=True)}
        sizes = (
            math.prod(math.comb(counts[a] + n - 1, n) for a, n in Counter(m).items())
            for m in poly.terms
        )
        degree = poly.size()[0] * max(image.size()[0] for image in images)
        limits.spend(min(sum(sizes), math.comb(len(new) + degree, degree)) * (3 + degree // 4))
        composed = to_flint(poly, old).compose(*(to_flint(image, new) for image in images))
        return from_flint(composed, new)

    def _termwise(self, poly: Poly) -> Poly:
        total: dict[tuple[str, ...], fmpq] = {}
        for monomial, c in poly.terms.items():
            atoms: list[str] = []
            for atom in monomial:
                if atom in self.images:
                    ((image, scale),) = self.images[atom].terms.items()
                    atoms += image
                    c = c * scale
                else:
                    atoms.append(atom)
            m = tuple(sorted(atoms))
            total[m] = total[m] + c if m in total else c
        return Poly(total)
