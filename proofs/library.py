"""Each lemma of `sosproof.logic.lemmas`, stated for generic symbols of degree 1."""

from sosproof.logic import E, Script, dot, lemmas

S = Script("The lemma library")
t, c, eta, kappa = S.parameters("t c eta kappa")
p, q, r, f, g, a, b, u, v = S.variables("p q r f[i] g[i] a[i] b[i] u[k] v[k]")
S.ranges(t > 0, c > 0, eta > 0, kappa > 1, eta * kappa <= 1)

S.theorem("Cauchy–Schwarz", lemmas.cauchy_schwarz(f, g), degree=4)
S.theorem("Hölder", lemmas.holder(f, g), degree=16)
S.theorem("Cauchy–Schwarz for vectors", lemmas.inner_cauchy_schwarz(u, v), degree=4)
S.theorem("Hölder for vectors", lemmas.inner_holder(u, v), degree=16)

signs = [S.axiom(f"sign of {z}", z >= 0) for z in (p, q, r)]
S.theorem("AM–GM for two", lemmas.am_gm(p, q), degree=2)
S.theorem("AM–GM for three", lemmas.am_gm(p, q, r, by=signs), degree=3)
S.theorem("Young", lemmas.young(p, q, t), degree=2)

S.theorem("tangent", lemmas.tangent(p, q, power=4), degree=4)
S.theorem("Jensen", lemmas.jensen(f, power=4), degree=4)
S.theorem("triangle", lemmas.triangle(p, q), degree=2)
S.theorem("triangle, fourth power", lemmas.triangle(p, q, power=4), degree=4)
S.theorem("triangle, sixth power", lemmas.triangle(p, q, r, power=6), degree=6)
S.theorem("weighted triangle", lemmas.weighted_triangle(p, q, t), degree=2)
norms = [S.axiom("norm of f", E(f**2) <= t**2), S.axiom("norm of g", E(g**2) <= c**2)]
S.theorem("Minkowski", lemmas.minkowski(f, g, t, c, by=norms), degree=2)

weights = [S.axiom("weight", a >= 0), S.axiom("total weight", E(a) <= eta)]
S.theorem("weighted Hölder", lemmas.holder(1, f, weight=a, by=weights), degree=8)
S.theorem("small sets", lemmas.small_set(f, a, eta, 4, by=weights), degree=9)

booleans = [S.axiom("Boolean a", a**2 == a), S.axiom("Boolean b", b**2 == b)]
low, high = lemmas.boolean_bounds(b, by=booleans)
S.theorem("a Boolean is at least 0", low, degree=2)
S.theorem("a Boolean is at most 1", high, degree=2)
S.theorem("power of a Boolean", lemmas.boolean_power(b, 4, by=booleans), degree=4)
S.theorem("not", lemmas.boolean_not(b, by=booleans), degree=2)
S.theorem("and", lemmas.boolean_and(a, b, by=booleans), degree=4)
S.theorem("or", lemmas.boolean_or(a, b, by=booleans), degree=4)
S.theorem("union bound", lemmas.union_bound(a, b, by=booleans), degree=4)

quadratic = S.axiom("quadratic", c * p**2 <= t * p)
S.theorem("cancellation", lemmas.cancel(p, t, by=quadratic, scale=c), degree=2)
S.theorem("square root", lemmas.square_root(p, c, by=S.axiom("small", p**2 <= c**2)), degree=2)
S.theorem("fourth root", lemmas.root(p, c, 4, by=S.axiom("fourth", p**4 <= c**4)), degree=4)
S.theorem("powers", lemmas.monotone(p, q, 3, by=S.axiom("order", p <= q)), degree=3)
smaller = S.axiom("smaller", p**2 <= q**2)
S.theorem("scaled square root", lemmas.scaled_square_root(p, q, by=smaller), degree=2)

trimmed = [
    low,
    high,
    S.axiom("share", E(b) <= eta),
    S.axiom("kurtosis", E(f**4) <= kappa * E(f**2) ** 2),
]
S.theorem("trimming step", lemmas.trimming_step(f, b, eta, kappa, c, t, by=trimmed), degree=6)
S.theorem("trimming", lemmas.trimming(f, b, eta, kappa, by=trimmed), degree=6)
S.theorem("subsets", lemmas.hypercontractive_subset(f, b, eta, kappa, by=trimmed), degree=6)

x, A = S.data("x[i,k] A[j,k]")
w = S.variables("w[j]")
hyper = S.axiom("hypercontractivity", E(dot(v, x) ** 4) <= kappa * E(dot(v, x) ** 2) ** 2, forall=v)
S.theorem("linear maps", lemmas.hypercontractive_image(hyper, x, A, w, kappa), degree=4)
