"""The sequence network's input for a beat: its P wave and the signal after it, and what the beat stages made of it."""

from typing import NamedTuple

import numpy as np

from ecgedge.stream.arithmetic import SUBSAMPLES, mean_of, put_features
from ecgedge.stream.beats.features import BeatFeatures, Described, NoteRows
from ecgedge.stream.beats.labelling import BEAT_N, BEAT_Q, BEAT_S, BEAT_V
from ecgedge.stream.beats.segments import BeatRows
from ecgedge.stream.compiled import Int8Rows, Ints, compiled
from ecgedge.stream.signal.frontend import View, level_at
from ecgedge.stream.signal.level import compand

LAG_BEATS = 12  # the output for a beat is about the one this many before it
STRIP_BEFORE, STRIP_LENGTH = 48, 192  # long enough for a P wave that is not conducted
STRIP_GAIN = 2


class SequenceFeatures(NamedTuple):
    """They follow the classifier's own features. Where there is no beat, all of the input is 0."""

    present: int
    unclassified: int
    s_evidence: int
    v_evidence: int
    doubt: int
    change: int
    least_change: int


SHARED_FEATURES = len(BeatFeatures._fields)
SEQUENCE_FEATURES = SHARED_FEATURES + len(SequenceFeatures._fields)


def sequence_input(
    view: View, described: Described, labels: np.ndarray, logits: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`[beat, sample]` and `[beat, feature]`"""
    strips, features = (np.empty((len(labels), width), np.int8) for width in (STRIP_LENGTH, SEQUENCE_FEATURES))
    features[:, :SHARED_FEATURES] = described.features[:, 0, 0]
    _fill_inputs(view, described.beats, described.notes, labels, logits, strips, features)
    return strips, features


@compiled
def _fill_inputs(
    view: View, beats: BeatRows, notes: NoteRows, labels: Ints, logits: Int8Rows, strips: Int8Rows, features: Int8Rows
) -> None:
    for row in range(len(beats)):
        beat = beats[row]
        first = (beat.peak + SUBSAMPLES // 2) // SUBSAMPLES - STRIP_BEFORE - view.origin
        level = beat.polarity * (level_at(view, beat.position) // STRIP_GAIN)
        compand(view.ecg_uv, first, mean_of(view.ecg_uv, first, STRIP_LENGTH), level, strips[row])
        wide = SequenceFeatures(
            present=32,
            unclassified=32 * (labels[row] == BEAT_Q),
            s_evidence=(logits[row, BEAT_S] - logits[row, BEAT_N]) // 2,
            v_evidence=(logits[row, BEAT_V] - logits[row, BEAT_N]) // 2,
            doubt=96 - beat.score,
            change=3 * notes[row].change,
            least_change=5 * notes[row].least_change,
        )
        put_features(wide, features[row, SHARED_FEATURES:])
