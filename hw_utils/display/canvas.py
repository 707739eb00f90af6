"""The look that all figures share, and how one reaches a notebook or a file."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from hw_utils.errors import CourseError

# Okabe and Ito's palette, which colour-blind readers can tell apart.
ORANGE, BLUE, GREEN, PURPLE = "#E69F00", "#0072B2", "#009E73", "#CC79A7"
RED, SKY, GREY = "#D55E00", "#56B4E9", "#666666"
PALETTE = [SKY, RED, "#000000", GREEN, PURPLE, ORANGE, BLUE, "#999933"]

_STYLE: Any = sns.axes_style("whitegrid") | {
    "font.family": "DejaVu Sans",
    "font.size": 10,
    "figure.titlesize": 11.5,
    "figure.titleweight": "bold",
    "axes.titlesize": 10,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#EAEAEA",
    "legend.frameon": False,
    "text.parse_math": False,  # a name with dollar signs stays a name
}


def picture(png: bytes, alt: str) -> None:
    from IPython.display import Image, display

    display(
        {"image/png": Image(png)._repr_png_(), "text/plain": alt},
        raw=True,
        metadata={"image/png": {"alt": alt}},
    )


@contextmanager
def in_notebook(
    title: str, alt: str, columns: int = 1, height: float = 3.4, **options: Any
) -> Iterator[Any]:
    """A row of axes, shown when the block ends."""
    with mpl.rc_context(_STYLE):
        figure = Figure((min(5.8 + 1.7 * columns, 9.4), height), layout="constrained")
        figure.suptitle(title, wrap=True)
        yield figure.subplots(1, columns, squeeze=False, **options)[0]
        file = io.BytesIO()
        figure.savefig(file, format="png", dpi=90, metadata={"Software": None})
    picture(file.getvalue(), alt)


def free_name(stem: str) -> Path:
    names = (Path(f"{stem}-{n}.png" if n > 1 else f"{stem}.png") for n in range(1, 10**6))
    return next(name for name in names if not name.exists())


@contextmanager
def for_command(output: Path | None, size: tuple[float, float]) -> Iterator[Figure]:
    """A figure for `output`, or else for a window, or for a new file where there is no screen."""
    import matplotlib.pyplot as plt

    if output or "inline" in os.environ.get("MPLBACKEND", ""):  # as under `!cs294` in a notebook
        mpl.use("agg")
    with mpl.rc_context(_STYLE):
        figure = plt.figure(figsize=size, layout="constrained")
        formats = figure.canvas.get_supported_filetypes()
        if output and output.suffix[1:].lower() not in formats:
            raise CourseError(
                f"{output} needs the ending of a picture, such as .png, .svg or .pdf."
            )
        yield figure
        if output is None and figure.canvas.required_interactive_framework:
            plt.show()
        else:
            output = output or free_name("plot")
            output.parent.mkdir(parents=True, exist_ok=True)
            figure.savefig(output, dpi=120)
            print(f"Wrote {output}")
        plt.close(figure)
