"""Gaussian and product distributions are certifiably hypercontractive, in every dimension.

The proofs use only the stated moments, and that E is linear and positive. So E may be any
distribution that has those moments, or a sample that matches them.
"""

from sosproof.logic import E, Script, Sum, dot, lemmas

S = Script("Hypercontractivity from moments")
k, l, m, n = "k", "k1", "k2", "k3"
v = S.variables("v[k]")
v4 = v[k] * v[l] * v[m] * v[n]


def pairings(z):
    """Isserlis' formula for the fourth moments of a centred Gaussian."""
    cov = E(z[k] * z[l])
    return cov[k, l] * cov[m, n] + cov[k, m] * cov[l, n] + cov[k, n] * cov[l, m]


# N(μ, Σ) is μ + z, with z a centred Gaussian.
z, mu = S.data("z[i,k] mu[k]")
first = S.axiom("Gaussian mean", E(z) == 0)
third = S.axiom("Gaussian third moments", E(z[k] * z[l] * z[m]) == 0)
fourth = S.axiom("Gaussian fourth moments", E(z[k] * z[l] * z[m] * z[n]) == pairings(z))

f, c = S.let("f", dot(v, z)), S.let("c", dot(v, mu))
f_1 = S.have(E(f) == 0, by=Sum(first * v), name="mean")
f_3 = S.have(E(f**3) == 0, by=Sum(third * (v[k] * v[l] * v[m])), name="skewness")
f_4 = S.theorem("centred Gaussian", E(f**4) == 3 * E(f**2) ** 2, by=Sum(fourth * v4), degree=4)
S.theorem("Gaussian", E((c + f) ** 4) <= 3 * E((c + f) ** 2) ** 2, by=[f_1, f_3, f_4], degree=4)

# Independent centred coordinates, with variances s and kurtosis at most κ. Kronecker's δ is the
# matrix that leaves every vector as it is.
kappa = S.parameters("kappa")
S.ranges(kappa >= 3)
x, s, excess, delta = S.data("x[i,k] s[k] excess[k] delta[k,k1]")
sift = S.axiom("Kronecker", Sum(delta[k, l] * v[l], l) == v, forall=v)
at_most_one = S.axiom("Kronecker bound", delta <= 1)
covariance = S.axiom("product second moments", E(x[k] * x[l]) == s * delta)
diagonal = excess * delta[k, l] * delta[k, m] * delta[k, n]
product = S.axiom("product fourth moments", E(x[k] * x[l] * x[m] * x[n]) == pairings(x) + diagonal)
kurtosis = S.axiom("kurtosis", excess <= (kappa - 3) * s**2)
variances = S.axiom("variances", s >= 0)

g, share = S.let("g", dot(v, x)), S.let("share", s * v**2)
same = S.let("same", Sum(delta[k, l] * v[l], l))
variance = S.have(E(g**2) == Sum(share), by=[Sum(covariance * v * v[l]), sift], name="variance")
cumulant = (
    S.calc(E(g**4) - 3 * E(g**2) ** 2)
    .eq(Sum(excess * v * same**3), by=Sum(product * v4))
    .eq(Sum(excess * v**4), by=sift * (excess * v * (same**2 + same * v + v**2)))
    .le((kappa - 3) * Sum(share**2), by=kurtosis)
    .eq((kappa - 3) * Sum(delta * share * share[l]), by=sift.at(v=share))
    .le(
        (kappa - 3) * Sum(share) ** 2,
        by=[at_most_one * S.have(share >= 0, by=variances)[l], variances],
    )
    .eq((kappa - 3) * E(g**2) ** 2, by=variance)
    .qed("fourth cumulant")
)
hyper = S.theorem("product", E(g**4) <= kappa * E(g**2) ** 2, by=cumulant, degree=4)

# So is any rotation of it, and any other linear image.
A, u = S.data("A[j,k]"), S.variables("u[j]")
S.theorem("rotated product", lemmas.hypercontractive_image(hyper, x, A, u, kappa), degree=4)
