"""The variables in which a problem is relaxed: the user's, or ones of about unit size."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
from flint import fmpq

from sosproof.kernel.poly import Monomial, Poly
from sosproof.kernel.proof import Step
from sosproof.kernel.statement import Relation
from sosproof.search.points.snap import Point, simplest, value_at
from sosproof.search.problem import Known, Problem
from sosproof.search.pseudo import PseudoExpectation, UnknownMoment
from sosproof.search.reductions.frames import Frame, balanced_frame, box_frame, intervals

_BALANCED_ENTRIES = 10_000  # variables × terms, past which balancing costs more than it saves
_MODERATE = 8  # sizes within this factor of 1 are left as they are


class Chart:
    """An objective and its premises, after each variable x is replaced by a·x + b."""

    def __init__(self, objective: Poly, known: Sequence[Known], variables: list[str]) -> None:
        self.objective, self.known, self.variables = objective, known, variables
        self._frames: list[Frame] = []

    def centred(self, best: np.ndarray) -> Chart | None:
        """The chart for a minimiser near the first of `best`, or None if this one will do."""
        chart, boxed = self, intervals(self.known)
        if any(max(-low, high, 1 / (high - low)) > _MODERATE for low, high in boxed.values()):
            chart = chart._through(box_frame(self.known))
        if len(best):
            pairs = zip(self.variables, best[0].tolist(), strict=True)
            far = {v: simplest(x, 0.5) for v, x in pairs if abs(x) > _MODERATE and v not in boxed}
            shifts = (
                {v: Poly({(v,): 1, (): sign * x}) for v, x in far.items()} for sign in (1, -1)
            )
            chart = chart._through(Frame(chart.known, *shifts))
        if len(self.variables) * len(self.objective.terms) < _BALANCED_ENTRIES:
            problem = Problem(
                Relation(chart.objective - chart.objective.terms.get((), 0)), (*chart.known,)
            )
            chart = chart._through(balanced_frame(problem))
        return None if chart is self else chart

    def pulled_back(
        self, inner: PseudoExpectation, monomials: Iterable[Monomial]
    ) -> PseudoExpectation:
        """A pseudo-expectation in these variables, as one in the user's on the given monomials."""
        if not self._frames:
            return inner
        moments = {}
        for monomial in monomials:
            with suppress(UnknownMoment):
                moments[monomial] = inner(self.forward(Poly({monomial: 1})))
        return PseudoExpectation(moments, inner.degree)

    def forward(self, poly: Poly) -> Poly:
        """A polynomial of the user's, in these variables."""
        for frame in self._frames:
            poly = frame.forward(poly)
        return poly

    def radius(self, points: np.ndarray) -> float:
        """The size of some points of the user's in these variables, and at least 1."""
        return float(np.abs(self.floats(points)).max(initial=1.0))

    def lift(self, proof: Step) -> Step:
        """A proof in these variables, as one in the user's."""
        for frame in reversed(self._frames):
            proof = frame.lift(proof)
        return proof

    def exact(self, point: Point) -> Point:
        """A point of the user's, in these variables."""
        for frame in self._frames:
            point = point | {v: value_at(image, point) for v, image in frame.backward.items()}
        return point

    def floats(self, points: np.ndarray) -> np.ndarray:
        """The same for rows of floats."""
        if not self._frames:
            return points
        zero, one = (
            np.array([*self.exact(dict.fromkeys(self.variables, fmpq(n))).values()], float)
            for n in (0, 1)
        )
        return zero + (one - zero) * points

    def _through(self, frame: Frame) -> Chart:
        if all(image.terms == {(name,): 1} for name, image in frame.backward.items()):
            return self
        chart = Chart(frame.forward(self.objective), frame.known, self.variables)
        chart._frames = [*self._frames, frame]
        return chart
