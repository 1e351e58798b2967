"""Which relaxations of a minimum to try, cheapest first."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from sosproof.clock import seconds_left
from sosproof.kernel import limits
from sosproof.kernel.errors import InputError
from sosproof.search.levels import MOST_SIDE, checked_degree
from sosproof.search.minimum.chart import Chart
from sosproof.search.problem import total_degree
from sosproof.search.relaxations import ansatz
from sosproof.search.relaxations.sparsity import variable_cliques

Sparsity = Literal["auto", "dense", "correlative", "term"]

_RAISED_SIDE = 260  # the degree is not raised past this side
_SMALL_SIDE = 40  # nothing is gained by sparsity up to here
_MOST_RAISES = 3


@dataclass(frozen=True)
class Shape:
    """A relaxation's degree, the most hypotheses in one product, and its sparsity."""

    degree: int
    products: int = 1
    sparsity: ansatz.Sparsity | None = None


def shapes(
    chart: Chart, degree: int | None, sparsity: Sparsity, deadline: float
) -> Iterator[Shape]:
    """The relaxations that there is time to build. Refuses if even the first is far too large."""
    if sparsity not in get_args(Sparsity):
        raise InputError(
            f"sparsity must be one of {', '.join(get_args(Sparsity))}, not {sparsity!r}"
        )
    if degree is None:
        top = max(map(total_degree, (chart.objective, *(k.poly for k in chart.known))))
        even = max(top + top % 2, 2)
        degrees = [*[1] * (top <= 1), *range(even, even + 2 * _MOST_RAISES + 1, 2)]
        if any(k.signed and total_degree(k.poly) % 2 for k in chart.known):
            # Odd hypotheses fill the next degree with the squares of this one: strong, and cheap.
            degrees = sorted({*degrees, *(d for d in range(3, degrees[-1], 2) if d >= top)})
    else:
        degrees = [checked_degree(degree)]
    return _affordable(chart, degrees, sparsity, deadline)


def _affordable(
    chart: Chart, degrees: Sequence[int], sparsity: Sparsity, deadline: float
) -> Iterator[Shape]:
    inequalities = sum(k.signed for k in chart.known)
    first = True
    for degree in degrees:
        for kind, sides in _layouts(chart, degree, sparsity):
            if first:
                limits.within(
                    max(sides), MOST_SIDE, f"the side of a Gram matrix of degree {degree}"
                )
            building = 3e-6 * sum(side**2 for side in sides)
            if (first or max(sides) <= _RAISED_SIDE) and building < seconds_left(deadline):
                most = max(_products(inequalities, degree), 1)
                for products in sorted({most} if degree == 3 else {1, most}):
                    yield Shape(degree, products, kind)
            first = False


def _products(inequalities: int, degree: int) -> int:
    """The most hypotheses to multiply. In degree 2 or 3 a product costs one scalar."""
    if inequalities <= 6 or (degree == 3 and inequalities <= 16):
        return min(3, degree, inequalities)
    return min(2, degree) if inequalities <= (70 if degree <= 3 else 12) else 1


def _layouts(
    chart: Chart, degree: int, sparsity: Sparsity
) -> Iterator[tuple[ansatz.Sparsity | None, list[int]]]:
    """Each kind of sparsity worth a try, with an estimate of its blocks' sides."""
    dense = _side(len(chart.variables), degree)
    if sparsity == "dense" or (
        sparsity == "auto" and dense <= (150 if degree <= 3 else _SMALL_SIDE)
    ):
        yield None, [dense]
        return
    if sparsity == "auto" and len(chart.objective.terms) > dense**2 / 8:
        yield None, [dense]  # with so many terms the variables all meet
        return
    groups = [*chart.objective.terms, *(k.poly.atoms for k in chart.known)]
    sides = [_side(len(clique), degree) for clique in variable_cliques(chart.variables, groups)]
    if sparsity != "auto":
        yield sparsity, sides
        return
    if sum(side**4 for side in sides) < (dense**3 / 10 if degree <= 3 else dense**4 / 30):
        if degree > 3 and dense > _RAISED_SIDE:
            yield "term", sides
        yield "correlative", sides
    yield None, [dense]


def _side(variables: int, degree: int) -> int:
    return math.comb(variables + degree // 2, variables)
