"""Examples for the sentinel: short clips, with the states that would be right for each of their seconds."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ecgedge.data import augment, emergencies
from ecgedge.data.record import NO_SPANS, Record
from ecgedge.labels import CLASS_CODES, ECG, NOISE, UNREADABLE, VT_VF, N
from ecgedge.stream.arithmetic import SUBSAMPLES
from ecgedge.stream.beats.classifier import BeatFinder
from ecgedge.stream.rhythm.beat_statistics import SURE_SCORE
from ecgedge.stream.signal.states import sentinel_input
from ecgedge.train.clips import CLIP_S, Clip, covered
from ecgedge.train.examples import Sample
from ecgedge.train.sampling import Sampler, pieces_of, view_of_record

_PIECE_S = 30
_VT_VF_PIECES = 6  # for each piece that holds some: there are few patients
_SCENES = {
    "plain": 0.4,
    "pause": 0.19,
    "vt_vf": 0.18,
    "svt": 0.03,
    "lead off": 0.07,
    "no heart": 0.07,
    "contact": 0.06,
}
_WIDE, _NARROW = 0.62, 0.66  # steepness
_UNSURE = "?"  # a beat that the shipped stages found, and doubt


@dataclass
class SentinelSampler(Sampler):
    _real_vt_vf: list[Record] = field(default_factory=list)

    def pieces(self, record: Record) -> Iterator[Record]:
        for piece in pieces_of(record, _PIECE_S):
            share = covered(piece.episodes_s.get(VT_VF, NO_SPANS), piece.duration_s).mean()
            if share > 0.99:
                self._real_vt_vf.append(piece)
            if covered(piece.episodes_s.get(NOISE, NO_SPANS), piece.duration_s).all():
                continue
            if piece.beat_times_s is None and not piece.episodes_s:
                piece = self._with_found_beats(piece)
            if piece.duration_s >= CLIP_S or (piece.beat_times_s is not None and len(piece.beat_times_s) > 5):
                yield from [piece] * (_VT_VF_PIECES if share else 1)

    def _with_found_beats(self, record: Record) -> Record:
        """Model-labelled. In a recording that experts call normal or unreadable, an odd beat is mostly an artefact."""
        times_s, labels, unsure = self._found_beats(record)
        if not len(times_s):
            return record
        odd = (labels == "V") & (record.rhythms in ({"normal"}, {UNREADABLE}))
        doubted = np.column_stack((times_s - 1, times_s + 1))[unsure | odd]
        artefacts = np.column_stack((times_s, times_s + 0.01))[unsure & (odd | (record.rhythms == {UNREADABLE}))]
        bounds_s = np.concatenate(([0], times_s, [record.duration_s]))
        lost = np.column_stack((bounds_s[:-1], bounds_s[1:]))[np.diff(bounds_s) > 1.9]
        whole = np.array([[0, record.duration_s]])[: int(record.rhythms == {UNREADABLE})]
        spans_s = {"doubt": np.vstack((doubted, lost, whole)), "artefact": artefacts}
        return replace(record, beat_times_s=times_s, beat_labels=np.where(unsure, _UNSURE, labels), episodes_s=spans_s)

    def _found_beats(self, record: Record) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Their times, their labels, and which are unsure."""
        view = view_of_record(record)
        if not (described := BeatFinder(self.upstream).advance(view)):
            return np.empty(0), np.empty(0, str), np.empty(0, bool)
        found = self.upstream["classifier"].logits(described.signal, described.features).argmax(axis=1)
        times_s = view.seconds(described.beats["peak"] / SUBSAMPLES)
        return times_s, np.array(CLASS_CODES)[found], described.beats["score"] <= SURE_SCORE

    def to_validate(self, record: Record) -> Record:
        return self.vary(record)

    def vary(self, record: Record) -> Record:
        rng = self.rng
        record = self._long_enough(augment.pick_lead(record, rng))
        clean = record.beat_times_s is not None and not any(
            covered(record.episodes_s.get(name, NO_SPANS), record.duration_s).any() for name in ("doubt", VT_VF)
        )
        if clean:
            record = self._with_arrhythmia(record, s_beats=0.03, v_beats=0.2, af=0.03)
            record = self._long_enough(self._at_another_rate(record))
        clip = Clip(self._part_of(augment.stretch(record, rng.uniform(0.8, 1.25))), self.noise, rng)
        scene = str(rng.choice(list(_SCENES), p=list(_SCENES.values()))) if clean else ""
        changes = {
            "pause": clip.stop_heart,
            "vt_vf": lambda: self._add_vt_vf(clip),
            "svt": lambda: self._add_svt(clip, record),
            "lead off": clip.take_lead_off,
            "no heart": clip.remove_heart,
            "contact": clip.change_contact,
        }
        if scene in changes:
            changes[scene]()
        elif clip.is_all_vt_vf and self._sometimes(0.1):
            clip.end_in_silence()
        if (scene == "vt_vf" or clip.is_all_vt_vf) and self._sometimes(0.22):
            clip.add_pacing()
        if self._sometimes({"pause": 0.3, "plain": 0.7}.get(scene, 0.5)):
            clip.add_noise()
            if scene == "plain" and clip.is_slightly_noisy and clip.has_beats:
                clip.blame_noise(*self._found_beats(clip.record(1))[:2])
        varied = clip.record(np.exp(rng.uniform(-3.2, 2.4) if self._sometimes(0.1) else rng.normal(-0.1, 0.45)))
        return augment.filter_like_a_device(varied, rng) if self._sometimes(0.4) else varied

    def _long_enough(self, record: Record) -> Record:
        if record.duration_s >= 1.3 * CLIP_S or record.beat_times_s is None or len(record.beat_times_s) < 4:
            return record
        doubted = any(map(len, record.episodes_s.values())) and "doubt" in record.episodes_s
        looped = augment.at_rate(record, None, 1.4 * CLIP_S)
        return replace(looped, episodes_s={"doubt": np.array([[0, np.inf]])} if doubted else {})

    def _at_another_rate(self, record: Record) -> Record:
        """From an escape rhythm to the fastest SVT, which keeps its narrow QRS."""
        if record.beat_times_s is None or len(record.beat_times_s) < 4 or not self._sometimes(0.25):
            return record
        fast = self._sometimes(0.7) and np.isin(record.beat_labels, [N, "S"]).all()
        rate_bpm = self.rng.uniform(110, 240) if fast else self.rng.uniform(14, 50)
        return replace(augment.at_rate(record, rate_bpm, 1.4 * CLIP_S), episodes_s={})

    def _part_of(self, record: Record) -> Record:
        """The first seconds of a handheld recording have the most artefacts."""
        length_s = min(CLIP_S - self.rng.uniform(0, 0.9), record.duration_s)
        start_s = 0 if record.rhythms and self._sometimes(0.3) else self.rng.uniform(0, record.duration_s - length_s)
        return record.cut(start_s, start_s + length_s)

    def _add_vt_vf(self, clip: Clip) -> None:
        rng, count, kind = self.rng, len(clip.lead_mv), self.rng.random()
        if kind < 0.4 and self._real_vt_vf:
            real = augment.pick_lead(self._real_vt_vf[rng.integers(len(self._real_vt_vf))], rng)
            positions = rng.uniform(0, 8) + np.arange(count) / clip.rate_hz * rng.uniform(0.6, 1.3)
            wave = np.interp(positions * real.rate_hz, np.arange(real.leads_mv.shape[1]), real.leads_mv[0])
            clip.put_rhythm((wave - wave.mean()) / (3 * wave.std() + 1e-6) * np.exp(rng.uniform(-0.7, 0.9)), VT_VF)
        elif kind < 0.87 and self._wide_donors:
            rate_bpm = rng.uniform(125, 290)
            wave = emergencies.tachycardia(self._wide_donors, 60 / rate_bpm, 1.5, count, clip.rate_hz, rng)
            clip.put_rhythm(wave * np.exp(rng.uniform(-0.4, 1.1)), VT_VF, *[ECG] * (rate_bpm < 145))
        else:
            clip.put_rhythm(emergencies.fibrillation(count, clip.rate_hz, rng) * np.exp(rng.uniform(-1, 0.7)), VT_VF)

    def _add_svt(self, clip: Clip, record: Record) -> None:
        """Made as synthetic VT is, so that only the width of its beats tells them apart."""
        if clip.has_beats and emergencies.steepness(beat := emergencies.beat_of(record)) > _NARROW:
            period_s = 60 / self.rng.uniform(140, 265)
            wave = emergencies.tachycardia([beat], period_s, 1.05, len(clip.lead_mv), clip.rate_hz, self.rng)
            clip.put_rhythm(wave, ECG)

    @cached_property
    def _wide_donors(self) -> list[np.ndarray]:
        return [each for each in self.donors if emergencies.steepness(each) < _WIDE]

    def sample(self, record: Record, thin: bool) -> Sample | None:
        if record.states is None:
            record = Clip(self._part_of(self._long_enough(record)), self.noise, self.rng).record(1)
        assert record.states is not None
        if len(record.states) < CLIP_S:
            return None
        # The first output is of the second before the start.
        allowed = np.vstack((np.ones_like(record.states[:1]), record.states[:CLIP_S]))
        return Sample(sentinel_input(view_of_record(record), 0, CLIP_S + 1), np.empty(0), allowed)
