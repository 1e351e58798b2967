"""What the pattern of observations can determine, whatever their values are.

The pattern is a bipartite graph: a vertex for each row and column, an edge for each observation.
"""

import time
from dataclasses import dataclass

import numpy as np

from sosproof.estimators.completion.observations import Observations

_MAX_MOMENTS = 100_000_000  # (rows + columns) × rank², above which rigidity is not tested
_PROBES = 4000


@dataclass(frozen=True, eq=False)
class Blocks:
    """The connected component of each row and column, or −1 for one with no observation."""

    rows: np.ndarray
    columns: np.ndarray

    @classmethod
    def of(cls, seen: Observations) -> Blocks:
        import networkx as nx

        m, n = seen.shape
        graph, label = nx.Graph(), np.full(m + n, -1)
        edges = np.column_stack([seen.rows, m + seen.columns])
        ends = edges
        # Borůvka: each round adds one edge out of each component, so the graph stays small.
        while len(edges):
            chosen = np.full(m + n, -1)
            chosen[ends[:, 0]] = chosen[ends[:, 1]] = np.arange(len(edges))
            graph.add_edges_from(edges[chosen[chosen >= 0]].tolist())
            for number, members in enumerate(sorted(nx.connected_components(graph), key=min)):
                label[list(members)] = number
            ends = label[edges]
            between = ends[:, 0] != ends[:, 1]
            edges, ends = edges[between], ends[between]
        return cls(label[:m], label[m:])

    @property
    def count(self) -> int:
        return int(self.columns.max(initial=-1)) + 1

    def linked(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Whether a path of observations joins each row to its column. The two broadcast."""
        return (self.rows[rows] == self.columns[columns]) & (self.columns[columns] >= 0)


def core(seen: Observations, row_needs: int, column_needs: int) -> Observations:
    """What remains after removing, again and again, rows and columns with too few entries."""
    while True:
        enough = (seen.row_counts >= row_needs)[seen.rows]
        enough &= (seen.column_counts >= column_needs)[seen.columns]
        if enough.all():
            return seen
        seen = seen.where(enough)


def loose_share(seen: Observations, rank: int, blocks: Blocks, deadline: float) -> float | None:
    """The share of entries inside the blocks that can move while rank and observations stay.

    Every row and column of `seen` has none or at least `rank` entries. At a random UVᵀ, a random
    motion (dU, dV) is projected onto those that fix the observed entries to first order. With
    probability 1, the entries that it still moves are those that the pattern leaves free.
    None if the table is too large for that, or time runs out.
    """
    from scipy.sparse.linalg import LinearOperator, cg

    seen, kept_rows, kept_columns = seen.compact()
    (m, n), rng = seen.shape, np.random.default_rng(0)
    if not (rank and 0 < len(seen) < m * n):
        return 0.0
    if (m + n) * rank**2 > _MAX_MOMENTS or time.monotonic() > deadline:
        return None
    point, motion = rng.standard_normal((2, m + n, rank))

    def moved(where: Observations, step: np.ndarray) -> np.ndarray:
        return where.sample(np.hstack([step[:m], point[:m]]), np.hstack([point[m:], step[m:]]))

    def normal(step: np.ndarray) -> np.ndarray:
        change = seen.spread(moved(seen, step.reshape(-1, rank)))
        return np.concatenate([change @ point[m:], change.T @ point[:m]]).ravel()

    def watch(_: np.ndarray) -> None:
        if time.monotonic() > deadline:
            raise TimeoutError

    mask, squares = seen.mask(), (point[:, :, None] * point[:, None, :]).reshape(m + n, -1)
    diagonal = np.concatenate([mask @ squares[m:], mask.T @ squares[:m]])
    inverse = np.linalg.inv(diagonal.reshape(-1, rank, rank))
    shape = (motion.size, motion.size)
    system = LinearOperator(shape, normal, dtype=float)
    guide = LinearOperator(shape, lambda x: (inverse @ x.reshape(-1, rank, 1)).ravel(), dtype=float)
    try:
        seen_part, _ = cg(system, normal(motion), M=guide, rtol=1e-8, maxiter=500, callback=watch)
    except TimeoutError:
        return None
    rows, columns = np.divmod(np.unique(rng.integers(m * n, size=_PROBES)), n)
    inside = blocks.linked(np.flatnonzero(kept_rows)[rows], np.flatnonzero(kept_columns)[columns])
    probes = Observations((m, n), rows, columns, np.zeros(len(rows))).where(inside)
    free = np.abs(moved(probes, motion - seen_part.reshape(-1, rank))) > 1e-4
    return float(free.sum() / max(len(free), 1))
