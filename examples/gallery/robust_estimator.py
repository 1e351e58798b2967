"""A new robust estimator: trimmed regression that may drop only a share of each group's rows."""

import numpy as np

import sosproof as sos

rng = np.random.default_rng(0)
small_site = np.arange(40) >= 32
X = np.column_stack([np.ones(40), rng.normal(size=40)])
Y = X @ [1.0, 2.0] + np.where(small_site, 1.0, 0.2) * rng.normal(size=40)
Y[[0, 1, 39]] += 10  # three gross errors; plain trimming would also spend its budget on the site

program = sos.RowProgram(x=X, y=Y, site=small_site)
x, y, site = program.data
w, a = program.variable("w", 2), program.row_variable("a")
program.require(a**2 == a)
for group in (site, 1 - site):
    program.require(program.sum(a * group) >= 0.75 * program.sum(group))
program.minimize(program.mean(a * (y - w @ x) ** 2))

solution = program.solve()
print(solution)
print("estimate Ẽ[w]:", solution.pseudo_expectation(w).round(2))
print("dropped rows:", np.flatnonzero(solution.value(a) == 0))
print(sos.verify(solution.certificate, data=(X, Y, small_site)))
