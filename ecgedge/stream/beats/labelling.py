"""A beat's label is the classifier's, unless its second's state or a long ventricular rhythm overrules that."""

from typing import Annotated, Any

import numpy as np

from ecgedge.labels import BEAT_CODES, N, Q, S, V
from ecgedge.stream.arithmetic import largest
from ecgedge.stream.beats.features import CHANNELS, BeatFeatures, Described
from ecgedge.stream.beats.segments import BeatRows
from ecgedge.stream.beats.templates import QRS_FIRST, QRS_STOP
from ecgedge.stream.compiled import Int8Rows, Ints, compiled, helper, struct
from ecgedge.stream.signal.states import STATE_NOISE, STATE_VT_VF

BEAT_N, BEAT_S, BEAT_V, BEAT_Q = map(BEAT_CODES.index, (N, S, V, Q))
# The classifier compares a beat with the usual one, which a ventricular rhythm in time becomes. So the shape of a run
# this long is kept, and beats that have it stay V. It must have come with a change of rate: a new posture does not.
LONG_RUN, RUN_RATE_CHANGE = 6, 16
RUN_LIKENESS = 8  # times the mismatch with the usual beat: half, since `qrs_distance` is a sixteenth of a sum
RUN_PATIENCE = 4  # beats of another shape in a row that end it
# After it, the usual beat is stale for as long as it lasted. Beats like the last normal one before it are then not V.
STALEST_BEATS = 160
SUSPECT_BEATS = 2  # odd ones straight after noise are more of it

_MISMATCH, _RATE_CHANGE = map(BeatFeatures._fields.index, ("long_template_mismatch", "interval_vs_long_term"))
_RUN = struct(
    suspects=np.int64,
    length=np.int64,
    tolerance=np.int64,
    unlike=np.int64,
    stale=np.int64,
    shape=(np.int64, QRS_STOP - QRS_FIRST),
    normal=(np.int64, QRS_STOP - QRS_FIRST),
)
_Run = Annotated[Any, _RUN, 0]


class Labeller:
    def __init__(self) -> None:
        self._run = np.zeros(1, _RUN)[0]

    def labels(self, described: Described, logits: np.ndarray) -> np.ndarray:
        """Indices into BEAT_CODES."""
        labels = np.empty(len(logits), np.int64)
        signal, features = (each.reshape(len(labels), -1) for each in (described.signal, described.features))
        _label_beats(self._run, described.beats, signal, features, logits, labels)
        return labels


@compiled
def _label_beats(
    run: _Run, beats: BeatRows, signal: Int8Rows, features: Int8Rows, logits: Int8Rows, labels: Ints
) -> None:
    for row in range(len(beats)):
        beat = beats[row]
        label = BEAT_V if beat.state == STATE_VT_VF else largest(logits[row])
        lingering = run.suspects > 0 and label != BEAT_N and beat.state != STATE_VT_VF
        run.suspects = SUSPECT_BEATS if beat.state == STATE_NOISE else run.suspects - 1 if lingering else 0
        if lingering or beat.state == STATE_NOISE:
            labels[row] = BEAT_Q
            continue
        distance = _distance(run.shape, signal[row], beat.polarity) if run.tolerance or run.stale else 0
        if run.tolerance and _goes_on(run, distance):
            label, run.stale = BEAT_V, min(run.stale + 1, STALEST_BEATS)
        elif run.stale:
            run.stale -= 1
            if label == BEAT_V and beat.state != STATE_VT_VF:
                label = BEAT_N if 2 * _distance(run.normal, signal[row], beat.polarity) < distance else BEAT_V
        elif label == BEAT_N:
            _keep(run.normal, signal[row], beat.polarity)
        run.length = min(run.length + 1, LONG_RUN + 1) if label == BEAT_V else 0
        if run.length == LONG_RUN and not run.tolerance and abs(features[row, _RATE_CHANGE]) >= RUN_RATE_CHANGE:
            run.tolerance, run.unlike = RUN_LIKENESS * features[row, _MISMATCH], 0
            _keep(run.shape, signal[row], beat.polarity)
        labels[row] = label


@helper
def _keep(shape: np.ndarray, signal: np.ndarray, polarity: int) -> None:
    for i in range(len(shape)):
        shape[i] = polarity * signal[(QRS_FIRST + i) * len(CHANNELS)]


@helper
def _distance(shape: np.ndarray, signal: np.ndarray, polarity: int) -> int:
    distance = 0
    for i in range(len(shape)):
        distance += abs(polarity * signal[(QRS_FIRST + i) * len(CHANNELS)] - shape[i])
    return distance


@helper
def _goes_on(run: Any, distance: int) -> bool:
    run.unlike = 0 if distance < run.tolerance else run.unlike + 1
    if run.unlike == RUN_PATIENCE:
        run.tolerance = 0
    return run.unlike == 0
