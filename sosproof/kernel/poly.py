"""Sparse polynomials with rational coefficients. They are immutable and hashable."""

from collections.abc import Callable, Container, Iterable, Mapping
from fractions import Fraction
from functools import reduce
from itertools import chain
from math import prod

from flint import fmpq, fmpz

from sosproof.kernel import atoms, display, limits
from sosproof.kernel.errors import InputError
from sosproof.kernel.numbers import exact

type Monomial = tuple[str, ...]
"""A sorted tuple of atoms, with repetition: x²y is ("x", "x", "y")."""

type Operand = Poly | int | Fraction | fmpq | fmpz


class Poly:
    """A polynomial. `terms` maps each monomial to its non-zero `fmpq`, and is never changed."""

    __slots__ = ("_hash", "_size", "terms")

    def __init__(self, terms: Mapping[Monomial, object] | None = None) -> None:
        self.terms: dict[Monomial, fmpq] = {
            m: c if type(c) is fmpq else exact(c) for m, c in (terms or {}).items() if c
        }
        self._hash: int | None = None
        self._size: tuple[int, int] | None = None

    @staticmethod
    def of(value: object) -> Poly:
        """A polynomial as it is, or a number as a constant."""
        return value if isinstance(value, Poly) else Poly({(): exact(value)})

    @staticmethod
    def var(atom: str) -> Poly:
        """One atom, such as "x", "a[3]" or "x[i,k]"."""
        return Poly({(atoms.validated(atom),): 1})

    @staticmethod
    def sum(parts: Iterable[Poly]) -> Poly:
        """The sum, in time linear in the count of terms."""
        total: dict[Monomial, fmpq] = {}
        for part in parts:
            limits.spend(len(part.terms) // 4)
            for m, c in part.terms.items():
                total[m] = total[m] + c if m in total else c
        return Poly(total)

    @staticmethod
    def product(parts: Iterable[Poly]) -> Poly:
        """The product."""
        parts = list(parts)
        if len(parts) > 1 and all(len(part.terms) == 1 for part in parts):
            length, bits = map(sum, zip(*map(Poly.size, parts), strict=True))
            _charge(length, bits, len(parts))
            monomials, numbers = zip(
                *(term for p in parts for term in p.terms.items()), strict=True
            )
            return Poly({tuple(sorted(chain(*monomials))): prod(numbers)})
        return reduce(Poly.__mul__, [part for part in parts if part is not ONE] or [ONE])

    @property
    def atoms(self) -> set[str]:
        """The indeterminates that occur."""
        return set().union(*self.terms)

    @property
    def indices(self) -> set[str]:
        """The free indices."""
        return set().union(*map(atoms.free_indices, self.atoms))

    @property
    def symbols(self) -> set[str]:
        """The scalars and families that occur."""
        return {entry.name for atom in self.atoms for entry in atoms.entries(atom)}

    @property
    def names(self) -> set[str]:
        """The symbols and the free indices."""
        return self.symbols | self.indices

    @property
    def value(self) -> fmpq | None:
        """The number that the polynomial is, or None if it is not constant."""
        return None if any(self.terms) else self.terms.get((), fmpq())

    def degree(self, constants: Container[str] = ()) -> int:
        """The degree in every symbol that is not one of `constants`."""
        weight = {
            atom: sum(e.name not in constants and e.name[0] != "#" for e in atoms.entries(atom))
            for atom in self.atoms
        }
        return max((sum(map(weight.__getitem__, m)) for m in self.terms), default=0)

    def map(self, image: Callable[[str], Poly | None]) -> Poly:
        """Replace each atom by its image, all at once. An image of None keeps the atom."""
        images = {atom: new for atom in self.atoms if (new := image(atom)) is not None}
        return Poly.sum(
            Poly.product(
                [Poly({tuple(atom for atom in m if atom not in images): c})]
                + [images[atom] for atom in m if atom in images]
            )
            for m, c in self.terms.items()
        )

    def size(self) -> tuple[int, int]:
        """The most atoms in a monomial, and the most bits in a coefficient."""
        if self._size is None:
            bits = max(map(fmpq.height_bits, self.terms.values()), default=0)
            self._size = max(map(len, self.terms), default=0), bits
        return self._size

    def __mul__(self, other: Operand) -> Poly:
        other = Poly.of(other)
        length, bits = (a + b for a, b in zip(self.size(), other.size(), strict=True))
        _charge(length, bits, len(self.terms) * len(other.terms))
        total: dict[Monomial, fmpq] = {}
        for left, a in self.terms.items():
            for right, b in other.terms.items():
                m = tuple(sorted(left + right))
                total[m] = total[m] + a * b if m in total else a * b
        return Poly(total)

    def __pow__(self, exponent: int) -> Poly:
        if exponent < 0:
            raise InputError("a polynomial has no negative power")
        limits.within(self.size()[0] * exponent, limits.DEGREE, "the degree")
        limits.within(exponent, 4 * limits.DIGITS, "an exponent")
        if exponent < 2:
            return self if exponent else ONE
        half = self ** (exponent // 2)
        return half * half * self if exponent % 2 else half * half

    def __truediv__(self, number: object) -> Poly:
        return self * (1 / exact(number))

    def __add__(self, other: Operand) -> Poly:
        return Poly.sum((self, Poly.of(other)))

    def __neg__(self) -> Poly:
        limits.spend(len(self.terms) // 4)
        return Poly({m: -c for m, c in self.terms.items()})

    def __sub__(self, other: Operand) -> Poly:
        return self + -Poly.of(other)

    def __rsub__(self, other: Operand) -> Poly:
        return -self + other

    __radd__ = __add__
    __rmul__ = __mul__

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Poly) and self.terms == other.terms)

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash(frozenset((m, c.p, c.q) for m, c in self.terms.items()))
        return self._hash

    def __reduce__(self) -> tuple[object, ...]:
        return Poly, (self.terms,)  # the cached hash is only good in this process

    def __repr__(self) -> str:
        return display.polynomial(self.terms)


def _charge(length: int, bits: int, products: int) -> None:
    """Pay for products of terms whose result has this many atoms and bits."""
    limits.within(length, limits.DEGREE, "the degree")
    limits.within(bits // 4, limits.DIGITS, "the count of digits in a number")
    limits.spend(4 + products * (1 + length // 24 + bits // 512 + (bits // 4096) ** 2))


ZERO = Poly()
ONE = Poly({(): 1})
