"""Choosing the blocks of a flat certificate: which products of premises, over which monomials."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, combinations, combinations_with_replacement, islice
from typing import Literal

from sosproof.algebra.rewriting import Rules, graded, times
from sosproof.kernel import limits
from sosproof.kernel.poly import Monomial, Poly
from sosproof.search.problem import Known, is_form, total_degree, variables_of
from sosproof.search.relaxations.identity import Block, Identity, weight_of
from sosproof.search.relaxations.newton import Newton
from sosproof.search.relaxations.signs import Parities
from sosproof.search.relaxations.sparsity import term_blocks, variable_cliques
from sosproof.search.relaxations.symmetry import Symmetry

Sparsity = Literal["correlative", "term"]
Pruning = Literal[Sparsity, "Newton"]
"""Ways to smaller blocks that can lose a proof. The last prunes in spite of equalities."""

MOST_MONOMIALS = 30_000
MOST_PRODUCTS = 3_000


@dataclass(frozen=True)
class Bound:
    """A limit on the kernel's degree, in which an atom counts as `weights` says, or as 1."""

    degree: float = math.inf
    weights: Mapping[str, int] | None = None

    def of(self, monomial: Monomial) -> int:
        """The kernel's degree of a monomial."""
        return sum(map(self.weights.__getitem__, monomial)) if self.weights else len(monomial)

    def own(self, known: Known) -> int:
        """The kernel's degree of a premise's polynomial."""
        return max(map(self.of, known.poly.terms), default=0)

    def room(self, factors: Sequence[Known]) -> float:
        """The degree that is left for the multiplier of a product of premises."""
        if self.degree == math.inf:
            return math.inf
        used = (max(k.degree, self.own(k)) * (2 if k.op == "!=" else 1) for k in factors)
        return self.degree - sum(used)


def ansatz(
    target: Poly,
    known: Sequence[Known],
    degree: int,
    *,
    parts: Sequence[Poly] = (),
    products: int = 1,
    sparsity: Pruning | None = None,
    strict: bool = False,
    symmetry: Symmetry | None = None,
    bound: Bound | None = None,
) -> Identity:
    """The identity that shows target + Σ uₖ·partsₖ ≥ 0 in the given total degree.

    A product holds at most `products` premises, where the two bounds of a variable count as one.
    A `symmetry` must fix each equality. With `strict` the conclusion is > 0.
    Raises `LimitExceeded` if the identity is far too large.
    """
    bound = bound or Bound()
    support = list({m: None for poly in (target, *parts) for m in poly.terms})
    known = [k for k in known if k.poly and _degree([k]) <= max(degree, _reach(k, support))]
    variables = variables_of([target, *parts, *(k.poly for k in known)])
    equalities = [k for k in known if k.op == "=="]
    signed = [k for k in known if k.signed]
    positive = [k for k in known if k.op in (">", "!=")] if strict else []
    divisors = [k for k in equalities if bound.room([k]) == bound.degree - bound.own(k)]
    order = (lambda m: (bound.of(m), len(m), m)) if bound.weights else graded
    rules = Rules([k.poly for k in divisors], order)

    groups = [variables]
    if sparsity in ("correlative", "term"):
        groups = variable_cliques(variables, [*support, *(k.poly.atoms for k in known)])
    # If all is homogeneous, and nothing is to cancel above the target, so is the certificate.
    forms = set(map(len, support)) == {degree} and all(is_form(k.poly) for k in known)
    monomials = _Monomials(groups, rules, bound, forms)
    fixed = [*support, *(m for k in signed for m in k.poly.terms)]
    parities = Parities(variables, fixed, [k.poly for k in known if not k.signed])
    newton = None
    if support and variables and (sparsity == "Newton" or not equalities):
        newton = Newton(variables, support, [k.poly for k in signed], [k.poly for k in equalities])

    blocks = []
    for factors in _chosen(signed, degree, products, bound, symmetry):
        weight = weight_of(factors)
        for basis in monomials.bases(weight, degree, bound.room(factors), 2, not newton):
            basis = rules.independent(newton.pruned(basis, weight)) if newton else basis
            blocks += [Block(weight, tuple(part), factors) for part in parities.split(basis)]
    if sparsity == "term":
        blocks = term_blocks(blocks, support, rules)
    if strict:
        for factors in _chosen(positive, degree, degree, bound, symmetry, repeat=True):
            blocks.append(Block(weight_of(factors), ((),), factors, strict=True))

    multiples = []
    for k in equalities:
        if k not in divisors or not rules.coprime:
            lead = next(iter(k.poly.terms))
            cofactors = monomials.bases(k.poly, degree, bound.room([k]), 1, standard=False)
            distinct = dict.fromkeys(m for basis in cofactors for m in basis)
            multiples += [(k, m) for m in distinct if not parities.of(times(m, lead))]
    multiples = [(k, m) for k, m in multiples if rules.normal_form(k.poly * Poly({m: 1}))]
    if symmetry and divisors:
        top = max([degree, *map(len, support)])
        symmetry = symmetry.modulo(
            k.poly * Poly({m: 1})
            for k in divisors
            for basis in monomials.bases(k.poly, top, math.inf, 1, standard=False)
            for m in dict.fromkeys(map(symmetry.representative, basis))
        )
    return Identity(
        target,
        tuple(parts),
        tuple(blocks),
        tuple(divisors),
        tuple(multiples),
        rules,
        symmetry,
        ">" if strict else ">=",
    )


def _reach(known: Known, support: Sequence[Monomial]) -> int:
    """An equality also serves to rewrite a target of a higher degree than the squares have."""
    return max(map(len, support), default=0) if known.op == "==" else 0


def _degree(factors: Sequence[Known]) -> int:
    return sum(total_degree(k.poly) * (2 if k.op == "!=" else 1) for k in factors)


def _chosen(
    premises: Sequence[Known],
    degree: int,
    most: int,
    bound: Bound,
    symmetry: Symmetry | None,
    repeat: bool = False,
) -> list[tuple[Known, ...]]:
    """The products of premises that fit, fewest factors first, and one from each orbit."""

    def fits(factors: tuple[Known, ...]) -> bool:
        limits.spend(len(factors))
        return _degree(factors) <= degree and bound.room(factors) >= 0

    products = _products(premises, fits, min(most, max(degree, 1)), repeat)
    pairs = filter(fits, _bounds_in_pairs(premises)) if most == 1 else ()
    found = list(islice(chain(products, pairs), MOST_PRODUCTS + 1))
    if repeat:  # one strict term is enough, so the list need not be complete
        found = found[: 100 + len(premises)]
    limits.within(len(found), MOST_PRODUCTS, "the count of products of hypotheses")
    return symmetry.distinct(found) if symmetry else found


def _products(
    premises: Sequence[Known], fits: Callable[[tuple[Known, ...]], bool], most: int, repeat: bool
) -> Iterator[tuple[Known, ...]]:
    premises = [k for k in premises if total_degree(k.poly) or k.poly.terms[()] < 0]
    level: list[tuple[tuple[Known, ...], int]] = [((), 0)]
    yield ()
    for _ in range(most):
        previous, level = level, []
        for factors, start in previous:
            for n in range(start, len(premises)):
                if fits(longer := (*factors, premises[n])):
                    level.append((longer, n if repeat else n + 1))
                    yield longer


def _bounds_in_pairs(premises: Sequence[Known]) -> Iterator[tuple[Known, ...]]:
    """Each two linear bounds on one variable."""
    bounds: dict[str, list[Known]] = {}
    for k in premises:
        if _degree([k]) == 1 and len(k.poly.atoms) == 1:
            bounds.setdefault(min(k.poly.atoms), []).append(k)
    return chain.from_iterable(combinations(own, 2) for own in bounds.values())


class _Monomials:
    """The monomials that may multiply a polynomial, in each group of variables that holds it."""

    def __init__(self, groups: list[list[str]], rules: Rules, bound: Bound, forms: bool) -> None:
        self._groups = [(set(group), group) for group in groups]
        self._rules, self._bound, self._forms = rules, bound, forms

    def bases(
        self, poly: Poly, degree: int, room: float, power: int, standard: bool = True
    ) -> Iterator[list[Monomial]]:
        """The m for which poly·m^power has the degree, and m^power fits the kernel's `room`."""
        top, spare = divmod(degree - total_degree(poly), power)
        if top < 0 or (self._forms and spare):
            return
        atoms = poly.atoms
        for members, group in self._groups:
            if atoms <= members:
                count = math.comb(len(group) + top - (self._forms and bool(group)), top)
                limits.within(count, MOST_MONOMIALS, "the count of monomials")
                limits.spend(count * (3 if self._rules.leads else 1))
                sizes = [top] if self._forms else range(top + 1)
                basis = [m for size in sizes for m in combinations_with_replacement(group, size)]
                if room < math.inf:
                    basis = [m for m in basis if power * self._bound.of(m) <= room]
                if standard and self._rules.leads:
                    basis = [m for m in basis if self._rules.match(m) is None]
                yield basis
