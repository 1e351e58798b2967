"""From rows of data to the kernel's `MomentBound`: whiten, solve the SDP, round its factor."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import partial

import numpy as np
from flint import fmpq_mat

from sosproof.estimators.hyper.relaxation import Status, relax, top_eigenvalue
from sosproof.estimators.hyper.sphere import SphereForm
from sosproof.estimators.hyper.whitening import to_exact, whiten
from sosproof.kernel.data import Data
from sosproof.kernel.display import decimal
from sosproof.kernel.errors import InputError, LimitExceeded
from sosproof.kernel.hyper import Evidence, LinearForm, MomentBound, Rows
from sosproof.kernel.moments import COLUMN_BITS, forms
from sosproof.kernel.numbers import fraction

MAX_RANK = {4: 70, 6: 23}
_FAR_ROWS = 96  # where the search for the worst direction starts
_SURVEY_BITS = 20
_DIRECTION_BITS = 40


@dataclass(frozen=True)
class Found:
    """A step for the kernel, with what the search learnt on the way."""

    step: MomentBound
    whitening: fmpq_mat  # makes the rows' second moment I
    direction: fmpq_mat  # a column that attains `attained`, scaled as the kernel needs
    attained: float
    floor: float  # no SoS proof of this degree gives less, as far as floats can tell
    status: Status


def moment_bound(
    data: Data,
    form: LinearForm | None = None,
    *,
    order: int = 4,
    tol: float = 0.01,
    deadline: float = math.inf,
) -> Found:
    """Search for the least κ with E f^order ≤ κ·(E f²)^(order/2), by default for f = ⟨v, x⟩.

    `deadline` is on the clock of `time.monotonic`. Past it the search returns what it has.
    """
    form, k = form or LinearForm(), order // 2
    rows = Rows(data, form)
    if (rank := rows.gram.rank()) == 0:
        cause = "the same" if form.center else "zero"
        raise InputError(f"every row is {cause}, so no direction has a variance to compare with")
    check_rank(rank, order)
    whitening = whiten(rows.gram / rows.count)
    basis = forms(rank, k)
    peak, far = _survey(rows, whitening, order)
    # The largest scale at which no run of rows overflows.
    scale = math.floor(0.99 * 2**basis.bits / peak ** (1 / order))
    W = whitening * scale
    powers = rows.powers(W, k)
    unit = rows.count * float(scale) ** order / 4.0**basis.shift  # of `powers`, for a κ of 1
    sphere = SphereForm(rank, k, powers.astype(float) / unit)
    starts = np.vstack([far, np.eye(rank), np.random.default_rng(0).normal(size=(32, rank))])
    relaxed = relax(sphere, starts, 0.9 * tol, deadline)  # a tenth of tol is left for rounding
    stored = tuple(tuple(map(fraction, row)) for row in W.tolist())
    evidence = Evidence(stored, *_factor(relaxed.gram * unit, sphere.scales))
    kappa = fraction(evidence.constant(rows, k))
    step = MomentBound(Fraction(decimal(kappa, upward=True, digits=7)), evidence, order, form)
    direction = whitening * to_exact(np.rint(relaxed.point[:, None] * 2.0**_DIRECTION_BITS))
    return Found(step, whitening, direction, relaxed.attained, relaxed.floor, relaxed.status)


def check_rank(rank: int, order: int) -> None:
    """Refuse rows whose moment matrix would be past the kernel's limit."""
    if rank > MAX_RANK[order]:
        raise LimitExceeded(
            f"the rows span more dimensions than the limit of {MAX_RANK[order]} for moments "
            f"of order {order}; use fewer columns. A column that was computed from others in "
            "floats counts, since its rounding errors are data too"
        )


def _survey(rows: Rows, whitening: fmpq_mat, order: int) -> tuple[float, np.ndarray]:
    """The largest sum of powers in one coordinate of one run, and the longest whitened rows."""
    peak, far = 0.0, np.empty((0, whitening.ncols()))
    job = rows.after(whitening * 2**_SURVEY_BITS, partial(_survey_block, order))
    for value, longest in rows.data.map(job):
        peak, far = max(peak, value), _longest(np.vstack([far, longest]))
    return peak, far


def _survey_block(order: int, runs: Iterator[np.ndarray]) -> tuple[float, np.ndarray]:
    peaks, longest = [], []
    for q in runs:
        z = q / 2**_SURVEY_BITS
        peaks.append(((z * z) ** (order // 2)).sum(axis=1).max())
        longest.append(_longest(z.T))
    return max(peaks), _longest(np.vstack(longest))


def _longest(Z: np.ndarray) -> np.ndarray:
    return Z[np.argsort(-np.einsum("ij,ij->i", Z, Z))[:_FAR_ROWS]]


def _factor(gram: np.ndarray, scales: np.ndarray) -> tuple[Fraction, np.ndarray, int]:
    """A level just above the top eigenvalue, and L and s with level·I − gram ≈ 2^s·LLᵀ."""
    level = math.ceil(top_eigenvalue(gram) * (1 + 1e-9))
    root = np.linalg.cholesky(level * np.eye(len(gram)) - gram) / scales[:, None]
    longest = np.linalg.norm(root, axis=1).max()
    half = max(0, math.ceil(math.log2(longest)) + 1 - COLUMN_BITS)
    return Fraction(level), np.rint(root / 2**half).astype(np.int64), 2 * half
