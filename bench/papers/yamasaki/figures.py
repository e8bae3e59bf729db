"""Figures 1 and 2 of the slides: test error against the mixture rate."""

import pandas as pd
from matplotlib.figure import Figure


def rate_curves(errors: pd.DataFrame) -> Figure:
    """A panel for each criterion and size of `tables.error_by_rate`, relative to the largest r."""
    relative = errors.div(errors.iloc[:, -1], axis=0)
    criteria = [c for c in ("nll", "mze", "mae", "mse") if c in errors.index.unique("criterion")]
    sizes = errors.index.unique("size")
    figure = Figure(figsize=(2.6 * len(criteria), 2.3 * len(sizes) + 0.5), layout="constrained")
    panels = figure.subplots(len(sizes), len(criteria), sharex=True, squeeze=False)
    for size, row in zip(sizes, panels, strict=True):
        for criterion, axes in zip(criteria, row, strict=True):
            curves = relative.loc[criterion, size]
            each = axes.plot(curves.T, color="0.75", linewidth=0.7)
            median = axes.plot(curves.median(), color="C0", marker="o", markersize=4)
            axes.set_title(f"{criterion.upper()}, n = {size}", fontsize="medium")
    figure.legend(
        [each[0], median[0]], ["one data set", "median"], loc="outside upper right", ncols=2
    )
    figure.supxlabel("mixture rate r (0 is UL, 1 is ML)", fontsize="medium")
    figure.supylabel("mean test error / that of ML", fontsize="medium")
    return figure
