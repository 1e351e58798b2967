"""The guarantee for a regression as a statement: the kind "radius". General rules prove it."""

import re
from dataclasses import dataclass
from fractions import Fraction

from flint import fmpq

from sosproof.kernel.display import between, bound
from sosproof.kernel.errors import require
from sosproof.kernel.numbers import rational
from sosproof.kernel.poly import Poly
from sosproof.kernel.proof import Checker, Step
from sosproof.kernel.statement import Dataset, Hypothesis, Relation, Statement
from sosproof.kernel.sums import total
from sosproof.kernel.verified import Content, Given, Verified


@dataclass(frozen=True)
class Rivals:
    """The linear models w, b whose mean squared residual on some h rows is at most `mse`."""

    h: int
    mse: Fraction
    intercept: bool

    @property
    def prediction(self) -> Poly:
        """⟨w, x[i]⟩ + b."""
        return total(Poly.var("w[k]") * Poly.var("x[i,k]"), "k") + Poly.var("b") * +self.intercept

    def coefficients(self, columns: int) -> list[tuple[Poly, Poly]]:
        """Each coefficient, b first, with the column that it multiplies."""
        slopes = [(Poly.var(f"w[{k}]"), Poly.var(f"x[i,{k}]")) for k in range(columns)]
        return [(Poly.var("b"), Poly.of(1))] * self.intercept + slopes

    def hypotheses(self, rows: int, kept: int) -> tuple[Hypothesis, ...]:
        """What holds on any `kept` of the rows, when a[i] marks the h rows of a rival.

        At most rows − h of them are unmarked, and their share of the squares is at most all.
        """
        a, residual = Poly.var("a[i]"), Poly.var("y[i]") - self.prediction
        return (
            Hypothesis(Relation(a * a - a, "=="), forall=("i",)),
            Hypothesis(Relation(fmpq(rows - self.h, kept) - total(1 - a, "i"))),
            Hypothesis(Relation(Poly.of(self.mse) * self.h / kept - total(a * residual**2, "i"))),
        )

    def squared_distance(self, model: tuple[Fraction, ...]) -> Poly:
        """The mean squared difference between a rival's predictions and the model's."""
        pairs = zip(self.coefficients(len(model) - self.intercept), model, strict=True)
        return total((self.prediction - Poly.sum(x * c for (_, x), c in pairs)) ** 2, "i")


@dataclass(frozen=True, eq=False)
class Radius(Content):
    """Every rival predicts within `radius` of `model` on the kept rows, and lies in the box.

    `kept` is a bitmap in hexadecimal. `model`, `lows` and `highs` have the intercept first.
    """

    data: tuple[Dataset, ...]
    rivals: Rivals
    kept: str
    model: tuple[Fraction, ...]
    radius: Fraction
    lows: tuple[Fraction, ...]
    highs: tuple[Fraction, ...]
    proofs: tuple[Step, ...]

    def check(self, given: Given) -> Verified:
        layout = [(dataset.name, dataset.sorts) for dataset in self.data]
        require(layout == [("x", "ik"), ("y", "i")], "the data must be x[i,k] and y[i]")
        require(re.fullmatch("(?:[0-9a-f]{2})++", self.kept), "the bitmap is not hexadecimal")
        data, rivals = given.bind(self.data).subset(bytes.fromhex(self.kept)), self.rivals
        (rows, columns), kept = self.data[0].shape, data.size("i")
        ws = [w for w, _ in rivals.coefficients(columns)]
        fits = len(ws) == len(self.model) == len(self.lows) == len(self.highs)
        require(fits and 0 < rivals.h <= rows, "the model or h does not fit the data")
        box = list(zip(self.lows, ws, self.highs, strict=True))
        ordered = all(low <= high for low, _, high in box)
        require(self.radius >= 0 and rivals.mse >= 0 and ordered, "a size or a width is negative")
        claims = [Poly.of(self.radius) ** 2 - rivals.squared_distance(self.model)]
        claims += [gap for low, w, high in box for gap in (w - low, -w + high)]
        statement = Statement(tuple(map(Relation, claims)), rivals.hypotheses(rows, kept))
        degree = Checker((), data).establish(statement, self.proofs)
        lines = [
            f"every linear model {'with' if rivals.intercept else 'without'} an intercept whose "
            f"mean squared residual on some {rivals.h} of the {rows} rows is at most "
            f"{bound(rivals.mse, upward=False)} predicts within {bound(self.radius, upward=True)} "
            f"of the certified model, in root mean square over {kept} listed rows",
            *(
                f"  {between(low, str(w), high)}, certified at {bound(value, upward=False)}"
                for (low, w, high), value in zip(box, self.model, strict=True)
            ),
            *(f"  where {dataset}" for dataset in self.data),
        ]
        parameters = {"rows": rows, "kept": kept, "model": self.model, **vars(rivals)}
        parameters["intervals"] = tuple(zip(self.lows, self.highs, strict=True))
        upper = rational(self.radius)
        return Verified("radius", ("\n".join(lines),), None, upper, parameters, degree)
