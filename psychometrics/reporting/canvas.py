"""The look that all figures share, and their files."""

import io
import textwrap
import warnings
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from psychometrics.answers.scores import PEOPLE
from psychometrics.base.kept import digest, kept_each
from psychometrics.printing.layout import printable
from psychometrics.reporting.document import Figure

WIDTH = 4.0
ROW, LINE = 0.23, 0.135
"""The heights of a row and of a line of text, in inches."""
_WORTH_A_PROCESS = 20
_LONGEST_LABEL = 200
_SAVING: dict[str, dict[str, Any]] = {
    "svg": {"metadata": {"Date": None, "Creator": None}},
    "png": {"dpi": 200, "metadata": {"Software": None}},
    "pdf": {"metadata": {"CreationDate": None, "Creator": None, "Producer": None}},
}
INK, GREY, FAINT = "#1a1a1a", "#767676", "#e6e6e6"
# Paul Tol's muted scheme, which is made for colour-blind readers, with its darkest colours first.
_COLOURS = [
    "#332288",
    "#117733",
    "#CC6677",
    "#AA4499",
    "#44AA99",
    "#882255",
    "#999933",
    "#88CCEE",
    "#DDCC77",
]
_STYLE = {
    **{"font.size": 8, "axes.titlesize": 8, "axes.labelsize": 8, "legend.fontsize": 8},
    **{"xtick.labelsize": 8, "ytick.labelsize": 8, "axes.titlelocation": "left"},
    **{"axes.spines.top": False, "axes.spines.right": False, "axes.edgecolor": GREY},
    **{"legend.frameon": False, "grid.color": FAINT, "axes.axisbelow": True},
    **{"font.family": "sans-serif", "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"]},
    **{"svg.fonttype": "none", "pdf.fonttype": 42},
    # Labels are measured for the layout as a browser will set them, with room for another font.
    **{"text.hinting": "no_hinting", "figure.constrained_layout.w_pad": 0.09},
    "text.parse_math": False,  # A name may hold dollar signs.
}


class Palette:
    """One colour for a respondent in every figure. The first people are black.

    Respondents past the last colour are grey, as a colour that came twice would mislead.
    """

    def __init__(self, names: Iterable[str], people: Collection[str]) -> None:
        names = list(dict.fromkeys(names))
        black = next((name for name in names if name in people), PEOPLE)
        coloured = [name for name in names if name != black]
        self._colours = dict(zip(coloured, _COLOURS, strict=False)) | {black: INK}

    def __getitem__(self, name: str) -> str:
        return self._colours.get(name, GREY)


def wrapped(text: str, width: int) -> str:
    """For a label. One far longer than any name loses its middle, as names differ at their ends."""
    text, half = printable(text), _LONGEST_LABEL // 2
    short = text if len(text) <= _LONGEST_LABEL else f"{text[:half]}…{text[-half:]}"
    return "\n".join(textwrap.wrap(short, width))


def height_of(labels: Sequence[str], row: float = ROW) -> float:
    """Of rows with these wrapped labels, in inches. Each has the room that the tallest needs."""
    lines = max((label.count("\n") + 1 for label in labels), default=1)
    return len(labels) * max(row, LINE * lines + 0.02 * (lines > 1))


def label_rows(axes: Any, labels: Sequence[str], bold: Collection[int] = ()) -> None:
    """Rows from the top down, at 0, 1, 2 and so on."""
    axes.set_yticks([])
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    axes.locator_params(axis="x", nbins=5)
    # As text, which is drawn in a third of the time that ticks take.
    for row, label in enumerate(labels):
        weight = "bold" if row in bold else "normal"
        axes.text(
            *(-0.02, row, label),
            transform=axes.get_yaxis_transform(),
            **{"ha": "right", "va": "center", "weight": weight},
        )


def intervals(
    axes: Any, at: Any, rows: Any, colours: Any, *, prefix: str = "", label: str = "", **marker: Any
) -> None:
    """A line from `lower` to `upper`, and a marker at `mean`, which is a cross if not converged."""
    mean, lower, upper = (rows[prefix + end].to_numpy(float) for end in ("mean", "lower", "upper"))
    at = np.asarray(at, dtype=float)
    colours = np.broadcast_to(np.asarray(colours), at.shape)
    sound = rows["converged"].to_numpy(bool) if "converged" in rows else np.ones(len(at), bool)
    axes.hlines(at, lower, upper, colors=list(colours), linewidth=1.2, gid=f"{prefix}lines")
    for colour in dict.fromkeys(colours):
        own, style = colours == colour, {"color": colour, "linestyle": "", "markersize": 4}
        good, bad = own & sound, own & ~sound
        dots = style | {"marker": "o", "gid": f"{prefix}dots"} | marker
        axes.plot(mean[good], at[good], label=label, **dots)
        if bad.any():
            axes.plot(mean[bad], at[bad], label="not converged", **style | {"marker": "x"})


def legend(figure: Any, columns: int = 2) -> None:
    # A label begins with a space, as Matplotlib leaves out one that begins with an underscore.
    found = {
        label.strip(): handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(
        found.values(),
        [f" {label}" for label in found],
        **{"loc": "outside lower center", "ncols": columns, "handletextpad": 0.2},
    )


def render_each(jobs: Sequence[tuple[Figure, Sequence[str]]]) -> list[dict[str, bytes]]:
    keys = [digest(replace(figure, hover=(), links=()), kinds) for figure, kinds in jobs]
    work = {key: partial(render, *job) for key, job in zip(keys, jobs, strict=True)}
    found = kept_each(work, _WORTH_A_PROCESS, "Drawing")
    return [found[key] for key in keys]


def render(figure: Figure, kinds: Sequence[str] = ("svg",)) -> dict[str, bytes]:
    """By suffix. The same figure gives the same bytes."""
    import matplotlib.figure
    import matplotlib.style

    title = wrapped(figure.title, 50)
    style = _STYLE | {"svg.hashsalt": figure.name}
    with matplotlib.style.context(["default", style]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # Browsers have more fonts.
        height = figure.height + 0.15 * len(title.splitlines())
        drawing = matplotlib.figure.Figure((WIDTH, height), layout="constrained")
        drawing.suptitle(title, x=0.01, ha="left", size=8.5, weight="bold")
        figure.draw(drawing)
        drawing.get_layout_engine().execute(drawing)  # type: ignore[union-attr]
        drawing.set_layout_engine(None)
        files, box = {kind: io.BytesIO() for kind in kinds}, _with_note(drawing, figure.note)
        for kind, file in files.items():
            drawing.savefig(file, format=kind, bbox_inches=box, **_SAVING[kind])
    return {kind: file.getvalue() for kind, file in files.items()}


def _with_note(drawing: Any, note: str) -> Any:
    """Set a note below the drawing, and give the box that holds both. None if there is none."""
    from matplotlib.transforms import Bbox

    if not (lines := textwrap.wrap(printable(note), 62)):
        return None
    for each in drawing.legends:  # Else it would move down with the edge of the box.
        each.set_bbox_to_anchor((0, 0, 1, 1), drawing.transFigure)
    drawing.text(0.01, 0, "\n".join(lines), va="top")
    return Bbox.from_extents(0, -LINE * len(lines) - 0.05, *drawing.get_size_inches())
