"""Examples for the window model."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice

import numpy as np

from ecgedge.data import augment
from ecgedge.data.diagnoses import RHYTHM_FINDINGS, implied_findings
from ecgedge.data.record import Record, within
from ecgedge.data.strips import paced_strips
from ecgedge.graph import warmup_steps
from ecgedge.labels import ECTOPIC, RHYTHM_CODES
from ecgedge.runtime.backends import Model
from ecgedge.stream.arithmetic import RATE_HZ
from ecgedge.stream.beats.classifier import BeatFinder
from ecgedge.stream.beats.labelling import Labeller
from ecgedge.stream.rhythm.beat_statistics import NO_ROWS, BeatStatistics
from ecgedge.stream.rhythm.head import SHORTEST_S
from ecgedge.stream.rhythm.pools import pool_beats
from ecgedge.stream.rhythm.trunk import trunk_input
from ecgedge.stream.rhythm.windows import WHOLE_S, WINDOW_S
from ecgedge.stream.signal.states import Sentinel
from ecgedge.train.examples import Sample, window_batch
from ecgedge.train.network import Batch
from ecgedge.train.recipe import ModelRecipe
from ecgedge.train.sampling import Sampler, pieces_of, view_of_record

_RARE = ("atrial_flutter", "paced", "second_degree_av_block", "complete_heart_block")
_CHANCES = {
    "s_beats": 0.05,
    "v_beats": 0.02,
    "scripted": 0.05,
    "sinus": 0.09,
    "block": 0.11,
    "flutter": 0.07,
    "paced": 0.01,
}


class WindowSampler(Sampler):
    noise_share = 0.06
    _HOLTER_WINDOWS = 20
    _LEAD_IN_S = 45

    def pieces(self, record: Record) -> Iterator[Record]:
        if record.beat_times_s is None and record.episodes_s:
            return paced_strips(record)
        if record.rhythms or record.findings:
            # A label on a long recording is taken to hold throughout.
            pieces = [record] if record.duration_s <= WHOLE_S else pieces_of(record, WINDOW_S)
            return (self._with_own_beats(piece) for piece in pieces if piece.duration_s >= SHORTEST_S)
        ends_s = self.rng.permutation(np.arange(self._LEAD_IN_S + WINDOW_S, record.duration_s, WINDOW_S))
        return islice(filter(None, (self._holter_window(record, end_s) for end_s in ends_s)), self._HOLTER_WINDOWS)

    def turns(self, record: Record) -> int:
        """The few recordings with findings of shape are all there is to learn those from. Some are rarer still."""
        if record.duration_s < WINDOW_S and any(map(record.findings.get, _RARE)):
            return 5
        return 2 if record.findings.keys() - RHYTHM_FINDINGS else 1

    def _holter_window(self, record: Record, end_s: float) -> Record | None:
        """These teach the hard case, that frequent early beats are not AF, and a stream that is long under way."""
        window = record.cut(end_s - WINDOW_S, end_s)
        if window.beat_times_s is None or within(window.beat_times_s, window.unscored_s).any():
            return None
        in_af = within(window.beat_times_s, window.fibrillation_s)
        if in_af.any() and in_af.all():
            rhythm, findings = "af", {}
        elif not in_af.any() and np.isin(window.beat_labels, list(ECTOPIC)).sum() >= 3:
            rhythm, findings = "other", _ectopic_findings(window)
        else:
            return None
        piece = record.cut(end_s - WINDOW_S - self._LEAD_IN_S, end_s)
        lead_in_s = np.array([[0, self._LEAD_IN_S]])
        return replace(piece, rhythms=frozenset({rhythm}), findings=findings, unscored_s=lead_in_s)

    def vary(self, record: Record) -> Record:
        varied = self._varied(record)
        # The teacher did not see an arrhythmia that was added.
        same = varied.findings is record.findings and varied.rhythms == record.rhythms
        return varied if same else replace(varied, taught={})

    def _varied(self, record: Record) -> Record:
        rng = self.rng
        turns = len(record.leads_mv) > 1 and self._sometimes(0.6)
        if turns and record.findings.get("paced"):
            record = augment.pick_lead(record, rng)
        record = augment.turn_axis(record, rng.uniform(-0.4, 0.8) if turns else 0)
        # Fine-tuning on recordings without AF would unlearn it, so it gets much more synthetic AF.
        varied = self._with_arrhythmia(record, (10, 35), **_CHANCES, af=0.3 if self.recipe.fine_tune else 0.02)
        if varied is not record:
            record = _relabelled(varied) if varied.findings is record.findings else varied
        elif record.beat_times_s is not None and record.duration_s < WINDOW_S / 2:
            record = self._repeated(record)
        # A part of a normal or AF recording is the same; a part of any other may not be.
        elif record.rhythms in ({"normal"}, {"af"}) and 12 < record.duration_s <= WHOLE_S and self._sometimes(0.2):
            length_s = rng.uniform(10, record.duration_s)
            start_s = rng.uniform(0, record.duration_s - length_s)
            record = record.cut(start_s, start_s + length_s)
        if not record.findings.keys() - RHYTHM_FINDINGS and self._sometimes(0.04):
            record = augment.raise_t_waves(record, rng)
        # Size is evidence for some findings, but never for a rhythm.
        spread = 0.05 if record.findings.keys() - RHYTHM_FINDINGS else 0.6
        record = replace(record, leads_mv=record.leads_mv * np.exp(rng.normal(0, spread)))
        return self._as_from_a_device(augment.stretch(record, rng.uniform(0.97, 1.03)), 0.1)

    def _repeated(self, record: Record) -> Record:
        """A resting ECG is shorter than a wearer's, and seldom very fast or slow: alone they teach that fast is AF."""
        rng, length_s = self.rng, self.rng.uniform(10, WINDOW_S)
        if record.rhythms == {"af"} and self._sometimes(0.4):
            return replace(augment.at_rate(record, rng.uniform(60, 160), length_s), findings=implied_findings("af"))
        if record.rhythms == {"normal"} and self._sometimes(0.1):
            rate_bpm = rng.uniform(110, 230) if self._sometimes(0.8) else rng.uniform(28, 44)
            findings = implied_findings("other") | ({"sinus_tachycardia": rate_bpm > 100} if rate_bpm < 150 else {})
            return replace(augment.at_rate(record, rate_bpm, length_s), rhythms=frozenset({"other"}), findings=findings)
        only_normal_beats = (record.beat_labels == "N").all()
        return augment.at_rate(record, None, length_s) if only_normal_beats and self._sometimes(0.3) else record

    def sample(self, record: Record, thin: bool) -> Sample | None:
        view = Sentinel(self.upstream["sentinel"]).judged(view_of_record(record))
        seconds, warmup_s = view.end // RATE_HZ, warmup_steps(self.recipe.geometry)
        lead_in_s = int(record.unscored_s[record.unscored_s[:, 0] <= 0, 1].max(initial=0))
        signal, usable = trunk_input(view, 0, seconds, warmup_s)
        usable[:lead_in_s] = False
        if not usable.any():
            return None
        rows = NO_ROWS
        if described := BeatFinder(self.upstream).advance(view):
            logits = self.upstream["classifier"].logits(described.signal, described.features)
            counted = np.append(usable, False)[described.beats["position"] // RATE_HZ]
            rows = BeatStatistics().rows(view, described, Labeller().labels(described, logits), logits)[counted]
        features = pool_beats(rows, np.array([0]), np.array([len(rows)]), usable.sum(keepdims=True)).features
        allowed = np.array([[label in record.rhythms or not record.rhythms for label in RHYTHM_CODES]])
        findings = np.array([[record.findings.get(name, np.nan) for name in self.recipe.findings]], np.float32)
        first = max(lead_in_s - warmup_s, 0)
        outputs = (*RHYTHM_CODES, *self.recipe.findings)
        taught = np.array([[record.taught.get(name, np.nan) for name in outputs]]) if record.taught else None
        return Sample(signal[:, :, first * RATE_HZ :], features, allowed, usable[first:], findings, taught)


def recording_batch(record: Record, recipe: ModelRecipe, upstream: Mapping[str, Model]) -> Batch | None:
    """One recording as it is, for the float network. None if no second of it is usable."""
    sample = WindowSampler(recipe, upstream, augment.Noise([]), [], np.random.default_rng(0)).sample(record, False)
    return window_batch([sample]) if sample else None


def _ectopic_findings(record: Record) -> dict[str, bool]:
    labels = "".join(record.beat_labels)
    return {
        "atrial_fibrillation": False,
        "atrial_premature_beat": "S" in labels,
        "ventricular_premature_beat": "V" in labels,
        "bigeminy": bool(re.search("([SV]N){3}", labels)),
    }


def _relabelled(record: Record) -> Record:
    """The findings of a recording with a synthetic arrhythmia. The sinus rhythm before AF is only a lead-in."""
    if record.rhythms == {"af"}:
        lead_in_s = np.array([[0, max(record.fibrillation_s[0, 0], 0)]])
        return replace(record, findings=implied_findings("af"), unscored_s=lead_in_s)
    if "af" in record.rhythms:
        return replace(record, findings={})
    return replace(record, findings=_ectopic_findings(record))
