"""Solving one relaxation as far as it is worth, and keeping the best proof that rounds."""

from collections import deque
from dataclasses import dataclass

import numpy as np
from flint import fmpq

from sosproof import progress
from sosproof.programs.rows.relaxation import Relaxation
from sosproof.programs.rows.rounding import Rounded, round_grams
from sosproof.solvers.arrow.method import Iterate, iterates

_FEASIBLE = 1e-5
_RUNAWAY = 1e12  # a value this far below the ceiling means that the relaxation is unbounded
_FAR_PAST = 2  # times the objective's unit
_KEPT = 12  # late iterates have the best bounds, and earlier ones more room for rounding


@dataclass(frozen=True, eq=False)
class Outcome:
    """The solver's moments, whether they satisfy the relaxation, and a proof if one was found."""

    relaxation: Relaxation
    moments: np.ndarray | None
    feasible: bool
    proof: Rounded | None = None

    @property
    def bound(self) -> fmpq | None:
        """What the proof shows, once the case of an objective above the ceiling is added."""
        return None if self.proof is None else min(self.proof.bound, self.relaxation.ceiling)


def solve_relaxation(
    relaxation: Relaxation, solver: str | None, deadline: float, accuracy: float, prove: bool = True
) -> Outcome:
    """Stop at a relative `accuracy`, or as soon as the ceiling is proved to be a lower bound."""
    if solver is not None:
        return _by_general_solver(relaxation, solver, deadline, prove)
    sdp, cutoff = relaxation.sdp(), float(relaxation.ceiling * relaxation.gain)
    rows, failures = len(relaxation.allowed), 0
    recent: deque[Iterate] = deque(maxlen=_KEPT)
    for iterate in progress.track(iterates(sdp, deadline), "interior-point steps"):
        recent.append(iterate)
        if prove and iterate.bound > cutoff:
            proof = round_grams(relaxation, sdp, iterate.grams)
            if proof is not None and proof.bound >= relaxation.ceiling:
                return Outcome(relaxation, iterate.moments, False, proof)
            # Far past the ceiling and still no room: the Gram matrices have no interior.
            if iterate.bound > cutoff + _FAR_PAST * rows and (failures := failures + 1) > 3:
                break
        # Scaled, the objective's unit is about the count of rows.
        gap = abs(iterate.value - iterate.bound) / rows
        if max(gap, iterate.infeasibility) <= accuracy:
            break
    if not recent:
        return Outcome(relaxation, None, False)
    ranked = sorted(recent, key=lambda iterate: -iterate.bound) if prove else []
    proof = next(filter(None, (round_grams(relaxation, sdp, it.grams) for it in ranked)), None)
    last = recent[-1]
    feasible = last.infeasibility <= _FEASIBLE and last.value > cutoff - _RUNAWAY
    return Outcome(relaxation, last.moments, feasible, proof)


def _by_general_solver(
    relaxation: Relaxation, solver: str, deadline: float, prove: bool
) -> Outcome:
    from sosproof.solvers.arrow.general import answers

    sdp, first, proof = relaxation.sdp(), None, None
    enough = float(relaxation.ceiling * relaxation.gain) + 1
    for answer in answers(sdp, solver, deadline, enough):
        first = first or answer
        if not prove or (proof := round_grams(relaxation, sdp, answer.grams)):
            break
    if first is None:
        return Outcome(relaxation, None, False)
    return Outcome(relaxation, first.moments, first.infeasibility <= _FEASIBLE, proof)
