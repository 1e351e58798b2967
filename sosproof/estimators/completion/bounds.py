"""Rounding the solver's answer into a certificate for the kernel."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from scipy import linalg

from sosproof.estimators.completion.lowrank import LowRank, gram
from sosproof.estimators.completion.nuclear import Solution
from sosproof.estimators.completion.observations import Observations
from sosproof.kernel import completion, limits
from sosproof.kernel.certificate import Certificate
from sosproof.kernel.data import Data

MAX_SIDE = int(limits.MATRIX_ENTRIES**0.5)
# The bits of the dual point that the kernel checks in machine arithmetic, and the most it takes.
_FAST_BITS, _WIDE_BITS = 26, 50
_WIDE_SIDE = 1500  # past this side, long integers cost minutes and gigabytes


@dataclass(frozen=True)
class CompletionBounds:
    """Proved bounds on the least nuclear norm of any matrix within δ of the observations.

    Attributes:
        lower: No feasible matrix has a smaller nuclear norm.
        upper: Some feasible matrix has at most this nuclear norm.
        certificate: What the kernel accepted. Check it again with `verify(..., data=M)`.
    """

    lower: Fraction
    upper: Fraction
    certificate: Certificate

    @property
    def gap(self) -> float:
        """(upper − lower) / upper."""
        return float(1 - self.lower / self.upper) if self.upper else 0.0

    def __str__(self) -> str:
        return f"proved, with a gap of {self.gap:.2g}: {self.certificate}"


def prove_bounds(seen: Observations, delta: Fraction, found: Solution) -> CompletionBounds:
    """Round both points so that little of the gap is lost, and have the kernel check them."""
    limits.within(min(seen.shape), MAX_SIDE, "to certify, the shorter side of M")
    table = np.column_stack([seen.rows, seen.columns, seen.values])
    allowance = found.gap / 25
    content = completion.Completion(
        Data({"M": table}, {"M": "ik"}).datasets[0],
        delta,
        *_round_dual(seen, found.dual, allowance),
        *_round_primal(found.primal, allowance),
    )
    certificate = Certificate.checked(content, seen.to_sparse())
    shown = certificate.verified
    assert shown.lower is not None
    assert shown.upper is not None
    return CompletionBounds(shown.lower, shown.upper, certificate)


def _round_dual(
    seen: Observations, dual: np.ndarray, allowance: float
) -> tuple[np.ndarray, int, np.ndarray]:
    """Integers Y, a scale s just above ‖Y‖₂, and L with s²I − YᵀY − LLᵀ diagonally dominant."""
    side = min(seen.shape)
    fast = side / 2**_FAST_BITS < 3 * allowance or side > _WIDE_SIDE or not dual.any()
    size = 2 ** (_FAST_BITS if fast else _WIDE_BITS)
    whole = np.rint(dual * size)
    square = gram(seen.spread(whole))
    # Rounding L moves each entry of LLᵀ by about size/2, and a row's total must fit in the margin.
    margin, headroom = (side / 2 + 2 * np.sqrt(side) + 8) * size, 4.0 * np.sqrt(side)
    while True:
        shifted = -square
        shifted[np.diag_indices(side)] += (size + headroom) ** 2
        try:
            factor = linalg.cholesky(shifted, lower=True, overwrite_a=True, check_finite=False)
            break
        except linalg.LinAlgError:
            headroom *= 4
    factor = np.rint(factor, out=factor).astype(np.int64)
    return whole[None].astype(np.int64), int(size + headroom + margin / size / 2) + 2, factor


def _round_primal(primal: LowRank, allowance: float) -> tuple[Fraction, np.ndarray, np.ndarray]:
    """A power of two u and integers U, V with u·UVᵀ close to the primal point."""
    left, right = primal.balanced()
    top = max(np.abs(left).max(initial=0), np.abs(right).max(initial=0))
    in_int64 = (62 - primal.rank.bit_length()) // 2
    shift = (in_int64 if allowance > 1e-6 else _WIDE_BITS) - int(np.frexp(top)[1])
    left, right = (np.rint(np.ldexp(factor, shift)).astype(np.int64) for factor in (left, right))
    return Fraction(4) ** -shift, left, right
