"""The stream's contract: chunking, delay, memory, and what it refuses."""

import dataclasses
import gc
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import ecg, same_beats, streamed, troubled
from hypothesis import given, settings
from hypothesis import strategies as st

import ecgedge
from ecgedge.data.synthetic import synthetic_ecg


@pytest.mark.parametrize("backend", ["litert", "onnx", "torch"])
def test_one_sample_at_a_time_equals_all_at_once(backend):
    signal = troubled(130)
    whole = ecgedge.analyze(signal, 130, backend=backend).events
    assert {event.type for event in whole} == {"beat", "window", "episode", "gap", "noise", "summary"}
    assert streamed(signal, 130, [1], backend=backend) == whole


@settings(max_examples=25)
@given(
    sizes=st.lists(st.integers(0, 4000), min_size=1, max_size=6).filter(lambda sizes: sum(sizes) > 40),
    rate_hz=st.sampled_from([100, 128, 250, 511.68, 1000]),
    seed=st.integers(0, 1000),
    length_s=st.sampled_from([3.1, 9, 31.3, 64.7, 150]),
)
def test_any_chunking_gives_the_same_events(sizes, rate_hz, seed, length_s):
    signal = troubled(rate_hz, seed)[: int(length_s * rate_hz)]
    assert streamed(signal, rate_hz, sizes) == ecgedge.analyze(signal, rate_hz).events


@pytest.mark.parametrize("heart_rate_bpm", [30, 75, 180])
def test_a_beat_is_reported_within_three_seconds(heart_rate_bpm):
    signal, true_s = ecg(30, 250, heart_rate_bpm=heart_rate_bpm)
    stream, delays_s = ecgedge.Stream(250), []
    for count, sample in enumerate(signal, 1):
        delays_s += [count / 250 - event.t for event in stream.push(sample) if event.type == "beat"]
    assert len(delays_s) >= (true_s < 27).sum()
    assert max(delays_s) <= 3


def test_memory_does_not_grow():
    chunks = np.array_split(troubled(128), 10)

    def held_after(repeats):
        """What goes when the stream does: numpy's own caches are not the stream's."""
        stream = ecgedge.Stream(128)
        for chunk in chunks * repeats:
            stream.push(chunk)
        gc.collect()
        before = tracemalloc.get_traced_memory()[0]
        del stream
        gc.collect()
        return before - tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        assert 0 < held_after(48) < held_after(2) + 10_000
    finally:
        tracemalloc.stop()


def test_beats_are_found_timed_and_labelled():
    record = synthetic_ecg(40, 512, ectopics={11: "V", 24: "S", 33: "V"})
    result = ecgedge.analyze(record.leads_mv[0], 512)
    assert same_beats(
        result.beat_times[result.beat_labels != "V"], record.beat_times_s[record.beat_labels != "V"], 0.004
    )
    assert result.beat_labels.tolist() == record.beat_labels.tolist()
    assert result.summary.beats == {"N": len(record.beat_labels) - 3, "S": 1, "V": 2, "Q": 0}
    assert result.beats[0].rr_ms is None
    assert [beat.rr_ms for beat in result.beats[1:]] == pytest.approx(1000 * np.diff(result.beat_times), abs=0.2)


@pytest.mark.parametrize(
    ("duration_s", "spans"),
    [
        (7, []),
        (8, [(0, 8)]),
        (10, [(0, 10)]),
        (17, [(0, 10), (0, 15), (0, 17)]),
        (41, [(0, 10), (0, 15), (0, 20), (0, 25), (0, 30), (5, 35), (10, 40), (11, 41)]),
    ],
)
def test_windows_come_every_five_seconds(duration_s, spans):
    windows = ecgedge.analyze(ecg(duration_s)[0], 512).windows
    assert [(window.start, window.end) for window in windows] == spans
    for window in windows:
        assert sum(window.probabilities.values()) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("backend", ["litert", "onnx", "torch"])
def test_verdicts(backend):
    normal = ecgedge.analyze(ecg()[0], 512, backend=backend)
    assert normal.rhythm == "normal"
    assert normal.episodes == []
    assert normal.summary.readable_fraction == 1
    assert normal.heart_rate_bpm == pytest.approx(72, abs=1)
    af = ecgedge.analyze(ecg(af=True, heart_rate_bpm=85)[0], 512, backend=backend)
    assert af.rhythm == "af"
    assert af.episodes == [ecgedge.Episode("af", 0, 30)]
    assert af.summary.af_burden == 1


def test_a_long_recording_is_af_if_it_has_an_episode():
    signal = np.concatenate([ecg(100)[0], ecg(200, af=True, heart_rate_bpm=130)[0], ecg(200)[0]])
    result = ecgedge.analyze(signal, 512)
    (episode,) = [episode for episode in result.episodes if episode.label == "af"]
    assert result.rhythm == "af"
    assert (episode.start, episode.end) == pytest.approx((100, 300), abs=15)
    assert result.summary.af_burden == pytest.approx(0.4, abs=0.03)
    assert ecgedge.analyze(signal[300 * 512 :], 512).rhythm == "normal"


def test_the_caller_may_reuse_its_buffer():
    signal, buffer = ecg(15)[0], np.empty(32)
    stream, events = ecgedge.Stream(512), []
    for chunk in signal.reshape(-1, 32):
        buffer[:] = chunk
        events += stream.push(buffer)
    assert events + stream.finish() == ecgedge.analyze(signal, 512).events


def test_lists_columns_and_masked_arrays_are_samples_too():
    signal = ecg(15)[0]
    signal[2000:3000] = np.nan
    expected, before = ecgedge.analyze(signal, 512).events, signal.copy()
    for form in (signal.tolist(), signal[:, None], np.ma.array(np.nan_to_num(signal), mask=np.isnan(signal))):
        assert ecgedge.analyze(form, 512).events == expected
    np.testing.assert_array_equal(signal, before)


def test_streams_in_threads_do_not_disturb_each_other():
    signals = [troubled(128, seed) for seed in range(6)]
    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(lambda signal: streamed(signal, 128, [700]), signals))
    assert found == [ecgedge.analyze(signal, 128).events for signal in signals]


def test_events_are_frozen_and_plain():
    events = ecgedge.analyze(troubled(128), 128).events
    with pytest.raises(dataclasses.FrozenInstanceError):
        events[0].t = 0
    values = [value for event in events for value in dataclasses.astuple(event)]
    values += [inner for value in values if isinstance(value, dict) for inner in value.values()]
    assert {type(value) for value in values} <= {float, int, str, dict, type(None)}


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: ecgedge.Stream(0), "sampling rate"),
        (lambda: ecgedge.Stream(float("nan")), "sampling rate"),
        (lambda: ecgedge.Stream("512"), "sampling rate"),
        (lambda: ecgedge.Stream(512, backend="tpu"), "litert, onnx, torch"),
        (lambda: ecgedge.Stream(512, model="nowhere"), "not a bundle"),
        (lambda: ecgedge.analyze(np.zeros((2, 999)), 512), "one lead"),
        (lambda: ecgedge.analyze(["a", "b"], 512), "real numbers"),
        (lambda: ecgedge.analyze(None, 512), "real numbers"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(ecgedge.InputError, match=words):
        call()


def test_a_finished_stream_takes_no_more():
    stream = ecgedge.Stream(512)
    stream.finish()
    with pytest.raises(ecgedge.InputError, match="finished"):
        stream.push([0.0])


def test_a_unit_mistake_ends_the_stream():
    stream, signal_uv = ecgedge.Stream(512), 1000 * ecg(40)[0]
    for words in ("unit is likely wrong", "finished"):
        with pytest.raises(ecgedge.InputError, match=words):
            stream.push(signal_uv)
