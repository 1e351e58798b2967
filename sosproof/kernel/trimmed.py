"""Least trimmed squares as a statement: the kind "trimmed_optimum"."""

from dataclasses import dataclass, replace

from flint import fmpq

from sosproof.kernel.display import between
from sosproof.kernel.errors import require
from sosproof.kernel.kinds import Minimum
from sosproof.kernel.poly import Poly
from sosproof.kernel.statement import Hypothesis, Relation
from sosproof.kernel.sums import total
from sosproof.kernel.verified import Content, Given, Verified


def trimmed_program(rows: int, h: int, intercept: bool) -> tuple[set[Hypothesis], Poly]:
    """aᵢ² = aᵢ and E a ≥ h/N, and the objective E a·(y − ⟨w, x⟩ − b)²."""
    a = Poly.var("a[i]")
    residual = Poly.var("y[i]") - total(Poly.var("w[k]") * Poly.var("x[i,k]"), "k")
    if intercept:
        residual -= Poly.var("b")
    boolean = Hypothesis(Relation(a * a - a, "=="), forall=("i",))
    enough = Hypothesis(Relation(total(a, "i") - fmpq(h, rows)))
    return {boolean, enough}, total(a * residual**2, "i")


@dataclass(frozen=True, eq=False)
class TrimmedOptimum(Content):
    """A minimum whose program is exactly `trimmed_program`, on data x and y."""

    h: int
    intercept: bool
    minimum: Minimum

    def check(self, given: Given) -> Verified:
        setting = self.minimum.setting
        layout = [(dataset.name, dataset.sorts) for dataset in setting.data]
        require(layout == [("x", "ik"), ("y", "i")], "the data must be x[i,k] and y[i]")
        shown = self.minimum.check(given)
        rows = setting.data[0].shape[0]
        stated = {*setting.hypotheses}, self.minimum.objective
        same = stated == trimmed_program(rows, self.h, self.intercept)
        plain = not setting.definitions and not setting.constants
        require(same and plain and 0 < self.h <= rows, "the program is not least trimmed squares")
        quantity = f"(least sum of squared residuals over {self.h} rows) / {rows}"
        model = f"  for a linear model {'with' if self.intercept else 'without'} an intercept"
        bounds = between(shown.lower, quantity, shown.upper)
        text = "\n".join([bounds, model, *(f"  where {dataset}" for dataset in setting.data)])
        parameters = {"h": self.h, "rows": rows, "intercept": self.intercept}
        return replace(shown, kind="trimmed_optimum", pieces=(text,), parameters=parameters)
