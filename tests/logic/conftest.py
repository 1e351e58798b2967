import pytest

from sosproof import logic


@pytest.fixture
def names():
    """A fresh script, and a namespace in which a test's text is a term or a claim of it."""
    S = logic.Script()
    S.parameters("g C eps t n")
    S.variables("p q r f[i] h[i] a[i] b[i] u[k] v[k] w[k]")
    S.data("x[i,k] y[i]")
    space = {
        name: logic.Expr(S.context, "symbol", detail=entry)
        for name, entry in S.context.symbols.items()
    }
    S.ranges(space["g"] > 0, space["C"] >= 1, space["eps"] > 0, space["eps"] < 1, space["t"] > 0)
    space |= {name: getattr(logic, name) for name in logic.__all__}
    return space | {"S": S, "A": lambda claim, **options: S.axiom("given", claim, **options)}
