"""Draws the trials of `push.py burst`: delay against load, for each server."""

from matplotlib.figure import Figure

COLOURS = "#777777", "#0b62d6", "#d9730d"


def draw(curves, limit_ms, file):
    """`curves` has each server's points: millions of deliveries a second, and their p99 in milliseconds."""
    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots()
    for (name, points), colour, marker in zip(curves.items(), COLOURS, "sod", strict=True):
        axes.plot(*zip(*sorted(points), strict=True), color=colour, marker=marker, label=name)
    axes.axhline(limit_ms, color="black", linestyle=":", linewidth=1, label=f"The limit, {limit_ms} ms")
    axes.set(xlim=0, ylim=(0, 2 * limit_ms), title="One channel, 5,000 sockets, one server core")
    axes.set(xlabel="Million deliveries a second", ylabel="p99 delay, ms")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(frameon=False, loc="outside lower center", ncols=4)
    figure.savefig(file, dpi=120)
