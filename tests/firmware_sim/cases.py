"""The signals of the exact test, each with the C library that it is run on."""

from itertools import islice

import numpy as np
from exact import shipped
from helpers import ecg, troubled
from scenes import RATE_HZ, erratic, fixed_on_other, scene

import ecgedge
from ecgedge.data.corpora import read_corpus
from ecgedge.stream.rhythm.head import AF_MARGIN, SINUS_LOGIT
from ecgedge.stream.signal.filters import Conditioner


def troubled_signals():
    for rate_hz, length_s in (RATE_HZ, 150), (100, 64.4), (511.68, 64.6), (511.68, 31.3), (2000, 9), (2000, 5):
        yield shipped(rate_hz), troubled(rate_hz, 3)[: int(length_s * rate_hz)]


def every_ending():
    """Each part of a second, and each second of a hop, around every length at which something changes."""
    signal_mv = troubled(RATE_HZ)[46 * RATE_HZ :]
    for length_s in (7.5, 8.5, 10, 10.5, 11, 30.5, 32, 33, 34, 34.5, 63.5, 64.5):
        for more in range(-1, 4):
            yield shipped(RATE_HZ), signal_mv[: int(length_s * RATE_HZ) + more]


def thresholds():
    """Sweeps across the limits that chance seldom meets exactly. At this rate, a sample is an internal sample."""
    port, rng, at = shipped(128), np.random.default_rng(0), np.arange(24 * 128)
    noise_mv = rng.normal(0, 0.002, len(at))

    def waves(centres, width=1.5):
        return np.exp(-0.5 * ((at[:, None] - np.array(centres)) / width) ** 2).sum(axis=1)

    steady_mv = waves(range(64, len(at), 100)) + noise_mv
    for more in range(-4, 5):  # the longest interval, and a gap that ends the wait for the next beat
        yield port, waves([*range(64, 700, 100), *range(664 + 1920 + more, len(at), 100)]) + noise_mv
        yield port, np.where(abs(at - 664 - 180 - more) < 4, np.nan, waves(range(64, 700, 100)) + noise_mv)
    late_mv = waves([*range(64, 700, 100), *range(1100, len(at), 100)]) + noise_mv
    for size_mv in np.geomspace(1, 4, 60):  # a swing of the baseline that rises into a late beat
        yield port, late_mv + size_mv * waves([1100], 30)
    artefact_mv = waves(range(1400, 2100, 128))
    gain = np.abs(Conditioner(128).push(artefact_mv).qrs_uv).max() / 1000
    for size_uv in range(2990, 3010):
        yield port, steady_mv * (abs(at - 1750) > 400) / 4 + noise_mv + artefact_mv * size_uv / 1000 / gain
    swing_mv = waves([1500], 6)
    gain = np.abs(Conditioner(128).push(swing_mv).ecg_uv).max() / 1000
    for size_uv in range(3990, 4010):
        yield port, steady_mv * (at < 1000) / 4 + noise_mv / 10 + swing_mv * size_uv / 1000 / gain
    for _ in range(20):  # a constant stretch is a gap or not by how abruptly it begins and ends
        held_mv = steady_mv + rng.normal(0, 0.02, len(at))
        for start in range(95, len(at) - 100, 100):
            held_mv[start : start + 40] = held_mv[start] + rng.normal(0, 0.03)
        yield port, held_mv
    for logits in (AF_MARGIN - 1, SINUS_LOGIT), (AF_MARGIN, SINUS_LOGIT), (AF_MARGIN, SINUS_LOGIT - 1):
        yield fixed_on_other(*logits), ecg(12, RATE_HZ)[0]


def scenes():
    return ((shipped(RATE_HZ), scene(seed)) for seed in range(150))


def scenes_with_an_erratic_head():
    return ((erratic("head"), scene(seed)) for seed in range(150, 300))


def scenes_with_erratic_spells():
    return ((erratic("sequence"), scene(seed)) for seed in range(300, 400))


def holter_records(real):
    """Noise and wide beats, ventricular flutter, and pauses. The last gets recorded electrode motion as well."""
    signals_mv = [ecgedge.read(real / "data" / "mitdb" / name)[0].signal for name in ("203", "207", "232", "119")]
    signals_mv[-1] = signals_mv[-1] + ecgedge.read(real / "data" / "nstdb" / "em", lead=1)[0].signal / 2
    return ((shipped(360), signal_mv[: 900 * 360]) for signal_mv in signals_mv)


def emergency_records(real):
    """VT, VF and asystole, and the shocks between them."""
    for name, start_s in ("423", 1100), ("426", 600), ("430", 0), ("430", 1500):
        yield shipped(250), ecgedge.read(real / "data" / "vfdb" / name)[0].signal[start_s * 250 :][: 400 * 250]


def handheld_records(real):
    records = islice(read_corpus(real / "data", "cinc2017", "validation"), 120)
    return ((shipped(300), np.asarray(record.leads_mv[0])) for record in records)


SYNTHETIC = {
    each.__name__: each
    for each in (
        troubled_signals,
        every_ending,
        thresholds,
        scenes,
        scenes_with_an_erratic_head,
        scenes_with_erratic_spells,
    )
}
REAL = {each.__name__: each for each in (holter_records, emergency_records, handheld_records)}
