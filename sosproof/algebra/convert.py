"""Formulas in, from text or sympy, and out to sympy. sympy is imported only when it is used."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from flint import fmpq

from sosproof.kernel import atoms, limits
from sosproof.kernel.builder import Builder, compare
from sosproof.kernel.errors import InputError
from sosproof.kernel.poly import Poly
from sosproof.kernel.reader import read_relations, read_term
from sosproof.kernel.statement import Relation, Statement

Formula = Any
"""Text, a sympy expression or relation, or the kernel's own `Poly` or `Relation`."""

_Seen = dict[int, tuple[Any, Poly]]
_SIGNS = {
    "positive": ">",
    "negative": "<",
    "nonnegative": ">=",
    "nonpositive": "<=",
    "nonzero": "!=",
}


def to_statement(claim: Formula | None, assume: Formula | Iterable[Formula] = ()) -> Statement:
    """The statement that `claim` follows from `assume`."""
    with _assuming(assume) as builder:
        return builder.finish([] if claim is None else _relations(claim, builder))[0]


def to_objective(
    objective: Formula, assume: Formula | Iterable[Formula] = ()
) -> tuple[Statement, Poly]:
    """A statement with no claim, and the objective in its variables."""
    with _assuming(assume) as builder:
        setting, terms = builder.finish(terms=[_term(objective, builder)])
    return setting, terms[0]


def to_poly(formula: Formula) -> Poly:
    """A polynomial. Division by a variable, roots, abs, min and max are refused."""
    setting, poly = to_objective(formula)
    if setting.definitions:
        raise InputError(f"the formula is not polynomial: it needs {setting.definitions[0]}")
    return poly


def to_sympy(poly: Poly) -> Any:
    """A polynomial with no sums as a sympy expression in plain symbols."""
    import sympy

    return sympy.Add(
        *(
            sympy.Mul(sympy.Rational(int(c.p), int(c.q)), *map(sympy.Symbol, monomial))
            for monomial, c in poly.terms.items()
        )
    )


def is_term(formula: Formula) -> bool:
    """Whether a formula is an expression, and not a comparison."""
    if isinstance(formula, str):
        return formula.strip() != "False" and not any(sign in formula for sign in "<>=≥≤≠")
    return isinstance(formula, Poly) or hasattr(formula, "as_coeff_Add")


@contextmanager
def _assuming(assume: Formula | Iterable[Formula]) -> Iterator[Builder]:
    single = isinstance(assume, str) or not isinstance(assume, Iterable)
    builder = Builder()
    with limits.budget(limits.BASE_WORK):
        for formula in [] if assume is None else [assume] if single else assume:
            limits.spend(-1000)  # each hypothesis brings a small allowance of its own
            builder.assume(_relations(formula, builder))
        yield builder


def _relations(formula: Formula, builder: Builder) -> list[Relation]:
    if isinstance(formula, str):
        return read_relations(formula, builder)
    if isinstance(formula, Relation):
        return [formula]
    import sympy

    if isinstance(formula, sympy.And):
        return [relation for part in formula.args for relation in _relations(part, builder)]
    if isinstance(formula, sympy.core.relational.Relational):
        return [compare(_term(formula.lhs, builder), formula.rel_op, _term(formula.rhs, builder))]
    if isinstance(formula, bool | sympy.logic.boolalg.BooleanAtom):
        raise InputError(
            f"the formula became {formula} before sosproof saw it. sympy's == is not an equation, "
            "and it decides some inequalities itself: pass text, or use sympy.Eq(a, b) or "
            'sympy.Ge(a, b, evaluate=False). For infeasibility, pass the text "False"'
        )
    raise InputError(f"expected a comparison, such as 'x**2 >= 0', not {formula!r:.60}")


def _term(formula: Formula, builder: Builder) -> Poly:
    if isinstance(formula, str):
        return read_term(formula, builder)
    if hasattr(formula, "as_expr"):
        return _from_sympy(formula.as_expr(), builder, 0, {})
    return Poly.of(formula)


def _from_sympy(node: Any, builder: Builder, depth: int, seen: _Seen) -> Poly:
    """A node's polynomial. sympy shares equal nodes, and `seen` holds those met before, by id."""
    if id(node) not in seen:
        seen[id(node)] = node, _converted(node, builder, depth, seen)
    return seen[id(node)][1]


def _converted(node: Any, builder: Builder, depth: int, seen: _Seen) -> Poly:
    import sympy

    limits.within(depth, 2 * limits.NESTING, "the nesting of a sympy expression")
    if node.is_Rational:
        return Poly.of(fmpq(node.p, node.q))
    if node.is_Float:
        is_double = node._prec == 53 and node == sympy.Float(float(node))
        return Poly.of(float(node) if is_double else str(node))
    if node.is_Symbol or node.is_Indexed:
        return _symbol(node, builder)
    functions = {sympy.Abs: "abs", sympy.Min: "min", sympy.Max: "max"}
    if not (node.is_Add or node.is_Mul or node.is_Pow or node.func in functions):
        raise InputError(f"the formula is not polynomial: it holds {node!s:.60}")
    parts = [_from_sympy(argument, builder, depth + 1, seen) for argument in node.args]
    if node.is_Pow:
        return builder.power(*parts)
    if node.func in functions:
        return builder.call(functions[node.func], parts)
    return Poly.sum(parts) if node.is_Add else Poly.product(parts)


def _symbol(node: Any, builder: Builder) -> Poly:
    """A variable. sympy has already used its declared sign, so that becomes a hypothesis."""
    name = str(node).replace(" ", "") if node.is_Indexed or node.is_Dummy else node.name
    if node.is_Dummy:
        name += f"_{node.dummy_index}"
    variable = builder.variable(name, node)
    if variable.indices or atoms.is_sum(name) or name[0] == "#":
        raise InputError(f"{name} is not a variable: an index must be a number")
    if node.is_rational is not None or node.is_real is False:
        raise InputError(
            f"{name} is not declared as a real variable; statements are over the reals"
        )
    for sign, op in _SIGNS.items():
        if getattr(node, f"is_{sign}"):
            builder.hypotheses.append(compare(variable, op, Poly()))
            break
    return variable
