"""A proof that is one identity, as the multiplier of each product of hypotheses."""

from itertools import product

from sosproof.kernel.poly import ONE, Poly
from sosproof.kernel.proof import Step
from sosproof.kernel.rules import Assume, Combine

Multipliers = dict[tuple[str, ...], Poly]


def multipliers_of(step: Step) -> Multipliers | None:
    """The key () is the plain sum of squares. None if the proof divides or splits into cases."""
    if isinstance(step, Assume) and step.hypothesis.relation.op != "!=":
        return {(str(step.hypothesis.relation),): ONE}
    if not isinstance(step, Combine) or step.goal.op == "!=":
        return None
    total: Multipliers = {}
    for term in step.terms:
        premises = [*map(multipliers_of, term.premises)]
        if None in premises:
            return None
        own = term.multiplier * (term.square.expand() if term.square else ONE)
        for choice in product(*((premise or {}).items() for premise in premises)):
            key = tuple(sorted(name for names, _ in choice for name in names))
            total[key] = total.get(key, Poly()) + Poly.product([own, *(p for _, p in choice)])
    return total
