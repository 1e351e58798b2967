"""The gallery's examples run, and what they find is right."""

import math
import runpy
from itertools import product
from pathlib import Path

import numpy as np
import sympy
from scipy.integrate import solve_ivp

GALLERY = Path(__file__).parents[2] / "examples" / "gallery"


def example(name):
    return runpy.run_path(str(GALLERY / f"{name}.py"))


def test_trajectories_from_the_edge_of_the_region_converge():
    found = example("lyapunov")
    V = sympy.lambdify(sympy.symbols("x y"), found["V"].as_expr())
    for angle in np.linspace(0, math.pi, 6):
        start = np.array([math.cos(angle), math.sin(angle)])
        start *= math.sqrt(found["solution"].value / V(*start))
        path = solve_ivp(lambda _, z: [-z[1], z[0] + (z[0] ** 2 - 1) * z[1]], (0, 25), start)
        assert np.linalg.norm(start) > 0.8
        assert np.linalg.norm(path.y[:, -1]) < 1e-3


def test_max_cut_against_enumeration():
    found = example("max_cut")
    sides = np.array(list(product((0, 1), repeat=12)))
    best = sum(sides[:, i] != sides[:, j] for i, j in found["graph"].edges).max()
    assert max(found["sizes"]) <= best == -found["exact"].lower <= found["bound"]
    assert np.mean(found["sizes"]) >= 0.878 * found["bound"]


def test_theta_of_the_pentagon_and_the_petersen_graph():
    found = example("lovasz_theta")
    assert 5 < found["pentagon"] ** 2 < 5.00002
    assert found["petersen"] == 4


def test_the_best_constant_is_exact():
    found = example("best_constant")
    assert found["solution"].value == found["ceiling"] == 3
