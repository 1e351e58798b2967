"""A pseudo-expectation that shows that no flat proof of a given degree exists."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

from flint import fmpq, fmpq_mat

from sosproof.kernel import limits
from sosproof.kernel.display import brief
from sosproof.kernel.errors import InvalidCertificate, require
from sosproof.kernel.poly import ONE, Monomial, Poly
from sosproof.kernel.psd import is_psd
from sosproof.kernel.statement import Statement
from sosproof.kernel.verified import Content, Given, Verified


@dataclass(frozen=True, eq=False)
class NoProof(Content):
    """No single `Combine` of the hypotheses gives the claim in `degree`.

    The linear functional L sends a monomial to its coefficient in `moments`. It is non-negative on
    every term that such a proof could use, positive on the strict ones, and negative on the claim.
    The bases are built here, from the statement alone.
    """

    statement: Statement
    degree: int
    moments: Poly

    def check(self, given: Given) -> Verified:
        statement, known = self.statement, self.statement.given
        variables = sorted([*statement.variables, *(d.name for d in statement.definitions)])
        schemas = any(h.forall or h.degree is not None for h in known)
        symbolic = any(atom[0] in "{#" for atom in variables) or statement.constants
        require(not (schemas or symbolic or statement.data), "the statement is not flat")
        require(len(statement.claims) == 1, "the statement must have one claim")
        require(0 <= self.degree <= limits.DEGREE, "the degree is out of range")
        require(self._apply(ONE) == 1, "a pseudo-expectation sends 1 to 1")
        relations = [h.relation for h in known]
        for equality in (r for r in relations if r.op == "=="):
            multiples = monomials_up_to(variables, self.degree - equality.poly.degree())
            killed = not any(self._apply(equality.poly, m) for m in multiples)
            require(killed, f"the moments do not respect {brief(equality)}")
        signed = list(dict.fromkeys(r.poly for r in relations if r.op in (">=", ">")))
        for weight in products_up_to(signed, self.degree):
            basis = monomials_up_to(variables, (self.degree - weight.degree()) // 2)
            limits.spend(len(basis) ** 2)
            matrix = fmpq_mat([[self._apply(weight, u + v) for v in basis] for u in basis])
            require(is_psd(matrix), f"the moments are negative on a square times {brief(weight)}")
        strict = [r.poly ** (1 + (r.op == "!=")) for r in relations if r.op in (">", "!=")]
        for weight in products_up_to(list(dict.fromkeys(strict)), self.degree):
            if self._apply(weight) <= 0:
                raise InvalidCertificate(f"the moments are not positive on {brief(weight)}")
        claim = statement.claims[0]
        value = self._apply(claim.poly)
        violated = value != 0 if claim.op == "==" else value < 0 and claim.op != "!="
        require(violated, "the moments do not violate the claim")
        text = f"NO flat SoS proof of degree {self.degree} exists for: {statement}"
        parameters = {"degree": self.degree}
        return Verified("no_proof", (text,), None, None, parameters, self.degree, statement)

    def _apply(self, poly: Poly, shift: Monomial = ()) -> fmpq:
        """L(poly · shift)."""
        limits.spend(len(poly.terms) * (1 + (poly.size()[1] + self.moments.size()[1]) // 512))
        moment = self.moments.terms.get
        return sum((c * moment(tuple(sorted(m + shift)), 0) for m, c in poly.terms.items()), fmpq())


def monomials_up_to(variables: Sequence[str], degree: int) -> list[Monomial]:
    """Every monomial of at most the degree, for sorted variables."""
    count = math.comb(len(variables) + degree, degree) if degree >= 0 else 0
    limits.within(count, limits.TERMS, "the count of monomials")
    limits.spend(count * (1 + degree // 8))
    return [m for d in range(degree + 1) for m in combinations_with_replacement(variables, d)]


def products_up_to(factors: Sequence[Poly], degree: int) -> Iterator[Poly]:
    """Each product of distinct factors within the degree. A repeated factor is part of a square."""
    degrees, stack = [factor.degree() for factor in factors], [(ONE, 0, degree)]
    while stack:
        product, start, room = stack.pop()
        yield product
        limits.spend(1 + len(factors) // 8)
        fitting = (n for n in range(start, len(factors)) if degrees[n] <= room)
        stack += [(product * factors[n], n + 1, room - degrees[n]) for n in fitting]
