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
from sosproof.threads import one_thread

MAX_SIDE = int(limits.MATRIX_ENTRIES**0.5)
# The bits of the dual point that the kernel checks in machine arithmetic, and the most it takes.
_FAST_BITS, _WIDE_BITS = 26, 50
# Long integers cost under a second up to the first side, and minutes past the second.
_CHEAP_SIDE, _WIDE_SIDE = 300, 1500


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


@one_thread("scipy")
def prove_bounds(
    seen: Observations, delta: Fraction, found: Solution, tol: float
) -> CompletionBounds:
    """Round both points at a cost well under `tol`, and have the kernel check them."""
    limits.within(min(seen.shape), MAX_SIDE, "to certify, the shorter side of M")
    table = np.column_stack([seen.rows, seen.columns, seen.values])
    content = completion.Completion(
        Data({"M": table}, {"M": "ik"}).datasets[0],
        delta,
        *_round_dual(seen, found.dual, tol),
        *_round_primal(found.primal, tol),
    )
    certificate = Certificate.checked(content, seen.to_sparse())
    shown = certificate.verified
    assert shown.lower is not None
    assert shown.upper is not None
    return CompletionBounds(shown.lower, shown.upper, certificate)


def _round_dual(
    seen: Observations, dual: np.ndarray, tol: float
) -> tuple[np.ndarray, int, np.ndarray]:
    """Integers Y, a scale s just above ‖Y‖₂, and L with s²I − YᵀY − LLᵀ diagonally dominant."""
    side = min(seen.shape)
    # Rounding L moves each entry of LLᵀ by under s/2 on average, and a row's total must fit in the
    # diagonal's margin. Rounding Y moves its norm by less than the headroom, or that is raised.
    margin, headroom = side / 3 + np.sqrt(side) + 6, np.sqrt(side)
    loss = (margin + headroom) / 2**_FAST_BITS
    fast = loss < (tol / 25 if side <= _CHEAP_SIDE else tol) or side > _WIDE_SIDE
    size = 2 ** (_FAST_BITS if fast else _WIDE_BITS)
    whole = np.rint(dual * size)
    square = gram(seen.spread(whole))
    while True:
        shifted = -square
        shifted[np.diag_indices(side)] += (size + headroom) ** 2
        try:
            factor = linalg.cholesky(shifted, lower=True, overwrite_a=True, check_finite=False)
            break
        except linalg.LinAlgError:
            headroom *= 4
    factor += np.random.default_rng(0).random(factor.shape) - 0.5  # so errors cannot line up
    factor = np.tril(np.rint(factor, out=factor).astype(np.int64))
    return whole[None].astype(np.int64), int(size + headroom + margin), factor


def _round_primal(primal: LowRank, tol: float) -> tuple[Fraction, np.ndarray, np.ndarray]:
    """A power of two u and integers U, V with u·UVᵀ close to the primal point."""
    left, right = primal.balanced()
    top = max(np.abs(left).max(initial=0), np.abs(right).max(initial=0))
    in_int64 = (62 - primal.rank.bit_length()) // 2
    shift = (in_int64 if tol > 2e-5 else _WIDE_BITS) - int(np.frexp(top)[1])
    left, right = (np.rint(np.ldexp(factor, shift)).astype(np.int64) for factor in (left, right))
    return Fraction(4) ** -shift, left, right
