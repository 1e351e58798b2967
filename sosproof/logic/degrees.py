"""The degree of a proof in one variable, such as 1 in a for a relaxation that is linear in a."""

from dataclasses import replace

from sosproof.kernel.proof import Checker, Step, in_order
from sosproof.kernel.rules import Substitute


class _Counting(Checker):
    def exempt(self, step: Step) -> None:
        """Give a step degree 0."""
        self._facts[step] = replace(self(step), degree=0)


def degree_in(symbol: str, proof: Step, checker: Checker) -> float:
    """The kernel's degree when all other symbols are constants.

    A symbol that is later replaced counts too, until it is gone. A part of the proof that never
    mentions `symbol` has degree 0, whatever degree its axioms declare.
    """
    steps = in_order([proof])
    mentioned = {step: checker(step).relation.poly.symbols for step in steps}
    generic = {b.name for step in steps if isinstance(step, Substitute) for b in step.bindings}
    counting = _Counting(set().union(*mentioned.values()) - generic - {symbol})
    involved: set[Step] = set()
    for step in steps:
        if symbol in mentioned[step] or not involved.isdisjoint(step.premises):
            involved.add(step)
        elif generic.isdisjoint(mentioned[step]):
            counting.exempt(step)
    return counting(proof).degree
