"""Draw recovery error and regression error under random and semirandom observation.

Run `python -m benchmarks.completion_figures [FOLDER]`. The settings are our own.
"""

import argparse
import io
import warnings
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import sosproof as sos
from benchmarks.completion_peers import problem, relative_error, spectral
from sosproof.kernel.files import write_atomically

SIDE, RANK, SIGMA, SEEDS = 150, 3, 0.05, 5
RATES = (0.15, 0.2, 0.3, 0.4, 0.6)
PANELS = {
    "uniform": "Random",
    "corner": "Semirandom: a quadrant revealed",
    "adaptive": "Semirandom: large values revealed",
}
METHODS = {
    "re-weighted spectral": {"color": "#D55E00", "marker": "^"},
    "SDP, truncated (refit=False)": {"color": "#0072B2", "marker": "s"},
    "SDP and refit (default)": {"color": "#009E73", "marker": "o"},
}
FIGURES = {
    "recovery": r"$\|Z - M^*\|_F \,/\, \|M^*\|_F$",
    "regression": r"$\|M^*\hat\beta - M^*\beta^*\|^2 \,/\, m$",
}


def errors(pattern: str, p: float, seed: int) -> np.ndarray:
    """The recovery errors and the regression errors of the three methods."""
    M, truth, y, signal = problem(SIDE, SIDE, RANK, p, SIGMA, pattern, seed)
    weighted = spectral(M, RANK)
    plain = sos.SemirandomPCR(RANK, SIGMA, refit=False).fit(M, y)
    left, right = (factor[:, :RANK] for factor in plain.completion_.factors)
    matrices = weighted, left @ right.T, plain.completion_.refit().matrix
    predictions = (
        truth @ np.linalg.lstsq(weighted, y, rcond=1e-10)[0],
        plain.predict(truth),
        sos.SemirandomPCR().fit(M, y).predict(truth),
    )
    recovery = [relative_error(matrix, truth) for matrix in matrices]
    return np.array([recovery, [np.mean((guess - signal) ** 2) for guess in predictions]])


def draw(medians: np.ndarray, label: str) -> bytes:
    """One figure from errors indexed by panel, rate and method. Panel 0 is the random one."""
    figure = Figure(figsize=(9, 3.2), dpi=110, layout="constrained")
    panels = figure.subplots(1, len(PANELS), sharey=True)
    for axes, title, panel in zip(panels, PANELS.values(), medians, strict=True):
        for (name, style), curve, random in zip(
            METHODS.items(), panel.T, medians[0].T, strict=True
        ):
            axes.semilogy(RATES, curve, label=name, markersize=4, **style)
            axes.semilogy(RATES, random, ":", color=style["color"], linewidth=1)
        axes.set_title(title, fontsize=10)
        axes.set_xlabel("least sampling rate p")
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel(label)
    panels[0].plot([], [], ":", color="grey", label="the same, at random")
    handles, names = panels[0].get_legend_handles_labels()
    figure.legend(handles, names, loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(image := io.BytesIO(), format="png", metadata={"Software": None})
    return image.getvalue()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("docs/img"))
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    with warnings.catch_warnings(action="ignore"):
        runs = [[[errors(k, p, seed) for seed in range(SEEDS)] for p in RATES] for k in PANELS]
    medians = np.median(runs, axis=2)
    for index, (name, label) in enumerate(FIGURES.items()):
        path = folder / f"completion-{name}.png"
        write_atomically(path, draw(medians[:, :, index], label))
        print(path)


if __name__ == "__main__":
    main()
