"""Whatever is derived holds on random small instances, evaluated without the kernel."""

from fractions import Fraction
from itertools import product
from random import Random

import numpy as np
import pytest
from script_support import assumed, draw, holds, root, shipped, value

from sosproof.logic import E, ProofError, Script, Sum, dot, lemmas, square
from sosproof.logic.tactic.closing import attempt

ABOVE = Fraction(1, 10**9)


def check(script, point, sizes):
    for theorem in script.theorems.values():
        assert assumed(theorem, point, sizes), theorem.name
        assert holds(theorem.claim, point, sizes), theorem.name


def axiom_side(script, name, point, sizes):
    """The left side of an axiom, so that a parameter can be chosen to make it tight."""
    claims = {n: a.claim for t in script.theorems.values() for n, a in t.axioms.items()}
    return value(claims[name].left, point, sizes)


@pytest.mark.parametrize("name", ["library", "sixth_moment"])
def test_lemmas_hold_wherever_their_axioms_do(name):
    script, random = shipped(name), Random(0)
    for theorem in script.theorems.values():
        schema = "hypercontractivity" in theorem.axioms  # with one coordinate, v = 1 is every v
        found = 0
        while found < 6:
            sizes = {"i": random.randint(1, 3), "k": 1 if schema else 2, "j": 2}
            point = draw(script, random, sizes) | ({"v": [1]} if schema else {})
            point |= {"kappa": random.choice([2, 4]), "eta": Fraction(1, random.choice([2, 4]))}
            if assumed(theorem, point, sizes):
                assert holds(theorem.claim, point, sizes), (theorem.name, point)
                found += 1


@pytest.mark.parametrize("name", ["robust_regression", "robust_regression_linear"])
@pytest.mark.parametrize("seed", range(3))
def test_regression(name, seed):
    script, random, sizes = shipped(name), Random(seed), {"i": 144, "k": 1}
    point = draw(script, random, sizes) | {"gamma": Fraction(1, 144), "C": 1}
    point["x_star"] = [[random.choice([1, -1])] for _ in range(144)]
    point["x"] = [[random.randint(-50, 50)], *point["x_star"][1:]]
    point["y"] = [random.randint(-50, 50), *point["y_star"][1:]]
    point["a_star"], point["a"] = [0] + [1] * 143, [1] * 144
    point["a"][seed] = 0
    point["OPT"] = point["tau"] = axiom_side(script, "objective", point, sizes)
    point["sigma"] = root(root(axiom_side(script, "noise fourth moment", point, sizes))) + ABOVE
    check(script, point, sizes)


@pytest.mark.parametrize("seed", range(20))
def test_mean(seed):
    script, random = shipped("robust_mean"), Random(seed)
    sizes = {"i": (n := random.randint(3, 8)), "k": 1}
    point = draw(script, random, sizes) | {"gamma": Fraction(1, n), "v": [1]}
    point["x"] = [[random.randint(-20, 20)], *point["x_star"][1:]]
    point["a_star"], point["a"] = [0] + [1] * (n - 1), [1] * (n - 1) + [0]
    point["mu_star"] = [Fraction(sum(x for (x,) in point["x_star"]), n)]
    point["mu"] = [Fraction(sum(x for (x,) in point["x"][:-1]), n - 1)]
    spreads = [axiom_side(script, name, point, sizes) for name in ("covariance", "true covariance")]
    check(script, point | {"sigma": root(max(spreads)) + ABOVE}, sizes)


@pytest.mark.parametrize("seed", range(10))
def test_guarantee(seed):
    script, random, sizes = shipped("trimming"), Random(seed), {"i": 8, "k": 2}
    # With z = (1, y) and y = ±1 in equal numbers, least squares is u = (0, 1) and κ = 2.
    point = draw(script, random, sizes) | {"kappa": 2, "eta": Fraction(1, 4), "is_y": [0, 1]}
    point |= {"z": [[1, 1], [1, -1]] * 4, "u": [0, 1], "f": [1, 2] * 4, "b": [1, 0, 1] + [0] * 5}
    point["w"][1] = 1
    point["tau"] = axiom_side(script, "fit", point, sizes)
    point["shift"] = root(axiom_side(script, "choice of shift", point, sizes)) + ABOVE
    point["R"] = root(point["tau"] / value(script.context.lets["lambda"], point, sizes) - 1) + ABOVE
    check(script, point, sizes)


@pytest.mark.parametrize("seed", range(2))
def test_moments(seed):
    script, random, sizes = shipped("moments"), Random(seed), {"i": 36, "k": 2, "j": 2}
    point = draw(script, random, sizes) | {"delta": [[1, 0], [0, 1]], "kappa": Fraction(21, 5)}
    normal, skewed = [-1, 0, 0, 0, 0, 1], [5, -1, -1, -1, -1, -1]  # kurtosis 3 and 21/5
    point["z"] = (np.array([*product(normal, normal)]) @ [[1, seed], [2, -1]]).tolist()
    point |= {"x": [*product(normal, skewed)], "s": [Fraction(1, 3), 5], "excess": [0, 30]}
    check(script, point, sizes)


@pytest.mark.parametrize("seed", range(12))
def test_random_derivations(seed):
    """Random axioms that hold at one point, and whatever the rules and the search make of them."""
    S, random, sizes = Script(), Random(seed), {"i": 3, "k": 2}
    leaves = [S.parameters("c"), *S.data("x[i,k] y[i]"), *S.variables("p f[i] w[k]")]
    point = draw(S, random, sizes)

    def expr(depth):
        if not depth:
            return random.choice(leaves)
        a, b = expr(depth - 1), expr(0)
        forms = [
            a + b,
            a - b,
            a * b,
            a - random.randint(-2, 2),
            E(a),
            dot(a * leaves[5], leaves[1]),
        ]
        return random.choice(forms)

    def claim():
        a, b = expr(random.randint(0, 2)), expr(random.randint(0, 1))
        return random.choice([a <= b, a > b, a >= -2, a**2 <= 9, a**2 >= a * b, a == b])

    facts = [S.axiom("a", c) for c in (claim() for _ in range(12)) if holds(c, point, sizes)]
    moves = [
        lambda a, b: a + b,
        lambda a, b: a * b if a.degree + b.degree <= 6 else a,
        lambda a, b: E(a),
        lambda a, b: Sum(a, "k"),
        lambda a, b: a["i1"],
        lambda a, b: square(expr(1)).at(**{random.choice("pfw"): expr(1)}),
        lambda a, b: lemmas.cauchy_schwarz(expr(1), expr(0)),
        lambda a, b: attempt(claim(), random.sample(facts[:6], 2)),
    ]
    given = len(facts)
    for _ in range(40):
        try:
            fact = random.choice(moves)(random.choice(facts), random.choice(facts))
        except ProofError:
            continue
        if fact is not None:
            assert holds(fact.claim, point, sizes), fact
            facts.append(fact)
    assert len(facts) >= given + 15
