"""Scenes of what the data sets have too little of: brief AF, block, flutter, pacing, and a young or a fit heart."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice

import numpy as np

from ecgedge.data import conduction
from ecgedge.data.playing import is_steady_sinus
from ecgedge.data.record import Record
from ecgedge.data.strips import STRIP_S, amid, paced_strips, strips
from ecgedge.evaluate.bootstrap import Scores, count, patient_weights, ratio, with_intervals
from ecgedge.evaluate.outcome import Outcome
from ecgedge.labels import AF, AV_BLOCK, NORMAL, S

BRIEF_AF_S, _AROUND_S, _A_RECORD = 40, 28, 6
_PEOPLE = 100  # of each data set
_DONORS = ("cinc2017", "ptbxl")


def _sinus(rates_bpm: tuple[float, float], swing: float) -> Callable[..., Record]:
    return lambda record, duration_s, rng: conduction.sinus(record, rng.uniform(*rates_bpm), swing, duration_s, rng)


_SYNTHETIC: dict[str, Callable[..., Record]] = {
    "Wenckebach": partial(conduction.with_block, kind="wenckebach"),
    "Mobitz II": partial(conduction.with_block, kind="mobitz"),
    "2:1 block": partial(conduction.with_block, kind="2:1"),
    "complete block": partial(conduction.with_block, kind="complete"),
    "4:1 flutter": partial(conduction.with_flutter, ratio=4),
    "variable flutter": partial(conduction.with_flutter, ratio=None),
    "sinus rhythm at 52 to 62": _sinus((52, 62), 0.02),
    "an athlete's sinus rhythm": _sinus((38, 50), 0.1),
    "a child's sinus arrhythmia": _sinus((100, 130), 0.15),
    "sinus tachycardia": _sinus((130, 180), 0.01),
}


def scene_scores(
    records: Callable[[str], Sequence[Record]],
    sets: Mapping[str, Sequence[Outcome]],
    run: Callable[[str, Iterable[Record]], Sequence[Outcome]],
) -> Scores:
    """`records` gives none of a data set that is missing. `sets` has what was streamed already."""
    steady = {name: list(_steady(records(name), sets[name])) for name in _DONORS if name in sets}
    people = list(chain(*(each[:_PEOPLE] for each in steady.values())))
    scenes: dict[str, Iterable[Record]] = {}
    if around := [each for each in steady.get("cinc2017", ()) if each.duration_s >= _AROUND_S]:
        for name in ("mitdb", "cpsc2021", "cinc2017"):
            scenes[f"{name}: {BRIEF_AF_S} s of AF amid sinus rhythm"] = _brief_af(records(name), around)
    for name, make in _SYNTHETIC.items():
        scenes[f"synthetic: {name}"] = _made(make, people)
    scenes["mitdb: strips of pacing"] = chain.from_iterable(map(paced_strips, records("mitdb-paced")))
    return {name: _scores(outcomes) for name, made in scenes.items() if (outcomes := run(name, made))}


def _steady(records: Sequence[Record], outcomes: Sequence[Outcome]) -> Iterator[Record]:
    """Normal recordings with the stream's own beats, where those are a steady sinus rhythm."""
    for record, (_, result) in zip(records, outcomes, strict=True):
        found = replace(record, beat_times_s=result.beat_times, beat_labels=result.beat_labels)
        if record.is_normal and is_steady_sinus(found):
            yield found


def _made(make: Callable[..., Record], people: Sequence[Record]) -> Iterator[Record]:
    rng = np.random.default_rng(0)
    return (make(each, duration_s=STRIP_S, rng=rng) for each in people)


def _brief_af(records: Sequence[Record], around: Sequence[Record]) -> Iterator[Record]:
    """Real AF, between two other people's sinus rhythm."""
    rng = np.random.default_rng(0)
    for record in records:
        spans_s = np.array([[0, np.inf]]) if record.rhythms == {AF} else record.episodes_s.get(AF, np.empty((0, 2)))
        for strip in islice(strips(record, spans_s, BRIEF_AF_S), _A_RECORD):
            before, after = (around[index].cut(0, _AROUND_S) for index in rng.integers(len(around), size=2))
            yield amid(strip, before, after, is_af=True)


def _scores(outcomes: Sequence[Outcome]) -> Scores:
    rows = [
        {
            "called_normal": result.rhythm == NORMAL,
            "called_af": result.rhythm == AF,
            AV_BLOCK: any(each.label == AV_BLOCK for each in result.episodes),
            "s_beats": result.summary.beats[S] > 0,
            **{name: name in result.summary.flagged for name in ("atrial_flutter", "paced", "lbbb")},
        }
        for _, result in outcomes
    ]
    weights = patient_weights(outcomes)
    total = weights.sum(axis=1)
    shares = {name: ratio(weights @ [row[name] for row in rows], total) for name in rows[0]}
    return with_intervals({"count": count(total), **shares})
