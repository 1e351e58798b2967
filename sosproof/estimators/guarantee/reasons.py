"""Saying why there is no radius, in terms of the user's columns and rows."""

import math
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np
from flint import fmpq, fmpq_mat

from sosproof.estimators.blocks import each_block
from sosproof.estimators.guarantee.problem import Problem
from sosproof.estimators.hyper.evidence import Found
from sosproof.estimators.hyper.whitening import to_float
from sosproof.kernel.data import marked_rows
from sosproof.kernel.display import decimal
from sosproof.kernel.numbers import exact

_LISTED = 8  # rows named


class _Tail(NamedTuple):
    rows: int
    squares: float
    furthest: list[tuple[float, int]]


def undetermined(name: str) -> str:
    """The reason when a column depends on the others."""
    return (
        f"column {name!r} is zero or a linear combination of the columns before it, up to "
        "rounding, so nothing bounds its coefficient; drop it."
    )


def no_rival(problem: Problem, mse: Fraction) -> str:
    """The reason when the kernel has refuted the hypotheses."""
    return (
        f"no model fits so well. It is proved that no linear model has a mean squared error of at "
        f"most {decimal(mse, upward=False)} on any {problem.h:,} of the {problem.rows:,} rows; "
        "raise mse or gamma."
    )


def heavy_tail(
    problem: Problem, bitmap: bytes, gram: fmpq_mat, model: tuple[Fraction, ...], found: Found
) -> str:
    """The reason when η·κ is not below 1. `gram` holds the kept rows' means of (1, x, y)²."""
    kept, lost = int.from_bytes(bitmap).bit_count(), problem.rows - problem.h
    direction = found.direction
    weights = to_float(direction)[:, 0] / math.sqrt(_mean_square(gram, direction))
    # The rows with f² ≥ κ/2 carry at least half of E f⁴ = κ.
    job = partial(_tail, bitmap, weights, found.attained / 2)
    tails = list(each_block(job, problem.X, problem.y))
    count, share = sum(t.rows for t in tails), sum(t.squares for t in tails) / kept
    furthest = sorted((pair for t in tails for pair in t.furthest), reverse=True)[:_LISTED]
    listed = ", ".join(str(problem.first_row + row) for row in sorted(row for _, row in furthest))
    kappa, label = found.step.kappa, "number" if problem.first_row else "index"
    late = ", and the search ran out of time" if found.status == "time_limit" else ""
    return (
        f"the fit hangs on {_direction(problem, gram, model, direction)}, where {count:,} "
        f"row{'s' * (count != 1)} ({label} {listed}{', ...' * (count > _LISTED)}) "
        f"carr{'ies' if count == 1 else 'y'} {share:.0%} of the variation, and a model may ignore "
        f"any {lost:,} rows. The proof needs a kurtosis below {kept / lost:.3g} in every "
        f"direction, and the best bound found is {float(kappa):.3g}; that is low enough for "
        f"gamma = {decimal(Fraction(kept, problem.rows) / kappa, False, 2)}{late}."
    )


def _tail(
    bitmap: bytes, weights: np.ndarray, level: float, start: int, *block: np.ndarray
) -> _Tail:
    rows = marked_rows(bitmap, start)
    joint = np.column_stack([np.ones(len(block[0])), *block])[rows, -len(weights) :]
    squares = ((joint.astype(np.longdouble) @ weights) ** 2).astype(float)
    far = np.flatnonzero(squares >= level)
    furthest = far[np.argsort(-squares[far])[:_LISTED]]
    return _Tail(len(far), squares[far].sum(), [(squares[n], start + rows[n]) for n in furthest])


def _mean_square(gram: fmpq_mat, v: fmpq_mat) -> fmpq:
    return (v.transpose() * gram * v)[0, 0]


def _direction(problem: Problem, gram: fmpq_mat, model: tuple[Fraction, ...], v: fmpq_mat) -> str:
    """The direction's main parts among the columns and the residual, in units of their spread."""
    *along, on_y = v.entries()
    first = len(model) - len(problem.names)  # 1 with an intercept
    residual = fmpq_mat([[-exact(c)] for c in model] + [[1]])
    parts = [(on_y, _mean_square(gram, residual), "the residual")]
    for j, name in enumerate(problem.names, first):
        variance = gram[j, j] - first * gram[0, j] ** 2
        parts.append((along[j] + on_y * exact(model[j]), variance, repr(name)))
    whole = sum(weight**2 * variance for weight, variance, _ in parts)
    if not whole:
        return "the intercept"
    sized = [(math.sqrt(w * w * variance / whole), w > 0, name) for w, variance, name in parts]
    main = [part for part in sorted(sized, reverse=True) if part[0] > max(sized)[0] / 4]
    if len(main) == 1:
        return f"the direction of {main[0][2]}"
    terms = [f"{'+' if up == main[0][1] else '-'} {size:.2f}*{name}" for size, up, name in main[:4]]
    return f"the standardised direction {' '.join(terms)[2:]}{' + ...' * (len(main) > 4)}"
