"""Hypercontractivity of data: the rule "moment_bound" and the kind "hypercontractivity".

docs/format-data.md gives the proof. Every inequality in it is a sum of squares of degree 2k.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat, fmpz

from sosproof.kernel import limits
from sosproof.kernel.arrays import RUN
from sosproof.kernel.atoms import NAME, ROWS
from sosproof.kernel.data import Block, Data, table
from sosproof.kernel.display import between, decimal
from sosproof.kernel.errors import require
from sosproof.kernel.moments import MAP_ERROR, RoundedMap, forms, root_above
from sosproof.kernel.numbers import exact, fraction, rational
from sosproof.kernel.poly import Poly
from sosproof.kernel.proof import Checker, Fact, Step
from sosproof.kernel.statement import Dataset, Relation, Statement
from sosproof.kernel.sums import total
from sosproof.kernel.verified import Content, Given, Verified


@dataclass(frozen=True)
class LinearForm:
    """f[i] = constant + Σ ⟨symbol, family[i]⟩ over `symbols`, less its average if `center`."""

    symbols: dict[str, str] = field(default_factory=lambda: {"x": "v"})
    constant: str | None = None
    center: bool = False

    def poly(self, data: Data) -> Poly:
        """f[i], for families with the sorts `i`, or `i` and one other."""
        names = {*self.symbols.values(), *filter(None, [self.constant])}
        own = names.isdisjoint(data.arrays) and all(re.fullmatch(NAME, name) for name in names)
        require(self.symbols and own, "a linear form's coefficients must be symbols, and not data")
        f = Poly.var(self.constant) if self.constant else Poly()
        for family, symbol in self.symbols.items():
            first, k = (sorts := data.sorts.get(family, ""))[:1], sorts[1:]
            require(first == ROWS != k and len(k) < 2, f"{family} is not a column or a table")
            if k:
                f += total(Poly.var(f"{symbol}[{k}]") * Poly.var(f"{family}[i,{k}]"), k)
            else:
                f += Poly.var(symbol) * Poly.var(f"{family}[i]")
        return f - total(f, ROWS) if self.center else f


class Rows:
    """The vectors x with f = ⟨coefficients, x⟩: the 1 first, then the families by name."""

    def __init__(self, data: Data, form: LinearForm) -> None:
        self.data, self.count = data, data.size(ROWS)
        place, moments = data.second_moments
        used = [0] * bool(form.constant) + [place[c] for c in sorted(place) if c[0] in form.symbols]
        self.mix = fmpq_mat(moments.nrows(), len(used))  # x = (1, every column) · mix
        for n, column in enumerate(used):
            self.mix[column, n] += 1
            self.mix[0, n] -= moments[0, column] if form.center else 0
        self.gram = self.mix.transpose() * moments * self.mix * self.count  # Σ xxᵀ
        # No entry is above the length of its column, which is below 2^exponent.
        squares = (moments[j, j] * self.count for j in range(moments.nrows()))
        self.exponents = [(s.p.bit_length() - s.q.bit_length()) // 2 + 1 for s in squares]

    def gram_after(self, W: fmpq_mat) -> fmpq_mat:
        """Σ zzᵀ for z = xW."""
        fits = 0 < W.ncols() <= W.nrows() == self.gram.nrows()
        require(fits, "a linear map does not fit the data")
        return W.transpose() * self.gram * W

    def after(self, W: fmpq_mat, job: Callable[[Iterator[np.ndarray]], Any]) -> Callable[..., Any]:
        """`job` for a block, given its runs of rows xW, rounded to integers, as columns."""
        rounded = RoundedMap(self.mix * W, self.exponents)
        limits.spend(rounded.depth**2 * (self.count * W.nrows() // 64 + 1))
        return partial(_on_runs, job, rounded)

    def powers(self, W: fmpq_mat, k: int) -> np.ndarray:
        """`Forms.powers` of all the rows xW."""
        job, key = (
            partial(_powers, W.ncols(), k),
            ("powers", k, *map(str, (self.mix * W).entries())),
        )
        work = len(forms(W.ncols(), k).monomials) ** 2 * (1 + self.count // 20_000)
        return self.data.sum(self.after(W, job), key, work)


def _on_runs(job: Callable[..., Any], rounded: RoundedMap, _: int, block: Block) -> Any:
    z = table(block)
    return job(rounded(z[start : start + RUN]) for start in range(0, len(z), RUN))


def _powers(dimension: int, k: int, runs: Iterator[np.ndarray]) -> Any:
    return sum(map(forms(dimension, k).powers, runs))


def _power_sum(order: int, runs: Iterator[np.ndarray]) -> int:
    return sum((q.astype(object) ** order).sum() for q in runs)


def matrix(rows: tuple[tuple[Fraction, ...], ...]) -> fmpq_mat:
    """A stored matrix, in the kernel's own type."""
    require(len({*map(len, rows)}) == 1, "the rows of a matrix differ in length")
    return fmpq_mat([[*map(exact, row)] for row in rows])


@dataclass(frozen=True, eq=False)
class Evidence:
    """A whitening, and L with powers(u) + 2^shift·|Lᵀm(u)|² ≈ level·|u|^2k. Any L is sound."""

    whitening: tuple[tuple[Fraction, ...], ...]
    level: Fraction
    factor: np.ndarray
    shift: int

    def constant(self, rows: Rows, k: int) -> fmpq:
        """The κ that this shows."""
        W, N = matrix(self.whitening), rows.count
        S, r = rows.gram_after(W).tolist(), W.ncols()
        least = min(2 * row[n] - sum(map(abs, row)) for n, row in enumerate(S))  # Gershgorin
        spans = r == W.nrows() or r == rows.gram.rank()
        require(least > 0 and spans, "the whitening is not invertible on the span of the rows")
        basis = forms(r, k)
        side, level = len(basis.monomials), max(0, int(self.level))
        fits = self.factor.shape == (side, side) and self.factor.dtype == np.int64
        require(fits and 0 <= self.shift <= 128, "the factor does not fit the moments")
        limits.spend(side**2)
        squares = basis.squares(self.factor.astype(float)) << self.shift
        rest = rows.powers(W, k) + squares - level * basis.sphere
        # Each `top` is a number with (a sum of 2k-th powers) ≤ top·|u|^2k. Errors add by Minkowski.
        top = level + root_above(sum(-(-rest * rest // basis.multinomials)), 2)
        top = (root_above(top, 2) + root_above(N * r**k, 2)) ** 2 << 2 * basis.shift
        top = (root_above(top, 2 * k) + root_above(N * (MAP_ERROR**2 * r) ** k, 2 * k)) ** (2 * k)
        return N ** (k - 1) * top / least**k


@dataclass(frozen=True, eq=False)
class MomentBound(Step):
    """κ·(E f²)^k − E f^2k ≥ 0, in degree 2k = `order`, for a linear form f of the rows."""

    kappa: Fraction
    evidence: Evidence
    order: int = 4
    form: LinearForm = field(default_factory=LinearForm)

    def derive(self, checker: Checker) -> Fact:
        require(self.order in (4, 6), "the order of a moment bound is 4 or 6")
        f, k = self.form.poly(checker.data), self.order // 2
        rows = Rows(checker.data, self.form)
        shown = self.evidence.constant(rows, k)
        require(shown <= exact(self.kappa), "the evidence does not show so small a constant")
        claim = total(f**2, ROWS) ** k * self.kappa - total(f**self.order, ROWS)
        return Fact(frozenset(), Relation(claim), checker.degree(claim))


@dataclass(frozen=True, eq=False)
class Hypercontractivity(Content):
    """Bounds on the least κ with E⟨v,x⟩^2k ≤ κ·(E⟨v,x⟩²)^k for all v. `direction` is a bad v."""

    data: Dataset
    order: int
    center: bool
    upper: Fraction
    evidence: Evidence
    direction: tuple[Fraction, ...]

    def check(self, given: Given) -> Verified:
        require((self.data.name, self.data.sorts) == ("x", "ik"), "the data must be x[i,k]")
        data, order, k = given.bind([self.data]), self.order, self.order // 2
        form = LinearForm(center=self.center)
        fact = Checker((), data)(MomentBound(self.upper, self.evidence, order, form))
        rows, v = Rows(data, form), matrix((self.direction,)).transpose()
        require((squares := rows.gram_after(v)[0, 0]) > 0, "the direction is zero on every row")
        norm = fmpz(sum(data.map(rows.after(v, partial(_power_sum, order))))).root(order)
        norm = max(0, norm - MAP_ERROR * root_above(rows.count, order))  # Minkowski
        ratio = fraction(rows.count ** (k - 1) * norm**order / squares**k)
        lower, upper = max(Fraction(1), Fraction(decimal(ratio, False, 10))), rational(self.upper)
        f = "⟨v, x − E x⟩" if self.center else "⟨v,x⟩"
        text = between(lower, f"max over v of E{f}^{order} / (E{f}^2)^{k}", upper)
        return Verified(
            "hypercontractivity",
            (text, f"\n  by an SoS proof of degree {order}\n  where {self.data}"),
            lower=lower,
            upper=upper,
            parameters={"order": order, "center": self.center, "direction": self.direction},
            degree=fact.degree,
            statement=Statement((fact.relation,), data=(self.data,)),
        )
