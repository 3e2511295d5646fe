"""What all the plots share: colours, axes, labels and the choice of rows to show."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np

from bayeslin.data.rows import Rows

# From Okabe and Ito's palette, which stays distinct under colour blindness.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
INK, GREY = "#222222", "#999999"
LONGEST_LABEL = 32


def axes(ax: Any, size: tuple[float, float] = (6.4, 4.2)) -> Any:
    """The user's axes, or new ones."""
    if ax is None:
        ax = plt.subplots(figsize=size, layout="constrained")[1]
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def literal(text: Any) -> str:
    """The user's text as typed: matplotlib would read dollar signs as mathematics."""
    text, half = str(text), LONGEST_LABEL // 2
    if len(text) > LONGEST_LABEL:
        text = text[: half - 1] + "\N{HORIZONTAL ELLIPSIS}" + text[-half:]
    return text.replace("$", r"\$")


def legend(ax: Any) -> None:
    """A key in one line above the axes, where it covers nothing."""
    ax.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=4,
        frameon=False,
        fontsize="small",
        borderaxespad=0.2,
        handlelength=1.4,
        columnspacing=1.2,
    )


def some_rows(rows: Rows, most: int) -> tuple[Rows, str]:
    """At most this many rows, in order, and a phrase that says so if some are left out."""
    if len(rows) <= most:
        return rows, ""
    chosen = np.sort(np.random.default_rng(0).choice(len(rows), most, replace=False))
    return rows.take(chosen), f" ({most:,} of {len(rows):,} rows)"
