"""A few seconds of a recording, what can be done to them, and which states are then right for each second."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from ecgedge.data import augment, emergencies
from ecgedge.data.record import NO_SPANS, Record, nearest
from ecgedge.data.waves import wandering
from ecgedge.labels import ECG, NOISE, P_WAVES, SILENCE, STATE_CODES, VT_VF, N

CLIP_S = 15
# Noise over the size of a beat: from the first it can be to blame for an error, from the second it may be called noise,
# and from the third it must be.
_SUSPECT, _NOTICEABLE, _HARMFUL = 0.13, 0.3, 0.55
_QUIET_MV, _LOUD_MV = 0.04, 0.11  # the same without beats
_SAME_BEAT_S = 0.15
_STILL = (SILENCE, P_WAVES)


def covered(spans_s: np.ndarray, duration_s: float) -> np.ndarray:
    """How much of each second lies in the spans, which do not overlap."""
    starts_s = np.arange(np.ceil(duration_s))[:, None]
    return (np.minimum(spans_s[:, 1], starts_s + 1) - np.maximum(spans_s[:, 0], starts_s)).clip(min=0).sum(axis=1)


class Clip:
    def __init__(self, record: Record, noise: augment.Noise, rng: np.random.Generator) -> None:
        self._record, self._noise, self._rng = record, noise, rng
        self.rate_hz, self.lead_mv = record.rate_hz, np.nan_to_num(record.leads_mv[0].astype(float))
        self._times_s = np.arange(len(self.lead_mv)) / self.rate_hz
        self._seconds = np.arange(np.ceil(record.duration_s))
        self._size_mv = max(augment.qrs_size_mv(record), 0.02)
        self._beats_s = record.beat_times_s
        self._right = np.zeros((len(self._seconds), len(STATE_CODES)), bool)
        self._noise_sizes = np.zeros(len(self._seconds))
        self._label_as_recorded()

    @property
    def has_beats(self) -> bool:
        return self._beats_s is not None and len(self._beats_s) > 0

    @property
    def is_all_vt_vf(self) -> bool:
        return bool(self._only(VT_VF).all())

    def record(self, gain: float) -> Record:
        """Far from its true size, a signal without beats could be taken for noise, and the reverse."""
        if gain > 2:
            self._allow(self._may_be(SILENCE) | self._may_be(P_WAVES), NOISE, SILENCE)
        if gain < 0.5:
            self._allow(self._may_be(NOISE) | self._may_be(P_WAVES) | self._may_be(VT_VF), SILENCE)
        if gain * self._size_mv < 0.025:
            self._right[:] = True
        return Record(self._record.name, gain * self.lead_mv[None], self.rate_hz, states=self._right)

    def stop_heart(self) -> None:
        """With no P waves, with the recording's own, or with its mean one at any rate."""
        assert self._beats_s is not None
        if not self.has_beats:
            return
        rng, (start_s, end_s), kind = self._rng, self._span_s(2.2), self._rng.random()
        before_s, after_s = self._beats_s[self._beats_s < start_s], self._beats_s[self._beats_s >= end_s]
        start_s, end_s = before_s[-1] + rng.uniform(0.4, 0.6) if len(before_s) else -1, min([*after_s, np.inf]) - 0.25
        inside, p_mv = (self._times_s >= start_s) & (self._times_s < end_s), emergencies.p_wave_of(self._record)
        if inside.sum() < 2:
            return
        if kind < 0.36:
            self.lead_mv = emergencies.without_qrs(self._record, max([*before_s, -1]) + 0.01, end_s)
            self.lead_mv += inside * self._baseline_mv() * (rng.random() < 0.7)
            states: tuple[str, ...] = (P_WAVES,) if self._record.rhythms == {"normal"} else _STILL
        else:
            p_mv *= (kind < 0.68) * min(np.exp(rng.normal(0.1, 0.35)), 0.35 / (np.ptp(p_mv) + 1e-6))
            starts = np.exp(rng.normal(0, 0.02, 3 * CLIP_S)).cumsum() * rng.uniform(0.42, 1.3) * self.rate_hz
            self._replace(inside, emergencies.repeated(p_mv, starts, len(inside)) + self._baseline_mv())
            states = (P_WAVES,) if kind < 0.68 else (SILENCE,)
        if states == (P_WAVES,) and np.ptp(p_mv) < 0.05:
            states = _STILL
        self._beats_s = np.append(before_s, after_s)
        self._label_long_intervals(*states)
        if np.ptp(p_mv) > 0.5 * self._size_mv:  # not a P wave, but the T wave before it or a wide QRS
            self._allow(covered(np.array([[start_s, end_s]]), len(self._seconds)) > 0, *STATE_CODES)

    def put_rhythm(self, wave: np.ndarray, *states: str) -> None:
        """`wave` is in sizes of a beat."""
        start_s, end_s = self._span_s(2)
        size_mv = max(self._size_mv, 0.25 / (3 * wave.std()))
        self._replace((self._times_s >= start_s) & (self._times_s < end_s), wave * size_mv + self._baseline_mv())
        share = covered(np.array([[start_s, end_s]]), len(self._seconds))
        self._allow(share > 0, *states)
        self._require(share > 0.8, *states)

    def add_pacing(self) -> None:
        size_mv = np.ptp(np.quantile(self.lead_mv, [0.05, 0.95])) * self._rng.uniform(0.5, 2.5)
        self.lead_mv = self.lead_mv + size_mv * emergencies.pacing(len(self.lead_mv), self.rate_hz, self._rng)
        self._allow(~self._may_be(VT_VF), NOISE)

    def end_in_silence(self) -> None:
        start_s = self._rng.uniform(3, CLIP_S - 3)
        self._replace(self._times_s >= start_s, self._baseline_mv())
        self._allow(self._seconds + 1 > start_s, *_STILL, ECG)
        self._require(self._seconds > start_s + 0.3, SILENCE)

    def take_lead_off(self) -> None:
        """The transient must be noise: that is all that tells the silence after it from a pause."""
        rng, (start_s, end_s) = self._rng, self._span_s(2)
        self._replace((self._times_s >= start_s) & (self._times_s < end_s), self._baseline_mv())
        share = covered(np.array([[start_s, end_s]]), len(self._seconds))
        self._allow(share > 0, *_STILL)
        self._require(covered(np.array([[start_s + 0.3, end_s - 0.1]]), len(self._seconds)) > 0.999, SILENCE)
        for time_s in (each for each in (start_s, end_s) if 0 < each < self._times_s[-1]):
            first = int(time_s * self.rate_hz)
            wave_mv = np.pad(emergencies.transient(len(self.lead_mv) - first, self.rate_hz, rng), (first, 0))
            self._add(wave_mv * self._size_mv * np.exp(2.6 * rng.random() ** 2 - 0.1))
            self._allow(np.abs(self._seconds - time_s) < 1.2, NOISE)
            if time_s % 1 < 0.75:
                self._require(self._seconds == int(time_s), NOISE)

    def remove_heart(self) -> None:
        """Noise alone, throughout."""
        rng, self._size_mv = self._rng, _LOUD_MV / _HARMFUL
        self.lead_mv = self._baseline_mv()
        self._require(self._seconds >= 0, SILENCE)
        noise_mv = self._draw(0.2) * np.exp(rng.uniform(np.log(0.006), 0.7))
        if rng.random() < 0.06:  # a tone, but none that could be ventricular flutter
            tone_hz = rng.uniform(0.4, 1.9) if rng.random() < 0.5 else rng.uniform(11, 40)
            noise_mv = 0.1 * noise_mv + rng.uniform(0.1, 2) * np.sin(2 * np.pi * tone_hz * self._times_s)
        self._add(noise_mv)

    def change_contact(self) -> None:
        """Beats that suddenly shrink are no silence, and those that grow are no noise."""
        rng, (start_s, end_s) = self._rng, self._span_s(2)
        gain = max(np.exp(rng.uniform(-2.6, 1.2)), 0.05 / self._size_mv)
        ramp_s = rng.uniform(0.02, 1)
        inside = np.minimum(self._times_s - start_s, end_s - self._times_s).clip(0, ramp_s) / ramp_s
        self.lead_mv = (self.lead_mv - np.median(self.lead_mv)) * gain**inside
        self._size_mv *= min(gain, 1)

    def add_noise(self) -> None:
        """Throughout or in a burst. Some is tremor, which is like VF but for the beats that go on in it."""
        rng, count = self._rng, len(self.lead_mv)
        noise_mv = self._draw(0.06)
        if rng.random() < 0.07 and self._may_be(ECG).all():
            rough = wandering(count, rng.uniform(0.03, 0.15) * self.rate_hz, rng)
            shaking = 1.2 * emergencies.fibrillation(count, self.rate_hz, rng) if rng.random() < 0.6 else rough
            noise_mv, gain = rng.uniform(0, 0.3) * noise_mv + shaking, np.exp(rng.uniform(-3.3, -1.3))
        elif rng.random() < 0.55:
            start_s, length_s, ramp_s = rng.uniform(-4, CLIP_S), rng.uniform(0.4, 7), rng.uniform(0.02, 0.5)
            inside = np.minimum(self._times_s - start_s, start_s + length_s - self._times_s).clip(0, ramp_s) / ramp_s
            noise_mv = inside * (noise_mv - noise_mv[inside.argmax()])
            gain = np.exp(rng.uniform(-2.8, 0) if rng.random() < 0.75 else rng.uniform(0, 1.8))
        else:
            gain = np.exp(rng.uniform(-4.2, -0.8))
        self._add(noise_mv * gain * self._size_mv)

    @property
    def is_slightly_noisy(self) -> bool:
        return bool(((self._noise_sizes > _SUSPECT) & (self._noise_sizes <= _HARMFUL)).any())

    def blame_noise(self, found_s: np.ndarray, found_labels: np.ndarray) -> None:
        """Slight noise is noise where the beat stages, which found these, went wrong in it."""
        assert self._beats_s is not None
        index, distance_s = nearest(found_s, self._beats_s)
        ectopic = found_labels != N
        wrong = (distance_s > _SAME_BEAT_S) | (ectopic & (self._record.beat_labels[index] == N))
        missed = nearest(self._beats_s, found_s)[1] > _SAME_BEAT_S
        erred = np.isin(self._seconds, np.append(found_s[wrong], self._beats_s[missed]).astype(int))
        self._require(erred & (self._noise_sizes > _SUSPECT), NOISE)
        self._allow((np.convolve(erred, np.ones(3), "same") > 0) & (self._noise_sizes > _SUSPECT), NOISE)

    def _label_as_recorded(self) -> None:
        record, count = self._record, len(self._seconds)
        share = {name: covered(record.episodes_s.get(name, NO_SPANS), count) for name in (VT_VF, SILENCE, NOISE)}
        self._allow(self._seconds >= 0, ECG)
        if self._beats_s is None:
            self._allow(np.array([self._rng.random() < 0.7] * count), NOISE, *_STILL)
            # VFDB's marks are a second or so out.
            self._allow(np.convolve(share[VT_VF] > 0, np.ones(3), "same") > 0, VT_VF)
        else:
            self._label_long_intervals(*_STILL)
            self._allow(share[VT_VF] > 0, VT_VF)
            self._allow(covered(record.episodes_s.get("doubt", NO_SPANS), count) > 0, ECG, NOISE, *_STILL)
            self._require(covered(record.episodes_s.get("artefact", NO_SPANS), count) > 0, NOISE)
        self._require(share[VT_VF] > 0.99, VT_VF)
        if self._beats_s is not None and self.has_beats and np.median(np.diff(self._beats_s, prepend=-1)) > 0.42:
            self._allow(share[VT_VF] > 0, ECG)  # too slow to tell without the wearer's usual beat
        self._require(share[SILENCE] > 0, ECG, NOISE, *_STILL)
        self._require(share[NOISE] > 0, *STATE_CODES)

    def _label_long_intervals(self, *states: str) -> None:
        """A second is still if it lies well inside an interval that the sentinel can already see is long."""
        assert self._beats_s is not None
        beats_s = np.concatenate(([-0.3], self._beats_s, [np.inf]))
        index = beats_s.searchsorted(self._seconds)
        last_s, next_s = beats_s[index - 1], beats_s[index]
        seen_s = np.minimum(np.minimum(next_s, self._seconds + 2), self._times_s[-1]) - last_s
        self._allow((next_s > self._seconds + 0.97) & (next_s - last_s > 1.8), *_STILL)
        self._require((last_s < self._seconds - 0.25) & (next_s > self._seconds + 1.1) & (seen_s > 2.2), *states)

    def _draw(self, swaying_share: float) -> np.ndarray:
        """Noise whose swings in 40 ms are about one."""
        count = len(self.lead_mv)
        if self._rng.random() < swaying_share:
            return 2 * emergencies.swaying(count, self.rate_hz, self._rng)
        return self._noise.draw(count, self.rate_hz, self._rng)

    def _span_s(self, shortest_s: float) -> tuple[float, float]:
        """It often reaches past the start or the end."""
        start_s = self._rng.uniform(-6, CLIP_S - 3)
        return start_s, max(start_s, 0) + shortest_s + self._rng.exponential(9)

    def _baseline_mv(self) -> np.ndarray:
        """What a body gives besides its heart."""
        rng, count = self._rng, len(self.lead_mv)
        white_mv = rng.standard_normal(count) * np.exp(rng.uniform(np.log(0.001), np.log(0.025)))
        drawn_mv = self._noise.draw(count, self.rate_hz, rng) * np.exp(rng.uniform(np.log(0.0003), np.log(0.01)))
        breath_mv = rng.exponential(0.04 if rng.random() < 0.85 else 0.3) * np.sin(
            rng.uniform(0.5, 3) * self._times_s + rng.uniform(0, 7)
        )
        return min(self._size_mv / 0.4, 1) * (white_mv + drawn_mv + breath_mv)

    def _replace(self, inside: np.ndarray, wave_mv: np.ndarray) -> None:
        """Mostly without a step at either end."""
        ends = inside.nonzero()[0][[0, -1]]
        steps_mv = self.lead_mv[ends] - wave_mv[ends] * (np.abs(wave_mv).max() < 0.5)
        joined_mv = np.interp(np.arange(len(inside)), ends, steps_mv.clip(*np.quantile(self.lead_mv, [0.15, 0.85])))
        joined_mv = np.median(self.lead_mv) if self._rng.random() < 0.2 else joined_mv
        self.lead_mv = np.where(inside, wave_mv + joined_mv, self.lead_mv)

    def _add(self, noise_mv: np.ndarray) -> None:
        self.lead_mv = self.lead_mv + noise_mv
        # Only what is as slow as a QRS can pass for one.
        smooth_mv, index = uniform_filter1d(noise_mv, round(0.025 * self.rate_hz)), np.arange(len(noise_mv))
        swings_mv = [
            weight * np.abs(smooth_mv - smooth_mv.take(index - round(lag_s * self.rate_hz), mode="clip"))
            for lag_s, weight in ((0.04, 1), (0.16, 0.6))
        ]
        starts = (self._seconds * self.rate_hz).astype(int).clip(max=len(noise_mv) - 1)
        loudest_mv = np.maximum.reduceat(np.maximum(*swings_mv), starts)
        self._noise_sizes = loudest_mv / self._size_mv
        still = ~self._may_be(ECG) & ~self._may_be(VT_VF)
        self._allow((self._noise_sizes > _NOTICEABLE) | (still & (loudest_mv > _QUIET_MV)), NOISE)
        self._allow(self._may_be(P_WAVES) & (loudest_mv > _QUIET_MV / 2), SILENCE)
        self._require(self._noise_sizes > np.where(self._may_be(VT_VF), 2, _HARMFUL), NOISE)

    def _may_be(self, state: str) -> np.ndarray:
        return self._right[:, STATE_CODES.index(state)].copy()

    def _only(self, state: str) -> np.ndarray:
        return self._may_be(state) & (self._right.sum(axis=1) == 1)

    def _allow(self, seconds: np.ndarray, *states: str) -> None:
        self._right[seconds] |= np.isin(STATE_CODES, states)

    def _require(self, seconds: np.ndarray, *states: str) -> None:
        self._right[seconds] = np.isin(STATE_CODES, states)
