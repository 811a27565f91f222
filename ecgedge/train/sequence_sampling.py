"""Examples for the sequence network: a recording's beats in order, with the spells that would be right for each."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from ecgedge.data import augment, playing
from ecgedge.data.record import NO_SPANS, Record, nearest, within
from ecgedge.data.spells import runs_s
from ecgedge.data.strips import amid
from ecgedge.labels import AF, AV_BLOCK, FAST_BPM, NO_SPELL, NORMAL, OTHER, SPELL_CODES, SVT, UNREADABLE, N, Q
from ecgedge.stream.beats.classifier import BeatFinder
from ecgedge.stream.beats.labelling import Labeller
from ecgedge.stream.rhythm.sequence_input import LAG_BEATS, sequence_input
from ecgedge.stream.signal.states import Sentinel
from ecgedge.train.examples import Sample
from ecgedge.train.sampling import Sampler, pieces_of, view_of_record

_PIECE_S, _SYNTHETIC_S = 90, (25, 65)
_CHANCES = {
    "scripted": 0.52,
    "sinus": 0.11,
    "block": 0.14,
    "s_beats": 0.08,
    "v_beats": 0.03,
    "flutter": 0.03,
    "af": 0.01,
}
_AMID_CHANCES = {frozenset({AF}): 0.15, frozenset({NORMAL}): 0.15}
_SAME_BEAT_S = 0.15
_BORDER = 0.1  # a run this near the limit of rate may be called either way
_BLOCKS = ("second_degree_av_block", "complete_heart_block")


@dataclass
class SequenceSampler(Sampler):
    noise_share = 0.01
    _normals: list[Record] = field(default_factory=list)

    def pieces(self, record: Record) -> Iterator[Record]:
        if record.rhythms == {NORMAL} and record.duration_s > _SYNTHETIC_S[0]:
            self._normals.append(record)
        if record.rhythms:
            return iter([self._with_own_beats(record)])
        return iter(()) if record.beat_times_s is None else pieces_of(record, _PIECE_S)

    def turns(self, record: Record) -> int:
        """Real AF is rare."""
        return 2 if record.rhythms == {AF} or within(np.array([record.duration_s / 2]), record.fibrillation_s)[0] else 1

    def to_validate(self, record: Record) -> Record:
        return self.vary(record) if playing.is_steady_sinus(record) and self._sometimes(0.7) else record

    def vary(self, record: Record) -> Record:
        rng = self.rng
        record = (
            augment.pick_lead(record, rng) if self._sometimes(0.6) else replace(record, leads_mv=record.leads_mv[:1])
        )
        varied = self._with_arrhythmia(record, _SYNTHETIC_S, **_CHANCES)
        if varied is record and self._normals and self._sometimes(_AMID_CHANCES.get(record.rhythms, 0)):
            # Real AF that begins and ends. A change of the beats' shape alone must not pass for that.
            before, after = (self._normals[rng.integers(len(self._normals))] for _ in range(2))
            around = before.cut(rng.uniform(3, 12), _SYNTHETIC_S[0]), after.cut(5, rng.uniform(15, _SYNTHETIC_S[0]))
            varied = amid(record, *around, record.rhythms == {AF})
        elif varied is record and record.beat_times_s is not None and self._sometimes(0.3):
            varied = augment.retime(record, np.exp(rng.uniform(np.log(0.7), np.log(1.45))))
        if self._sometimes(0.06):  # a tall T wave is neither a blocked P wave nor flutter
            varied = augment.raise_t_waves(varied, rng)
        return self._as_from_a_device(augment.stretch(varied, rng.uniform(0.88, 1.14)), 0.17)

    def sample(self, record: Record, thin: bool) -> Sample | None:
        view = Sentinel(self.upstream["sentinel"]).judged(view_of_record(record))
        if not (described := BeatFinder(self.upstream).advance(view)):
            return None
        logits = self.upstream["classifier"].logits(described.signal, described.features)
        inputs = sequence_input(view, described, Labeller().labels(described, logits), logits)
        strips, features = (np.pad(each, ((0, LAG_BEATS), (0, 0))) for each in inputs)
        allowed = _allowed(record, view.seconds(described.beats["position"]))
        return Sample(strips, features, np.pad(allowed, ((LAG_BEATS, 0), (0, 0)), constant_values=True))


def _allowed(record: Record, times_s: np.ndarray) -> np.ndarray:
    """`[beat, spell]`: by the annotations if the recording has any, and else by its diagnosis."""

    def only(*spells: str) -> np.ndarray:
        return np.isin(SPELL_CODES, spells)

    allowed, has = np.tile(only(NO_SPELL), (len(times_s), 1)), record.findings.get
    if record.beat_times_s is None or not len(record.beat_labels):
        if record.rhythms - {AF, UNREADABLE} == {OTHER}:
            allowed |= only(SVT, AV_BLOCK)
    else:
        index, distance_s = nearest(times_s, record.beat_times_s)
        times_s = np.where(distance_s < _SAME_BEAT_S, record.beat_times_s[index], times_s)
        widened_s = np.array([-0.01, 0.01])
        unsure = (record.beat_labels[index] == Q) & (record.beat_labels != N).any() & bool(record.rhythms)
        allowed[unsure | within(times_s, runs_s(record, FAST_BPM * (1 - _BORDER)) + widened_s)] |= only(SVT)
        allowed[within(times_s, runs_s(record, FAST_BPM * (1 + _BORDER / 2)) + widened_s)] = only(SVT)
    if record.episodes_s:
        regular = record.rhythms == {OTHER}
        allowed[within(times_s, record.episodes_s.get("flutter", NO_SPANS))] = only(AF, *[NO_SPELL] * regular)
        for spell in (AF, AV_BLOCK):
            allowed[within(times_s, record.episodes_s.get(spell, NO_SPANS))] = only(spell)
        allowed[within(times_s, record.episodes_s.get("doubtful", NO_SPANS))] |= only(AF, SVT)
        allowed[within(times_s, record.unscored_s)] = True
    elif AF in record.rhythms:
        allowed[:] = only(AF) if record.rhythms == {AF} else only(AF, SVT, NO_SPELL)
    elif any(map(has, _BLOCKS)):
        allowed[:] = only(AV_BLOCK, NO_SPELL)
    elif has("psvt"):
        allowed |= only(SVT)
    return allowed
