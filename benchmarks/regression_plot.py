"""Draw error against attack strength: python -m benchmarks.regression_plot OUTPUT.png"""

import sys

from matplotlib.figure import Figure

from benchmarks import regression_peers, workloads
from benchmarks.regression import OURS, ROWS, sweep

TILTS = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0, 1.2, 1.6, 2.0, 2.5, 3.0)


def draw() -> Figure:
    figure = Figure(figsize=(9, 3.6), dpi=120, layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for panel, gamma in zip(panels, (0.1, 0.25), strict=True):
        problems = [workloads.regression(ROWS, 5, gamma, "spread", 4, tilt, 0) for tilt in TILTS]
        for method in [*regression_peers.installed(), OURS]:
            style = {"color": "black", "linewidth": 2.5} if method == OURS else {"linewidth": 1.2}
            line = "--" if method == "RLMDetSMM" else ".-"  # it often lies on lmrob's
            panel.plot(TILTS, sweep(method, problems, gamma).errors, line, label=method, **style)
        panel.set(title=f"{gamma:.0%} of the rows planted", xlabel="tilt of the planted rows (σ)")
        panel.set(ylim=(0, max(TILTS)))
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("error of the fit (σ)")
    panels[0].legend(frameon=False)
    return figure


if __name__ == "__main__":
    draw().savefig(sys.argv[1])
