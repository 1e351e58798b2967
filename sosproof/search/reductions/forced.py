"""Equalities in disguise. A solver finds no interior between p ≥ 0 and −p ≥ 0; p = 0 is easy."""

from collections.abc import Iterator

from sosproof.algebra.mpoly import factors
from sosproof.kernel.poly import Poly
from sosproof.kernel.rules import Term
from sosproof.search.manifest import is_manifest, manifest_proof, manifest_terms
from sosproof.search.problem import Known, Problem, Reduced, total_degree
from sosproof.search.steps import antisymmetry, radical, squared

_MOST_TERMS = 60  # of a premise that is worth factoring


def drop_repeats(problem: Problem) -> Reduced | None:
    """Leave out constants, which are true by now, and premises that others repeat or imply."""
    seen: dict[tuple[Poly, str], Known] = {}
    for k in sorted(problem.known, key=lambda k: k.op != ">"):
        if total_degree(k.poly) and not _follows_from_signs(k, problem):
            seen.setdefault((_monic(k.poly, k.signed), k.op[0]), k)
    kept = set(seen.values())
    unwanted = [k for k in problem.known if k not in kept]
    return Reduced(problem.without(*unwanted)) if unwanted else None


def find_equalities(problem: Problem) -> Reduced | None:
    """Replace premises by the equalities that they force."""
    for used, forced in (*_opposites(problem), *_vanishing_sums(problem), *_powers(problem)):
        return Reduced(problem.without(*used).knowing(*forced))
    return None


def _follows_from_signs(known: Known, problem: Problem) -> bool:
    if known.op == "==" or known in problem.signs.values():
        return False
    return manifest_proof(Problem(known.relation, tuple(problem.signs.values()))) is not None


def _monic(poly: Poly, keep_sign: bool = True) -> Poly:
    lead = poly.terms[max(poly.terms)]
    return poly / (abs(lead) if keep_sign else lead)


def _opposites(problem: Problem) -> Iterator[tuple[list[Known], list[Known]]]:
    """p ≥ 0 and −c·p ≥ 0."""
    weak = {_monic(k.poly): k for k in problem.known if k.op == ">="}
    for monic, k in weak.items():
        if other := weak.get(-monic):
            lead = max(monic.terms)
            ratio = -k.poly.terms[lead] / other.poly.terms[lead]
            below = Known.combined(-k.poly, ">=", other.times(ratio))
            yield [k, other], [antisymmetry(k.poly, k.step, below.step)]
            return


def _vanishing_sums(problem: Problem) -> Iterator[tuple[list[Known], list[Known]]]:
    """A sum of terms that are each ≥ 0, yet is ≤ 0: every term is 0."""
    for k in problem.known:
        sign = 1 if k.op == "==" and next(iter(k.poly.terms.values())) > 0 else -1
        if k.op in (">", "!=") or (k.op == "==" and len(k.poly.terms) == 1):
            continue
        if is_manifest(total := k.poly * sign, problem.signs):
            forced = []
            for monomial, c in total.terms.items():
                term = Poly({monomial: c})
                others = manifest_terms(total - term, problem.signs) or []
                below = Known.combined(-term, ">=", k.times(-sign), *others)
                above = Known.combined(term, ">=", *manifest_terms(term, problem.signs) or [])
                forced.append(antisymmetry(term, above.step, below.step))
            yield [k], forced
            return


def _powers(problem: Problem) -> Iterator[tuple[list[Known], list[Known]]]:
    """An equality with a repeated factor, or minus a square that is ≥ 0."""
    for k in problem.known:
        if k.op in (">", "!=") or total_degree(k.poly) < 2 or len(k.poly.terms) > _MOST_TERMS:
            continue
        unit, parts = factors(k.poly)
        top = max(power for _, power in parts)
        if k.op == "==" and top > 1:
            cofactor = Poly.product(part ** (2 * top - power) for part, power in parts) / unit
            yield [k], [radical(Poly.product(part for part, _ in parts), k, cofactor, top)]
            return
        if k.signed and unit < 0 and not any(power % 2 for _, power in parts):
            root = Poly.product(part ** (power // 2) for part, power in parts)
            below = Known.combined(-k.poly, ">=", Term((), Poly.of(-unit), squared(root)))
            yield [k], [antisymmetry(k.poly, k.step, below.step)]
            return
