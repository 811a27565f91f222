"""Train each model of a study, and score it on the test cases."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ecgedge.evaluate.bootstrap import Scores
from ecgedge.study.plots import save_roc
from ecgedge.study.scores import macro_auroc, scores_of, subgroups_of
from ecgedge.study.study import Contender, Study

_LEAD_NAMES = {0: None, 1: "I", 5: "5", 8: "12"}


def compare(study: Study, models: Sequence[Contender]) -> Iterator[Scores]:
    """A line for each model as it finishes, and then the ROC curves of all."""
    test = study.cohort.within("test")
    tested, curves = study.cohort.only(test), {}
    groups = subgroups_of(tested, _qrs_ms(study))
    for model in models:
        folder, about, chances = study.finished(model)
        curves[model.name] = chances["scored"][test]
        precisions = {
            f"{kind}_auroc": round(macro_auroc(tested.truth, chances[kind][test]), 6) if kind in chances else None
            for kind in ("float", "int8")
        }
        yield (
            {"model": model.name, "task": about.task, "leads": _LEAD_NAMES[len(about.leads)]}
            | scores_of(tested, curves[model.name], about.thresholds, groups)
            | precisions
            | {key: getattr(about, key) for key in ("size_bytes", "latency_ms", "train_s", "epochs_run")}
            | {"folder": str(folder), "notes": list(tested.notes)}
        )
    save_roc(roc_path(study), tested, curves)


def roc_path(study: Study) -> Path:
    return study.folder / "roc.png"


def _qrs_ms(study: Study) -> np.ndarray:
    count = study.cohort.within("test").sum()
    if study.cohort.task != "beats":
        values, names, _ = study.inputs("width", "test")
        if "qrs_ms" in names:
            return values[:, names.index("qrs_ms")]
    return np.full(count, np.nan)
