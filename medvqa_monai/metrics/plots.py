"""Pictures of a run's scores."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from sklearn.metrics import ConfusionMatrixDisplay

from medvqa_monai.metrics.accuracy import precision_curve

_COMMONEST, _LABEL_LENGTH = 14, 26


def plot_curves(histories: Sequence[Sequence[Mapping[str, float]]], path: Path) -> None:
    """One line for each fold."""
    names = list(histories[0][0])
    figure = Figure((4 * len(names), 3.2), layout="constrained")
    for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        for number, history in enumerate(histories, 1):
            axes.plot(range(1, len(history) + 1), [epoch[name] for epoch in history], ".-", label=f"fold {number}")
        axes.set(xlabel="epoch", title=name.replace("_", " "))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if len(histories) > 1:
        axes.legend(fontsize="small")
    figure.savefig(path, dpi=110)


def plot_confusion(truths: Sequence[str], answers: Sequence[str], path: Path) -> None:
    """The commonest true answers; the others are counted together."""
    shown = [answer for answer, _ in Counter(truths).most_common(_COMMONEST)]
    true, said = ([shown.index(t) if t in shown else len(shown) for t in texts] for texts in (truths, answers))
    names = [*shown, "(any other)"][: max(*true, *said) + 1]
    figure = Figure((3.5 + 0.42 * len(names), 3 + 0.42 * len(names)), layout="constrained")
    ConfusionMatrixDisplay.from_predictions(
        true,
        said,
        labels=range(len(names)),
        display_labels=[name[:_LABEL_LENGTH].replace("$", r"\$") for name in names],
        xticks_rotation="vertical",
        cmap="Blues",
        colorbar=False,
        values_format="d",
        ax=figure.subplots(),
    )
    figure.savefig(path, dpi=110)


def plot_coverage(groups: Mapping[str, tuple[Sequence[float], Sequence[bool]]], path: Path) -> None:
    figure = Figure((6, 4), layout="constrained")
    axes = figure.subplots()
    for name, (confidences, right) in groups.items():
        coverage = np.arange(1, len(right) + 1) / len(right)
        axes.plot(coverage, precision_curve(confidences, right)[1], label=f"{name} ({len(right):,})")
    axes.axhline(0.95, color="grey", linestyle=":")
    axes.set(xlabel="coverage: share of questions answered, surest first", ylabel="accuracy of those answers")
    axes.set(xlim=(0.05, 1), ylim=(0.5, 1.005))
    axes.legend(fontsize="small", loc="lower left")
    figure.savefig(path, dpi=110)
