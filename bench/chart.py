"""Draws each family's speed beside the faster peer's."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import geometric_mean

from matplotlib import rc_context
from matplotlib.figure import Figure


def draw(ratios: Mapping[str, Sequence[float]], threads: int, path: Path) -> None:
    figure = Figure(figsize=(7.5, 1.2 + 0.36 * len(ratios)), layout="constrained")
    axes = figure.subplots()
    means = {family: geometric_mean(cases) for family, cases in ratios.items()}
    labels = [f"{family}: {mean:.2f}x" for family, mean in means.items()]
    axes.barh(labels, list(means.values()), color="#8fb8de", label="geometric mean")
    for row, cases in enumerate(ratios.values()):
        axes.plot(cases, [row] * len(cases), ".", color="#17324d", label=None if row else "a case")
    axes.axvline(1, color="#b3402a", linewidth=1, label="the faster peer")
    axes.invert_yaxis()
    axes.set_xlabel(f"speed over the faster of ONNX Runtime and OpenVINO, threads: {threads}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    # Text stays text, and ids and dates are fixed, so that the file is small and compares well.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "sprat"}):
        figure.savefig(path, metadata={"Date": None})
