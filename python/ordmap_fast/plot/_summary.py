"""All the pictures on one page."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

import ordmap_fast as om
from ordmap_fast.plot import _names, _panels, _reliability

KEY_WIDTH = 150


def summary(
    report: om.Report,
    profile: om.Profile,
    reliability: om.Reliability | None = None,
    title: str = "",
) -> Figure:
    """One page about the rows that `report`, `profile` and `reliability` were all made from.

    The figure is not known to pyplot, so it needs no display: call its `savefig`.
    """
    for name, part in {"profile": profile, "reliability": reliability}.items():
        if part and part.classes not in (report.classes, tuple(range(len(report.classes)))):
            raise ValueError(
                f"the report and the {name} must have the same classes, in the same order"
            )
    labelled = report.ord_map is not None
    mosaic = [["deviations", "row", "gain"]]
    if labelled:
        mosaic = [["mode", "median", "gain"], ["deviations", "row", "figures"]]
    if reliability:
        mosaic.append(["curves", "pit", "parts"])
    ticks = _names.tick_inches(report.classes)
    height = 0.4 + (4 + ticks) * len(mosaic) + _names.key_inches(report.classes, KEY_WIDTH)
    figure = Figure(figsize=(13 + ticks, height), layout="constrained")
    figure.get_layout_engine().set(w_pad=0.1, h_pad=0.1)  # type: ignore[union-attr, call-arg]
    axes = figure.subplot_mosaic(mosaic)  # type: ignore[arg-type]
    dropped = f", {report.dropped:,} left out" if report.dropped else ""
    figure.suptitle(f"{title}{': ' if title else ''}{report.n:,} rows{dropped}", **_names.LITERAL)

    _panels.deviations(profile, ax=axes["deviations"])
    _panels.gain_against_entropy(profile, ax=axes["gain"])
    _panels.draw_row(profile, report.classes, axes["row"])
    axes["row"].set_title(f"The least unimodal row: deviation {profile.largest_deviation:.3f}")
    if labelled:
        _panels.confusion_matrices(report, axes=(axes["mode"], axes["median"]))
        _write(axes["figures"], _figures(report))
    if reliability:
        _reliability.draw_curves(reliability, report.classes, axes["curves"])
        _reliability.pit_histogram(reliability, ax=axes["pit"])
        _write(axes["parts"], _parts(reliability))
    if key := _names.key(report.classes, KEY_WIDTH):  # One key serves all the panels.
        for own in figure.findobj(lambda artist: artist.get_gid() == _names.KEY_ID):
            own.remove()
        figure.supxlabel(key, **_names.KEY_STYLE)
    return figure


def _write(ax: Axes, text: str) -> None:
    ax.axis("off")
    ax.text(-0.1, 0.5, text, family="monospace", size=9, va="center")


def _parts(reliability: om.Reliability) -> str:
    signs = {"miscalibration": " ", "discrimination": "-", "uncertainty": "+", "crps": "="}
    lines = [f"{sign} {n:<24}{getattr(reliability, n):>9.4f}" for n, sign in signs.items()]
    return "\n".join([*lines, "", f"  {'noise':<24}{reliability.noise:>9.4f}"])


def _figures(report: om.Report) -> str:
    fields = report.to_dict()
    median, mode = fields["ord_map"], fields["mode"]
    lines = [f"{'ord_map':>35}{'mode':>9}"]
    lines += [f"{n:<26}{x:>9.4f}{mode[n]:>9.4f}" for n, x in median.items() if n != "confusion"]
    lines += ["", *(f"{n:<26}{x:>9.4f}" for n, x in fields.items() if isinstance(x, float))]
    return "\n".join(lines)
