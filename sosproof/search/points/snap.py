"""From a point in floats to nearby rational points that satisfy the hypotheses exactly.

Inequalities survive rounding once the point is pushed inside. Equalities are repaired: linear ones
by elimination, others by solving for a variable that occurs linearly, and a quadric along a chord
from one of its rational points.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice, product

import numpy as np
from flint import fmpq, fmpq_mat, fmpq_poly

from sosproof.kernel.errors import InvalidCertificate
from sosproof.kernel.poly import Poly
from sosproof.kernel.witness import Witness
from sosproof.search.points.descent import MAX_VARIABLES, Landscape

Point = dict[str, fmpq]
TOLERANCES = (0.3, 0.03, 1e-3, 1e-5, 1e-7, 1e-9, 1e-12)
_SMALL = tuple(fmpq(*r) for r in ((0, 1), (1, 1), (-1, 1), (2, 1), (1, 2), (-2, 1), (3, 1), (1, 3)))


def simplest(value: float, tolerance: float) -> fmpq:
    """The first convergent of the value's continued fraction that is within the tolerance."""
    top, bottom = float(value).as_integer_ratio()
    (p, q), (last_p, last_q) = (1, 0), (0, 1)
    while bottom:
        whole, (top, bottom) = top // bottom, (bottom, top % bottom)
        p, q, last_p, last_q = whole * p + last_p, whole * q + last_q, p, q
        if abs(p / q - value) <= tolerance:
            break
    return fmpq(p, q)


def recognised(value: float, error: float) -> fmpq | None:
    """A fraction within the error that is too simple to be there by chance."""
    guess = simplest(value, error)
    return guess if guess.q == 1 or int(guess.q) ** 2 * error < 3e-3 else None


def value_at(poly: Poly, point: Mapping[str, fmpq]) -> fmpq:
    """The exact value, at a point that gives every variable."""
    get = point.__getitem__
    return sum((math.prod(map(get, m), start=c) for m, c in poly.terms.items()), fmpq())


class Snapper:
    """Finds exact points of one landscape's set."""

    def __init__(self, landscape: Landscape) -> None:
        self.landscape = landscape
        self._anchors: dict[Poly, list[Point]] = {}

    def near(
        self, point: np.ndarray, tolerances: Sequence[float] = TOLERANCES, push: bool = True
    ) -> Iterator[Point]:
        """Exact points near this one, simplest first. They give the free variables only.

        With `push`, a point that rounding takes out of the set is first moved further inside.
        """
        landscape, seen = self.landscape, set()
        can_push = push and not landscape.equal.all() and len(point) <= MAX_VARIABLES
        for tolerance in tolerances:
            for margin in (0.0, 4 * tolerance) if can_push else (0.0,):
                with np.errstate(all="ignore"):
                    moved = landscape.restored(point[None], 6, margin)[0] if margin else point
                exact = self._rounded(moved[: len(landscape.free)], tolerance)
                if exact is None or (key := tuple(exact.values())) in seen:
                    continue
                seen.add(key)
                if (found := self.feasible(exact)) is not None:
                    yield found
                    break

    def floats(self, point: Point) -> np.ndarray:
        """An exact point as the landscape lists it."""
        values = [float(point[name]) for name in self.landscape.free]
        return self.landscape.completed(np.array([values]))[0]

    def _rounded(self, values: np.ndarray, tolerance: float) -> Point | None:
        if not np.isfinite(values).all():
            return None
        size = np.abs(values).max(initial=0.0)
        if self.landscape.projective and size:
            values, size = values / size, 1.0
        # Coordinates of a tiny point are rounded relative to it, unless the rounding is coarse.
        allowed = tolerance * (min(size, 1.0) if tolerance < 1e-6 else 1.0)
        pairs = zip(self.landscape.free, values.tolist(), strict=True)
        return {name: simplest(value, allowed * max(1.0, abs(value) / 8)) for name, value in pairs}

    def feasible(self, point: Point) -> Point | None:
        """The point with its equalities repaired in place, if it then meets every hypothesis."""
        solved, steps = self._plan
        for equation, names in steps:
            if value_at(equation, point) and not self._repair(equation, names, point):
                return None
        point.update({name: value_at(value, point) for name, value in solved.items()})
        try:
            Witness(self.landscape.setting, point)
        except InvalidCertificate:
            return None
        return point

    @cached_property
    def _plan(self) -> tuple[dict[str, Poly], list[tuple[Poly, list[str]]]]:
        """The solved linear equalities; and the others in order, each with the variables that it
        may move without disturbing an earlier one."""
        free = {*self.landscape.free}
        relations = (h.relation for h in self.landscape.setting.hypotheses)
        equations = [r.poly for r in relations if r.op == "==" and r.poly.atoms <= free]
        solved = _eliminated([e for e in equations if e.size()[0] == 1])
        left = [e.map(solved.get) if solved else e for e in equations if e.size()[0] > 1]
        users: dict[str, set[int]] = {name: set() for name in free}
        for n, equation in enumerate(left):
            for name in equation.atoms:
                users[name].add(n)
        steps, waiting = [], dict(enumerate(left))
        while waiting:
            own = {n: sorted(v for v in e.atoms if len(users[v]) == 1) for n, e in waiting.items()}
            for n in [n for n in waiting if own[n]] or [next(iter(waiting))]:
                steps.append((waiting[n], own[n]))
                for name in waiting.pop(n).atoms:
                    users[name].discard(n)
        return solved, steps[::-1]

    def _repair(self, equation: Poly, names: list[str], point: Point) -> bool:
        """Make one equation hold, by the least move of a single variable or along a chord."""
        moves = [
            (abs(root - point[name]), name, root)
            for name in names
            for root in _rational_roots(equation, name, point)
        ]
        if moves:
            _, name, root = min(moves)
            point[name] = root
            return True
        fixed = {name: Poly.of(point[name]) for name in equation.atoms - {*names}}
        quadric = equation.map(fixed.get)
        if quadric.size()[0] != 2 or len(names) < 2:
            return False
        if quadric not in self._anchors:
            self._anchors[quadric] = list(islice(_small_zeros(quadric, names), 4))
        chords = []
        for anchor in self._anchors[quadric]:
            # On the line from the anchor, q = t·(slope + t·bend), and the point has t = 1.
            direction = {name: point[name] - anchor[name] for name in names}
            bend = value_at(
                Poly({m: c for m, c in quadric.terms.items() if len(m) == 2}), direction
            )
            if bend:
                excess = value_at(quadric, point) / bend
                chords.append({name: -excess * direction[name] for name in names})
        if not chords:
            return False
        for name, move in min(chords, key=lambda chord: max(map(abs, chord.values()))).items():
            point[name] += move
        return True


def _eliminated(equations: Sequence[Poly]) -> dict[str, Poly]:
    """Linear equations solved for some variables in terms of the others."""
    monomials = [*sorted({m for e in equations for m in e.terms if m}), ()]
    if not equations:
        return {}
    echelon, rank = fmpq_mat([[e.terms.get(m, 0) for m in monomials] for e in equations]).rref()
    solved = {}
    for row in echelon.tolist()[:rank]:
        (pivot, _), *rest = ((m, -c) for m, c in zip(monomials, row, strict=True) if c)
        if pivot:
            solved[pivot[0]] = Poly(dict(rest))
    return solved


def _rational_roots(equation: Poly, name: str, point: Point) -> list[fmpq]:
    """The values of one variable that solve the equation, with the others as in the point."""
    coefficients = [fmpq()] * (equation.size()[0] + 1)
    for monomial, c in equation.terms.items():
        others = (point[atom] for atom in monomial if atom != name)
        coefficients[monomial.count(name)] += math.prod(others, start=c)
    return [root for root, _ in fmpq_poly(coefficients).roots()] if any(coefficients) else []


def _small_zeros(quadric: Poly, names: list[str]) -> Iterator[Point]:
    for values in islice(product(_SMALL, repeat=len(names) - 1), 600):
        point = dict(zip(names[1:], values, strict=True))
        for root in _rational_roots(quadric, names[0], point):
            yield {names[0]: root, **point}
