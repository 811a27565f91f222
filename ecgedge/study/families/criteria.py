"""The ECG criteria for left ventricular hypertrophy. Nothing is trained."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ecgedge.data.diagnoses import ECHO_LVH
from ecgedge.data.leads import INDEPENDENT
from ecgedge.data.record import Split
from ecgedge.study.cohort import Cohort
from ecgedge.study.study import Contender, Predictions, Study

_SCORED: tuple[Split, ...] = ("validation", "test")

Measured = Mapping[str, np.ndarray]


class Criterion(NamedTuple):
    value: Callable[[Measured], np.ndarray]
    limit_in_women: float
    limit_in_men: float
    published: bool = True  # if not, the limit only sets the scale, and validation data gives the threshold


def _cornell_mv(beat: Measured) -> np.ndarray:
    return beat["aVL r_mv"] + beat["V3 s_mv"]


def _deepest_s_mv(beat: Measured) -> np.ndarray:
    return np.max([values for name, values in beat.items() if name.endswith(" s_mv")], axis=0)


CRITERIA = {
    "sokolow-lyon": Criterion(lambda beat: beat["V1 s_mv"] + np.maximum(beat["V5 r_mv"], beat["V6 r_mv"]), 3.5, 3.5),
    "cornell-voltage": Criterion(_cornell_mv, 2.0, 2.8),
    "cornell-product": Criterion(
        lambda beat: (_cornell_mv(beat) + 0.8 * (beat["female"] == 1)) * beat["qrs_ms"], 244, 244
    ),
    "peguero-lo-presti": Criterion(lambda beat: _deepest_s_mv(beat) + beat["V4 s_mv"], 2.3, 2.8),
    "gubner-ungerleider": Criterion(lambda beat: beat["I r_mv"] + beat["III s_mv"], 2.5, 2.5),
    "qrs-duration": Criterion(lambda beat: beat["qrs_ms"], 100, 100, published=False),
    "qrs-amplitude-3d": Criterion(lambda beat: beat["3d r_mv"], 2, 2, published=False),
    "qrs-vti-3d": Criterion(lambda beat: beat["3d qrs_vti_mv_ms"], 50, 50, published=False),
}


@dataclass(frozen=True)
class Baseline(Contender):
    def problem(self, cohort: Cohort) -> str | None:
        if cohort.columns or list(cohort.labels) not in (["lvh"], [ECHO_LVH]):
            return "it is for the task lvh, on recordings"
        return (
            None if self.name == "qrs-duration" or len(cohort.form.leads) == len(INDEPENDENT) else "it needs --leads 12"
        )

    def train(self, study: Study, folder: Path) -> Predictions:
        criterion, chances = CRITERIA[self.name], np.full(study.cohort.truth.shape, np.nan)
        for split in _SCORED[: 1 + study.is_final]:
            inputs = study.inputs("voltages", split)
            beat = dict(zip(inputs.names, inputs.values.T, strict=True))
            share = criterion.value(beat) / np.where(
                beat["female"] == 1, criterion.limit_in_women, criterion.limit_in_men
            )
            chances[study.cohort.within(split), 0] = share / (1 + share)
        about = {"latency_ms": round(inputs.latency_ms, 3)}
        return Predictions({"scored": chances}, about | ({"thresholds": [0.5]} if criterion.published else {}))
