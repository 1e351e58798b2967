"""A box that holds a solution of some equalities, by the Poincaré–Miranda theorem.

It bounds a minimum from above where the hypotheses have no rational point, as x² = 2 has none.
"""

from collections.abc import Mapping, Sequence
from fractions import Fraction

from flint import fmpq

from sosproof.kernel import limits
from sosproof.kernel.display import brief
from sosproof.kernel.errors import InvalidCertificate, require
from sosproof.kernel.poly import Monomial, Poly
from sosproof.kernel.statement import SIGNS, Statement
from sosproof.kernel.witness import Interval, signs_within


class Box:
    """The points `centre` + Σ tₖ·`directions`[k] with |tₖ| ≤ 1, one of which satisfies `setting`.

    The k-th equality changes sign between the faces tₖ = ±1, so all of them vanish at one point.
    The other hypotheses hold on the whole box. Defined names are coordinates like any other.
    """

    def __init__(
        self,
        setting: Statement,
        centre: Mapping[str, Fraction],
        directions: Sequence[Mapping[str, Fraction]],
    ) -> None:
        flat = not setting.data and all(not h.forall and h.degree is None for h in setting.given)
        require(flat, "a box is for a setting with no data and no schema")
        relations = [h.relation for h in setting.given]
        equalities = [r for r in relations if r.op == "=="]
        require(len(equalities) == len(directions), "a box has one direction for each equality")
        sides = [(f"~{k}",) for k in range(len(directions))]  # no statement has such an atom
        self._images: dict[str, dict[Monomial, Fraction]] = {a: {(): v} for a, v in centre.items()}
        for side, direction in zip(sides, directions, strict=True):
            require(direction.keys() <= centre.keys(), "a direction moves an atom with no value")
            for atom, value in direction.items():
                self._images[atom][side] = value
        for side, equality in zip(sides, equalities, strict=True):
            sizes = {m: abs(c) for m, c in self._on_box(equality.poly).terms.items()}
            if sizes.pop(side, 0) < sum(sizes.values()):
                raise InvalidCertificate(f"the box is not shown to cross {brief(equality)}")
        for relation in (r for r in relations if r.op != "=="):
            if not signs_within(self.enclose(relation.poly)) <= SIGNS[relation.op]:
                raise InvalidCertificate(f"the box does not satisfy {brief(relation)}")

    def enclose(self, poly: Poly) -> Interval:
        """Bounds on the values in the box."""
        terms = self._on_box(poly).terms
        middle, spread = terms.get((), fmpq()), sum(abs(c) for m, c in terms.items() if m)
        return middle - spread, middle + spread

    def _on_box(self, poly: Poly) -> Poly:
        for atom in poly.atoms:
            require(atom in self._images and atom[0] not in "{#", f"{atom} has no value")
            limits.spend(len(self._images[atom]))
        return poly.map(lambda atom: Poly(self._images[atom]))
