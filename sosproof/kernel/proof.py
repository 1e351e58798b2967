"""Proofs as graphs of steps, and the checker that turns each step into a fact or rejects it."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sosproof.kernel import limits
from sosproof.kernel.display import brief
from sosproof.kernel.errors import InvalidCertificate, require
from sosproof.kernel.poly import Poly
from sosproof.kernel.registry import RULES, registered
from sosproof.kernel.statement import Hypothesis, Relation, Statement

if TYPE_CHECKING:
    from sosproof.kernel.data import Data

UNBOUNDED = math.inf
"""The degree of a fact that holds over the reals, with no claim about pseudo-expectations."""


@dataclass(frozen=True)
class Fact:
    """The judgement `hypotheses ⊢ relation`, in the given SoS degree."""

    hypotheses: frozenset[Hypothesis]
    relation: Relation
    degree: float


class Step(ABC):
    """One proposed use of a rule. It means nothing until a `Checker` has derived its fact."""

    @property
    def premises(self) -> Sequence[Step]:
        """The steps whose facts this one uses."""
        return ()

    @abstractmethod
    def derive(self, checker: Checker) -> Fact:
        """The step's fact; raises `InvalidCertificate` if the rule does not apply."""


def in_order(roots: Iterable[Step], done: Container[Step] = ()) -> list[Step]:
    """Every step under `roots` that is not `done`, each after its premises."""
    order, seen = [], set()
    stack = [(root, False) for root in reversed(list(roots))]
    while stack:
        step, ready = stack.pop()
        if ready:
            order.append(step)
        elif step not in seen and step not in done:
            seen.add(step)
            stack += [(step, True), *((premise, False) for premise in reversed(step.premises))]
    return order


class Checker:
    """Derives facts, each once, for one choice of constants and data."""

    def __init__(self, constants: Iterable[str] = (), data: Data | None = None) -> None:
        self._data = data
        self._fixed = frozenset(data.arrays if data else ())
        self._facts: dict[Step, Fact] = {}
        self.constants = self._fixed.union(constants)

    def __call__(self, step: Step) -> Fact:
        """The fact that `step` derives."""
        if step not in self._facts:
            for new in in_order([step], self._facts):
                registered(new, RULES)
                fact = self._facts[new] = new.derive(self)
                limits.spend(1 + len(fact.hypotheses) // 8)
                if fact.degree != UNBOUNDED:
                    limits.within(int(fact.degree), limits.PROOF_DEGREE, "the degree of a proof")
        return self._facts[step]

    @property
    def data(self) -> Data:
        """The arrays that the data rules read."""
        if self._data is None:
            raise InvalidCertificate("a step needs data, and the statement names none")
        return self._data

    def degree(self, *polys: Poly) -> int:
        """The largest degree of `polys` in the program's variables."""
        limits.spend(sum(len(p.terms) for p in polys) // 2)
        return max((p.degree(self.constants) for p in polys), default=0)

    def require_arbitrary(self, names: Iterable[str], hypotheses: Iterable[Hypothesis]) -> None:
        """Reject unless neither the data nor a hypothesis says anything about `names`."""
        names = set(names)
        require(names.isdisjoint(self._fixed), f"{', '.join(sorted(names))}: data are fixed")
        for hypothesis in hypotheses:
            limits.spend(1)
            if clash := names & hypothesis.free:
                raise InvalidCertificate(f"{min(clash)} is not arbitrary: {brief(hypothesis)}")

    def establish(self, statement: Statement, proofs: Sequence[Step]) -> float:
        """Reject unless `proofs` show the statement's goals in turn. Returns the claims' degree."""
        goals = list(statement.goals())
        require(len(goals) == len(proofs), f"{len(goals)} goals have {len(proofs)} proofs")
        for (goal, allowed), proof in zip(goals, proofs, strict=True):
            fact = self(proof)
            if fact.relation != goal:
                raise InvalidCertificate(f"a proof shows {brief(fact.relation)}, not {brief(goal)}")
            if extra := fact.hypotheses.difference(allowed):
                smuggled = brief(min(map(str, extra)))
                raise InvalidCertificate(f"a proof assumes {smuggled}, which is not a hypothesis")
        of_claims = proofs[len(proofs) - len(statement.claims) :]
        return max((self(proof).degree for proof in of_claims), default=0)
