"""Lovász's theta: the least t for which Σx ≤ t has a degree-2 proof on independent sets."""

import networkx as nx

import sosproof as sos


def theta(graph):
    """A proved upper bound on the size of an independent set, within 1e-6 of ϑ."""
    program = sos.SOSProgram()
    t = program.scalar("t")
    x = dict(zip(graph, program.variables(f"x{i}" for i in graph), strict=True))
    independent = [x[i] ** 2 == x[i] for i in graph] + [x[i] * x[j] == 0 for i, j in graph.edges]
    program.require(sum(x.values()) <= t, assume=independent, degree=2)
    program.minimize(t)
    return program.solve().value


pentagon, petersen = theta(nx.cycle_graph(5)), theta(nx.petersen_graph())
print(f"The 5-cycle has ϑ = √5: proved at most {float(pentagon)}.")
print(f"The Petersen graph has a rational ϑ: proved at most {petersen}.")
