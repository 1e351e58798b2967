"""Identifiability in robust mean estimation: under bounded covariance the error is O(σ√γ).

A share γ of the points x* has been replaced, giving x. The program picks all but a share γ of the
points, so that their covariance about their own mean μ is at most σ². Then μ is near the true mean.
"""

from sosproof.logic import E, Script, dot, lemmas

S = Script("Robust mean estimation under bounded covariance")

gamma, sigma = S.parameters("gamma sigma")
x, x_star, mu_star, a_star = S.data("x[i,k] x_star[i,k] mu_star[k] a_star[i]")
mu, a, v = S.variables("mu[k] a[i] v[k]")
S.ranges(gamma > 0, 2 * gamma < 1, sigma > 0)

# The program.
boolean = S.axiom("Boolean", a**2 == a)
count = S.axiom("count", E(a) >= 1 - gamma)
mean = S.axiom("mean", E(a * (x - mu)) == 0)
spread = S.axiom("covariance", E(a * dot(v, x - mu) ** 2) <= sigma**2 * dot(v, v), forall=v)

# The corruption, and the sample before it.
boolean_star = S.axiom("clean Boolean", a_star**2 == a_star)
count_star = S.axiom("clean count", E(a_star) >= 1 - gamma)
same = S.axiom("clean x", a_star * (x - x_star) == 0)
mean_star = S.axiom("true mean", E(x_star) == mu_star)
spread_star = S.axiom(
    "true covariance", E(dot(v, x_star - mu_star) ** 2) <= sigma**2 * dot(v, v), forall=v
)

# Project both samples on the error. On a clean point the projections differ by D.
error = mu - mu_star
D = S.let("D", dot(error, error))
p = S.let("p", dot(error, x - mu))
q = S.let("q", dot(error, x_star - mu_star))
differ = S.have(a_star * (q - p) == a_star * D, by=same, name="difference")
centred = [S.have(E(a * p) == 0, by=mean), S.have(E(q) == 0, by=mean_star)]

# So the points that both samples share, all but a share 2γ, carry D.
b = S.let("b", 1 - a * a_star)
union = lemmas.union_bound(a, a_star, by=[boolean, boolean_star])
few = S.have(E(b) <= 2 * gamma, by=[union, count, count_star], name="few points")
U = S.let("U", E((1 - a_star) * a * p))
V = S.let("V", -E(b * q))
shared = (
    S.calc((1 - 2 * gamma) * D)
    .le((1 - E(b)) * D, by=[few, S.have(D >= 0)])
    .eq(U + V, by=[differ, centred])
    .qed("shared points")
)

# Both U and V are averages over few points, so Cauchy–Schwarz makes them small.
U_small = (
    S.calc(U**2)
    .le(E((1 - a_star) ** 2) * E((a * p) ** 2), by=lemmas.cauchy_schwarz(1 - a_star, a * p))
    .le(gamma * E((a * p) ** 2), by=[boolean_star, count_star])
    .le(gamma * sigma**2 * D, by=[boolean, spread.at(v=error)])
    .qed("kept outliers")
)
V_small = (
    S.calc(V**2)
    .le(E(b**2) * E(q**2), by=lemmas.cauchy_schwarz(b, q))
    .eq(E(b) * E(q**2), by=lemmas.boolean_and(a, a_star, by=[boolean, boolean_star]))
    .le(2 * gamma * E(q**2), by=few)
    .le(2 * gamma * sigma**2 * D, by=spread_star.at(v=error))
    .qed("missed points")
)

quadratic = (
    S.calc((1 - 2 * gamma) ** 2 * D**2)
    .le((U + V) ** 2, by=[shared, S.have((1 - 2 * gamma) * D >= 0)])
    .le(2 * U**2 + 2 * V**2, by=lemmas.triangle(U, V))
    .le(6 * gamma * sigma**2 * D, by=[U_small, V_small])
    .qed("quadratic")
)
bound = lemmas.cancel(D, 6 * gamma * sigma**2, by=quadratic, scale=(1 - 2 * gamma) ** 2)
S.theorem("identifiability", bound, degree=6)
