"""Correlative and term sparsity: small blocks from the cliques of a chordal graph."""

import heapq
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from itertools import combinations

from sosproof.algebra.rewriting import Rules, times
from sosproof.kernel import limits
from sosproof.kernel.poly import Monomial
from sosproof.search.relaxations.identity import Block


def cliques[Node: Hashable](
    nodes: Sequence[Node], edges: Iterable[tuple[Node, Node]]
) -> list[list[Node]]:
    """The maximal cliques of a chordal extension, found by eliminating nodes of least degree."""
    import networkx as nx

    number = {node: n for n, node in enumerate(nodes)}
    graph = nx.Graph()
    graph.add_nodes_from(range(len(nodes)))
    graph.add_edges_from((number[a], number[b]) for a, b in edges if a != b)
    found: list[set[int]] = []
    holding: dict[int, list[set[int]]] = {node: [] for node in graph}
    queue = sorted((degree, node) for node, degree in graph.degree)
    while queue:
        degree, node = heapq.heappop(queue)
        if node not in graph or len(graph[node]) != degree:
            continue
        neighbours = sorted(graph[node])
        clique = {node, *neighbours}
        graph.remove_node(node)
        if not any(clique <= earlier for earlier in holding[node]):
            limits.spend(2 * degree**2)
            graph.add_edges_from(combinations(neighbours, 2))
            found.append(clique)
            for other in neighbours:
                holding[other].append(clique)
        for other in neighbours:
            heapq.heappush(queue, (len(graph[other]), other))
    return [[nodes[n] for n in sorted(clique)] for clique in found]


def variable_cliques(variables: Sequence[str], groups: Iterable[Iterable[str]]) -> list[list[str]]:
    """Sets of variables such that each group lies inside one."""
    edges = {pair for group in groups for pair in combinations(sorted(set(group)), 2)}
    return cliques(variables, sorted(edges)) or [[]]


def term_blocks(blocks: Sequence[Block], support: Iterable[Monomial], rules: Rules) -> list[Block]:
    """Keep two monomials together only if their product meets the target or a diagonal term."""
    met = {n for m in support for n in rules.form(m)}
    for block in blocks:
        limits.spend(len(block.basis) ** 2 * len(block.weight.terms))
        squares = (times(m + m, t) for m in block.basis for t in block.weight.terms)
        met.update(n for square in squares for n in rules.form(square))
    split = []
    known: dict[object, list[list[int]]] = {}  # chains of variables repeat a few small graphs
    for block in blocks:
        edges = tuple(
            (i, j)
            for (i, a), (j, b) in combinations(enumerate(block.basis), 2)
            if any(not met.isdisjoint(rules.form(times(a + b, t))) for t in block.weight.terms)
        )
        if (key := (len(block.basis), edges)) not in known:
            known[key] = cliques(range(len(block.basis)), edges)
        split += [replace(block, basis=tuple(block.basis[n] for n in part)) for part in known[key]]
    return split
