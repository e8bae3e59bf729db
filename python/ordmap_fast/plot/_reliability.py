"""The pictures of a `Reliability`. Each draws on the Axes that it is given, or on a new one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

import ordmap_fast as om
from ordmap_fast.plot._names import LITERAL, short_name
from ordmap_fast.plot._panels import BLUE, GREY, VERMILION, new_axes

MOST_CURVES = 6
MOST_POINTS = 12


def reliability_curves(reliability: om.Reliability, *, ax: Axes | None = None) -> Axes:
    """How often the label was at most a class, against the probability given to that.

    Calibrated forecasts follow the diagonal. A long scale shows six thresholds, evenly spaced.
    """
    return draw_curves(_drawable(reliability), reliability.classes, ax)


def draw_curves(reliability: om.Reliability, classes: Sequence[Any], ax: Axes | None) -> Axes:
    """The picture of `reliability_curves`, with these names for the classes."""
    ax, curves = ax or new_axes(1)[0], reliability.curves
    count = min(len(curves), MOST_CURVES)
    shown = (2 * np.arange(count) + 1) * len(curves) // (2 * count)
    ax.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1)
    for k, shade in zip(shown.tolist(), np.linspace(0, 0.9, count), strict=True):
        forecast, observed, _ = curves[k]
        marker = "o" if len(forecast) <= MOST_POINTS else ""
        colour, label = colormaps["viridis"](shade), f"≤ {short_name(classes, k)}"
        ax.plot(forecast, observed, marker=marker, markersize=4, color=colour, label=label)
    verdict = "beyond" if reliability.beyond_noise else "within"
    ax.set(
        title=f"Miscalibration {reliability.miscalibration:.3f}: {verdict} noise",
        xlabel="Forecast probability",
        ylabel="Observed frequency",
    )
    for text in ax.legend(loc="upper left", frameon=False, fontsize="small").get_texts():
        text.set(**LITERAL)
    return ax


def pit_histogram(reliability: om.Reliability, *, ax: Axes | None = None) -> Axes:
    """Where the labels fell in their forecasts: level if calibrated, a U if overconfident."""
    shares, ax = _drawable(reliability).pit, ax or new_axes(1)[0]
    ax.stairs(shares, np.linspace(0, 1, len(shares) + 1), fill=True, color=BLUE)
    ax.axhline(1 / len(shares), linestyle="--", color=VERMILION, label="Calibrated")
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.set(
        title="Where the labels fell (PIT)",
        xlabel="Cumulative probability at the label",
        ylabel="Share of rows",
        xlim=(0, 1),
        ylim=(0, 1.2 * shares.max()),
    )
    ax.legend(loc="upper center", frameon=False, fontsize="small")
    return ax


def _drawable(reliability: om.Reliability) -> om.Reliability:
    if not isinstance(reliability, om.Reliability):
        raise TypeError(f"pass what ordmap_fast.reliability returns, not {type(reliability)}")
    if np.isnan(reliability.crps):
        raise ValueError("there are no rows to draw")
    return reliability
