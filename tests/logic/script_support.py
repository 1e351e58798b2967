"""The shipped scripts, and claims evaluated as they were written, without the kernel."""

import math
from fractions import Fraction
from functools import cache
from itertools import product
from pathlib import Path

from flint import fmpz

from sosproof.logic.stored import run_script

PROOFS = Path(__file__).parents[2] / "proofs"
ROUNDING = Fraction(1, 10**20)  # far above the error of `root`


@cache
def shipped(name):
    return run_script(PROOFS / f"{name}.py")


def root(number, order=2):
    """Exact if the root is rational."""
    number = Fraction(number)
    scale = number.denominator * 10**40
    return Fraction(int(fmpz(int(number * scale**order)).root(order)), scale)


def positions(indices, sizes):
    indices = sorted(indices)
    for values in product(*(range(sizes[index[0]]) for index in indices)):
        yield dict(zip(indices, values, strict=True))


def value(expr, point, sizes, at=None):
    """`point` has a number or nested lists for each symbol; `sizes` is like {"i": 3, "k": 2}."""
    at, detail = at or {}, expr.detail
    if expr.op == "symbol":
        if detail.name in expr.context.lets:
            return value(expr.context.lets[detail.name], point, sizes, at)
        entry = point[detail.name]
        for index in detail.indices:
            entry = entry[at[index]]
        return Fraction(entry)
    if expr.op == "at":
        moved = {old: at[new] for old, new in detail.items()}
        return value(expr.parts[0], point, sizes, at | moved)
    if expr.op in ("sum", "dot"):
        total = sum(
            math.prod(value(part, point, sizes, at | inner) for part in expr.parts)
            for inner in positions(detail, sizes)
        )
        return total / sizes["i"] ** sum(index[0] == "i" for index in detail)
    parts = [value(part, point, sizes, at) for part in expr.parts]
    return {
        "number": lambda: detail,
        "+": lambda: sum(parts),
        "*": lambda: math.prod(parts),
        "-": lambda: -parts[0],
        "**": lambda: parts[0] ** detail,
        "root": lambda: root(parts[0], parts[1].denominator) ** parts[1].numerator,
        "inverse": lambda: 1 / parts[0],
    }[expr.op]()


def holds(claim, point, sizes):
    """Whether the claim holds at every value of its free indices."""
    for at in positions(claim.indices, sizes):
        gap = value(claim.left, point, sizes, at) - value(claim.right, point, sizes, at)
        sign = "=" if abs(gap) < ROUNDING else ">" if gap > 0 else "<"
        if (sign == "=") if claim.op == "!=" else sign not in claim.op:
            return False
    return True


def assumed(theorem, point, sizes):
    """Whether each axiom holds. One that is for all v is tried at the point's own v."""
    return all(holds(axiom.claim, point, sizes) for axiom in theorem.axioms.values())


def draw(script, random, sizes, pool=(0, 0, 1, 1, -1, 2, Fraction(1, 2), Fraction(1, 4), -3)):
    """A random value for each symbol."""

    def nested(indices):
        if not indices:
            return random.choice(pool)
        return [nested(indices[1:]) for _ in range(sizes[indices[0][0]])]

    return {name: nested(entry.indices) for name, entry in script.context.symbols.items()}
