"""Tabu search, for problems in which every variable has two values."""

import time

import numpy as np
from flint import fmpq, fmpq_poly

from sosproof.algebra.rewriting import Rules
from sosproof.kernel.poly import Poly
from sosproof.search.points.descent import Landscape
from sosproof.search.points.numeric import Polynomials

_MOST_OPTIMA = 64


class Cube:
    """The problem in multilinear form, where a flip changes a polynomial by gradient × move."""

    def __init__(self, landscape: Landscape) -> None:
        setting, objective, variables = landscape.setting, landscape.objective, landscape.variables
        pairs: dict[str, tuple[Poly, list[fmpq]]] = {}
        for relation in (h.relation for h in setting.hypotheses):
            if relation.op == "==" and (values := _two_values(relation.poly)):
                pairs[min(relation.poly.atoms)] = relation.poly, values
        self.applies = bool(variables) and pairs.keys() == {*variables}
        if not self.applies:
            return
        rules = Rules(poly for poly, _ in pairs.values())
        others = [(rules.normal_form(h.relation.poly), h.relation.op) for h in setting.hypotheses]
        others = [(poly, op) for poly, op in others if poly and op != "!="]
        self._exact = {name: pairs[name][1] for name in variables}
        self.values = np.array([*self._exact.values()], float)
        self.unconstrained = len(setting.hypotheses) == len(variables)
        self.equal = np.array([op == "==" for _, op in others], bool)
        if any(len({*m}) < len(m) for m in objective.terms):
            objective = rules.normal_form(objective)
        polys = [objective, *(poly for poly, _ in others)]
        same = objective is landscape.objective and not others
        self.polys = landscape.cost if same else Polynomials.of(polys, variables)

    def vertex(self, point: np.ndarray) -> dict[str, fmpq]:
        """The nearest vertex, exactly."""
        sides = np.abs(point[:, None] - self.values).argmin(axis=1).tolist()
        return {name: pair[n] for (name, pair), n in zip(self._exact.items(), sides, strict=True)}

    def search(self, starts: np.ndarray, deadline: float) -> np.ndarray:
        """The best vertices met on walks from those nearest to the starts."""
        count, width = starts.shape
        rng, walkers = np.random.default_rng(0), np.arange(count)
        points = self.values[np.arange(width), np.abs(starts[:, :, None] - self.values).argmin(2)]
        values, banned_until = self.polys(points), np.zeros((count, width))
        record, best = np.inf, [points[:0]]
        for step in range(width + 20):
            merits = self._merits(values[:, :, None], 1e6)[:, 0]
            if merits.min() < record - 1e-9:
                record, best = merits.min(), []
            best.append(points[merits <= record + 1e-9])
            if time.monotonic() > deadline:
                break
            moves = self.values.sum(axis=1) - 2 * points
            flipped = values[:, :, None] + self.polys.jacobian(points) * moves[:, None, :]
            merits = self._merits(flipped, 4.0 ** (walkers % 6)[:, None])
            chosen = np.where(banned_until > step, np.inf, merits).argmin(axis=1)
            points[walkers, chosen] += moves[walkers, chosen]
            values = flipped[walkers, :, chosen]
            banned_until[walkers, chosen] = step + rng.integers(2, 4 + width // 6, count)
        return np.array([*dict.fromkeys(map(tuple, np.vstack(best).tolist()))][:_MOST_OPTIMA])

    def _merits(self, values: np.ndarray, penalty: float | np.ndarray) -> np.ndarray:
        """The objective plus a multiple of the violations; the polynomials are on axis 1."""
        if not len(self.equal):
            return values[:, 0]
        signed = values[:, 1:]
        violations = np.where(self.equal[:, None], np.abs(signed), -signed)
        return values[:, 0] + penalty * np.where(violations > 1e-9, violations, 0).sum(axis=1)


def _two_values(poly: Poly) -> list[fmpq] | None:
    """The roots of a quadratic in one variable, if they are distinct and rational."""
    if len(poly.atoms) != 1 or poly.size()[0] != 2:
        return None
    name = min(poly.atoms)
    roots = fmpq_poly([poly.terms.get((name,) * n, 0) for n in range(3)]).roots()
    return [root for root, _ in roots] if len(roots) == 2 else None
