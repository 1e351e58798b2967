"""The trimming lemma, and from it the guarantee that `RobustRegressor.certify` gives.

E averages over a set S of rows that the fit kept. Any h rows miss at most a share η of S. So a
model with mean squared residual `mse` on some h rows has E[(1 − b)·r²] ≤ τ = mse·h/|S|, where b
marks the missed rows. Nothing is assumed of a distribution.
"""

from sosproof.logic import E, Script, dot, lemmas, sqrt

S = Script("The trimming lemma and the guarantee for one data set")

eta, kappa = S.parameters("eta kappa")
S.ranges(eta > 0, kappa > 1, eta * kappa < 1)
below_one = S.have(eta < 1)
lam = S.let("lambda", 1 - eta - sqrt(eta * (1 - eta) * (kappa - 1)))

b = S.variables("b[i]")
marks = [S.axiom("low", b >= 0), S.axiom("high", b <= 1), S.axiom("share", E(b) <= eta)]

# The lemma, for any family f. It has degree 5, since b is a variable too.
f = S.variables("f[i]")
kurtosis = S.axiom("kurtosis", E(f**4) <= kappa * E(f**2) ** 2)
S.theorem(
    "trimming lemma",
    lam * E(f**2) ** 2 <= E(f**2) * E((1 - b) * f**2),
    by=lemmas.trimming(f, b, eta, kappa, by=[marks, kurtosis]),
    degree=5,
)

gap = S.have(eta * (1 - eta) * (kappa - 1) < (1 - eta) ** 2, by=below_one)
positive = S.theorem("some is left", lam > 0, by=[gap, below_one])

# The guarantee. The joint vectors z = (1, x, y) are certifiably hypercontractive on S. A model is
# a vector w = (−intercept, −coefficients, 1), so that its residual is ⟨w, z⟩.
tau, R, shift = S.parameters("tau R shift")
S.ranges(tau > 0, R > 0, shift > 0)
z = S.data("z[i,k]")
w, v = S.variables("w[k] v[k]")
hyper = S.axiom("hypercontractivity", E(dot(v, z) ** 4) <= kappa * E(dot(v, z) ** 2) ** 2, forall=v)

r = S.let("r", dot(w, z))
m = E(r**2)
fits = S.axiom("fit", E((1 - b) * r**2) <= tau)
trimmed = lemmas.trimming(r, b, eta, kappa, by=[marks, hyper.at(v=w)])
quadratic = S.have(lam * m**2 <= tau * m, by=[trimmed, fits], name="quadratic")
linear = lemmas.cancel(m, tau, by=[quadratic, positive], scale=lam)
error = S.theorem("error on all kept rows", linear, degree=5)

# That is an ellipsoid around the least-squares fit u on S.
u, is_y = S.data("u[k] is_y[k]")  # is_y is 1 at the coordinate of y, and 0 elsewhere
e = S.let("e", dot(u, z))
p = S.let("p", dot(w - u, z))
model = S.axiom("same response", is_y * (w - u) == 0)
normal = S.axiom("normal equations", (1 - is_y) * E(e * z) == 0)
pythagoras = S.have(m == E(e**2) + E(p**2), by=[model, normal], name="Pythagoras")
ellipsoid = S.theorem(
    "ellipsoid", lam * (E(e**2) + E(p**2)) <= tau, by=[error, pythagoras], degree=5
)

# So w predicts much as any model ŵ does that is near least squares.
w_hat = S.data("w_hat[k]")
q = S.let("q", dot(u - w_hat, z))
large = S.axiom("choice of R", tau <= lam * (E(e**2) + R**2))
near = S.axiom("choice of shift", E(q**2) <= shift**2)
inside = S.have(E(p**2) <= R**2, by=[ellipsoid, large, positive], name="inside")
triangle = lemmas.minkowski(p, q, R, shift, by=[inside, near])
S.theorem("radius", E(dot(w - w_hat, z) ** 2) <= (R + shift) ** 2, by=triangle, degree=5)
