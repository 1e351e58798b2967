"""Polynomials and bounds as text. Without sums, a polynomial can be read back as a formula."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from fractions import Fraction
from functools import lru_cache

from flint import fmpq, fmpq_mpoly_ctx

from sosproof.kernel import atoms, limits
from sosproof.kernel.atoms import Entry

_MEAN = f"E_{atoms.ROWS}"
Terms = Mapping[tuple[str, ...], fmpq]
Summand = tuple[fmpq, list[str]]
"""A coefficient and the texts of its factors."""


def polynomial(terms: Terms) -> str:
    """The terms, highest degree first."""
    return _sum(_summands(terms))


def relation(terms: Terms, op: str) -> str:
    """The positive terms `op` the negative ones. Averages are gathered and factored again."""
    summands = _gathered(terms)
    right = [(-c, factors) for c, factors in summands if c < 0]
    return f"{_sum(s for s in summands if s[0] > 0)} {op} {_sum(right)}"


def decimal(value: Fraction, upward: bool, digits: int = 8) -> str:
    """A decimal, rounded so that the bound stays true."""
    context = Context(digits, ROUND_CEILING if upward else ROUND_FLOOR)
    return format(context.divide(value.numerator, value.denominator), "g")


def bound(value: Fraction, upward: bool, digits: int = 8) -> str:
    """A short fraction such as 3/4 or 4/21 as it is; otherwise `decimal`."""
    short = abs(value.numerator) < 10**digits and value.denominator < 10**4
    if short and (value.denominator <= 10 or Fraction(decimal(value, upward, digits)) != value):
        return str(value)
    return decimal(value, upward, digits)


def between(lower: Fraction | None, quantity: str, upper: Fraction | None) -> str:
    """`lower <= quantity <= upper`, without a bound that is absent."""
    left = "" if lower is None else f"{bound(lower, upward=False)} <= "
    return left + quantity + ("" if upper is None else f" <= {bound(upper, upward=True)}")


def brief(text: object, width: int = 300) -> str:
    """`text`, cut to fit in a message."""
    whole = str(text)
    return whole if len(whole) <= width else f"{whole[:width]} ..."


def _sum(summands: Iterable[Summand]) -> str:
    text = ""
    for c, factors in summands:
        size = [str(abs(c))] * (abs(c) != 1 or not factors)
        text += (term := (" - " if c < 0 else " + ") + _product(size + factors))
        limits.spend(12 + len(factors) + len(term) // 64)
    return ("-" if text.startswith(" -") else "") + text[3:] or "0"


def _product(factors: Sequence[str]) -> str:
    counts = dict.fromkeys(factors, 0)
    for factor in factors:
        counts[factor] += 1
    return "*".join(f if n == 1 else f"{f}**{n}" for f, n in counts.items())


def _summands(terms: Terms) -> list[Summand]:
    return [(terms[m], [*map(_atom, m)]) for m in sorted(terms, key=lambda m: (-len(m), m))]


def _gathered(terms: Terms) -> list[Summand]:
    """The terms with no sum as they are, and one product for each count of averages."""
    groups: dict[int, dict[tuple[str, ...], fmpq]] = {}
    for m, c in terms.items():
        count = sum(_opened(atom)[0] == _MEAN for atom in m) if any(map(atoms.is_sum, m)) else -1
        groups.setdefault(count, {})[m] = c
    averages: list[Summand] = []
    # Under E_i, a free i would read as the bound one.
    if 1 in groups and not any(atoms.ROWS in atoms.free_indices(a) for m in terms for a in m):
        averages = [_averaged(groups[1])]
        # E(x − μ)² holds μ², which is no average. It goes back in if that is shorter.
        used = set().union(*groups[1])
        loose = {m: c for n in (-1, 0) for m, c in groups.get(n, {}).items() if {*m} <= used and m}
        whole = [_averaged(groups.pop(1) | loose)]
        if len(_sum(whole)) < len(_sum(averages)):
            averages = whole
            groups = {n: {m: g[m] for m in g.keys() - loose} for n, g in groups.items()}
    summands = _summands(groups.pop(-1, {})) + averages
    for _, group in sorted(groups.items()):
        c, factors = _factored(group) if group else (1, [])
        if len(factors) > 1:
            texts: list[str] = []
            for parts in map(_gathered, factors):
                number, more = parts[0] if len(parts) == 1 else (1, [_bracketed(parts)])
                c, texts = c * number, texts + more
            summands.append((c, texts))
        else:
            summands += _summands(group)
    return summands


def _averaged(terms: Terms) -> Summand:
    """Terms with at most one average each, as one average times the factors that have no i."""
    body: dict[tuple[str, ...], fmpq] = {}
    varying: set[str] = set()
    for m, c in terms.items():
        inside = [text for atom in m if _opened(atom)[0] == _MEAN for text in _opened(atom)[1]]
        varying.update(inside)
        key = tuple(sorted(inside + [_atom(atom) for atom in m if _opened(atom)[0] != _MEAN]))
        body[key] = body.get(key, 0) + c
    c, factors = _factored(body)
    outside: list[str] = []
    under: list[str] = []
    for factor in factors:
        summands = [(factor[m], [*m]) for m in sorted(factor, key=lambda m: (len(m), m))]
        (outside if varying.isdisjoint(set().union(*factor)) else under).append(
            _bracketed(summands)
        )
    text = _product(sorted(under, key=len)) or "1"
    text = text[1:-1] if len(under) == 1 and text[0] == "(" else text
    return c, [*sorted(outside), f"{_MEAN}[{text}]"]


def _bracketed(summands: list[Summand]) -> str:
    plain = len(summands) == 1 and summands[0][0] == 1 and len(summands[0][1]) == 1
    return _sum(summands) if plain else f"({_sum(summands)})"


def _factored(terms: Terms) -> tuple[fmpq, list[Terms]]:
    """A number and factors, each with a positive first term. A large polynomial is left whole."""
    names = sorted(set().union(*terms))
    size = max(len(names), *map(len, terms), *(c.height_bits() // 16 for c in terms.values()))
    if size > 24 or len(terms) > 200:
        return fmpq(1), [terms]
    limits.spend(20 * len(terms))
    ring = fmpq_mpoly_ctx.get(("x", len(names)))
    number, found = ring.from_dict(
        {tuple(map(m.count, names)): c for m, c in terms.items()}
    ).factor()
    factors: list[Terms] = []
    for poly, power in found:
        factor = {
            tuple(Counter(dict(zip(names, map(int, e), strict=True))).elements()): c
            for e, c in poly.terms()
        }
        if factor[min(factor, key=lambda m: (len(m), m))] < 0:
            number, factor = number * (-1) ** power, {m: -c for m, c in factor.items()}
        factors += [factor] * power
    return number, sorted(factors, key=sorted)


def _atom(atom: str) -> str:
    signs, factors = _opened(atom)
    return f"{signs}[{_product(factors)}]" if signs or len(factors) > 1 else factors[0]


@lru_cache(maxsize=1 << 12)
def _opened(atom: str) -> tuple[str, tuple[str, ...]]:
    """A sum's signs E_i and Σ_k, and its factors, with ⟨u,v⟩ for a last index of u and v alone."""
    if not atoms.is_sum(atom):
        return "", (atom,)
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
    return " ".join(sums), (*map(str, factors), *sorted(products))
