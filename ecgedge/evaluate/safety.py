"""Which scenes are scored for emergencies, false alarms and motion, from whichever data sets are there."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain

from ecgedge.data.record import Record
from ecgedge.data.strips import strips
from ecgedge.evaluate import emergencies, scenes
from ecgedge.evaluate.bootstrap import Scores
from ecgedge.evaluate.noise import NOISE
from ecgedge.evaluate.outcome import Outcome
from ecgedge.labels import NORMAL, VT_VF

_HOLTER = ("mitdb", "svdb", "cpsc2021")


def safety_scores(
    records: Callable[[str], Sequence[Record]],
    sets: Mapping[str, Sequence[Outcome]],
    run: Callable[[str, Iterable[Record]], Sequence[Outcome]],
    skip_s: Mapping[str, float],
) -> Scores:
    """`records` gives none of a data set that is missing. `sets` has what was streamed already."""
    found: Scores = {}
    urgent = {name: outcomes for name, outcomes in sets.items() if all(each.record.rhythms for each in outcomes)}
    urgent |= {
        f"{name}, normal": [each for each in outcomes if each.record.rhythms == {NORMAL}]
        for name, outcomes in urgent.items()
    }

    def score(name: str, made: Iterable[Iterable[Record]], is_found: Callable[[Outcome], bool]) -> None:
        if outcomes := run(name, chain.from_iterable(made)):
            found[name] = emergencies.found_scores(outcomes, is_found)

    vfdb, mitdb, noise = records("vfdb"), records("mitdb"), records("nstdb")
    score(
        "vfdb: strips of VT or VF",
        (strips(each, each.episodes_s[VT_VF]) for each in vfdb),
        emergencies.is_urgent,
    )
    score("vfdb: asystole", map(scenes.asystoles, vfdb), emergencies.has_pause)
    for name, holter in (("mitdb", mitdb), ("cpsc2021", records("cpsc2021"))):
        for words, p_waves in (("silences", False), ("P waves alone", True)):
            made = (scenes.silences(each, p_waves, skip_s.get(name, 0)) for each in holter)
            score(f"{name}: {words}", made, emergencies.is_paused)
    urgent["nstdb"] = run("nstdb", chain.from_iterable(map(scenes.noise_strips, noise)))

    alerts = {name: sets[name] for name in _HOLTER if name in sets}
    motion = {
        f"mitdb: {size} times the beats": run(
            "motion", (scenes.with_bursts(each, track, size, skip_s["mitdb"]) for each in mitdb)
        )
        for track in noise
        if track.name == NOISE
        for size in scenes.BURST_SIZES
    }
    return {
        "emergencies": found,
        "urgent": {name: emergencies.urgent_scores(each) for name, each in urgent.items() if each},
        "alerts": {name: emergencies.alert_scores(each) for name, each in alerts.items()},
        "motion": {name: emergencies.motion_scores(each) for name, each in motion.items() if each},
    }
