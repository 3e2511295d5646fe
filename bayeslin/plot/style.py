"""What all the plots share: colours, axes, labels and the choice of rows to show."""

from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.transforms import offset_copy

from bayeslin.checks.inputs import require
from bayeslin.data.rows import Rows
from bayeslin.errors import InputError, unknown
from bayeslin.model.priors.base import Column
from bayeslin.results.fit import Fit

# Okabe and Ito's palette, which stays distinct under colour blindness. Throughout, the
# posterior is blue, the likelihood orange, the prior green, and whatever needs a look red.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
INK, GREY = "#222222", "#999999"
COLOURS = (BLUE, ORANGE, GREEN, RED, "#CC79A7", "#56B4E9", INK)
DASHES = ("-", "--", "-.", ":")
LONGEST_LABEL = 32

Entry = tuple[Artist, str]  # a line of a key
Look = dict[str, Any]  # keywords for matplotlib


def axes(ax: Axes | None, size: tuple[float, float] = (6.4, 4.4)) -> Axes:
    """The user's axes, or new ones."""
    return panels(ax, 1, 1, size)[0]


def panels(
    ax: Axes | None,
    count: int,
    across: int,
    size: tuple[float, float],
    width_ratios: Sequence[float] | None = None,
) -> np.ndarray:
    """The user's axes, or a new figure of `count` axes of this size, as a flat array."""
    if ax is not None:
        if not isinstance(ax, Axes):
            raise InputError(f"ax must be one matplotlib Axes, but got {type(ax).__name__}.")
        if count > 1:
            raise InputError(f"ax holds one panel, not {count}. Ask for one, or leave ax out.")
        return np.array([ax])
    across = min(across, count)
    down = -(-count // across)
    layout = ConstrainedLayoutEngine(w_pad=0.08, h_pad=0.08)
    figure = plt.figure(figsize=(size[0] * across, size[1] * down), layout=layout)
    grid = figure.add_gridspec(down, across, width_ratios=width_ratios)
    found = np.array([figure.add_subplot(grid[i]) for i in range(count)])
    ticks = 7 if size[0] > 4.5 else 5 if size[0] > 3 else 4
    for panel in found:
        panel.spines[["top", "right"]].set_visible(False)
        panel.locator_params(nbins=ticks, steps=[1, 2, 5, 10])
        panel.ticklabel_format(scilimits=(-3, 5))
    return found


def literal(name: object) -> str:
    """The user's text as typed: matplotlib would read dollar signs as mathematics."""
    text, half = " ".join(str(name).splitlines()), LONGEST_LABEL // 2
    if len(text) > LONGEST_LABEL:
        text = text[: half - 1] + "\N{HORIZONTAL ELLIPSIS}" + text[-half:]
    return text.replace("$", r"\$")


def response(fit: Fit) -> str:
    return literal(fit.model.design.encoder.response)


def points(size: str | float | None) -> float:
    """A font's size, such as "small", in points under the user's own settings."""
    return FontProperties(size=size).get_size_in_points()


def extent(ax: Axes) -> np.ndarray:
    """The width and height of the axes, in points."""
    return np.array(ax.bbox.size) * 72 / ax.figure.dpi


def legend(ax: Axes, note: str = "", entries: Iterable[Entry] | None = None) -> None:
    """A key below the axes, where it covers nothing and leaves the title to the user."""
    entries = list(
        zip(*ax.get_legend_handles_labels(), strict=True) if entries is None else entries
    )
    if not entries and not note:
        return
    handles, labels = [entry[0] for entry in entries], [entry[1] for entry in entries]
    drop = 14 + points(plt.rcParams["xtick.labelsize"]) + points(plt.rcParams["axes.labelsize"])
    below = offset_copy(ax.transAxes, ax.get_figure(root=True), y=-drop, units="points")
    names = max((label.get_window_extent().width for label in ax.get_yticklabels()), default=0)
    room = 1.1 * ax.bbox.width - names  # the layout will narrow the axes to fit their labels
    for across in range(min(max(len(labels), 1), 4), 0, -1):
        key = ax.legend(
            handles,
            labels,
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            bbox_transform=below,
            ncols=across,
            title=note or None,
            frameon=False,
            fontsize="small",
            title_fontsize="small",
            borderaxespad=0,
            handlelength=1.6,
            columnspacing=1.2,
        )
        if key.get_window_extent().width <= room:
            break
    for handle in key.get_lines():  # one faint line of many would not show
        handle.set(alpha=1, linewidth=max(handle.get_linewidth(), 1))


def dots(count: int) -> Look:
    """The size and opacity at which this many points can be told apart."""
    size, alpha = (16, 0.85) if count < 150 else (9, 0.6) if count < 800 else (4, 0.45)
    return {"s": size, "alpha": alpha, "lw": 0}


def subsample_note(shown: int, count: float) -> str:
    """The note that says that some rows are left out, if they are."""
    return f"a random {shown:,} of {count:,.0f} rows" if shown < round(count) else ""


def rows_of(fit: Fit, X: object, y: object, weights: object) -> Rows:
    """The training rows, or the held-out rows X and y."""
    design = require(fit).model.design
    if X is None:
        if y is not None or weights is not None:
            raise InputError("y and weights describe held-out rows. Give their X too.")
        return design.rows
    weights = design.encoder.new_weights(X, True) if weights is None else weights
    rows = design.encoder.rows(X, design.encoder.held_out(y), weights)
    if not len(rows) or not rows.weights.all():
        raise InputError("The plot needs at least one row, and weights above zero.")
    return rows


def listed(names: Column | Iterable[Column]) -> list[Column]:
    """One name or position, or several, as a list that is not empty."""
    found = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    if not found:
        raise InputError("An empty list leaves nothing to plot. Name something, or leave it out.")
    return found


def choice(show: object, choices: Iterable[str]) -> str:
    if not isinstance(show, str) or show not in choices:
        raise InputError(unknown("value of show=", show, choices))
    return show
