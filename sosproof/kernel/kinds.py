"""The kinds of certificate that any statement can have."""

from dataclasses import dataclass, replace
from fractions import Fraction

from sosproof.kernel.box import Box
from sosproof.kernel.display import between
from sosproof.kernel.errors import require
from sosproof.kernel.numbers import exact, rational
from sosproof.kernel.poly import Poly
from sosproof.kernel.proof import UNBOUNDED, Checker, Step
from sosproof.kernel.registry import KINDS, registered
from sosproof.kernel.statement import SIGNS, Relation, Statement
from sosproof.kernel.verified import Content, Given, Verified
from sosproof.kernel.witness import Witness


def turnstile(degree: float) -> str:
    """⊢ with the degree as a subscript; alone, it claims no degree."""
    subscripts = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
    return "⊢" if degree == UNBOUNDED else f"⊢{int(degree)}".translate(subscripts)


@dataclass(frozen=True, eq=False)
class Inequality(Content):
    """A statement is true: one proof for each of `statement.goals()`."""

    statement: Statement
    proofs: tuple[Step, ...]

    def check(self, given: Given) -> Verified:
        statement = self.statement
        require(statement.claims, "the statement claims nothing")
        data = given.bind(statement.data) if statement.data else None
        degree = Checker(statement.constants, data).establish(statement, self.proofs)
        pieces = turnstile(degree), " ", statement
        return Verified("inequality", pieces, degree=degree, statement=statement)


@dataclass(frozen=True, eq=False)
class Theorem(Inequality):
    """A named statement is true, and has a proof of at most the stated degree."""

    name: str
    degree: int | None = None

    def check(self, given: Given) -> Verified:
        shown = super().check(given)
        low_enough = self.degree is None or (shown.degree or 0) <= self.degree
        require(low_enough, f"{self.name} is proved in degree {shown.degree}, not {self.degree}")
        claims = " and ".join(map(str, self.statement.claims))
        conclusion = f"  {turnstile(shown.degree or 0)} {claims}"
        text = "\n".join([f"theorem {self.name}", *self.statement.context(), conclusion])
        return replace(shown, kind="theorem", pieces=(text,), parameters={"name": self.name})


@dataclass(frozen=True, eq=False)
class Counterexample(Content):
    """A statement is false: at `point` its hypotheses hold and a claim fails."""

    statement: Statement
    point: dict[str, Fraction]

    def check(self, given: Given) -> Verified:
        statement = self.statement
        data = given.bind(statement.data) if statement.data else None
        witness = Witness(statement, self.point, data)
        fails = any(witness.signs(c.poly).isdisjoint(SIGNS[c.op]) for c in statement.claims)
        require(fails, "the claim does not fail at the point")
        at = ", ".join(f"{atom} = {exact(value)}" for atom, value in self.point.items())
        text = f"FALSE{' at ' if at else ''}{at}: {statement}"
        return Verified("counterexample", (text,), parameters=dict(self.point), statement=statement)


@dataclass(frozen=True, eq=False)
class Minimum(Content):
    """Bounds on the infimum of `objective` under the hypotheses of `setting`.

    `proofs` show the goals of `claim`, and `point` attains the upper bound. Either may be absent.
    With `directions`, some point of the `Box` around `point` attains it.
    """

    setting: Statement
    objective: Poly
    lower: Fraction | None = None
    proofs: tuple[Step, ...] = ()
    point: dict[str, Fraction] | None = None
    directions: tuple[dict[str, Fraction], ...] = ()

    @property
    def claim(self) -> Statement:
        """The setting with the claim objective − lower ≥ 0, if there is a lower bound."""
        claims = () if self.lower is None else (Relation(self.objective - self.lower),)
        return replace(self.setting, claims=claims)

    def check(self, given: Given) -> Verified:
        require(not self.setting.claims, "the setting of a minimum has no claims of its own")
        require(self.lower is not None or self.point is not None, "no bound is stated")
        statement, degree = self.claim, None
        data = given.bind(statement.data) if statement.data else None
        lower = upper = None
        if self.lower is not None:
            degree = Checker(statement.constants, data).establish(statement, self.proofs)
            lower = rational(self.lower)
        if self.point is not None:
            attained = replace(statement, claims=(Relation(self.objective),))
            where: Box | Witness
            if self.directions:
                where = Box(attained, self.point, self.directions)
            else:
                where = Witness(attained, self.point, data)
            upper = rational(where.enclose(self.objective)[1])
        return Verified(
            "minimum",
            (
                between(lower, "inf (", None),
                self.objective,
                between(None, ")", upper),
                self.setting,
            ),
            lower=lower,
            upper=upper,
            degree=degree,
            statement=statement,
            objective=self.objective,
        )


@dataclass(frozen=True, eq=False)
class All(Content):
    """Several certificates in one file, each checked on its own."""

    parts: tuple[Content, ...]

    def check(self, given: Given) -> Verified:
        flat = all(registered(part, KINDS) != "all" for part in self.parts)
        require(self.parts and flat, "a collection holds certificates, and no other collection")
        parts = tuple(part.check(given) for part in self.parts)
        degree = max((part.degree for part in parts if part.degree is not None), default=None)
        return Verified("all", ("\n".join(map(str, parts)),), degree=degree, parts=parts)
