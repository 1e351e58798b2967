"""An upper bound where the equalities have no rational solution: a tiny box that they all cross."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
from flint import fmpq

from sosproof.kernel.box import Box
from sosproof.kernel.errors import InvalidCertificate, LimitExceeded
from sosproof.kernel.statement import Relation
from sosproof.search.points.descent import Landscape

_RADII = (1e-12, 1e-9)  # relative to the point's size
_MOST_TERMS = 300_000  # in a polynomial, once the box is put in


@dataclass(frozen=True, eq=False)
class Crossing:
    """What the kernel's `Box` takes, and the most that the objective can be there."""

    centre: dict[str, Fraction]
    directions: tuple[dict[str, Fraction], ...]
    upper: fmpq


def crossing(landscape: Landscape, point: np.ndarray) -> Crossing | None:
    """A box at a point where the equalities' gradients are independent.

    Direction k is a column of the Jacobian's inverse, so it moves equality k and no other.
    """
    objective, count = landscape.objective, int(landscape.equal.sum())
    if not count:
        return None
    setting = replace(landscape.setting, claims=(Relation(objective),))
    size = 10.0 ** math.ceil(math.log10(np.abs(point).max(initial=0) or 1.0))
    for radius in _RADII:
        # The inequalities must hold on the whole box, so it stands a little inside them.
        centre = landscape.restored(point[None], 8, 100 * count * radius)
        normals = landscape.constraints.jacobian(centre)[0, landscape.equal]
        normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-300
        if not np.isfinite(normals).all():
            return None
        step = Fraction(10) ** round(math.log10(size * radius / 1e4))
        moves = np.linalg.pinv(normals, rcond=1e-6).T * 1e4
        directions = tuple(
            {name: x for name, x in _on_grid(landscape, move, step).items() if x} for move in moves
        )
        spread = 1 + max(sum(name in d for d in directions) for name in landscape.variables)
        if sum(spread ** len(m) for m in objective.terms) > _MOST_TERMS:
            return None
        middle = _on_grid(landscape, centre[0] / float(step), step)
        with suppress(InvalidCertificate, LimitExceeded):
            upper = Box(setting, middle, directions).enclose(objective)[1]
            return Crossing(middle, directions, upper)
    return None


def _on_grid(landscape: Landscape, steps: np.ndarray, step: Fraction) -> dict[str, Fraction]:
    return {v: round(n) * step for v, n in zip(landscape.variables, steps.tolist(), strict=True)}
