"""Affine changes of variables: a box becomes [−1, 1]ⁿ, and a cone becomes the orthant."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from flint import fmpq, fmpq_poly

from sosproof.algebra.mpoly import Substitution
from sosproof.kernel.poly import Poly
from sosproof.kernel.proof import Step
from sosproof.kernel.statement import Relation
from sosproof.search.problem import Known, Problem, Reduced, total_degree
from sosproof.search.steps import mapped

_MOST_FITTED = 500_000  # terms times variables
_MOST_MIXED = 20  # linear premises in several variables; with more, the coordinates would be dense


class Frame:
    """New variables for old. `forward` rewrites a polynomial, and `lift` takes a proof back.

    Attributes:
        backward: Each new variable as a polynomial in the old ones.
    """

    def __init__(
        self, known: Sequence[Known], forward: Mapping[str, Poly], backward: Mapping[str, Poly]
    ) -> None:
        self._old, self.backward = known, backward
        self.forward = Substitution(forward)

    @staticmethod
    def renaming(known: Sequence[Known], names: Mapping[str, str]) -> Frame:
        """The frame that only renames."""
        forward = {old: Poly({(new,): 1}) for old, new in names.items()}
        return Frame(known, forward, {new: Poly({(old,): 1}) for old, new in names.items()})

    @cached_property
    def known(self) -> tuple[Known, ...]:
        """What is known, in the new variables."""
        relations = (Relation(self.forward(k.poly), k.op) for k in self._old)
        pairs = zip(relations, self._old, strict=True)
        return tuple(Known(new, Known.assumed(new).step, old.degree) for new, old in pairs)

    def lift(self, proof: Step) -> Step:
        """A proof from `known`, as a proof in the old variables from the old premises."""
        pairs = sorted(zip(self.known, self._old, strict=True), key=lambda pair: -pair[1].degree)
        lemmas = {new.relation: old.step for new, old in pairs}
        return mapped(proof, Substitution(self.backward), lemmas)

    def reduced(self, problem: Problem) -> Reduced:
        """The problem whose premises these are, in the new variables."""
        goal = Relation(self.forward(problem.goal.poly), problem.goal.op)
        origin = {name: self.forward(poly) for name, poly in problem.origin.items()}
        return Reduced(Problem(goal, self.known, origin), self.lift)


def intervals(known: Sequence[Known]) -> dict[str, tuple[fmpq, fmpq]]:
    """The rational ends of each variable that premises in it alone confine to an interval."""
    lows: dict[str, list[fmpq]] = {}
    highs: dict[str, list[fmpq]] = {}
    for k in known:
        degree = total_degree(k.poly)
        if k.signed and degree <= 2 and len(k.poly.atoms) == 1:
            (atom,) = k.poly.atoms
            poly = fmpq_poly([k.poly.terms.get((atom,) * n, 0) for n in range(degree + 1)])
            roots = [root for root, _ in poly.roots()]
            if roots and (poly[degree] > 0) == (degree == 1):
                lows.setdefault(atom, []).append(min(roots))
            if roots and poly[degree] < 0:
                highs.setdefault(atom, []).append(max(roots))
    ends = {atom: (max(lows[atom]), min(highs[atom])) for atom in sorted(lows) if atom in highs}
    return {atom: (low, high) for atom, (low, high) in ends.items() if low < high}


def box_frame(known: Sequence[Known]) -> Frame:
    """Each variable that lies in an interval, moved to [−1, 1]."""
    forward, backward = {}, {}
    for atom, (low, high) in intervals(known).items():
        x, middle, radius = Poly({(atom,): 1}), (low + high) / 2, (high - low) / 2
        forward[atom], backward[atom] = x * radius + middle, (x - middle) / radius
    return Frame(known, forward, backward)


def cone_frame(known: Sequence[Known]) -> Frame:
    """Linear premises as coordinates, chosen so that as many others as possible are implied.

    So a ≥ b ≥ c ≥ 0 and the sides of a triangle both become three non-negative variables.
    """
    boxed = intervals(known).keys()
    linear = [k.poly for k in known if k.signed and total_degree(k.poly) == 1]
    linear = [poly for poly in linear if boxed.isdisjoint(poly.atoms)]
    linear.sort(key=lambda poly: len(poly.terms))
    if sum(len(poly.atoms) > 1 for poly in linear) > _MOST_MIXED:
        linear = [poly for poly in linear if len(poly.atoms) == 1]
    forward: dict[str, Poly] = {}
    backward: dict[str, Poly] = {}
    mixed: dict[str, None] = {}  # the variables whose images may hold other variables
    for _ in linear:
        settled = True
        for old in linear:
            current = Substitution({a: forward[a] for a in old.atoms if a in forward})(old)
            if (atom := _pivot(current, backward)) is None:
                continue
            unit = abs(next(c for m, c in old.terms.items() if m)) if len(old.atoms) == 1 else 1
            x, c = Poly({(atom,): 1}), current.terms[atom,]
            if len(current.terms) > 1 or c != unit:
                exchange = Substitution({atom: (x * unit - current + x * c) / c})
                forward |= {name: exchange(forward.get(name, x)) for name in (atom, *mixed)}
                mixed |= {atom: None} if len(current.atoms) > 1 else {}
            backward[atom], settled = old / unit, False
        if settled:
            break
    return Frame(known, forward, backward)


def _pivot(premise: Poly, signed: Mapping[str, Poly]) -> str | None:
    """The coordinate that a premise should replace: a free one, or one whose sign it implies."""
    if free := [atom for atom in premise.atoms if atom not in signed]:
        return min(free)
    positive = [m for m, c in premise.terms.items() if c > 0]
    return positive[0][0] if len(positive) == 1 < len(premise.terms) and positive[0] else None


def balanced_frame(problem: Problem) -> Frame:
    """Variables scaled by powers of two, where that brings the coefficients much closer in size."""
    boxed = intervals(problem.known)
    variables = [atom for atom in problem.variables if atom not in boxed]
    polys = [poly.terms for poly in problem.polys if len(poly.terms) > 1]
    logs = [[math.log2(abs(int(c.p))) - math.log2(int(c.q)) for c in p.values()] for p in polys]
    before = np.concatenate([[], *(np.subtract(own, sum(own) / len(own)) for own in logs)])
    powers = np.zeros(len(variables))
    if 0 < len(before) * len(variables) <= _MOST_FITTED and before.std() > 2:
        exponents = (np.array([[m.count(atom) for atom in variables] for m in p]) for p in polys)
        matrix = np.vstack([rows - rows.mean(axis=0) for rows in exponents])
        fitted = np.rint(np.linalg.lstsq(matrix, -before, rcond=None)[0])
        if (before + matrix @ fitted).std() < 0.7 * before.std():
            powers = fitted
    scales = {atom: fmpq(2) ** int(power) for atom, power in zip(variables, powers, strict=True)}
    forward = {atom: Poly({(atom,): scale}) for atom, scale in scales.items()}
    return Frame(problem.known, forward, {a: Poly({(a,): 1 / s}) for a, s in scales.items()})
