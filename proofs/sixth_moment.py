"""Trimming under a sixth moment: a share η of the rows holds at most κ^(1/3)·η^(2/3) of E f².

A fourth moment gives only √η. `hypercontractivity(X, order=6)` discharges the axiom on data.
"""

from sosproof.logic import E, Script, dot, lemmas

S = Script("Trimming under a sixth moment")

eta, kappa, t = S.parameters("eta kappa t")
x = S.data("x[i,k]")
w, b, v = S.variables("w[k] b[i] v[k]")
S.ranges(t > 0)

low, high = S.axiom("low", b >= 0), S.axiom("high", b <= 1)
share = S.axiom("share", E(b) <= eta)
hyper = S.axiom("hypercontractivity", E(dot(v, x) ** 6) <= kappa * E(dot(v, x) ** 2) ** 3, forall=v)

# AM–GM for f², tm and tm. The best t is (κ/η)^(1/3).
f = S.let("f", dot(w, x))
m = S.let("m", E(f**2))
bound = (
    S.calc(3 * t**2 * m**2 * E(b * f**2))
    .le(E(b * f**6) + 2 * t**3 * m**3 * E(b), by=low * lemmas.am_gm(f**2, t * m, t * m))
    .le(E(f**6) + 2 * t**3 * m**3 * eta, by=[high, share, S.have(m >= 0)])
    .le((kappa + 2 * eta * t**3) * m**3, by=hyper.at(v=w))
    .qed("bound")
)
S.theorem("sixth-moment trimming", bound, degree=7)
