"""Leaving out a variable, when nothing changes along some direction that moves it."""

from collections import Counter

from flint import fmpq, fmpq_mat

from sosproof.kernel.poly import Monomial, Poly
from sosproof.search.problem import Problem, Reduced
from sosproof.search.reductions.frames import Frame

_MOST_ENTRIES = 200_000


def drop_directions(problem: Problem) -> Reduced | None:
    """If every polynomial has p(x + t·v) = p(x) with vᵢ = 1, then p(x) = p(x − xᵢ·v).

    So a problem in the differences of its variables may take one of them to be 0.
    """
    rows = _conditions(problem)
    variables = sorted({atom for row in rows for atom in row})
    if not 0 < len(rows) * len(variables) <= _MOST_ENTRIES:
        return None
    echelon, rank = fmpq_mat([[row.get(atom, 0) for atom in variables] for row in rows]).rref()
    if rank == len(variables):
        return None
    kept = {}
    for row in echelon.tolist()[:rank]:
        form = Poly({(atom,): c for atom, c in zip(variables, row, strict=True)})
        kept[min(form.atoms)] = form
    dropped = {atom: Poly() for atom in variables if atom not in kept}
    return Frame(problem.known, dropped, kept).reduced(problem)


def _conditions(problem: Problem) -> list[dict[str, fmpq]]:
    """The equations Σ vᵢ·∂p/∂xᵢ = 0, by coefficient, less the vᵢ that one alone makes 0."""
    found: dict[tuple[int, Monomial], dict[str, fmpq]] = {}
    for n, poly in enumerate(problem.polys):
        for monomial, c in poly.terms.items():
            for atom, power in Counter(monomial).items():
                place = monomial.index(atom)
                found.setdefault((n, monomial[:place] + monomial[place + 1 :]), {})[atom] = (
                    c * power
                )
    rows = list(found.values())
    fixed = {atom for row in rows if len(row) == 1 for atom in row}
    rows = [{atom: c for atom, c in row.items() if atom not in fixed} for row in rows]
    return [row for row in rows if row]
