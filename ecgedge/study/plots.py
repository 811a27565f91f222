"""ROC curves, a panel for each label."""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from ecgedge.plot import save_figure
from ecgedge.study.cohort import Cohort

_COLUMNS, _PANEL_INCHES = 5, 3.2


def save_roc(path: Path, cohort: Cohort, chances: Mapping[str, np.ndarray]) -> None:
    scored = [at for at, truth in enumerate(cohort.truth.T) if (truth == 1).any() and (truth == 0).any()]
    columns, rows = min(len(scored), _COLUMNS), math.ceil(len(scored) / _COLUMNS)
    size_inches = columns * _PANEL_INCHES + 3, max(rows * _PANEL_INCHES + 0.5, 0.24 * len(chances))
    figure = Figure(size_inches, dpi=110, layout="constrained")
    for panel, at in enumerate(scored, 1):
        axes, truth = figure.add_subplot(rows, columns, panel, aspect=1), cohort.truth[:, at]
        axes.plot((0, 1), (0, 1), color="0.85", linewidth=0.8)
        for number, (name, found) in enumerate(chances.items()):
            curve = roc_curve(truth[truth >= 0], np.nan_to_num(found[truth >= 0, at]))[:2]
            style = f"C{number % 10}" + ("-", "--", ":")[number // 10 % 3]
            axes.plot(*curve, style, linewidth=1.2, label=name if panel == 1 else None)
        axes.set(xlim=(0, 1), ylim=(0, 1.005), title=f"{cohort.labels[at]} ({int(np.nansum(truth)):,} positive)")
        axes.title.set_fontsize(10)
    figure.supxlabel("1 − specificity")
    figure.supylabel("Sensitivity")
    figure.legend(loc="outside right upper", frameon=False)
    save_figure(figure, path)
