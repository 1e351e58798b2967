"""Max-Cut: a proved upper bound from the degree-2 relaxation, and cuts from Gaussian rounding."""

import math

import networkx as nx

import sosproof as sos

graph = nx.gnp_random_graph(12, 0.4, seed=1)
cut = " + ".join(f"(1 - x{i}*x{j})/2" for i, j in graph.edges)
spins = [f"x{i}**2 == 1" for i in graph]

relaxed = sos.minimize(f"-({cut})", spins, degree=2)
E = relaxed.pseudo_expectation
samples = [dict(zip(E.variables, row, strict=True)) for row in E.sample(200, round_to=(-1, 1))]
sizes = [sum(side[f"x{i}"] != side[f"x{j}"] for i, j in graph.edges) for side in samples]

bound = -relaxed.lower
print(f"No cut has more than {float(bound):.4f} edges, so none has more than {math.floor(bound)}.")
print(f"Rounding cuts {sum(sizes) / len(sizes):.2f} edges on average, and {max(sizes)} at best.")

exact = sos.minimize(f"-({cut})", spins, degree=4)
print(f"Degree 4 is {exact.status}: the maximum is {-exact.lower}.")
