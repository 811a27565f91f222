"""The classifier's input: a beat beside the wearer's usual beat, and its timing among its neighbours."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from ecgedge.stream.arithmetic import RESTING, SUBSAMPLES, log_of, mean_or, put_features
from ecgedge.stream.beats.segments import BEAT_LENGTH, BeatRows, cut_waveform
from ecgedge.stream.beats.templates import TEMPLATES, make_templates, p_distance, p_size, qrs_distance, remember
from ecgedge.stream.compiled import Int8Rows, compiled, helper, struct
from ecgedge.stream.signal.frontend import NEXT_BEAT_WAIT, View
from ecgedge.stream.signal.gaps import touches_gap
from ecgedge.stream.signal.states import STATE_ECG, STATE_NOISE, STATE_VT_VF, is_still, state_at
from ecgedge.stream.stopwatch import stage

CHANNELS = ("beat", "template", "long_template")
RECENT_BEATS, USUAL_BEATS, LONG_BEATS = 8, 16, 48
WAIT = int(log_of(NEXT_BEAT_WAIT * SUBSAMPLES))
VT_INTERVAL, VT_ONSET = 64, 256  # samples
# These compare logarithms of intervals.
LARGEST_CHANGE, STEADY_CHANGE = 32, 4
PATTERN_BEATS, LARGEST_PATTERNLESS_CHANGE = 4, 16  # in bigeminy or trigeminy, one of these has the same interval
LONGEST_RUN, RUN_SLOWER = 32, 24  # a run began at the last interval that was this much `_longer`: 14%
EARLY, ON_TIME_WEIGHT = 8, 8  # early beats hardly count towards a template, so it stays a normal beat in bigeminy


class BeatFeatures(NamedTuple):
    interval_vs_recent: int
    interval_vs_long_term: int
    interval_vs_steady: int
    next_interval_vs_recent: int
    next_beat_awaited: int
    interval_1_before_vs_recent: int
    interval_2_before_vs_recent: int
    interval_3_before_vs_recent: int
    interval: int
    recent_interval: int
    irregularity: int
    steady_share: int
    history: int
    template_mismatch: int
    long_template_mismatch: int
    usual_mismatch: int
    previous_mismatch: int
    next_mismatch: int
    interval_known: int
    longest_of_8: int
    shortest_of_8: int
    run_length: int
    run_first_interval: int
    interval_1_before_run: int
    interval_2_before_run: int
    interval_3_before_run: int
    p_mismatch: int
    long_p_mismatch: int
    usual_p_mismatch: int
    previous_p_mismatch: int
    next_p_mismatch: int
    p_size: int
    template_p_size: int
    long_template_p_size: int
    long_steady_share: int
    patternless_irregularity: int


# What is kept of a beat, for the beats after it and for the window model.
NOTE = struct(
    seen=np.int64,  # 1, or 0 before the first beat
    log=np.int64,  # of its interval; 0 if that is unknown
    recent=np.int64,  # the mean log of the beats before
    paired=np.int64,  # whether the interval before is known too. If not, the next three are 0.
    change=np.int64,
    least_change=np.int64,
    steady=np.int64,
    mismatch=np.int64,
    p_mismatch=np.int64,
    p_size=np.int64,
)
NoteRows = Annotated[np.ndarray, NOTE, 1]
_Templates = Annotated[Any, TEMPLATES, 0]


class Described(NamedTuple):
    """A row for each beat."""

    beats: np.ndarray  # of segments.BEAT
    notes: np.ndarray  # of NOTE
    signal: np.ndarray  # the CHANNELS, upright
    features: np.ndarray


class Describer:
    def __init__(self) -> None:
        self._past = np.zeros(LONG_BEATS, NOTE)  # the nearest first
        self._templates = np.zeros(1, TEMPLATES)[0]
        self._shapes = np.zeros((5, BEAT_LENGTH), np.int8)
        self._after_doubt = False

    @stage("classifier input")
    def describe(self, view: View, waiting: np.ndarray, final: int) -> Described | None:
        """Of the first `final` beats. What looked like one in a second without a QRS is left out."""
        notes, features = np.zeros(final, NOTE), np.empty((final, len(BeatFeatures._fields)), np.int8)
        signal = np.empty((final, BEAT_LENGTH * len(CHANNELS)), np.int8)
        count, self._after_doubt = _describe_beats(
            view, waiting, self._after_doubt, self._past, self._templates, self._shapes, notes, signal, features
        )
        if not count:
            return None
        shaped = signal[:count].reshape(count, 1, BEAT_LENGTH, -1)
        return Described(waiting[:count], notes[:count], shaped, features[:count, None, None])


@compiled
def _describe_beats(
    view: View,
    waiting: BeatRows,
    after_doubt: bool,
    past: NoteRows,
    templates: _Templates,
    shapes: Int8Rows,
    notes: NoteRows,
    signal: Int8Rows,
    features: Int8Rows,
) -> tuple[int, bool]:
    """Return how many beats are left, which move to the front, and whether the last was in doubt."""
    own, usual, lasting, previous, following = shapes[0], shapes[1], shapes[2], shapes[3], shapes[4]
    row = 0
    for given in range(len(notes)):
        waiting[row] = waiting[given]
        beat, now, after = waiting[row], notes[row], waiting[min(given + 1, len(waiting) - 1)]
        beat.state = state_at(view, beat.position)
        # Noise can look like VT for a moment, so at first that speaks only for fast beats.
        fast = 0 < beat.interval < VT_INTERVAL * SUBSAMPLES
        if beat.state == STATE_VT_VF and not fast and state_at(view, beat.position - VT_ONSET) != STATE_VT_VF:
            beat.state = STATE_ECG
        # An interval to or from a beat that may be none would make the true ones after it look early or late.
        in_doubt = beat.state == STATE_NOISE or is_still(beat.state)
        beat.interval *= not (in_doubt or after_doubt)
        after_doubt = in_doubt
        if is_still(beat.state):
            continue
        arrived = 0 < after.position - beat.position <= NEXT_BEAT_WAIT and after.interval > 0
        waited = beat.position + NEXT_BEAT_WAIT
        interrupted = waited > view.end or touches_gap(view.flags, beat.position - view.origin, NEXT_BEAT_WAIT)

        log = log_of(beat.interval)
        guess = log if log else log_of(after.interval) if arrived else RESTING
        recent, long_term = _mean_log(past, RECENT_BEATS, False, guess), _mean_log(past, LONG_BEATS, False, guess)
        filled = log if log else recent
        # A next beat that did not come within the wait is at least that late.
        next_log = log_of(after.interval) if arrived else recent if interrupted else max(recent, WAIT)
        _note_timing(now, past, log, recent)

        cut_waveform(view, beat, own)
        cut_waveform(view, after if arrived else beat, following)
        make_templates(templates, own, usual, lasting)
        now.mismatch, now.p_mismatch, now.p_size = qrs_distance(own, usual), p_distance(own, usual), p_size(own)

        seen = changes = steadies = pairs = mismatches = p_mismatches = patternless = long_steadies = long_count = 0
        for back in range(USUAL_BEATS):
            seen += past[back].seen
            changes += past[back].change
            steadies += past[back].steady
            pairs += past[back].paired
            mismatches += past[back].mismatch
            p_mismatches += past[back].p_mismatch
            patternless += past[back].least_change
        for back in range(LONG_BEATS):
            long_steadies += past[back].steady
            long_count += past[back].log > 0
        longest = shortest = _longer(past[0], filled)
        for back in range(1, RECENT_BEATS):
            longest, shortest = max(longest, _longer(past[back], filled)), min(shortest, _longer(past[back], filled))
        # A beat inside a run is not early against its neighbours, so look back to where the run began.
        run = 0
        while run < LONGEST_RUN and _longer(past[run], filled) <= RUN_SLOWER:
            run += 1
        in_run, known = run < LONGEST_RUN, log > 0

        wide = BeatFeatures(
            interval_vs_recent=2 * (filled - recent),
            interval_vs_long_term=2 * (filled - long_term),
            interval_vs_steady=2 * (filled - _mean_log(past, LONG_BEATS, True, long_term)),
            next_interval_vs_recent=2 * (next_log - recent),
            next_beat_awaited=32 * (not arrived),
            interval_1_before_vs_recent=_longer(past[0], recent),
            interval_2_before_vs_recent=_longer(past[1], recent),
            interval_3_before_vs_recent=_longer(past[2], recent),
            interval=filled - RESTING,
            recent_interval=recent - RESTING,
            irregularity=mean_or(4 * changes, pairs, 0),
            steady_share=mean_or(64 * steadies, pairs, 0),
            history=4 * seen,
            template_mismatch=now.mismatch,
            long_template_mismatch=qrs_distance(own, lasting),
            usual_mismatch=mean_or(mismatches, seen, 0),
            previous_mismatch=known * qrs_distance(own, previous),
            next_mismatch=qrs_distance(own, following),
            interval_known=known * 32,
            longest_of_8=longest,
            shortest_of_8=shortest,
            run_length=in_run * 4 * (run + 1),
            run_first_interval=in_run * (run > 0) * _longer(past[run - 1], filled),
            interval_1_before_run=in_run * _longer(past[run], filled),
            interval_2_before_run=in_run * _longer(past[run + 1], filled),
            interval_3_before_run=in_run * _longer(past[run + 2], filled),
            p_mismatch=now.p_mismatch,
            long_p_mismatch=p_distance(own, lasting),
            usual_p_mismatch=mean_or(p_mismatches, seen, 0),
            previous_p_mismatch=known * p_distance(own, previous),
            next_p_mismatch=p_distance(own, following),
            p_size=now.p_size,
            template_p_size=p_size(usual),
            long_template_p_size=p_size(lasting),
            long_steady_share=mean_or(64 * long_steadies, long_count, 0),
            patternless_irregularity=mean_or(12 * patternless, pairs, 0),
        )
        put_features(wide, features[row])
        for i in range(BEAT_LENGTH):
            for channel in range(len(CHANNELS)):
                signal[row, i * len(CHANNELS) + channel] = beat.polarity * shapes[channel, i]

        if beat.state == STATE_ECG:  # the wearer's usual beat outlasts any noise, and any VT
            remember(templates, own, ON_TIME_WEIGHT if filled > recent - EARLY else 1)
            for i in range(BEAT_LENGTH):
                previous[i] = own[i]
        for back in range(LONG_BEATS - 1, 0, -1):
            past[back] = past[back - 1]
        past[0] = now
        row += 1
    return row, after_doubt


@helper
def _note_timing(now: Any, past: np.ndarray, log: int, recent: int) -> None:
    now.seen, now.log, now.recent, now.paired = 1, log, recent, log > 0 and past[0].log > 0
    if now.paired:
        now.change = min(abs(log - past[0].log), LARGEST_CHANGE)
        now.steady = now.change <= STEADY_CHANGE
        now.least_change = LARGEST_PATTERNLESS_CHANGE
        for back in range(PATTERN_BEATS):
            now.least_change = min(now.least_change, abs(log - past[back].log))


@helper
def _mean_log(past: np.ndarray, beats: int, only_steady: bool, otherwise: int) -> int:
    """The mean known interval of the last beats, or the mean steady one."""
    total = count = 0
    for back in range(beats):
        if (past[back].steady if only_steady else past[back].log) > 0:
            total += past[back].log
            count += 1
    return mean_or(total, count, otherwise)


@helper
def _longer(earlier: Any, log: int) -> int:
    """How much longer an earlier interval is; 0 if it is unknown."""
    return 2 * (earlier.log - log) if earlier.log else 0
