"""What the pictures share: colours, panels, labels and saving."""

import io
import os
import warnings
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from sosproof.kernel.files import write_atomically

# These stay apart under the common kinds of colour blindness.
BLUE, RED, GREEN, GREY = "#0072b2", "#d55e00", "#b2e2d5", "#666666"


def panels(count: int) -> tuple[Figure, list[Any]]:
    """A figure with some axes side by side."""
    figure = Figure(figsize=(5.6 * count, 4.6), layout="constrained")
    axes = list(figure.subplots(1, count, squeeze=False)[0])
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def label(name: object, most: int = 30) -> str:
    """A user's name for something, cut to fit, with no `$` that could start a formula."""
    text = str(name)
    return (text if len(text) <= most else f"{text[: most - 1]}…").replace("$", r"\$")


def legend(axes: Any, columns: int = 2) -> None:
    """A legend under the axes, where it hides no data."""
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.14), ncols=columns, frameon=False)


def save(figure: Figure, path: str | os.PathLike[str]) -> None:
    """Write a picture in the format of the path's suffix, whole or not at all."""
    picture = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(picture, format=Path(path).suffix[1:].lower() or "png", dpi=130)
    write_atomically(path, picture.getvalue())
