"""The paper's figures."""

import numpy as np
from matplotlib.figure import Figure

GAIN = "MAE of the mode - MAE of Ord-MAP"


def net_wins(by_class_count):
    """Figures 3 and 4."""
    figure, panels = _panels([f"{k} classes" for k in by_class_count], columns=4, sharey=True)
    for axes, table in zip(panels, by_class_count.values(), strict=True):
        axes.plot(table, linewidth=0.6, label=list(table))
    figure.supxlabel("rows simulated")
    figure.supylabel("% won by Ord-MAP - % lost")
    figure.legend(handles=panels[-1].lines[1:], title="true class", loc="outside right center")
    return figure


def gain_by_entropy(by_class_count):
    """Figures 5 and 6."""
    figure, panels = _panels([f"{k} classes" for k in by_class_count], columns=4, sharey=True)
    for axes, (means, errors) in zip(panels, by_class_count.values(), strict=True):
        for true in means:
            axes.errorbar(means.index, means[true], errors[true], linewidth=0.9, label=true)
    figure.supxlabel("entropy, bits")
    figure.supylabel("mean gain in absolute error")
    figure.legend(handles=panels[-1].containers, title="true class", loc="outside right center")
    return figure


def box_plots(folds, title):
    """Figures B.8 to B.14: a panel for each task, and a box over the folds for each setting."""
    figure, panels = _panels(folds.task.unique(), columns=5)
    for axes, (_, of_task) in zip(panels, folds.groupby("task", sort=False), strict=True):
        gains = (of_task.mae_mode - of_task.mae_ord_map).groupby(of_task.setting, sort=False)
        settings, samples = zip(*gains, strict=True)
        axes.boxplot(samples, tick_labels=settings, medianprops={"color": "C0"})
        axes.tick_params(axis="x", labelrotation=45 if len("".join(settings)) > 20 else 0)
    figure.suptitle(title)
    figure.supylabel(GAIN)
    return figure


def _panels(titles, columns, sharey=False):
    columns = min(columns, len(titles))
    rows = -(-len(titles) // columns)
    figure = Figure(figsize=(11, 1 + 2.3 * rows), layout="constrained")
    panels = np.ravel(figure.subplots(rows, columns, sharey=sharey))
    for axes, title in zip(panels, titles, strict=False):
        axes.set_title(title, fontsize=10)
        axes.axhline(0, color="0.4", linestyle="--", linewidth=0.8)
    return figure, panels[: len(titles)]
