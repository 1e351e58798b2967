"""Polynomials and bounds as text. Without sums, a polynomial can be read back as a formula."""

from collections import Counter
from collections.abc import Iterable, Mapping
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from fractions import Fraction

from flint import fmpq

from sosproof.kernel import atoms
from sosproof.kernel.atoms import Entry


def polynomial(terms: Mapping[tuple[str, ...], fmpq]) -> str:
    """The terms, highest degree first."""
    text = ""
    for monomial in sorted(terms, key=lambda m: (-len(m), m)):
        size = abs(terms[monomial])
        factors = [str(size)] * (size != 1 or not monomial) + [*map(_atom, monomial)]
        text += (" - " if terms[monomial] < 0 else " + ") + _product(factors)
    return ("-" if text.startswith(" -") else "") + text[3:] or "0"


def bound(value: Fraction, upward: bool, digits: int = 8) -> str:
    """A short fraction as it is; otherwise a decimal, rounded so that the bound stays true."""
    if abs(value.numerator) < 10**digits and value.denominator < 10**4:
        return str(value)
    context = Context(digits, ROUND_CEILING if upward else ROUND_FLOOR)
    return format(context.divide(value.numerator, value.denominator), "g")


def between(lower: Fraction | None, quantity: str, upper: Fraction | None) -> str:
    """`lower <= quantity <= upper`, without a bound that is absent."""
    left = "" if lower is None else f"{bound(lower, upward=False)} <= "
    return left + quantity + ("" if upper is None else f" <= {bound(upper, upward=True)}")


def brief(text: object, width: int = 300) -> str:
    """`text`, cut to fit in a message."""
    whole = str(text)
    return whole if len(whole) <= width else f"{whole[:width]} ..."


def _product(factors: Iterable[str]) -> str:
    return "*".join(f if n == 1 else f"{f}**{n}" for f, n in Counter(factors).items())


def _atom(atom: str) -> str:
    """A sum as E_i[...] and Σ_k[...], with ⟨u,v⟩ for a last index that only u and v share."""
    if not atoms.is_sum(atom):
        return atom
    factors, products, sums = list(atoms.entries(atom)), [], []
    names: dict[str, str] = {}
    for index in atoms.bound_indices(factors):
        names[index] = index[0]
        while names[index] in atoms.free_indices(atom) or [*names.values()].count(names[index]) > 1:
            names[index] += "'"
    factors = [factor.renamed(names) for factor in factors]
    uses = Counter(index for factor in factors for index in factor.indices)
    for index in names.values():
        pair = [factor for factor in factors if factor.indices[-1:] == (index,)]
        if index[0] != atoms.ROWS and len(pair) == uses[index] == 2:
            products.append("⟨{},{}⟩".format(*(Entry(f.name, f.indices[:-1]) for f in pair)))
            factors = [factor for factor in factors if factor not in pair]
        else:
            sums.append(f"{'E' if index[0] == atoms.ROWS else 'Σ'}_{index}")
    body = _product([*map(str, factors), *sorted(products)])
    return f"{' '.join(sums)}[{body}]" if sums or len(factors + products) > 1 else body
