"""Confirms a small verified statement by brute force in floats, with none of the kernel's logic."""

import math
import re
from functools import cache
from itertools import combinations, combinations_with_replacement, product

import numpy as np
from scipy.optimize import least_squares

TOLERANCE = 1e-9
GRID = (-2, -1, -0.5, 0, 0.5, 1, 2)
SIZE = 2  # of a sort that no data fix


def factors(atom):
    return [
        (name, at.split(",") if at else [])
        for name, at in re.findall(r"([\w#]+)(?:\[(.*?)\])?", atom)
    ]


class World:
    """Values for symbols. A missing one is drawn from `GRID` when first asked for."""

    def __init__(self, statement, values=(), data=None, seed=0):
        self.statement, self.values, self.data = statement, dict(values), data or {}
        self.sizes = {s: n for d in statement.data for s, n in zip(d.sorts, d.shape, strict=True)}
        self.rng, self.defined = np.random.default_rng(seed), True
        for definition in statement.definitions:
            p, *others = (self.value(argument) for argument in definition.arguments)
            if (definition.function == "inv" and p == 0) or (
                definition.function == "root" and p < 0
            ):
                self.defined, p = False, 1
            self.values[definition.name] = {
                "inv": lambda p: 1 / p,
                "root": lambda p, n=definition.order: p ** (1 / n),
                "abs": abs,
                "min": min,
                "max": max,
            }[definition.function](p, *others)

    def entry(self, name, at):
        if name in self.data:
            return self.data[name][tuple(at)]
        if name[0] == "#":
            return self.sizes.get(name[1], SIZE)
        key = f"{name}[{','.join(map(str, at))}]" if at else name
        if key not in self.values:
            self.values[key] = self.rng.choice((0, 1) if self.rng.random() < 0.4 else GRID)
        return float(self.values[key])

    def places(self, indices):
        ranges = (range(self.sizes.get(index[0], SIZE)) for index in indices)
        return [dict(zip(indices, at, strict=True)) for at in product(*ranges)]

    def atom(self, atom, free):
        bound = sorted(set(re.findall(r"[a-z]'\d+", atom)))
        total = sum(
            math.prod(
                self.entry(name, [int((free | place).get(i, i if i.isdigit() else 0)) for i in at])
                for name, at in factors(atom)
            )
            for place in self.places(bound)
        )
        return total / self.sizes.get("i", SIZE) ** sum(index[0] == "i" for index in bound)

    def value(self, poly, free=None):
        terms = poly.terms.items()
        return sum(float(c) * math.prod(self.atom(a, free or {}) for a in m) for m, c in terms)

    def holds(self, relation, slack=0.0, forall=()):
        values = [
            self.value(relation.poly, at)
            for at in self.places([i for i in forall if i in relation.poly.indices])
        ]
        test = {
            ">=": lambda v: v >= -slack,
            ">": lambda v: v > -slack,
            "==": lambda v: abs(v) <= slack,
            "!=": bool,
        }
        return all(map(test[relation.op], values))

    def feasible(self, slack=0.0):
        return all(self.holds(h.relation, slack, h.forall) for h in self.statement.hypotheses)


def true_statement(statement, data=None):
    worlds = (World(statement, data=data, seed=seed) for seed in range(400))
    return all(
        world.defined and all(world.holds(claim, TOLERANCE) for claim in statement.claims)
        for world in worlds
        if world.feasible()
    )


def inequality(shown, content, data):
    return true_statement(shown.statement, data)


def counterexample(shown, content, data):
    world = World(shown.statement, shown.parameters)
    fails = not all(world.holds(claim) for claim in shown.statement.claims)
    return world.defined and world.feasible(TOLERANCE) and fails


def solved_in_box(statement, centre, directions):
    """The point of the box that comes closest to solving the equalities."""
    equalities = [h.relation.poly for h in statement.hypotheses if h.relation.op == "=="]

    def at(t):
        moves = list(zip(t, directions, strict=True))
        return {
            a: float(c) + sum(s * float(d.get(a, 0)) for s, d in moves) for a, c in centre.items()
        }

    def misses(t):
        return [World(statement, at(t)).value(poly) for poly in equalities]

    fit = least_squares(misses, np.zeros(len(directions)), bounds=(-1, 1), gtol=None, xtol=1e-15)
    return at(fit.x)


def minimum(shown, content, data):
    if shown.upper is not None:
        point = content.point
        if content.directions:
            point = solved_in_box(shown.statement, point, content.directions)
        world = World(shown.statement, point)
        if not world.feasible(TOLERANCE) or world.value(
            shown.objective
        ) > shown.upper + TOLERANCE * (1 + abs(shown.upper)):
            return False
    return true_statement(shown.statement)


def no_proof(shown, content, data):
    names, k = shown.statement.variables, shown.degree

    def apply(poly, shift=()):
        moments = content.moments.terms
        return sum(
            float(c * moments.get(tuple(sorted(m + shift)), 0)) for m, c in poly.terms.items()
        )

    def basis(degree):
        return [m for d in range(degree + 1) for m in combinations_with_replacement(names, d)]

    for weight, op in [
        (content.moments**0, ">="),
        *((h.relation.poly, h.relation.op) for h in shown.statement.hypotheses),
    ]:
        room = k - max(map(len, weight.terms), default=0)
        if op == "==" and any(abs(apply(weight, m)) > TOLERANCE for m in basis(room)):
            return False
        matrix = [[apply(weight, u + v) for u in basis(room // 2)] for v in basis(room // 2)]
        if op in (">=", ">") and matrix and np.linalg.eigvalsh(matrix)[0] < -TOLERANCE:
            return False
    claim = shown.statement.claims[0]
    return apply(claim.poly) != 0 if claim.op == "==" else apply(claim.poly) < 0


def hypercontractivity(shown, content, X):
    order, angles = shown.parameters["order"], np.linspace(0, np.pi, 200_000)
    f = (X - X.mean(axis=0) * shown.parameters["center"]) @ [np.cos(angles), np.sin(angles)]
    best = ((f**order).mean(axis=0) / (f**2).mean(axis=0) ** (order // 2)).max()
    return shown.lower - 1e-5 <= best <= shown.upper


def fits(shown, X, y):
    """The design matrix, and the least-squares fit on each set of h rows."""
    A = np.column_stack([np.ones(len(y)), X]) if shown.parameters["intercept"] else X
    for rows in map(list, combinations(range(len(y)), shown.parameters["h"])):
        w = np.linalg.lstsq(A[rows], y[rows])[0]
        yield A, A[rows], w, np.sum((y[rows] - A[rows] @ w) ** 2)


def trimmed_optimum(shown, content, data):
    best = min(squares for *_, squares in fits(shown, *data)) / len(data[1])
    lower, upper = shown.lower or 0, math.inf if shown.upper is None else shown.upper
    return lower - TOLERANCE <= best <= upper + TOLERANCE


def radius(shown, content, data):
    stated, angles = shown.parameters, np.linspace(0, 2 * np.pi, 2000)
    kept = np.unpackbits(np.frombuffer(bytes.fromhex(content.kept), np.uint8), bitorder="little")
    lows, highs = np.array(stated["intervals"], float).T
    for A, part, w, squares in fits(shown, *data):
        if (room := float(stated["mse"] * stated["h"]) - squares) >= 0:
            root = np.linalg.cholesky(np.linalg.inv(part.T @ part) * room)
            rivals = w + (root @ [np.cos(angles), np.sin(angles)]).T
            gaps = (rivals - np.array(stated["model"], float)) @ A[np.flatnonzero(kept)].T
            if (
                (gaps**2).mean(axis=1).max() > shown.upper**2
                or (rivals < lows).any()
                or (rivals > highs).any()
            ):
                return False
    return True


def completion(shown, content, M):
    best = _least_nuclear_norm(
        tuple(map(tuple, np.nan_to_num(M, nan=np.inf))), float(shown.parameters["delta"])
    )
    return shown.lower - 1e-5 <= best <= shown.upper + 1e-5


@cache
def _least_nuclear_norm(rows, delta):
    import cvxpy as cp

    M = np.array(rows)
    Z, seen = cp.Variable(M.shape), np.isfinite(M)
    within = cp.abs(Z[seen] - M[seen]) <= min(delta, np.abs(M[seen]).max())
    return cp.Problem(cp.Minimize(cp.normNuc(Z)), [within]).solve(solver="CLARABEL")


def every_part(shown, content, data):
    return all(confirmed(*pair, data) for pair in zip(shown.parts, content.parts, strict=True))


ORACLES = {"all": every_part, "theorem": inequality} | {
    oracle.__name__: oracle
    for oracle in (
        inequality,
        counterexample,
        minimum,
        no_proof,
        hypercontractivity,
        trimmed_optimum,
        radius,
        completion,
    )
}


def confirmed(shown, content, data):
    """Whether brute force agrees with what the kernel says that `content` shows."""
    return ORACLES[shown.kind](shown, content, data)
