"""The kernel's own printing of statements, which a reader has to trust."""

import re
from fractions import Fraction
from random import Random

import pytest

from sosproof.kernel.display import bound, decimal
from sosproof.logic import E, Script


@pytest.mark.parametrize(
    ("claim", "text"),
    [
        ("(p - q)**2 >= 1", "p**2 + q**2 >= 2*p*q + 1"),
        ("(1 - g)*E((y - w@x)**2) <= t", "t >= (1 - g)*E_i[(y[i] - ⟨w,x[i]⟩)**2]"),
        ("E((f - p)**2) <= t", "t >= E_i[(f[i] - p)**2]"),
        ("E((y - w@x)**2)**2 >= 0", "E_i[(y[i] - ⟨w,x[i]⟩)**2]**2 >= 0"),
        ("f*E(f) >= h*E(f)", "(f[i] - h[i])*E_i[f[i]] >= 0"),
        ("E(f*h['i1'], 'i1') == 0", "f[i]*E_i[h[i]] == 0"),
    ],
)
def test_averages_are_gathered(names, claim, text):
    assert str(eval(claim, names).relation) == text


@pytest.mark.parametrize("seed", range(40))
def test_what_is_printed_reads_back_as_the_same_polynomial(seed):
    S, random = Script(), Random(seed)
    c, p, f, h, w, x = S.variables("c p f[i] h[i] w[k] x[i,k]")

    def expr(depth):
        if not depth:
            return random.choice([c, p, f, h, w @ x, w @ w, S.number(random.randint(-2, 3))])
        a, b = expr(depth - 1), expr(random.randrange(depth))
        return random.choice([a + b, a - b, a * b, E(a), E(a * b), E(a) ** 2 if depth < 3 else -a])

    relation = (E(expr(3)) >= expr(seed % 3)).relation
    text = re.sub(r"⟨(.*?),(.*?)⟩", r"(\1@\2)", str(relation).replace("False", "0 >= 1"))
    text = re.sub(r"(?<!E_i)\[i'*\]", "", text)
    text = re.sub(r"E_i'*\[", "E(", text).replace("]", ")")
    space = {"E": E} | {symbol.name: symbol for symbol in (c, p, f, h, w, x)}
    left, right = (S.number(0) + eval(side, space) for side in text.split(">="))
    assert (left >= right).relation == relation


def test_bounds_are_rounded_outward():
    assert [bound(Fraction(v), True) for v in ("3/4", "4/21", "26/25")] == ["3/4", "4/21", "1.04"]
    assert [decimal(Fraction(-2, 3), up, 3) for up in (False, True)] == ["-0.667", "-0.666"]
