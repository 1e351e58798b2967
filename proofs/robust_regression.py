"""Robust regression by sum of squares: the lecture's proof, for every N and d.

A share γ of the rows (x*, y*) has been replaced, giving (x, y). The program picks rows a and
coefficients w. Any solution whose objective is at most OPT has a small error on the clean data.
"""

from sosproof.logic import E, Script, dot, lemmas, sqrt

S = Script("Robust regression: the lecture's proof")
K = 11

gamma, C, sigma, OPT = S.parameters("gamma C sigma OPT")
x, y = S.data("x[i,k] y[i]")  # what the algorithm sees
x_star, y_star, w_star = S.data("x_star[i,k] y_star[i] w_star[k]")  # before the corruption
a_star = S.data("a_star[i]")  # 1 on the rows that were left alone
w, a = S.variables("w[k] a[i]")
v = S.variables("v[k]")  # any direction

S.ranges(gamma > 0, sigma > 0, C >= 1)
delta = K * C * sqrt(gamma)
S.ranges(delta < 1)

xi = S.let("xi", y_star - dot(w_star, x_star))  # the noise
r = S.let("r", y_star - dot(w, x_star))  # the residual on the clean data
s = S.let("s", y - dot(w, x))  # the residual that the program sees
MSE = S.let("MSE", E(r**2))

# The program. Its objective is an axiom, since the proof multiplies it by a square.
boolean = S.axiom("Boolean", a**2 == a)
count = S.axiom("count", E(a) >= 1 - gamma)
objective = S.axiom("objective", E(a * s**2) <= OPT)

# The corruption.
boolean_star = S.axiom("clean Boolean", a_star**2 == a_star)
count_star = S.axiom("clean count", E(a_star) >= 1 - gamma)
same_x = S.axiom("clean x", a_star * (x - x_star) == 0)
same_y = S.axiom("clean y", a_star * (y - y_star) == 0)

# The sample: it is certifiably hypercontractive, and its noise has a Gaussian's moments.
hyper = S.axiom(
    "hypercontractivity", E(dot(v, x_star) ** 4) <= (C * E(dot(v, x_star) ** 2)) ** 2, forall=v
)
noise_2 = S.axiom("noise variance", E(xi**2) <= sigma**2)
noise_4 = S.axiom("noise fourth moment", E(xi**4) <= 3 * sigma**4)

# 1 = a·a* + a(1 − a*) + (1 − a) splits the error into ①, ② and ③.
one = E(a * a_star * r**2)  # clean rows that were kept
two = E(a * (1 - a_star) * r**2)  # corrupted rows that were kept
three = E((1 - a) * r**2)  # rows that were dropped
split = S.have(MSE == one + two + three, name="split")

# ①: on a clean row the program sees the true residual.
agree = S.have(a_star * r == a_star * s, by=[same_x, same_y], name="clean residual")
first = (
    S.calc(one)
    .eq(E(a * a_star * s**2), by=agree * (a * (r + s)))
    .le(E(a * s**2), by=[boolean, boolean_star])
    .le(OPT, by=objective)
    .qed("first part")
)

# The fourth moment of r = ⟨w* − w, x*⟩ + ξ, by hypercontractivity in the direction w* − w.
f = S.let("f", dot(w_star - w, x_star))
M = S.let("M", MSE + sigma**2)
f_2 = S.have(E(f**2) <= 2 * M, by=[lemmas.triangle(r, -xi), noise_2], name="second moment")
fourth = (
    S.calc(E(r**4))
    .le(8 * E(f**4) + 8 * E(xi**4), by=lemmas.triangle(f, xi, power=4))
    .le(8 * (C * E(f**2)) ** 2 + 24 * sigma**4, by=[hyper.at(v=w_star - w), noise_4])
    .le(32 * (C * M) ** 2 + 24 * sigma**4, by=f_2)
    .le(56 * (C * M) ** 2)
    .qed("fourth moment")
)

# ② + ③ = E[b·r²], where b = 1 − a·a* marks a share 2γ of the rows at most.
b = S.let("b", 1 - a * a_star)
D = S.let("D", two + three)
few = (
    S.calc(E(b**2))
    .eq(E(b), by=lemmas.boolean_and(a, a_star, by=[boolean, boolean_star]))
    .le(E(1 - a) + E(1 - a_star), by=lemmas.union_bound(a, a_star, by=[boolean, boolean_star]))
    .le(2 * gamma, by=[count, count_star])
    .qed("few rows")
)

# Cauchy–Schwarz, squared, since a polynomial in w has no square root.
squared = (
    S.calc(D**2)
    .le(E(b**2) * E(r**4), by=lemmas.cauchy_schwarz(b, r**2))
    .le(2 * gamma * E(r**4), by=few)
    .le(112 * gamma * (C * M) ** 2, by=fourth)
    .le((delta * M) ** 2)
    .qed("squared")
)

# D ≤ δM does not follow in low degree, but M·D ≤ δM² does.
root = lemmas.scaled_square_root(D, delta * M, by=squared)
rest = S.have(M * D <= delta * M**2, by=root, name="second and third parts")

# Add ①, and cancel one factor M against the parameter OPT + σ².
M_positive = S.have(M >= 0, name="sign of M")
quadratic = S.have(
    (1 - delta) * M**2 <= (OPT + sigma**2) * M,
    by=[split, first, rest, M_positive],
    name="quadratic",
)
OPT_positive = S.have(OPT >= 0, by=[boolean, objective], name="sign of OPT")
linear = lemmas.cancel(M, OPT + sigma**2, by=[quadratic, OPT_positive], scale=1 - delta)

S.theorem("robust regression", (1 - delta) * MSE <= OPT + delta * sigma**2, by=linear, degree=6)
