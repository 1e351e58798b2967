"""Ideals: normal forms modulo equations, with the cofactors that make each one an identity."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from sosproof.algebra import interrupt
from sosproof.algebra.convert import Formula, is_term, to_poly, to_statement, to_sympy
from sosproof.algebra.groebner import combination, groebner
from sosproof.algebra.rewriting import Order, Rules, times
from sosproof.clock import deadline_after
from sosproof.kernel import limits
from sosproof.kernel.errors import InputError
from sosproof.kernel.poly import Monomial, Poly


@dataclass(frozen=True)
class Reduction:
    """The identity `polynomial` = `remainder` + Σ `cofactors`[k]·`generators`[k].

    The parts are sympy expressions. `exact` holds the same as the kernel's polynomials.
    """

    exact: tuple[Poly, Poly, tuple[Poly, ...], tuple[Poly, ...]]

    @property
    def polynomial(self) -> Any:
        """What was reduced."""
        return to_sympy(self.exact[0])

    @property
    def remainder(self) -> Any:
        """The normal form. It is 0 exactly when the polynomial is in the ideal."""
        return to_sympy(self.exact[1])

    @property
    def cofactors(self) -> tuple[Any, ...]:
        """The multiplier of each generator."""
        return tuple(map(to_sympy, self.exact[2]))

    @property
    def generators(self) -> tuple[Any, ...]:
        """Each equation, as its left side minus its right."""
        return tuple(map(to_sympy, self.exact[3]))

    def __str__(self) -> str:
        polynomial, remainder, cofactors, generators = self.exact
        multiples = (f"({q})*({e})" for q, e in zip(cofactors, generators, strict=True) if q)
        return " + ".join([f"{polynomial} = {remainder}", *multiples])

    __repr__ = __str__


class Ideal:
    """The ideal of some polynomial equations.

    Args:
        equations: Text or sympy. A term t stands for t == 0.
        order: "grevlex", or "lex" to eliminate the first variables.
        variables: Names, the largest first. Any others follow in alphabetical order.
        time_limit: Seconds for the Gröbner basis, or None.

    Raises:
        InputError: If an equation is not polynomial, or the basis is not found in time.
    """

    def __init__(
        self,
        equations: Formula | Iterable[Formula],
        *,
        order: str = "grevlex",
        variables: Sequence[object] = (),
        time_limit: float | None = 10,
    ) -> None:
        deadline = deadline_after(time_limit)
        single = isinstance(equations, str) or not isinstance(equations, Iterable)
        formulas = [equations] if single else equations
        self._generators = tuple(poly for formula in formulas for poly in _sides(formula))
        first = variables.replace(",", " ").split() if isinstance(variables, str) else variables
        names = [*map(str, first), *sorted(set().union(*(g.atoms for g in self._generators)))]
        self.variables = tuple(dict.fromkeys(names))
        key = _order(order, self.variables)
        try:
            with interrupt.until(deadline):
                self._members = groebner(self._generators, key)
        except TimeoutError:
            raise InputError(
                f"the Gröbner basis was not found in {time_limit} s: raise time_limit, "
                "or try another order of the variables"
            ) from None
        self._rules = Rules([member.poly for member in self._members], key)

    @property
    def basis(self) -> list[Any]:
        """The reduced Gröbner basis, as sympy expressions."""
        return [to_sympy(member.poly) for member in self._members]

    def reduce(self, polynomial: Formula) -> Reduction:
        """The normal form, with cofactors on the equations as they were given."""
        poly = to_poly(polynomial)
        remainder, quotients = self._rules.divide(poly)
        cofactors = combination(quotients, self._members, len(self._generators))
        return Reduction((poly, remainder, tuple(cofactors), self._generators))

    def quotient_basis(self, degree: int | None = None) -> list[Any]:
        """The monomials that normal forms consist of, up to `degree` or else all of them."""
        powers = {lead[:1] for lead in self._rules.leads if len(set(lead)) <= 1}
        if degree is None and () not in powers and len(powers) < len(self.variables):
            raise InputError("the quotient has no finite basis: give a degree")
        found: list[Monomial] = []
        level: set[Monomial] = {()}
        while level and (degree is None or len(min(level)) <= degree):
            standard = [m for m in level if self._rules.match(m) is None]
            found += sorted(standard, key=self._rules.order)
            size = len(found) * len(self.variables)
            limits.within(size, limits.TERMS, "the count of monomials times that of variables")
            level = {times(m, (atom,)) for m in standard for atom in self.variables}
        return [to_sympy(Poly({m: 1})) for m in found]

    def __contains__(self, formula: Formula) -> bool:
        return not any(self._rules.divide(poly)[0] for poly in _sides(formula))

    def __repr__(self) -> str:
        return f"Ideal({[f'{generator} == 0' for generator in self._generators]})"


def _sides(formula: Formula) -> list[Poly]:
    """Left minus right, for each equation in a formula."""
    if is_term(formula) or type(formula) is int:
        return [to_poly(formula)]
    statement = to_statement(formula)
    if statement.definitions:
        raise InputError(f"the equation is not polynomial: it needs {statement.definitions[0]}")
    for relation in statement.claims:
        if relation.op != "==":
            raise InputError(f"an ideal is made of equations, and {relation} is not one")
    return [relation.poly for relation in statement.claims]


def _order(name: str, variables: Sequence[str]) -> Order:
    """The sort key. A variable that the equations lack never decides which term leads."""
    rank = {atom: -n for n, atom in enumerate(variables)}

    def ranks(monomial: Monomial) -> list[int]:
        return [rank[atom] for atom in monomial if atom in rank]

    if name == "grevlex":
        return lambda m: (len(ranks(m)), sorted(ranks(m)), len(m), m)
    if name == "lex":
        return lambda m: (sorted(ranks(m), reverse=True), len(m), m)
    raise InputError(f'order must be "grevlex" or "lex", not {name!r}')
