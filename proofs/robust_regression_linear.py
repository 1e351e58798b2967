"""Robust regression, for the relaxation that `RobustRegressor(method="sos")` solves.

That relaxation is linear in a and has degree 4 in w. It knows 0 ≤ a ≤ 1 and no product aᵢaⱼ, so
the lecture's Cauchy–Schwarz does not bind it. This proof does, and it ends with the rounding step.
An intercept is a column of ones in x and x*.
"""

from sosproof.logic import E, Script, dot, lemmas, sqrt, square

S = Script("Robust regression: linear in a, with rounding")
K = 11

gamma, C, sigma, tau = S.parameters("gamma C sigma tau")
x, y, x_star, y_star, w_star, a_star = S.data(
    "x[i,k] y[i] x_star[i,k] y_star[i] w_star[k] a_star[i]"
)
w_hat = S.data("w_hat[k]")  # any fixed vector; in the end, the output Ẽw
w, a, v = S.variables("w[k] a[i] v[k]")

S.ranges(gamma > 0, sigma > 0, C >= 1)
delta = K * C * sqrt(gamma)
S.ranges(delta < 1)

xi = S.let("xi", y_star - dot(w_star, x_star))
r = S.let("r", y_star - dot(w, x_star))
s = S.let("s", y - dot(w, x))
MSE = S.let("MSE", E(r**2))

# The relaxation. τ is just above the objective of a known fit.
low = S.axiom("low", a >= 0)
high = S.axiom("high", a <= 1)
count = S.axiom("count", E(a) >= 1 - gamma)
objective = S.axiom("objective", E(a * s**2) <= tau)

# The corruption and the sample, as in the lecture.
boolean_star = S.axiom("clean Boolean", a_star**2 == a_star)
count_star = S.axiom("clean count", E(a_star) >= 1 - gamma)
same_x = S.axiom("clean x", a_star * (x - x_star) == 0)
same_y = S.axiom("clean y", a_star * (y - y_star) == 0)
hyper = S.axiom(
    "hypercontractivity", E(dot(v, x_star) ** 4) <= (C * E(dot(v, x_star) ** 2)) ** 2, forall=v
)
noise_2 = S.axiom("noise variance", E(xi**2) <= sigma**2)
noise_4 = S.axiom("noise fourth moment", E(xi**4) <= 3 * sigma**4)

# The fourth moment of the residual does not involve a.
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

# The clean rows that were kept.
low_star, high_star = lemmas.boolean_bounds(a_star, by=boolean_star)
agree = S.have(a_star * r == a_star * s, by=[same_x, same_y], name="clean residual")
kept = (
    S.calc(E(a * a_star * r**2))
    .eq(E(a * a_star * s**2), by=agree * (a * (r + s)))
    .le(E(a * s**2), by=[low, high_star])
    .le(tau, by=objective)
    .qed("kept rows")
)

# The others, marked by b. In place of Cauchy–Schwarz, average b·(r² − tM)² + (1 − b)·r⁴ ≥ 0.
b = S.let("b", 1 - a * a_star)
b_low = S.have(b >= 0, by=[high, low_star, high_star], name="b low")
b_high = S.have(b <= 1, by=[low, low_star], name="b high")
union = lemmas.union_bound(a, a_star, by=[high, high_star])
few = S.have(E(b) <= 2 * gamma, by=[union, count, count_star], name="few rows")
t = S.let("t", K * C / (2 * sqrt(gamma)))
rest = (
    S.calc(2 * t * M * E(b * r**2))
    .le(t**2 * M**2 * E(b) + E(r**4), by=[b_low * square(r**2 - t * M), b_high * square(r**2)])
    .le(2 * gamma * t**2 * M**2 + 56 * (C * M) ** 2, by=[few, fourth])
    .le(2 * t * delta * M**2)
    .qed("scaled rest")
)
rest = S.have(M * E(b * r**2) <= delta * M**2, by=[rest, S.have(t > 0)], name="other rows")

split = S.have(MSE == E(a * a_star * r**2) + E(b * r**2), name="split")
M_positive = S.have(M >= 0, name="sign of M")
quadratic = S.have(
    (1 - delta) * M**2 <= (tau + sigma**2) * M, by=[split, kept, rest, M_positive], name="quadratic"
)
tau_positive = S.have(tau >= 0, by=[low, objective], name="sign of tau")
bound = S.theorem(
    "relaxation",
    (1 - delta) * MSE <= tau + delta * sigma**2,
    by=lemmas.cancel(M, tau + sigma**2, by=[quadratic, tau_positive], scale=1 - delta),
    degree=5,
    degree_in={a: 1, w: 4},
)

# Rounding. MSE lies above its tangent at ŵ, which is affine in w. So Ẽ of the theorem below is
# the theorem at w = Ẽw. With ŵ = Ẽw the slope drops out: (1 − δ)·MSE(ŵ) ≤ τ + δσ².
r_hat = S.let("r_hat", y_star - dot(w_hat, x_star))
slope = -2 * E(r_hat * dot(w - w_hat, x_star))
tangent = S.have(E(r_hat**2) + slope <= MSE, by=lemmas.tangent(r, r_hat), name="convexity")
S.theorem(
    "rounding",
    (1 - delta) * (E(r_hat**2) + slope) <= tau + delta * sigma**2,
    by=[tangent, bound],
    degree=5,
    degree_in={a: 1, w: 4},
)
