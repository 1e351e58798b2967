"""Trading a normalisation h = 1, such as a + b + c = 3, for a goal that is a form."""

from sosproof.kernel.poly import Poly
from sosproof.kernel.rules import Term
from sosproof.search.manifest import is_manifest
from sosproof.search.problem import Known, Problem, Reduced, is_form, total_degree
from sosproof.search.reductions.elimination import rewritten


def homogenise(problem: Problem) -> Reduced | None:
    """Multiply the lower terms by powers of h, if every gap in degree is a multiple of h's."""
    if len(problem.equalities) != 1:
        return None
    (equality,) = problem.equalities
    constant = equality.poly.terms.get(())
    if constant is None:
        return None
    form = 1 - equality.poly / constant
    step = total_degree(form)
    polys = [problem.goal.poly, *(k.poly for k in problem.known if k is not equality)]
    gaps = (total_degree(poly) - len(m) for poly in polys for m in poly.terms)
    if not is_form(form) or form.atoms != set(problem.variables) or any(gap % step for gap in gaps):
        return None

    def divide(poly: Poly) -> tuple[Poly, Poly]:
        """By Horner's rule. Each multiplication by h takes away a multiple of 1 − h."""
        top = total_degree(poly)
        raised = cofactor = Poly()
        for degree in range(top % step, top + 1, step):
            cofactor += raised
            raised = raised * form + Poly({m: c for m, c in poly.terms.items() if len(m) == degree})
        return raised, cofactor / constant

    reduced = rewritten(problem, equality, divide)
    if problem.goal.op == ">=" and is_manifest(form, problem.signs):
        return reduced
    positive = Known.combined(form, ">", Term(), equality.times(-1 / constant))
    return Reduced(reduced.problem.knowing(positive), reduced.lift)


def homogenise_simplex(problem: Problem) -> Reduced | None:
    """On a simplex this keeps the symmetry, which solving for one variable would break."""
    linear = all(total_degree(k.poly) == 1 for k in problem.equalities)
    others = (k.poly for k in problem.known if k.op != "==")
    cone = all(is_form(poly) or is_manifest(poly, problem.signs) for poly in others)
    if linear and cone and 1 < len(problem.variables) == len(problem.signs):
        return homogenise(problem)
    return None
