"""`RowProgram`: an optimisation problem over the rows of a data set, stated as on paper."""

import math
import os
import re
from collections.abc import Mapping
from functools import partial, reduce
from numbers import Integral
from typing import Any

import numpy as np
from flint import fmpq

from sosproof.kernel import atoms, numbers, sums
from sosproof.kernel.arrays import floats
from sosproof.kernel.certificate import Certificate
from sosproof.kernel.data import Data
from sosproof.kernel.errors import InputError, LimitExceeded
from sosproof.kernel.kinds import Minimum
from sosproof.kernel.poly import Poly
from sosproof.kernel.statement import Hypothesis, Relation, Statement
from sosproof.kernel.verified import Content
from sosproof.programs.rows.engine import Engine
from sosproof.programs.rows.expressions import Comparison, Expression
from sosproof.programs.rows.forms import exact
from sosproof.programs.rows.results import RowPseudoExpectation, RowSolution
from sosproof.programs.rows.structure import Structure

DEFAULT_TIME_LIMIT = 120.0
MAX_VARIABLES = 40
MAX_ROW_VARIABLES = 4
_COLUMN_SORTS = "klmnopqrstuvwxyzabcdefghj"


class RowProgram:
    """A polynomial program with a few shared variables and Boolean variables on each row.

    The data are named arrays with one entry, or one row of entries, for each row. An expression in
    them stands for every row at once, until `mean` or `sum` is taken of it.

    Example:
        ```
        program = RowProgram(x=X, y=Y)
        x, y = program.data
        w = program.variable("w", len(x))
        a = program.row_variable("a")
        program.require(a**2 == a, program.mean(a) >= 0.9)
        program.minimize(program.mean(a * (y - w @ x) ** 2))
        program.solve().value(w)
        ```

    Attributes:
        data: The arrays as expressions, in the order in which they were passed.
        rows: How many rows the data have.
    """

    def __init__(self, **arrays: Any) -> None:
        self._names: set[str] = set()
        tables = {self._new_name(name): floats(a, name).copy() for name, a in arrays.items()}
        self.rows = _common_rows(tables)
        widths = dict.fromkeys(table.shape[1] for table in tables.values() if table.ndim == 2)
        if len(widths) > len(_COLUMN_SORTS):
            raise LimitExceeded(f"the tables have more than {len(_COLUMN_SORTS)} different widths")
        self._sorts = dict(zip(widths, _COLUMN_SORTS, strict=False))
        axes = {n: "i" + "".join(self._sorts[w] for w in t.shape[1:]) for n, t in tables.items()}
        self._data = Data(tables, axes)
        self._datasets = self._data.datasets
        self.data = tuple(self._family(f"{n}[i", *table.shape[1:]) for n, table in tables.items())
        self._variables: dict[str, Expression] = {}
        self._families: list[str] = []
        self._hypotheses: dict[Hypothesis, None] = {}
        self._objective: Poly | None = None

    def variable(self, name: str, size: int | None = None) -> Expression:
        """A real variable that all rows share, or a vector of `size` of them."""
        if size is not None and not (isinstance(size, Integral) and size > 0):
            raise InputError(f"the size of {name} must be a positive integer, not {size!r}")
        if len(self._shared()) + (size or 1) > MAX_VARIABLES:
            raise LimitExceeded(
                f"the count of shared variables is past the limit of {MAX_VARIABLES}"
            )
        self._variables[name] = self._family(self._new_name(name), size and int(size))
        return self._variables[name]

    def row_variable(self, name: str) -> Expression:
        """A variable for each row. The program must require it to be Boolean, as in `a**2 == a`."""
        if len(self._families) == MAX_ROW_VARIABLES:
            raise LimitExceeded(
                f"the count of row variables is past the limit of {MAX_ROW_VARIABLES}"
            )
        self._families.append(self._new_name(name))
        return self._family(f"{name}[i")

    def mean(self, expression: Any) -> Expression:
        """The average over the rows."""
        return Expression.of(expression).map(partial(sums.total, index=atoms.ROWS))

    def sum(self, expression: Any) -> Expression:
        """The sum over the rows."""
        return self.rows * self.mean(expression)

    def require(self, *constraints: Comparison) -> None:
        """Add constraints. One that is about a row is asked of every row.

        A bound on a count is rounded to a whole number of rows, which says the same of Booleans.
        """
        for constraint in constraints:
            if not isinstance(constraint, Comparison):
                raise InputError(
                    "a constraint compares the program's expressions with ==, <= or >=; "
                    f"got {constraint!r:.60}"
                )
            for relation in constraint.relations:
                scope = tuple(self._own(relation.poly).indices)
                self._hypotheses[Hypothesis(self._whole_count(relation), scope)] = None

    def minimize(self, objective: Any) -> None:
        """Set the objective, in place of any earlier one."""
        if isinstance(objective, Comparison):
            raise InputError("the objective is a comparison; constraints go to require()")
        poly = self._own(Expression.of(objective).poly)
        if poly.indices:
            raise InputError("the objective has a value for each row; take its mean() or sum()")
        self._objective = poly

    def solve(
        self,
        *,
        tol: Any = 0.01,
        time_limit: float | None = DEFAULT_TIME_LIMIT,
        branch: bool = True,
        degree: int | None = None,
        start: Mapping[str, Any] | None = None,
        solver: str | None = None,
    ) -> RowSolution:
        """Find a good point, and prove how far from optimal it can be.

        Args:
            tol: Stop once upper − lower ≤ tol·|upper|.
            time_limit: Seconds after which to return the best that is proved; None for no limit.
            branch: Whether to split on row variables while the relaxation leaves a larger gap.
            degree: The relaxation's degree in the shared variables. By default the lowest that
                holds the program is tried, and then the next.
            start: Values of the shared variables, by name, from which to search for a point.
            solver: A general SDP solver to use, such as "MOSEK", in place of the block-arrow one.
        """
        if not fmpq(1, 10**7) <= (tolerance := numbers.exact(tol, "tol")) < 1:
            raise InputError(f"tol is a relative gap, at least 1e-7 and below 1; got {tol}")
        engine = Engine(self._structure(), degree, partial(self._start, start), solver, time_limit)
        found = engine.bound(tolerance, branch)
        structure, point = engine.structure, engine.point
        values = structure.assignment(point)
        minimum = Minimum(
            Statement(hypotheses=tuple(self._hypotheses), data=self._datasets),
            structure.objective,
            None if found.lower is None else numbers.fraction(found.lower),
            found.steps,
            {atom: numbers.fraction(v) for atom, v in values.items()} if point.feasible else None,
        )
        certificate = lower = upper = None
        if found.steps or point.feasible:
            certificate = Certificate.checked(self._content(minimum), self._data)
            lower, upper = certificate.verified.lower, certificate.verified.upper
        return RowSolution(
            lower,
            upper,
            found.reason,
            found.nodes,
            certificate,
            found.pseudo_expectation,
            structure,
            values,
        )

    def relax(
        self,
        *,
        time_limit: float | None = DEFAULT_TIME_LIMIT,
        degree: int | None = None,
        start: Mapping[str, Any] | None = None,
        solver: str | None = None,
    ) -> RowPseudoExpectation:
        """The relaxation's optimal pseudo-expectation Ẽ, with no branching and no proof.

        `program.relax()(w)` is the estimate Ẽ[w]. The default degree is two above the lowest that
        holds the program, and the other arguments are those of `solve`.

        Raises:
            TimeoutError: If time runs out before the solver has any pseudo-expectation.
        """
        engine = Engine(self._structure(), degree, partial(self._start, start), solver, time_limit)
        return engine.relax()

    def write_sdpa(
        self,
        path: str | os.PathLike[str],
        *,
        time_limit: float | None = DEFAULT_TIME_LIMIT,
        degree: int | None = None,
        start: Mapping[str, Any] | None = None,
    ) -> None:
        """Write the SDP that `relax` solves, in SDPA format. Its optimum is the relaxation's value.

        The options are those of `relax`: the SDP is centred on a point, which is searched for.
        """
        from sosproof.solvers.arrow.general import negated_bound
        from sosproof.solvers.sdpa import write_sdpa

        engine = Engine(self._structure(), degree, partial(self._start, start), None, time_limit)
        relaxation = engine.relaxation()
        write_sdpa(negated_bound(relaxation.sdp(), float(1 / relaxation.gain)), path)

    def __str__(self) -> str:
        goal = "no objective" if self._objective is None else f"minimise {self._objective}"
        setting = Statement(hypotheses=tuple(self._hypotheses), data=self._datasets)
        return "\n".join([goal, *setting.context()])

    def _content(self, minimum: Minimum) -> Content:
        """What the certificate holds. A program that the kernel knows by name has its own kind."""
        return minimum

    def _shared(self) -> list[str]:
        return [min(entry.atoms) for v in self._variables.values() for entry in v.entries]

    def _structure(self) -> Structure:
        if self._objective is None:
            raise InputError("the program has no objective; call minimize() first")
        if not self._variables:
            raise InputError("the program has no shared variable; declare one with variable()")
        return Structure.find(
            self._data, self._shared(), self._families, self._hypotheses, self._objective
        )

    def _start(self, start: Mapping[str, Any] | None) -> np.ndarray | None:
        if start is None:
            return None
        if not isinstance(start, Mapping) or {*start} != {*self._variables}:
            raise InputError(f"start must map each of {', '.join(self._variables)} to its value")
        values = {name: floats(start[name], f"the start of {name}") for name in self._variables}
        for name, value in values.items():
            if (
                value.shape != (shape := self._variables[name].shape)
                or not np.isfinite(value).all()
            ):
                raise InputError(f"the start of {name} must be finite, with shape {shape}")
        return exact(np.hstack(list(values.values())))

    def _new_name(self, name: str) -> str:
        if not isinstance(name, str) or not re.fullmatch(atoms.NAME, name) or name == atoms.ROWS:
            raise InputError(f"{name!r} cannot be a name: use an identifier other than i")
        if name in self._names:
            raise InputError(f"the program already has something named {name}")
        self._names.add(name)
        return name

    def _family(self, head: str, size: int | None = None) -> Expression:
        """The expression for `name` or `name[i`, with one more index if it has a size."""
        by_row = "[" in head
        if size is None:
            return Expression([Poly.var(f"{head}]" if by_row else head)])
        pattern = head + ("," if by_row else "[") + "{}]"
        generic = Poly.var(pattern.format(self._sorts[size])) if size in self._sorts else None
        return Expression([Poly.var(pattern.format(k)) for k in range(size)], (size,), generic)

    def _own(self, poly: Poly) -> Poly:
        symbols = {symbol for symbol in poly.symbols if symbol[0] != "#"}
        if foreign := symbols - self._names:
            raise InputError(f"{min(foreign)} belongs to another program")
        return poly

    def _whole_count(self, relation: Relation) -> Relation:
        """Σ c·(a count of rows)/N + k ≥ 0, with k lowered to a value that the rest can cancel."""
        counts = {m: c for m, c in relation.poly.terms.items() if m}
        counting = all(len(m) == 1 and atoms.is_sum(m[0]) for m in counts)
        if (
            relation.op != ">="
            or not counting
            or not {*self._families} >= relation.poly.symbols > set()
        ):
            return relation
        denominator = math.lcm(*(int(c.q) for c in counts.values()))
        divisor = reduce(math.gcd, (abs(int(c * denominator)) for c in counts.values()))
        step = fmpq(divisor, denominator * self.rows)
        return Relation(Poly(counts) + (relation.poly.terms.get((), fmpq()) / step).floor() * step)


def _common_rows(tables: Mapping[str, np.ndarray]) -> int:
    if not tables:
        raise InputError("a program needs data, passed by name as in RowProgram(x=X, y=y)")
    for name, table in tables.items():
        if table.ndim not in (1, 2) or not table.size:
            raise InputError(
                f"{name} must be a non-empty column or table; its shape is {table.shape}"
            )
    if len(lengths := {len(table) for table in tables.values()}) > 1:
        counts = ", ".join(f"{name} has {len(table)}" for name, table in tables.items())
        raise InputError(f"the arrays must have equally many rows, but {counts}")
    return lengths.pop()
