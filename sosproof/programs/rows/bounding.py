"""Solving one relaxation as far as it is worth, and keeping the best proof that rounds."""

from collections import deque
from dataclasses import dataclass

import numpy as np
from flint import fmpq

from sosproof.programs.rows.relaxation import Relaxation
from sosproof.programs.rows.rounding import Rounded, round_grams
from sosproof.solvers.arrow.method import Iterate, iterates

_FEASIBLE = 1e-6
_KEPT = 8  # late iterates are the best bounds, and earlier ones have more room for rounding


@dataclass(frozen=True, eq=False)
class Outcome:
    """The last moments, whether they satisfy the relaxation, and a proof if one was found."""

    relaxation: Relaxation
    moments: np.ndarray | None
    feasible: bool
    proof: Rounded | None = None

    @property
    def bound(self) -> fmpq | None:
        """What the proof shows, once the case of an objective above the ceiling is added."""
        if self.proof is None:
            return None
        ceiling = self.relaxation.ceiling
        return self.proof.bound if ceiling is None else min(self.proof.bound, ceiling)


def solve_relaxation(
    relaxation: Relaxation, solver: str | None, deadline: float, accuracy: float, prove: bool = True
) -> Outcome:
    """Stop at a relative gap of `accuracy`, or as soon as the ceiling is proved to be a bound."""
    sdp = relaxation.sdp()
    if solver is None:
        path = iterates(sdp, deadline)
    else:
        from sosproof.solvers.arrow.general import answers

        path = answers(sdp, solver, deadline)
    cutoff = np.inf if relaxation.ceiling is None else float(relaxation.ceiling * relaxation.gain)
    recent: deque[Iterate] = deque(maxlen=_KEPT)
    feasible = proof = None
    for iterate in path:
        recent.append(iterate)
        if iterate.infeasibility <= _FEASIBLE and iterate.value <= cutoff + _FEASIBLE:
            feasible = feasible if solver and feasible else iterate
        scale = max(abs(iterate.value), len(relaxation.allowed) / 100)
        done = feasible is iterate and abs(iterate.value - iterate.bound) <= accuracy * scale
        if prove and (solver or iterate.bound > cutoff):
            proof = round_grams(relaxation, sdp, iterate.grams)
            if proof is not None and (solver or proof.bound >= relaxation.ceiling):
                break
        elif done or (solver and feasible):
            break
    if prove and proof is None:
        ranked = sorted(recent, key=lambda iterate: -iterate.bound)
        proof = next(filter(None, (round_grams(relaxation, sdp, it.grams) for it in ranked)), None)
    last = feasible or (recent[-1] if recent else None)
    return Outcome(relaxation, last.moments if last else None, feasible is not None, proof)
