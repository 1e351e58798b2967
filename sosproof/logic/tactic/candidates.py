"""Which products and squares a step's certificate might need.

A dense basis is out of reach: a step has a dozen atoms and degree 8. So the search starts from the
monomials that the step itself contains, and keeps the terms that can produce one of them. A term
may be stated for a generic row or coordinate; it then enters the identity averaged or summed.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from itertools import combinations_with_replacement

from sosproof.algebra.rewriting import quotient, times
from sosproof.kernel import atoms
from sosproof.kernel.atoms import ROWS
from sosproof.kernel.poly import Monomial, Poly
from sosproof.kernel.proof import Step
from sosproof.logic.terms import total

MOST_MONOMIALS = 2_500
MOST_CANDIDATES = 8_000
MOST_COEFFICIENTS = 100_000


@dataclass(frozen=True, eq=False)
class Premise:
    """`poly op 0`, proved by `step` in `degree`. op is ==, >= or >."""

    poly: Poly
    op: str
    degree: float
    step: Step


@dataclass(frozen=True)
class Reach:
    """How far to look: rounds of new monomials, facts in a product, and indices of each sort."""

    rounds: int
    factors: int
    indices: int = 1


@dataclass(frozen=True)
class Product:
    """Premises multiplied together, in a term that is then averaged or summed over `over`."""

    premises: tuple[Premise, ...]
    over: tuple[str, ...]

    @cached_property
    def poly(self) -> Poly:
        return Poly.product(premise.poly for premise in self.premises)

    @cached_property
    def op(self) -> str:
        """How the product compares with 0."""
        ops = {premise.op for premise in self.premises}
        return "==" if "==" in ops else ">=" if ">=" in ops else ">"

    def times(self, monomial: Monomial) -> Poly:
        """What the product times a monomial adds to the identity."""
        if not self.over:
            return Poly({times(m, monomial): c for m, c in self.poly.terms.items()})
        terms = self.poly.terms.items()
        return Poly.sum(Poly({closed(times(m, monomial), self.over): c}) for m, c in terms)


@dataclass
class Block:
    """A product times any combination of `basis`, if it is an equality, else a sum of squares."""

    product: Product
    basis: list[Monomial] = field(default_factory=list)

    @property
    def free(self) -> bool:
        return self.product.op == "=="

    @property
    def coefficients(self) -> int:
        """How many coefficients the block puts into the identity."""
        side = len(self.basis)
        return len(self.product.poly.terms) * (side if self.free else side * (side + 1) // 2)

    def entries(self) -> Iterator[tuple[int, int, Poly]]:
        """What each multiplier, or each entry in the upper triangle of the Gram matrix, adds."""
        if self.free:
            yield from ((n, n, self.product.times(m)) for n, m in enumerate(self.basis))
            return
        for (r, left), (c, right) in combinations_with_replacement(enumerate(self.basis), 2):
            yield r, c, self.product.times(times(left, right))


class Candidates:
    """The blocks for `goal` ⋈ 0, where the indices in `fixed` stay free."""

    def __init__(
        self,
        goal: Poly,
        fixed: frozenset[str],
        listed: Sequence[Premise],
        background: Sequence[Premise],
        weight: Callable[[str], int],
    ) -> None:
        self.fixed, self.weight = fixed, weight
        premises = [p for p in (*listed, *background) if p.poly.value is None]
        self.equalities = [p for p in premises if p.op == "=="]
        self.signs: dict[str, Premise] = {}
        self.inequalities = []
        for premise in sorted(premises, key=lambda p: (p.degree, p.op != ">")):
            ((first, coefficient), *others) = premise.poly.terms.items()
            if premise.op != "==" and len(first) == 1 and coefficient > 0 and not others:
                self.signs.setdefault(first[0], premise)
            elif premise.op != "==":
                self.inequalities.append(premise)
        self.indices = set().union(*(p.poly.indices for p in premises))
        given = (total(p.poly, self._over(p.poly.indices)) for p in listed)
        self.start = {(), *goal.terms}.union(*(p.terms for p in given))
        self._covers = cache(self._find_covers)

    def degree(self, product: Product, monomial: Monomial) -> float:
        """The degree of the term that a member of a block's basis gives."""
        own = sum(map(self.weight, monomial)) * (1 if product.op == "==" else 2)
        return own + sum(premise.degree for premise in product.premises)

    def blocks(self, reach: Reach, degree: float) -> list[Block]:
        """The blocks whose terms have at most this degree, or none if they are too many."""
        found: dict[Product, dict[Monomial, None]] = defaultdict(dict)
        seen: set[Monomial] = set()
        new, size = self.start, 0
        for last in reversed(range(reach.rounds)):
            for monomial in self._spread(new, seen, reach):
                for product, member in self._terms(monomial, reach):
                    if member not in found[product] and self.degree(product, member) <= degree:
                        found[product][member] = None
                        size += 1
                if size > MOST_CANDIDATES:
                    return []
            blocks = [Block(product, sorted(basis)) for product, basis in found.items() if basis]
            if sum(block.coefficients for block in blocks) > MOST_COEFFICIENTS:
                return []
            if not last:
                break
            new = {m for block in blocks for *_, poly in block.entries() for m in poly.terms}
        return blocks

    def _spread(self, new: set[Monomial], seen: set[Monomial], reach: Reach) -> Iterator[Monomial]:
        """The new monomials, each with its sums opened, and what the equalities reduce them to."""
        queue = sorted(new - seen, key=lambda m: (len(m), m))
        seen.update(queue)
        for monomial in queue:
            if len(seen) > MOST_MONOMIALS + len(new):
                return
            yield monomial
            further = [*self._opened(monomial, reach)]
            for equality in self.equalities:
                leading = max(equality.poly.terms, key=lambda m: (len(m), m))
                if (rest := quotient(monomial, leading)) is not None:
                    further += self._product((equality,), rest).times(rest).terms
            for other in further:
                if other not in seen:
                    seen.add(other)
                    queue.append(other)

    def _opened(self, monomial: Monomial, reach: Reach) -> Iterator[Monomial]:
        """The monomial with one summed index made free."""
        taken = self.fixed | _indices(monomial)
        for place, atom in enumerate(monomial):
            for bound in atoms.bound_indices(atoms.entries(atom)):
                sort = bound[0]
                spare = [i for i in (sort, f"{sort}1", f"{sort}2") if i not in self.fixed]
                usable = {*spare[: reach.indices], *(i for i in self.indices if i[0] == sort)}
                for index in sorted(usable - taken):
                    others = monomial[:place] + monomial[place + 1 :]
                    yield times(others, _open(atom, bound, index))

    def _terms(self, monomial: Monomial, reach: Reach) -> Iterator[tuple[Product, Monomial]]:
        """The products, each with a member of its basis, that contain the monomial."""
        for equality in self.equalities:
            for part in equality.poly.terms:
                if (rest := quotient(monomial, part)) is not None:
                    yield self._product((equality,), rest), rest
        for premises, root in self._covers(monomial, reach.factors, 0):
            yield self._product(premises, root), root
            signs = [self.signs.get(atom) for atom in root]
            if root and all(p is not None and p.op == ">" for p in (*signs, *premises)):
                # A square is never strict, so a square of positive atoms is also a product.
                yield self._product((*premises, *filter(None, signs * 2)), ()), ()

    def _find_covers(
        self, monomial: Monomial, factors: int, first: int
    ) -> list[tuple[tuple[Premise, ...], Monomial]]:
        """Each way to write the monomial as a square times one term of each of some premises."""
        covers = []
        odd, root = split_square(monomial)
        if all(atom in self.signs for atom in odd):
            covers.append((tuple(self.signs[atom] for atom in odd), root))
        for n in range(first, len(self.inequalities) if factors else 0):
            premise = self.inequalities[n]
            for part in premise.poly.terms:
                if (rest := quotient(monomial, part)) is not None:
                    further = self._covers(rest, factors - 1, n)
                    covers += (((premise, *premises), root) for premises, root in further)
        return list(dict.fromkeys(covers))

    def _product(self, premises: tuple[Premise, ...], member: Monomial) -> Product:
        indices = _indices(member).union(*(_poly_indices(p.poly) for p in premises))
        if not any(p.op == "==" for p in premises):
            # An average leaves a constant as it is, so one Gram matrix serves for all rows.
            indices |= {ROWS, f"{ROWS}1", f"{ROWS}2"}
        return _shared(premises, self._over(indices))

    def _over(self, indices: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted({*indices} - self.fixed))


def capped(candidates: Candidates, blocks: Iterable[Block], degree: float) -> list[Block]:
    """The blocks without their terms of higher degree."""
    kept = (
        Block(b.product, [m for m in b.basis if candidates.degree(b.product, m) <= degree])
        for b in blocks
    )
    return [block for block in kept if block.basis]


_shared = lru_cache(maxsize=1 << 12)(Product)


@lru_cache(maxsize=1 << 12)
def _poly_indices(p: Poly) -> frozenset[str]:
    return frozenset(p.indices)


def _indices(monomial: Monomial) -> frozenset[str]:
    return frozenset().union(*map(atoms.free_indices, monomial))


def split_square(monomial: Monomial) -> tuple[Monomial, Monomial]:
    """m and r such that the monomial is m·r², with no atom twice in m."""
    powers = Counter(monomial).items()
    odd = tuple(atom for atom, power in powers if power % 2)
    return odd, tuple(atom for atom, power in powers for _ in range(power // 2))


@lru_cache(maxsize=1 << 16)
def closed(monomial: Monomial, over: tuple[str, ...]) -> Monomial:
    present = _indices(monomial)
    if not (needed := tuple(i for i in over if i in present or i[0] != ROWS)):
        return monomial
    return next(iter(total(Poly({monomial: 1}), needed).terms))


@lru_cache(maxsize=1 << 12)
def _open(atom: str, bound: str, index: str) -> Monomial:
    """What a sum adds up over its index `bound`, with `index` in that place."""
    factors = atoms.entries(atom)
    names = {old: old.replace("'", "~") for old in atoms.bound_indices(factors)} | {bound: index}
    body = tuple(sorted(str(factor.renamed(names)) for factor in factors))
    return closed(body, tuple(new for new in names.values() if new != index))


def generic_row(atom: str) -> Monomial | None:
    """What a sum with no free index adds up, with the plain letter for each index of the rows."""
    bound = atoms.bound_indices(atoms.entries(atom))
    rows = [index for index in bound if index[0] == ROWS] or bound
    if len(rows) != 1 or atoms.free_indices(atom):
        return None
    return _open(atom, rows[0], rows[0][0])
