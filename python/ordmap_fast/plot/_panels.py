"""The single pictures. Each draws on the Axes that it is given, or on a new one, and returns it."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

import ordmap_fast as om
from ordmap_fast import Profile
from ordmap_fast.plot._names import MOST_TICKS, draw_key, key_inches, mark_classes, tick_inches

# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, VERMILION, GREY = "#0072B2", "#D55E00", "#BBBBBB"
RULES = {"mode": "Mode", "ord_map": "Median (Ord-MAP)"}
MOST_CELLS = 256
MOST_BARS = 60


def confusion_matrix(
    report: om.Report, rule: Literal["ord_map", "mode"] = "ord_map", *, ax: Axes | None = None
) -> Axes:
    """One rule's confusion matrix. Both rules of a report are shaded on the same scale."""
    if rule not in RULES:
        raise ValueError(f"rule must be 'ord_map' or 'mode', not {rule!r}")
    if report.ord_map is None:
        raise ValueError("a confusion matrix needs labels: this report was made without y_true")
    ax = ax or new_axes(1, report.classes)[0]
    k = len(report.classes)
    # With more classes than pixels, a cell stands for a block of them, so that none is lost.
    block = -(-k // MOST_CELLS)
    starts = np.arange(0, k, block)
    tables = {
        name: np.add.reduceat(np.add.reduceat(getattr(report, name).confusion, starts), starts, 1)
        for name in RULES
    }
    table, darkest = tables[rule], max(each.max() for each in tables.values()) or 1
    end = len(starts) * block - 0.5
    ax.imshow(table, cmap="Blues", vmin=0, vmax=darkest, extent=(-0.5, end, end, -0.5))
    if tick_inches(report.classes):  # Matplotlib's layout clips long labels around a fixed shape.
        ax.set_aspect("auto")
    if k <= MOST_TICKS:
        for (true, decided), count in np.ndenumerate(table):
            colour = "white" if count > 0.6 * darkest else "black"
            text, size = _short(count) if count else "", min(10, 60 / k)
            ax.text(decided, true, text, ha="center", va="center", color=colour, size=size)
    mark_classes(ax.xaxis, report.classes)
    mark_classes(ax.yaxis, report.classes)
    draw_key(ax, report.classes)
    title = f"{RULES[rule]}: MAE {getattr(report, rule).mae:.3f}"
    ax.set(title=title, xlabel="Decided class", ylabel="True class")
    return ax


def confusion_matrices(
    report: om.Report, *, axes: Sequence[Axes] | None = None
) -> tuple[Axes, Axes]:
    """The confusion matrices of the mode and of the median, side by side."""
    left, right = new_axes(2, report.classes) if axes is None else axes
    return confusion_matrix(report, "mode", ax=left), confusion_matrix(report, "ord_map", ax=right)


def projection(row: Any, *, ax: Axes | None = None, **keywords: Any) -> Axes:
    """One row beside the nearest unimodal distribution, with its mode and median marked.

    `keywords` are those of `ordmap_fast.to_proba`, such as `classes` and `kind`.
    """
    if np.ndim(row) != 1:
        raise ValueError(f"one row is needed, not an array of shape {np.shape(row)}")
    profile = Profile.of(None, row, **keywords)
    return draw_row(profile, profile.classes, ax)


def draw_row(profile: Profile, classes: Sequence[Any], ax: Axes | None) -> Axes:
    """The picture of `projection`, for the profile's least unimodal row."""
    row = profile.farthest
    proba, nearest, k = row.proba, row.nearest, len(classes)
    ax = ax or new_axes(1, classes)[0]
    if k <= MOST_BARS:
        ax.bar(np.arange(k) - 0.2, proba, 0.4, color=GREY, label="Row")
        ax.bar(np.arange(k) + 0.2, nearest, 0.4, color=BLUE, label="Nearest unimodal")
    else:
        ax.plot(proba, drawstyle="steps-mid", color=GREY, label="Row")
        ax.plot(nearest, drawstyle="steps-mid", color=BLUE, label="Nearest unimodal")
    top = proba.max()
    ax.plot(row.mode, 1.13 * top, "v", color=VERMILION, label="Mode")
    ax.plot(row.ord_map, 1.06 * top, "D", color="black", markersize=5, label="Median")
    mark_classes(ax.xaxis, classes)
    draw_key(ax, classes)
    title = f"Deviation from unimodality: {row.deviation:.3f}"
    ax.set(title=title, xlabel="Class", ylabel="Probability", ylim=(0, 1.45 * top))
    ax.legend(loc="upper center", ncols=2, frameon=False, fontsize="small")
    return ax


def deviations(
    proba: Any,
    sample_weight: Any = None,
    *,
    ax: Axes | None = None,
    bars: int = 40,
    **keywords: Any,
) -> Axes:
    """The distribution of the rows' deviations from unimodality.

    `proba` may be a `Profile`. The share of rows at exactly 0 is in the title: as a bar it would
    often dwarf the others.
    """
    if not isinstance(proba, Profile):
        proba = Profile.of(None, proba, sample_weight, **keywords)
    shares, edges = proba.histogram(bars)
    ax = ax or new_axes(1)[0]
    ax.stairs(shares, edges, fill=True, color=BLUE)
    if not shares.any():
        ax.text(0.5, 0.5, "No row deviates", ha="center", transform=ax.transAxes)
    ax.xaxis.set_major_locator(MaxNLocator(5))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.set(
        title=f"{proba.unimodality_rate:.1%} of rows are unimodal",
        xlabel="Deviation of the other rows",
        ylabel="Share of all rows",
        xlim=(0, edges[-1] if shares.any() else 1),
        ylim=(0, 1.05 * shares.max() or 1),
    )
    return ax


def gain_against_entropy(
    y_true: Any,
    proba: Any = None,
    sample_weight: Any = None,
    *,
    ax: Axes | None = None,
    groups: int = 10,
    **keywords: Any,
) -> Axes:
    """How much absolute error the median saves over the mode, against the rows' entropy.

    The dashed line is what the probabilities themselves expect; with `y_true=None` it stands
    alone. A `Profile` may take the place of the data.
    """
    profile = y_true
    if not isinstance(profile, Profile):
        if proba is None:
            raise TypeError("pass y_true and proba, or a Profile; y_true may be None")
        profile = Profile.of(y_true, proba, sample_weight, **keywords)
    gains = profile.gains(groups)
    ax = ax or new_axes(1)[0]
    ax.axhline(0, color=GREY, linewidth=1)
    ax.plot(gains.entropy, gains.expected, ".--", color=VERMILION, label="Expected by the model")
    if profile.labelled:
        label = "Observed ± 2 standard errors"
        error = 2 * gains.standard_error
        ax.errorbar(gains.entropy, gains.observed, error, fmt="o", color=BLUE, label=label)
    ax.set(
        title="What the median gains",
        xlabel="Entropy (bits)",
        ylabel="MAE of mode - MAE of median",
    )
    ax.set_ymargin(0.15)
    ax.legend(loc="upper left", frameon=False, fontsize="small")
    return ax


def new_axes(count: int, classes: Sequence[Any] = (0, 1)) -> list[Axes]:
    # pyplot chooses a window system, which a caller who brings an Axes may not want.
    import matplotlib.pyplot as plt

    ticks = tick_inches(classes)
    size = ((4.6 + ticks / 2) * count, 3.8 + ticks + key_inches(classes))
    _, axes = plt.subplots(1, count, figsize=size, layout="constrained", squeeze=False)
    return list(axes[0])


def _short(count: float) -> str:
    """A count in about four characters: 950, 1.2k, 34M."""
    for unit in ("", "k", "M", "G"):
        if count < 999.5:
            return f"{count:.{3 if count >= 99.5 or not unit else 2}g}{unit}"
        count /= 1000
    return f"{count:.2g}T"
