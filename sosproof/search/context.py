"""What the parts of one search share: its settings, and its record of what was tried."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field

from sosproof.kernel.proof import Step
from sosproof.search.relaxations.ansatz import Bound


@dataclass(frozen=True)
class Attempt:
    """One relaxation that gave no proof."""

    method: str
    degree: int
    status: str
    detail: str = ""


@dataclass
class Context:
    """One search's settings and memory.

    Attributes:
        bound: The limit on a proof's degree. Under one, only rules that keep the degree are used.
        attempts: The relaxations that failed.
        hints: Points, from their moments, near which the claim may be false.
        proofs: The problems proved so far, in canonical form.
    """

    bound: Bound = field(default_factory=Bound)
    solver: str | None = None
    deadline: float = math.inf
    attempts: list[Attempt] = field(default_factory=list)
    hints: list[dict[str, float]] = field(default_factory=list)
    proofs: dict[Hashable, Step] = field(default_factory=dict)

    @property
    def bounded(self) -> bool:
        """Whether the proof must have a finite degree."""
        return self.bound.degree < math.inf
