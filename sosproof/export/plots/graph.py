"""Which steps of a proof script rest on which."""

import textwrap
from itertools import pairwise
from typing import Any

import networkx as nx
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, Patch
from matplotlib.path import Path

from sosproof.export.claims import certificate_of
from sosproof.export.plots.canvas import GREY, label
from sosproof.kernel import limits
from sosproof.kernel.errors import InputError
from sosproof.logic.outline import Entry, Outline

MOST_ENTRIES = 500
_COLOURS = {"axiom": "#f6d7a7", "lemma": "#e3e3e3", "step": "#c4e0f2", "theorem": "#a8e0cc"}
_BOX, _LANE, _LEVEL = 1.5, 0.16, 1.05  # inches for an entry, for an edge that passes, and down


def plot_dependencies(script: Any) -> Figure:
    """The graph of a script, or of its certificate: an arrow leads to each step that cites one."""
    outline = Outline.of(certificate_of(script))
    if outline is None:
        raise InputError("only the certificate of a proof script has a dependency graph")
    entries = {entry.name: entry for entry in outline.entries if entry.kind != "let"}
    limits.within(len(entries), MOST_ENTRIES, "the count of steps in a dependency graph")
    graph = nx.DiGraph()
    graph.add_nodes_from(entries)
    graph.add_edges_from((u, e.name) for e in entries.values() for u in e.uses if u in entries)
    places, routes = _layout(graph)
    (left, bottom), (right, top) = np.min([*places.values()], 0), np.max([*places.values()], 0)
    width, height = max(right - left + _BOX + 0.4, 6), top - bottom + 1.8
    figure = Figure(figsize=np.array([width, height]) * min(1, 60 / max(width, height)))
    axes = figure.add_axes((0, 0, 1, 1), frame_on=False, xticks=[], yticks=[])
    axes.set_xlim((left + right - width) / 2, (left + right + width) / 2)
    axes.set_ylim(bottom - 0.9, top + 0.9)
    for route in routes:
        axes.add_patch(_arrow([places[node] for node in route], _caption(entries[route[-1]])))
    for name, entry in entries.items():
        box = {"boxstyle": "round,pad=0.35", "fc": _COLOURS[entry.kind], "ec": GREY, "lw": 0.6}
        axes.text(*places[name], _caption(entry), ha="center", va="center", size=8, bbox=box)
    kinds = {entry.kind for entry in entries.values()}
    keys = [Patch(fc=colour, ec=GREY, label=k) for k, colour in _COLOURS.items() if k in kinds]
    axes.legend(handles=keys, loc="lower center", ncols=4, frameon=False)
    axes.text((left + right) / 2, top + 0.6, label(outline.title, 70), ha="center", size=11)
    return figure


def _layout(graph: nx.DiGraph) -> tuple[dict[Any, np.ndarray], list[list[Any]]]:
    """Layers, with a lane for an edge in each layer that it passes, so that it crosses no box."""
    if not graph:
        raise InputError("the script has no axiom and no step to draw")
    level = {
        n: depth for depth, layer in enumerate(nx.topological_generations(graph)) for n in layer
    }
    for node in reversed(list(nx.topological_sort(graph))):  # just above its first use
        level[node] = min((level[user] - 1 for user in graph.successors(node)), default=level[node])
    routes, layered = [], nx.Graph()
    layered.add_nodes_from(graph)
    for source, user in graph.edges:
        lanes = [(source, depth) for depth in range(level[source] + 1, level[user])]
        level |= {lane: lane[1] for lane in lanes}
        routes.append([source, *lanes, user])
        nx.add_path(layered, routes[-1])
    layers = [[n for n in layered if level[n] == depth] for depth in sorted({*level.values()})]
    across = dict.fromkeys(layered, 0.0)
    for layer in (layers[::-1] + layers) * 8:
        wanted = {n: np.mean([across[m] for m in layered[n]] or [across[n]]) for n in layer}
        layer.sort(key=wanted.__getitem__)
        widths = np.array([_BOX if node in graph else _LANE for node in layer])
        packed = np.cumsum(widths) - widths / 2
        # Any non-decreasing shifts keep the boxes apart; these stay near the wanted places.
        shifts = np.array([wanted[node] for node in layer]) - packed
        shifts = (np.maximum.accumulate(shifts) + np.minimum.accumulate(shifts[::-1])[::-1]) / 2
        across |= dict(zip(layer, packed + shifts, strict=True))
    return {node: np.array([across[node], -_LEVEL * level[node]]) for node in layered}, routes


def _arrow(points: list[np.ndarray], caption: str) -> FancyArrowPatch:
    """A curve that changes lane only between layers, and ends on the box around `caption`."""
    clear, bend = np.array([0, 0.29]), np.array([0, 0.28])
    vertices, codes = [points[0]], [Path.MOVETO]
    for start, end in pairwise(points):
        vertices += [start - clear, start - clear - bend, end + clear + bend, end + clear]
        codes += [Path.LINETO, *[Path.CURVE4] * 3]
    vertices.append(points[-1] + np.array([0, 0.105 + 0.065 * caption.count("\n")]))
    path = Path(vertices, [*codes, Path.LINETO])
    return FancyArrowPatch(path=path, arrowstyle="-|>", mutation_scale=8, color=GREY, lw=0.7)


def _caption(entry: Entry) -> str:
    lines = textwrap.wrap(entry.name.replace("_", " "), 20, max_lines=2, placeholder="…")
    proved = entry.kind != "axiom" and entry.degree is not None
    return "\n".join([*map(label, lines), *[f"degree {entry.degree}"] * proved])
