"""The beat stages in order, and the events that the classifier's logits become."""

from collections.abc import Mapping

import numpy as np

from ecgedge.events import Beat
from ecgedge.graph import LOGIT_SCALE
from ecgedge.labels import BEAT_CODES
from ecgedge.runtime.backends import Model
from ecgedge.stream.arithmetic import RATE_HZ, SUBSAMPLES
from ecgedge.stream.beats.detector import Detector
from ecgedge.stream.beats.features import Described, Describer
from ecgedge.stream.beats.labelling import BEAT_Q
from ecgedge.stream.beats.segments import BeatRows, Segmenter
from ecgedge.stream.compiled import FloatRows, Int8Rows, Ints, compiled, helper
from ecgedge.stream.signal.frontend import View

_ODDS = np.exp(np.arange(-128, 128) * LOGIT_SCALE)


class BeatFinder:
    def __init__(self, graphs: Mapping[str, Model]) -> None:
        self._detector = Detector(graphs["detector"], graphs["referee"])
        self._segmenter = Segmenter()
        self._describer = Describer()

    def advance(self, view: View) -> Described | None:
        """The beats that became final in `view`, ready for the classifier."""
        waiting, final = self._segmenter.advance(view, *self._detector.advance(view))
        return self._describer.describe(view, waiting, final) if final else None


def beat_events(
    beats: np.ndarray, labels: np.ndarray, logits: np.ndarray, delay_s: float, duration_s: float
) -> list[Beat]:
    rows = np.empty((len(beats), 4))
    _fill_events(beats, labels, logits, delay_s, duration_s, rows)
    return [
        Beat(time_s, BEAT_CODES[int(label)], chance, rr_ms or None) for time_s, label, chance, rr_ms in rows.tolist()
    ]


@helper
def beat_time_s(peak: int, delay_s: float, duration_s: float) -> float:
    """When an R peak was in the input signal, to 0.1 ms."""
    return round(min(max(peak / SUBSAMPLES / RATE_HZ - delay_s, 0.0), duration_s) * 1e4) / 1e4


@helper
def interval_ms(subsamples: int) -> float:
    return round(subsamples * (1000 / RATE_HZ / SUBSAMPLES) * 10) / 10


@compiled
def _fill_events(
    beats: BeatRows, labels: Ints, logits: Int8Rows, delay_s: float, duration_s: float, rows: FloatRows
) -> None:
    for row in range(len(beats)):
        label, total = labels[row], 0.0
        for other in range(logits.shape[1]):
            total += _ODDS[logits[row, other] + 128]
        rows[row, 0] = beat_time_s(beats[row].peak, delay_s, duration_s)
        rows[row, 1] = label
        rows[row, 2] = round(_ODDS[logits[row, label] + 128] / total * 1e4) / 1e4 if label != BEAT_Q else 0.0
        rows[row, 3] = interval_ms(beats[row].interval)
