"""Hold the C to the Python exactly. scripts/mutate_c.py shows how little gets past this.

The C runs first, and says what it conditioned and what each graph took and gave. The Python stages then run on that
same conditioned signal, with the integer reference as their backend.
"""

import struct
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from ecgedge import Episode, Summary, Window
from ecgedge.bundles.bundle import Bundle
from ecgedge.export.vectors import trace
from ecgedge.labels import AF, AV_BLOCK, NORMAL, OTHER, RHYTHM_CODES, SVT
from ecgedge.stream.arithmetic import RATE_HZ
from ecgedge.stream.signal.filters import Bands, Conditioner
from ecgedge.stream.signal.frontend import DELAY, Frontend
from ecgedge.stream.summary.notices import KIND_NOISE
from ecgedge.stream.summary.overall import Overall
from firmware_sim import machines
from firmware_sim.build import BOARD, HOST, WARNINGS, build
from firmware_sim.device import UV_PER_COUNT, Command, Device, Reply, message, sample_messages
from firmware_sim.library import library_files
from firmware_sim.pipeline import EventDecoder
from firmware_sim.sensor import Sensor

FLAGS = (*WARNINGS, "-DECGEDGE_TRACE")


@dataclass(frozen=True, eq=False)
class Port:
    """The C library of some graphs, for a sensor at some rate."""

    bundle: Bundle
    graphs: dict
    rate_hz: float

    @cached_property
    def files(self):
        return library_files(self.bundle, self.graphs, Sensor(self.rate_hz, UV_PER_COUNT))

    @cached_property
    def image(self):
        return build(HOST, self.files, [BOARD / "harness.c"], FLAGS)

    def check(self, signal_mv):
        """Raises AssertionError at the first stage that differs. Returns the events."""
        return self.compare(signal_mv, replies_of(self.image, signal_mv))

    def compare(self, signal_mv, replies):
        entries, conditioner = self.bundle.manifest.models, Conditioner(self.rate_hz)
        samples = np.frombuffer(b"".join(payloads(replies, Reply.SAMPLE)), "<i4").reshape(-1, 3).T
        bands = Bands(samples[0].astype(np.int16), samples[1].astype(np.int16), samples[2].astype(np.uint8))
        same_conditioning(bands, conditioner, signal_mv)

        frontend, count = Frontend(conditioner.delay_s), len(bands.flags) - DELAY
        frontend.add(bands.part(0, count))
        duration_s = round(count / RATE_HZ, 3)
        python = trace(self.graphs, entries, frontend.finish(bands.part(count)), duration_s)

        tensors = [np.frombuffer(payload, "<i4") for payload in payloads(replies, Reply.TENSOR)]
        for number, (name, graph) in enumerate(self.graphs.items()):
            same_calls(name, graph, [each[1:] for each in tensors if each[0] == number], python.calls[name])

        events = EventDecoder(entries, self.rate_hz).events(replies, duration_s)
        for ours, theirs in zip(events, python.events, strict=False):
            assert ours == theirs, f"the C gave {ours}, and Python {theirs}"
        assert len(events) == len(python.events)
        windows = [event for event in events if isinstance(event, Window)]
        for payload, window in zip(payloads(replies, Reply.WINDOW), windows, strict=True):
            same_flags(payload, window, entries["window"].assessed.values())
        noticed = any(payload[16] != KIND_NOISE for payload in payloads(replies, Reply.NOTICED))
        same_long_verdict(payloads(replies, Reply.VERDICT)[0], events, windows, noticed)
        return events


@cache
def shipped(rate_hz):
    bundle = Bundle.open()
    return Port(bundle, bundle.graphs(), rate_hz)


def replies_of(image, signal_mv):
    return Device(machines.start(image)).exchange([*sample_messages(signal_mv, 64), message(Command.FINISH)])


def payloads(replies, kind):
    return [reply.payload for reply in replies if reply.kind == kind]


def same_conditioning(bands, conditioner, signal_mv):
    """The one stage that may differ: its filters are in fixed point, so now and then a sample rounds the other way."""
    counts = np.rint(signal_mv.astype(float) * (1000 / UV_PER_COUNT))
    parts = conditioner.push(counts * (UV_PER_COUNT / 1000)), conditioner.coast(DELAY)
    python = Bands(*map(np.concatenate, zip(*parts, strict=True)))
    np.testing.assert_array_equal(bands.flags, python.flags, "which samples were constant or missing")
    for name in ("ecg_uv", "qrs_uv"):
        errors_uv = np.abs(getattr(bands, name).astype(int) - getattr(python, name))
        assert errors_uv.max() <= 1, f"{name} is out by {errors_uv.max()}"
        assert errors_uv.mean() < 0.05, f"{name} is out in {errors_uv.mean():.0%} of its samples"


def same_calls(name, graph, c_tensors, python_calls):
    """The C notes three tensors a call. Python calls a graph on many examples, or on many seconds, at once."""
    ports = {port.name: port for port in graph.given} | {"result": graph.outputs()[0]}
    for at, (title, port) in enumerate(ports.items()):
        arrays = [call.outputs[0] if title == "result" else call.inputs[at] for call in python_calls]
        python = np.concatenate([np.empty(0, int), *(array.ravel() for array in arrays)]).reshape(-1, port.size)
        c = np.array(c_tensors[2 if title == "result" else at :: 3]).reshape(-1, port.size)
        assert len(c) == len(python), f"the C called the {name} {len(c)} times, and Python {len(python)}"
        if len(wrong := np.argwhere(c != python)):
            call, index = wrong[0]
            raise AssertionError(
                f"{name}, call {call}: {title}[{index}] is {c[call, index]} in C, and {python[call, index]} in Python"
            )


def same_flags(payload, window, findings):
    expected = [window.findings.get(each.name, 0) > (each.threshold or 1) for each in findings]
    assert np.frombuffer(payload, "<i4")[-len(expected) :].tolist() == expected, f"what is flagged in {window}"


def same_long_verdict(payload, events, windows, noticed):
    """Firmware has only some episodes, so its own verdict is Python's before the others can make it `other`."""
    *_, rate_dbpm, rhythm, judged = struct.unpack_from("<qqiiii", payload)
    overall, summary = Overall(), events[-1]
    assert isinstance(summary, Summary)
    if judged:  # as one pool, which the summary has already shown to be Python's
        spells = {event.label for event in events if isinstance(event, Episode)} & {AF, AV_BLOCK, SVT}
        assert not spells or RHYTHM_CODES[rhythm] == summary.rhythm, "the verdict on a short recording with a spell"
        return
    for window in windows:
        if window.heart_rate_bpm:
            overall.add(window)
    found = {event.label for event in events if isinstance(event, Episode)}
    expected = overall.window(summary.duration_s, AF in found)
    other = AF not in found and (noticed or AV_BLOCK in found or (SVT in found and expected.rhythm == NORMAL))
    assert RHYTHM_CODES[rhythm] == (OTHER if other else expected.rhythm), "the verdict on a long recording"
    # A mean that lies halfway between two tenths may be rounded either way.
    rates_dbpm = [round(10 * window.heart_rate_bpm) for window in windows if window.heart_rate_bpm]
    assert abs(rate_dbpm - (np.mean(rates_dbpm) if expected.heart_rate_bpm else 0)) <= 0.5, "its heart rate"
