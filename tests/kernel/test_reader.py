"""Formulas are read as written, or refused with the cause."""

import pytest
import sympy

from sosproof import InputError
from sosproof.algebra.convert import to_poly, to_statement, to_sympy
from sosproof.kernel.errors import LimitExceeded
from sosproof.kernel.statement import Relation
from tests.kernel.steps import V

x, y = sympy.symbols("x y")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-x**2", -(x**2)),
        ("2^3^2*x", 512 * x),
        ("x/2/4 - -y", x / 8 + y),
        ("x - y - 1", x - y - 1),
        ("2**-2*x", x / 4),
        ("0.1*x + 1e-3 + .5", x / 10 + sympy.Rational(501, 1000)),
        ("x²·y − 3×y¹⁰", x**2 * y - 3 * y**10),
        ("sqrt(9/4) + abs(-2) + 8**(2/3)", sympy.Rational(15, 2)),
        ("sqrt(0) + sqrt(1/4) + 0**0", sympy.Rational(3, 2)),
        ("(x +\n y)^2", (x + y) ** 2),
    ],
)
def test_precedence_and_spelling(text, expected):
    assert to_sympy(to_poly(text)) == sympy.expand(expected)


@pytest.mark.parametrize("name", ["N", "E", "I", "S", "gamma", "beta", "γ", "lambda", "x₁", "a[3]"])
def test_any_name_is_a_variable(name):
    assert to_poly(f"{name}^2") == V(name) ** 2


def test_the_power_zero_divides_by_nothing():
    assert to_statement("x**0 >= y") == to_statement("1 >= y")
    with pytest.raises(InputError, match="negative power"):
        V("x") ** -1


def test_comparisons_and_chains():
    p = V("x") - V("y")
    ops = {"≥": (p, ">="), "<=": (-p, ">="), "<": (-p, ">"), "=": (p, "=="), "≠": (p, "!=")}
    for op, expected in ops.items():
        assert to_statement(f"x {op} y").claims == (Relation(*expected),)
    chained = to_statement("False", "0 <= x < 1 and y > x")
    assert chained == to_statement("False", ["x >= 0", "1 > x", y > x])


def test_a_hypothesis_assumes_its_own_domain_and_a_claim_must_prove_it():
    assert "given x != 0" in str(to_statement("x > 0", ["1/x > 0"]))
    statement = to_statement("x >= 0*sqrt(x)")
    assert not statement.hypotheses
    assert next(statement.goals()) == (Relation(V("x")), ())


def test_new_names_do_not_depend_on_order_or_take_a_user_name():
    assume = ["abs(x) <= abs1", "sqrt(abs(y)) > 1/x"]
    one, other = to_statement("x > 0", assume), to_statement("x > 0", assume[::-1])
    assert (one.definitions, {*one.hypotheses}) == (other.definitions, {*other.hypotheses})
    assert one.variables == ["abs1", "x", "y"]


@pytest.mark.parametrize("name", "xyzuvw")
def test_a_hypothesis_defines_before_a_claim_does(name):
    statement = to_statement(f"1/{name} > 0", [f"sqrt(abs({name})) > 1"])
    assert [d.function for d in statement.definitions] == ["abs", "root", "inv"]


def test_sympy_gives_the_same_statement_as_text():
    claim = sympy.sqrt(x) + sympy.Abs(y) >= sympy.Max(x, y) / (x + 0.1)
    assert to_statement(claim) == to_statement("sqrt(x) + abs(y) >= max(x, y)/(x + 0.1)")
    positive = sympy.Symbol("x", positive=True)
    assert to_statement(positive > 1) == to_statement("x > 1", ["x > 0"])
    assert to_statement(sympy.Symbol("x", nonzero=True) > 1) == to_statement("x > 1", ["x != 0"])


@pytest.mark.parametrize("number", ["1e-400", "1e400", "0.1"])
def test_a_sympy_float_outside_the_range_of_doubles_keeps_its_value(number):
    assert to_statement(x > sympy.Float(number, 15)) == to_statement(f"x > {number}")


@pytest.mark.parametrize(
    ("claim", "cause"),
    [
        ("2x >= 0", r"write 2\*x"),
        ("(x)(y) >= 0", r"write 2\*x"),
        ("x(y + 1) >= 0", r"write x\*\("),
        ("sin(x) <= 1", "not polynomial"),
        ("2**x > 0", "not polynomial"),
        (sympy.exp(x) > 0, "not polynomial"),
        ("x + 1", "a comparison"),
        (x + 1, "a comparison"),
        ("", "a number"),
        ("(x >= 0", r"'\)'"),
        ("x >= 0 or x < 0", "found 'or'"),
        ("x >= 1,5", "found ','"),
        ("x/(y - y) > 0", "division by zero"),
        ("0**-1 > 0", "division by zero"),
        ("sqrt(-1) > 0", "not real"),
        ("max(x) > 0", "argument"),
        ("_defined_1 > 0", "reserved"),
        ("__import__('os').getcwd() > 0", "not polynomial"),
        (x == y, "not an equation"),
        (sympy.Symbol("r", real=True) ** 2 >= 0, "became True"),
        (sympy.Symbol("n", integer=True) > 0, "over the reals"),
        (sympy.Symbol("a[i]") > 0, "must be a number"),
        (x >= sympy.Symbol("x", positive=True), "both named x"),
        ("x²**3 == x**8", "needs brackets"),
        ("a[1 2] == a[12]", "not a variable"),
        ("x**2 + ½ > 0", "found '½'"),
    ],
)
def test_refusals_name_the_cause(claim, cause):
    with pytest.raises(InputError, match=cause):
        to_statement(claim)


@pytest.mark.parametrize(
    "text",
    [
        "x**(10**9)",
        "(x+y+z+w+1)**5000",
        "(x+y+z+w+1)**500",
        "9**9**9**9",
        "(9**9999)**9999",
        "1e999999999",
        "x**(1/10**9)",
        "(" * 5000 + "x" + ")" * 5000,
        "sqrt(" * 5000 + "x" + ")" * 5000,
        "x**" * 5000 + "1",
        "x*" * 5000 + "x",
        "1" * 30_000,
        "x" * 300,
        "x+" * 1_500_000,
    ],
    ids=lambda text: text[:20],
)
def test_past_a_limit(text):
    with pytest.raises(LimitExceeded):
        to_poly(text)


def test_a_flat_sum_is_not_nesting():
    assert len(to_poly(" - ".join(f"3*x{n}**2*y" for n in range(10_000))).terms) == 10_000


def test_a_name_is_read_the_same_each_time():
    assert to_poly("a[ 1, 2 ] + a[1,2]") == 2 * V("a[1,2]")
    assert to_poly("sqrt + sqrt(4)") == V("sqrt") + 2
