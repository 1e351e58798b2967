"""Names and an order that depend on a problem's structure alone, so that its status does too."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from sosproof.algebra.rewriting import graded
from sosproof.kernel.poly import Poly
from sosproof.kernel.statement import SIGNS, Hypothesis, Relation, Statement
from sosproof.search.problem import Problem, Reduced, variables_of
from sosproof.search.reductions.frames import Frame

_MOST_WORK = 150_000  # visits to a term; past it, ties go by name


def canonical_names(
    tagged: Sequence[tuple[int, Relation]], colours: Mapping[str, int] | None = None
) -> dict[str, str]:
    """A name for each atom, by colour refinement. Atoms of a higher given colour come later."""
    atoms = variables_of(relation.poly for _, relation in tagged)
    polys = [
        (
            hash((tag, list(SIGNS).index(relation.op))),
            [(m, hash((int(c.p) * 2, int(c.q)))) for m, c in relation.poly.terms.items()],
        )
        for tag, relation in tagged
    ]
    colour = _ranks({atom: (colours or {}).get(atom, 0) for atom in atoms})
    size = sum(len(terms) for _, terms in polys)
    for _ in range(max(3, _MOST_WORK // (size + 1))):
        if (count := len(set(colour.values()))) == len(atoms):
            break
        colour = _refined(polys, colour)
        if len(set(colour.values())) == count:  # those still tied are, almost always, symmetric
            tied = min(c for c, members in Counter(colour.values()).items() if members > 1)
            chosen = next(atom for atom in atoms if colour[atom] == tied)
            colour = _ranks({atom: (colour[atom], atom != chosen) for atom in atoms})
    width = len(str(len(atoms)))
    return {atom: f"v{n:0{width}}" for n, atom in enumerate(sorted(atoms, key=colour.__getitem__))}


def _refined(
    polys: Sequence[tuple[int, list[tuple[tuple[str, ...], int]]]], colour: dict[str, int]
) -> dict[str, int]:
    roles: dict[str, list[int]] = {atom: [] for atom in colour}
    for tag, terms in polys:
        shapes = [hash((c, *sorted([colour[atom] for atom in m]))) for m, c in terms]
        whole = hash((tag, *sorted(shapes)))
        for (monomial, _), shape in zip(terms, shapes, strict=True):
            for atom in set(monomial):
                roles[atom].append(hash((whole, shape, monomial.count(atom))))
    return _ranks({atom: (colour[atom], sorted(roles[atom])) for atom in colour})


def _ranks(keys: Mapping[str, object]) -> dict[str, int]:
    ordered = sorted(keys, key=keys.__getitem__)  # type: ignore[arg-type]
    ranks: dict[str, int] = {}
    for n, atom in enumerate(ordered):
        same = n and keys[atom] == keys[ordered[n - 1]]
        ranks[atom] = ranks[ordered[n - 1]] if same else n
    return ranks


def in_order(poly: Poly) -> Poly:
    """The same polynomial, with its terms listed in one fixed order."""
    return Poly({m: poly.terms[m] for m in sorted(poly.terms, key=graded)})


def _key(relation: Relation) -> tuple[object, ...]:
    terms = sorted(relation.poly.terms.items())
    return relation.poly.size()[0], len(terms), relation.op, terms


def canonical_problem(problem: Problem) -> Reduced:
    """The problem renamed and sorted. Cases that differ by a permutation become equal."""
    names = canonical_names([(0, problem.goal), *((1, k.relation) for k in problem.known)])
    renamed = Frame.renaming(problem.known, names).reduced(problem)
    goal = Relation(in_order(renamed.problem.goal.poly), problem.goal.op)
    known = sorted(renamed.problem.known, key=lambda k: _key(k.relation))
    known = [replace(k, relation=Relation(in_order(k.poly), k.op)) for k in known]
    return Reduced(Problem(goal, tuple(known), renamed.problem.origin), renamed.lift)


def canonical_statement(
    statement: Statement, colours: Mapping[str, int] | None = None
) -> tuple[Statement, dict[str, str]]:
    """The statement renamed and sorted, and each atom's new name. The claims keep their order."""
    colours = dict(colours or {})
    for d in statement.definitions:  # a defined variable comes after those that it uses
        colours[d.name] = 1 + max((colours.get(a, 0) for a in variables_of(d.arguments)), default=0)
    tagged = [(0, claim) for claim in statement.claims]
    tagged += [(1, h.relation) for h in statement.hypotheses]
    tagged += [(2, relation) for d in statement.definitions for relation in d.relations]
    names = canonical_names(tagged, colours)
    rename = Frame.renaming((), names).forward

    def restated(relations: Iterable[Relation]) -> list[Relation]:
        return [Relation(in_order(rename(r.poly)), r.op) for r in relations]

    hypotheses = sorted(restated(h.relation for h in statement.hypotheses), key=_key)
    definitions = [
        replace(d, name=names[d.name], arguments=tuple(in_order(rename(p)) for p in d.arguments))
        for d in statement.definitions
    ]
    renamed = Statement(
        tuple(restated(statement.claims)),
        tuple(map(Hypothesis, hypotheses)),
        tuple(sorted(definitions, key=lambda d: d.name)),
    )
    return renamed, names
