"""SoS programs return exact values whose constraints the kernel has checked."""

import math
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
import sympy

import sosproof as sos
from benchmarks.problems import dense_quartic
from sosproof.algebra.convert import to_statement


def with_scalars(names):
    program = sos.SOSProgram()
    return program, *map(program.scalar, names.split())


def reloaded(solution):
    return sos.verify(sos.Certificate.loads(solution.certificate.dumps()))


def test_a_rational_optimum_is_exact_and_has_its_dual():
    program, t = with_scalars("t")
    constraint = program.require_sos("x**2 + x*y + y**2 + x + 9" - t)
    program.maximize(3 * t + 1)
    solution = program.solve()
    assert (solution.status, solution[t], solution.value) == ("optimal", Fraction(26, 3), 27)
    (part,) = reloaded(solution).parts
    assert str(part.statement) == "x**2 + x*y + y**2 + x + 1/3 >= 0"
    mean = solution.pseudo_expectation(constraint).mean
    assert mean == pytest.approx({"x": -2 / 3, "y": 1 / 3}, abs=1e-4)


def test_an_irrational_optimum_is_approached_from_the_feasible_side():
    program, c = with_scalars("c")
    program.require("x + y <= c", assume="x**2 + y**2 <= 1")
    program.minimize(c)
    solution = program.solve()
    assert solution.status == "optimal"
    assert 2 < solution[c] ** 2 < 2 + 1e-5


def test_a_large_program_agrees_with_minimize():
    program, t = with_scalars("t")
    program.require_sos(-t + dense_quartic(6, 1))
    program.maximize(t)
    solution = program.solve()
    assert solution.status == "optimal"
    assert solution.value == pytest.approx(sos.minimize(dense_quartic(6, 1)).upper, rel=1e-6)


def test_a_product_of_unknowns_is_refused():
    program, a = with_scalars("a")
    with pytest.raises(sos.InputError, match="not affine in a"):
        program.require_sos("(a + d**2)**2")
    with pytest.raises(sos.InputError, match="not affine"):
        program.require("x >= 0", assume=["x >= a"])
    with pytest.raises(sos.InputError, match="not affine in V and a"):
        program.require_sos(program.polynomial("V", "x", 2) * a)


@pytest.mark.parametrize("expression", ["s*x**2 - y**2", "s*(x + y)**2 - (x - y)**2"])
@pytest.mark.parametrize("objective", [0, "s"])
def test_infeasible_is_a_status(expression, objective):
    program, s = with_scalars("s")
    program.require_sos(expression)
    program.minimize(objective)
    solution = program.solve()
    assert solution.certificate is None
    assert solution.status == "infeasible"
    with pytest.raises(sos.InputError, match="infeasible"):
        solution[s]


def test_unbounded_is_a_status():
    program, s = with_scalars("s")
    program.require_sos("s*x**2 + x + 1")
    program.maximize(s)
    solution = program.solve()
    assert solution.status == "unbounded"
    assert solution[s] >= Fraction(1, 4)


def test_a_lyapunov_function_passes_an_independent_check():
    program = sos.SOSProgram()
    x, y = program.variables("x y")
    V = program.polynomial("V", [x, y], 4, min_degree=2)
    program.require("V >= x**2 + y**2")
    program.require(V.diff(x) * (-x + (1 + x) * y) + V.diff(y) * (-(1 + x) * x) <= 0)
    found = program.solve()[V].as_expr()
    a, b = sympy.symbols("x y")
    rate = found.diff(a) * (-a + (1 + a) * b) - found.diff(b) * (1 + a) * a
    points = np.random.default_rng(0).normal(size=(2, 500)) * 3
    assert sympy.lambdify((a, b), rate)(*points).max() <= 1e-9
    assert (sympy.lambdify((a, b), found)(*points) >= np.square(points).sum(axis=0) - 1e-9).all()


def test_best_approximation_is_chebyshevs():
    program, error = with_scalars("error")
    p = program.polynomial("p", "x", 3)
    program.require("-error <= x**4 - p <= error", assume="-1 <= x <= 1")
    program.minimize(error)
    solution = program.solve()
    assert solution.value == Fraction(1, 8)
    assert solution.values["p"] == "x**2 - 1/8"
    assert solution[p.integrate("x", 0, 1)] == Fraction(1, 3) - Fraction(1, 8)


def test_explicit_multipliers_and_identities():
    program, t = with_scalars("t")
    s, r = (program.sos_polynomial(name, "x", degree) for name, degree in (("s", 2), ("r", 4)))
    program.require("x**3 - 3*x" - t == r + s * "4 - x**2")
    program.maximize(t)
    solution = program.solve()
    assert solution[t] == -2
    assert solution["r + s*(4 - x**2)"] == "x**3 - 3*x + 2"


def test_an_equation_holds_modulo_the_hypotheses():
    program, a, b = with_scalars("a b")
    program.require("x**3 == a*x + b", assume="x**2 == x + 1")
    solution = program.solve()
    assert (solution[a], solution[b]) == (2, 1)


def test_a_constant_matrix_gives_its_least_eigenvalue():
    matrix = np.array([[2, 1, 0], [1, 3, -1], [0, -1, 5]])
    program, t = with_scalars("t")
    program.require_sos_matrix(matrix - t * np.eye(3))
    program.maximize(t)
    assert program.solve().value == pytest.approx(np.linalg.eigvalsh(matrix)[0], rel=1e-6)


def test_a_matrix_on_a_set_from_sympy():
    v, t = sympy.symbols("v t")
    program, _ = with_scalars("t")
    program.require_sos_matrix(sympy.Matrix([[t, v], [v, t]]), assume=[v**2 <= 4])
    program.minimize(t)
    assert program.solve()[t] == 2
    with pytest.raises(sos.InputError, match="symmetric"):
        program.require_sos_matrix([[1, 2], [3, 4]])


def test_an_unknown_matrix_solves_the_lyapunov_equation():
    A, program = np.array([[0, 1], [-2, -3]]), sos.SOSProgram()
    P = program.matrix("P", 2)
    program.require_sos_matrix(-(A.T @ P + P @ A) - np.eye(2))
    program.minimize(np.trace(P))
    solution = program.solve()
    assert (A.T @ solution[P] + solution["P"] @ A == -np.eye(2)).all()
    assert "P = [[5/4, 1/4], [1/4, 1/4]]" in str(solution)
    model = program.to_cvxpy()
    cp.Problem(model.objective, model.constraints).solve(solver="CLARABEL")
    assert model[P].value == pytest.approx(solution[P].astype(float), abs=1e-5)


def test_calculus_agrees_with_sympy():
    program, a = with_scalars("a")
    x, y = program.variables("x y")
    p, symbols = a * x**3 * y + (x - 2 * y) ** 2, sympy.symbols("x y")
    hessian = sympy.Matrix([[entry.as_expr() for entry in row] for row in p.hessian([x, y])])
    assert hessian == sympy.hessian(p.as_expr(), symbols).expand()
    assert sum(m * c for m, c in p.coefficients("x y").items()) == p
    assert (p.coefficients("x y")[x**3 * y], p.degree("x y"), p.degree(y)) == (a, 4, 2)
    assert float(p.subs({a: 1, x: 2, y: "1/2"})) == 5


@pytest.mark.parametrize("low", [1, 1000])
def test_the_certificate_and_the_dual_are_in_the_users_variables(low):
    program, t = with_scalars("t")
    p = program.variables("x")[0] ** 2 + "(y - 3)**2"
    constraint = program.require(p >= t, assume=f"{low} <= x <= {low + 1}")
    program.maximize(5 * t)
    solution = program.solve()
    assert (solution.status, solution[t]) == ("optimal", low**2)
    multipliers, (z, Q) = solution.multipliers(constraint), solution.gram(constraint)
    assert z @ Q @ z == multipliers[()]
    assert np.linalg.eigvalsh(Q.astype(float))[0] >= -1e-9
    sides = {name: to_statement(name).claims[0].poly for key in multipliers for name in key}
    assert (
        sum(math.prod(map(sides.get, key), start=m) for key, m in multipliers.items()) == p - low**2
    )
    assert solution.dual(constraint) == pytest.approx(5, rel=1e-5)
    assert solution.pseudo_expectation(constraint).mean == pytest.approx(
        {"x": low, "y": 3}, abs=1e-2
    )


def test_duals_of_a_linear_program():
    program, a, b = with_scalars("a b")
    rows = [program.require(c) for c in (a + 2 * b <= 40, 3 * a + b <= 60, a >= 0)]
    program.maximize(2 * a + 3 * b)
    solution = program.solve()
    assert [*map(solution.dual, rows)] == pytest.approx([7 / 5, 1 / 5, 0], abs=1e-6)


def test_an_optimum_that_is_not_attained_is_not_called_optimal():
    program, t, s = with_scalars("t s")
    program.require_sos_matrix([[t, 1], [1, s]])
    program.minimize(t)
    solution = program.solve()
    assert solution[t] * solution[s] >= 1
    assert solution.status == "feasible" or solution.value < 1e-8


@pytest.mark.parametrize("solver", ["CLARABEL", "SCS"])
def test_a_cvxpy_solution_is_rounded_and_checked(solver):
    program, a, b = with_scalars("a b")
    program.require_sos("x**4 + a*x + b")
    model = program.to_cvxpy()
    distance = cp.norm(cp.hstack([model[a] - 4, model[b]]))
    with pytest.raises(sos.InputError, match="no solution yet"):
        model.round()
    problem = cp.Problem(cp.Minimize(distance), model.constraints)
    problem.solve(solver=solver)
    solution = model.round()
    assert reloaded(solution).kind == "all"
    assert 256 * solution[b] ** 3 >= 27 * solution[a] ** 4  # the discriminant
    assert math.hypot(solution[a] - 4, solution[b]) == pytest.approx(problem.value, abs=2e-3)


def test_a_simple_cvxpy_optimum_comes_back_exactly():
    program, t = with_scalars("t")
    program.require_sos("x**4 - 2*x**2 + 1/3 - t")
    program.maximize(t)
    model = program.to_cvxpy()
    cp.Problem(model.objective, model.constraints).solve(solver="CLARABEL")
    assert model.round().value == Fraction(-2, 3)


def test_misuse_is_named(tmp_path):
    program, t = with_scalars("t")
    with pytest.raises(sos.InputError, match="no constraint"):
        program.solve()
    program.require("x**2 + z >= t", assume="z >= 0")
    for misuse, cause in [
        (lambda: program.scalar("z"), "already in use"),
        (lambda: program.minimize("t + x"), "depends on a variable"),
        (lambda: program.require("t > 0"), "1/1000"),
        (lambda: program.require(0 <= t <= 1), "on its own"),
        (lambda: program.require(program.matrix("M", 2) == np.eye(2)), "one by one"),
        (lambda: program.require_sos("M + x**2"), "a matrix stands"),
        (lambda: program.require_sos("M[7] + x**2"), "not one of"),
        (lambda: program.require("1/x >= t"), "not polynomial"),
        (lambda: program.polynomial("p", "a b c d e f g h", 40), "limit"),
    ]:
        with pytest.raises(sos.InputError, match=cause):
            misuse()
    assert program.solve(time_limit=0).status == "undecided"
    program.write_sdpa(tmp_path / "program.dat-s")
    assert (tmp_path / "program.dat-s").read_text().split()[0].isdigit()
