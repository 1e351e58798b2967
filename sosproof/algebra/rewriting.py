"""Division by a list of polynomials, each read as a rule that rewrites its leading monomial."""

from bisect import insort
from collections.abc import Callable, Iterable
from typing import Any

from flint import fmpq, fmpq_mat

from sosproof.algebra import interrupt
from sosproof.kernel import limits
from sosproof.kernel.poly import Monomial, Poly

type Order = Callable[[Monomial], Any]
"""A monomial order, as a sort key."""

_ONE = fmpq(1)


def graded(monomial: Monomial) -> tuple[int, Monomial]:
    """The graded reverse lexicographic order in which a later name is a larger variable."""
    return len(monomial), monomial


def times(left: Monomial, right: Monomial) -> Monomial:
    """The product of two monomials."""
    return tuple(sorted(left + right))


def quotient(monomial: Monomial, divisor: Monomial) -> Monomial | None:
    """monomial / divisor, or None if that is not a monomial."""
    rest = list(monomial)
    for atom in divisor:
        if atom not in rest:
            return None
        rest.remove(atom)
    return tuple(rest)


class Rules:
    """A linear map to remainders. They are unique normal forms if the divisors are a Gröbner basis.

    A rule is found through one variable of its leading monomial, so a Boolean quotient costs the
    same whatever the number of variables.
    """

    def __init__(self, divisors: Iterable[Poly] = (), order: Order = graded) -> None:
        self.order = order
        self.divisors: list[Poly] = []
        self.leads: list[Monomial] = []
        self._tails: list[list[tuple[Monomial, fmpq]]] = []
        self._by_atom: dict[str, list[int]] = {}
        self._forms: dict[Monomial, dict[Monomial, fmpq]] = {}
        for divisor in divisors:
            self.add(divisor)

    def add(self, divisor: Poly) -> None:
        """Add the rule of a non-zero polynomial."""
        lead = max(divisor.terms, key=self.order)
        scale = -divisor.terms[lead]
        self._by_atom.setdefault(lead[0] if lead else "", []).append(len(self.leads))
        self._tails.append([(m, c / scale) for m, c in divisor.terms.items() if m != lead])
        self.divisors.append(divisor)
        self.leads.append(lead)
        self._forms.clear()

    @property
    def coprime(self) -> bool:
        """Whether no two leading monomials share a variable, which makes a Gröbner basis."""
        used = [atom for lead in self.leads for atom in set(lead)]
        return len(used) == len(set(used))

    def match(self, monomial: Monomial) -> tuple[int, Monomial] | None:
        """The rule that rewrites a monomial and its cofactor, or None for a standard monomial."""
        for atom in ("", *monomial):
            for index in self._by_atom.get(atom, ()):
                if (rest := quotient(monomial, self.leads[index])) is not None:
                    return index, rest
        return None

    def form(self, monomial: Monomial) -> dict[Monomial, fmpq]:
        """The terms of one monomial's remainder. They are cached, and must not be changed."""
        if not self.leads:
            return {monomial: _ONE}
        forms, pending = self._forms, [monomial]
        while pending:
            if (top := pending.pop()) in forms:
                continue
            if (found := self.match(top)) is None:
                forms[top] = {top: _ONE}
                continue
            interrupt.check()
            image = [(times(m, found[1]), c) for m, c in self._tails[found[0]]]
            if missing := [m for m, _ in image if m not in forms]:
                pending += [top, *missing]
            else:
                forms[top] = self.combined(image)
        return forms[monomial]

    def combined(self, terms: Iterable[tuple[Monomial, fmpq]]) -> dict[Monomial, fmpq]:
        """The terms of the remainder of a sum of distinct monomials."""
        if not self.leads:
            return dict(terms)
        total: dict[Monomial, fmpq] = {}
        for monomial, a in terms:
            form = self.form(monomial)
            limits.spend(len(form))
            for m, c in form.items():
                total[m] = total[m] + a * c if m in total else a * c
        return {m: c for m, c in total.items() if c}

    def independent(self, monomials: list[Monomial]) -> list[Monomial]:
        """The monomials less those whose remainders the others span. Standard ones all stay."""
        others = [m for m in monomials if self.match(m) is not None] if self.leads else []
        if not others:
            return monomials
        forms = [self.form(m) for m in others]
        outside = sorted({m for form in forms for m in form}.difference(monomials))
        limits.spend(len(outside) * len(forms))
        entries = [form.get(m, 0) for m in outside for form in forms]
        echelon, rank = fmpq_mat(len(outside), len(forms), entries).rref()
        pivots = {next(n for n, c in enumerate(row) if c) for row in echelon.tolist()[:rank]}
        spanned = {m for n, m in enumerate(others) if n not in pivots}
        return [m for m in monomials if m not in spanned]

    def normal_form(self, poly: Poly) -> Poly:
        """The remainder alone."""
        return Poly(self.combined(poly.terms.items()))

    def divide(self, poly: Poly) -> tuple[Poly, list[Poly]]:
        """r and q with poly = r + Σ qₗ·divisorₗ, where no rule rewrites a term of r."""
        left = dict(poly.terms)
        queue = sorted(left, key=self.order)
        cofactors: list[dict[Monomial, fmpq]] = [{} for _ in self.leads]
        while queue:
            top = queue.pop()
            if not left[top] or (found := self.match(top)) is None:
                continue
            interrupt.check()
            (index, rest), a = found, left.pop(top)
            cofactors[index][rest] = a / self.divisors[index].terms[self.leads[index]]
            limits.spend((1 + len(self._tails[index])) * (1 + a.height_bits() // 256))
            for tail, c in self._tails[index]:
                if (m := times(tail, rest)) in left:
                    left[m] += a * c
                else:
                    left[m] = a * c
                    insort(queue, m, key=self.order)
        return Poly(left), [Poly(terms) for terms in cofactors]
