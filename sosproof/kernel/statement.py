"""What can be stated: relations, hypotheses, definitions, and claims that follow from them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

from sosproof.kernel import atoms, display, limits
from sosproof.kernel.errors import InvalidCertificate, require
from sosproof.kernel.poly import Poly

SIGNS = {"==": {0}, ">=": {0, 1}, ">": {1}, "!=": {-1, 1}}


@dataclass(frozen=True)
class Relation:
    """`poly op 0`, with op one of ==, >=, > and !=."""

    poly: Poly
    op: str = ">="

    def __post_init__(self) -> None:
        require(self.op in SIGNS, f"{self.op!r} is not one of {', '.join(SIGNS)}")

    def __str__(self) -> str:
        return "False" if self == FALSE else display.relation(self.poly.terms, self.op)


FALSE = Relation(Poly.of(-1))


@dataclass(frozen=True)
class Hypothesis:
    """A relation assumed for all values of the symbols and indices in `forall`.

    With `degree`, it is assumed to have an SoS proof of that degree, not merely to be true.
    """

    relation: Relation
    forall: tuple[str, ...] = ()
    degree: int | None = None
    name: str = field(default="", compare=False)

    def __post_init__(self) -> None:
        named = all(re.fullmatch(atoms.NAME, name) for name in self.forall)
        require(named, "only symbols and indices can be quantified")

    @cached_property
    def free(self) -> set[str]:
        """The symbols and indices that the hypothesis constrains."""
        return self.relation.poly.names - {*self.forall}

    def __str__(self) -> str:
        quoted = repr(self.name) if ")" in self.name else self.name
        label = f"({quoted}) " if self.name else ""
        scope = f"for all {', '.join(self.forall)}: " if self.forall else ""
        proof = "" if self.degree is None else f", by an SoS proof of degree {self.degree}"
        return f"{label}{scope}{self.relation}{proof}"


@dataclass(frozen=True)
class Definition:
    """A new scalar: `inv`, `abs` or `order`-th `root` of one argument; `min` or `max` of two."""

    name: str
    function: str
    arguments: tuple[Poly, ...]
    order: int = 2

    def __post_init__(self) -> None:
        arity = {"inv": 1, "abs": 1, "root": 1, "min": 2, "max": 2}.get(self.function)
        require(arity == len(self.arguments), f"{self.function} is unknown, or has other arguments")
        require(re.fullmatch(atoms.NAME, self.name), f"{self.name} is not a symbol")
        require(self.name not in self.uses, f"{self.name} is defined by itself")
        require(2 <= self.order <= limits.DEGREE, "the order of a root is out of range")

    @cached_property
    def uses(self) -> set[str]:
        """The names in the arguments."""
        return set().union(*(argument.names for argument in self.arguments))

    @property
    def domain(self) -> Relation | None:
        """What must hold for the value to exist."""
        op = {"inv": "!=", "root": ">="}.get(self.function)
        return Relation(self.arguments[0], op) if op else None

    @cached_property
    def relations(self) -> tuple[Relation, ...]:
        """What holds of the value when it exists. The equality comes first."""
        s, p = Poly.var(self.name), self.arguments[0]
        if self.function == "inv":
            return (Relation(s * p - 1, "=="),)
        if self.function == "root":
            return Relation(s**self.order - p, "=="), Relation(s)
        q = -p if self.function == "abs" else self.arguments[1]
        gaps = (p - s, q - s) if self.function == "min" else (s - p, s - q)
        return Relation(gaps[0] * gaps[1], "=="), *map(Relation, gaps)

    def __str__(self) -> str:
        arguments = ", ".join(map(str, self.arguments))
        root = "sqrt({})" if self.order == 2 else f"({{}})**(1/{self.order})"
        form = {"inv": "1/({})", "root": root}.get(self.function, self.function + "({})")
        return f"{self.name} = {form.format(arguments)}"


@dataclass(frozen=True)
class Dataset:
    """An array that a statement is about: its family's name, a sort for each axis, its digest."""

    name: str
    sorts: str
    shape: tuple[int, ...]
    digest: str

    @property
    def entry(self) -> atoms.Entry:
        """A general entry, such as x[i,k]."""
        return atoms.Entry(self.name, tuple(self.sorts))

    def __str__(self) -> str:
        shape = " × ".join(map(str, self.shape)) or "scalar"
        return f"{self.entry} is the {shape} array with digest {self.digest[:16]}"


@dataclass(frozen=True)
class Statement:
    """Wherever the hypotheses hold over the reals, each definition exists and each claim holds.

    `constants`, and the data, have degree 0. Every other symbol is a variable of degree 1.
    """

    claims: tuple[Relation, ...] = ()
    hypotheses: tuple[Hypothesis, ...] = ()
    definitions: tuple[Definition, ...] = ()
    constants: tuple[str, ...] = ()
    data: tuple[Dataset, ...] = ()

    def __post_init__(self) -> None:
        taken = {dataset.name for dataset in self.data}
        constants = taken.union(self.constants)
        for definition in self.definitions:
            require(definition.name not in taken, f"{definition.name} is not a new name")
            varies = any(argument.degree(constants) for argument in definition.arguments)
            require(not (varies and definition.name in constants), f"{definition.name} varies")
            taken |= {definition.name, *definition.uses}
        # A defined scalar has one value, which would not follow a quantified name.
        if bound := taken.intersection(name for h in self.hypotheses for name in h.forall):
            raise InvalidCertificate(f"{min(bound)} is quantified, but is data or in a definition")
        self._require_one_sort_a_slot()

    def _require_one_sort_a_slot(self) -> None:
        """Otherwise ⟨y,y⟩ or E y could run over a part of y."""
        polys = [r.poly for r in self.claims] + [h.relation.poly for h in self.hypotheses]
        polys += [argument for d in self.definitions for argument in d.arguments]
        limits.spend(sum(len(p.terms) * (1 + p.size()[0] // 8) for p in polys))
        indexed = (atom for atom in set().union(*(p.atoms for p in polys)) if "[" in atom)
        entries = [dataset.entry for dataset in self.data]
        sorts: dict[tuple[str, int], str] = {}
        for name, indices in chain(entries, *map(atoms.entries, indexed)):
            for slot, index in enumerate(indices):
                fits = index.isdigit() or sorts.setdefault((name, slot), index[0]) == index[0]
                require(fits, f"{name} has indices of two sorts in one slot")

    @property
    def given(self) -> tuple[Hypothesis, ...]:
        """The hypotheses, then what the definitions say: all that a claim's proof may assume."""
        defining = (Hypothesis(r) for d in self.definitions for r in d.relations)
        return *self.hypotheses, *defining

    @property
    def variables(self) -> list[str]:
        """The atoms that occur, without the defined ones."""
        polys = [r.poly for r in self.claims] + [h.relation.poly for h in self.given]
        return sorted(set().union(*(p.atoms for p in polys)) - {d.name for d in self.definitions})

    def goals(self) -> Iterator[tuple[Relation, tuple[Hypothesis, ...]]]:
        """What a proof must show, and from what: each definition's domain, then each claim."""
        known = tuple(self.hypotheses)
        for definition in self.definitions:
            limits.spend(len(known))
            if definition.domain is not None:
                yield definition.domain, known
            known += tuple(map(Hypothesis, definition.relations))
        for claim in self.claims:
            limits.spend(len(known))
            yield claim, known

    def context(self) -> list[str]:
        """The lines that follow the claims in print."""
        lines = [f"  given {hypothesis}" for hypothesis in self.hypotheses]
        lines += [f"  where {part}" for part in (*self.definitions, *self.data)]
        if self.constants:
            verb = "have" if self.constants[1:] else "has"
            lines.append(f"  where {', '.join(self.constants)} {verb} degree 0")
        return lines

    def __str__(self) -> str:
        return "\n".join([" and ".join(map(str, self.claims)), *self.context()])
