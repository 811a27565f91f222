"""Every beat, rhythm, episode and finding. The terminal, the reports, WFDB files and the C take theirs from here."""

from dataclasses import dataclass
from enum import IntEnum


class Attention(IntEnum):
    """How much a label should concern a wearer. No level says that a wearer is well."""

    UNKNOWN = -1  # nothing could be read
    NONE = 0
    MINOR = 1
    MAJOR = 2
    URGENT = 3

    @property
    def code(self) -> str | None:
        """As a summary has it."""
        return None if self is Attention.UNKNOWN else self.name.lower()

    @classmethod
    def of(cls, code: str | None) -> "Attention":
        return cls[code.upper()] if code else cls.UNKNOWN


_GREEN, _AMBER, _RED, _GREY = "#1a7f4b", "#b26a00", "#c62828", "#757575"


@dataclass(frozen=True)
class Label:
    code: str  # as events, files and C name it
    words: str  # as a wearer reads it
    attention: Attention
    colour: str


@dataclass(frozen=True, kw_only=True)
class BeatLabel(Label):
    annotations: str  # the WFDB symbols of its ANSI/AAMI EC57 class; it is written as its code
    counted: str = ""  # follows a number in the reason for `other`; {s} is the plural's ending
    ectopic: bool = False
    needs_sinus: bool = False  # in AF, an atrial run or block, a beat that is only early counts as normal


@dataclass(frozen=True, kw_only=True)
class EpisodeLabel(Label):
    heading: str  # above a list of them
    counted: str = ""
    annotation: str = ""  # its WFDB rhythm note; without one, it is written as a comment at each end
    precedence: int = 0  # WFDB has one rhythm at a time: the highest wins, and then the first in the table
    on_paper: str = ""  # its name on a trace, if not its code
    strip_rows: int = 1  # of 10 s, in a report
    of_rate: bool = False
    aftermath_s: float = 0  # for so long after it, beats still count as in it
    alert: str = ""  # what was seen, if it can be urgent


@dataclass(frozen=True, kw_only=True)
class FindingLabel(Label):
    attention: Attention = Attention.MINOR
    colour: str = _AMBER
    of_rhythm: bool = False  # of rhythm or conduction. The others, such as hypertrophy, leave a rhythm `normal`.


N, S, V, Q = "N", "S", "V", "Q"
NORMAL, AF, OTHER, UNREADABLE = "normal", "af", "other", "unreadable"
PAUSE, SVT, BRADYCARDIA, TACHYCARDIA = "pause", "svt", "bradycardia", "tachycardia"
VT_VF, VENTRICULAR_RUN, AV_BLOCK = "vt_vf", "ventricular_run", "av_block"
SLOW_BPM, FAST_BPM = 50, 100
MAJOR_SLOW_BPM, MAJOR_FAST_BPM = 40, 150
URGENT_SLOW_BPM, URGENT_FAST_BPM = 30, 200

# What a second can hold, in the order of the sentinel's outputs. In the last two, there is no QRS.
ECG, NOISE, SILENCE, P_WAVES = "ecg", "noise", "silence", "p_waves"
STATE_CODES = (ECG, NOISE, VT_VF, SILENCE, P_WAVES)
# What a beat can be part of, in the order of the sequence network's outputs.
NO_SPELL = "none"
SPELL_CODES = (NO_SPELL, AF, SVT, AV_BLOCK)

_NONE, _MINOR, _MAJOR = Attention.NONE, Attention.MINOR, Attention.MAJOR

# Beats and rhythms are in the order of their network's outputs.
_BEATS = (
    BeatLabel(N, "normal", _NONE, "#6b6b6b", annotations="NLRB"),
    BeatLabel(
        S,
        "supraventricular",
        _MINOR,
        "#1565c0",
        annotations="AaJSejn",
        counted="early atrial beat{s}",
        ectopic=True,
        needs_sinus=True,
    ),
    BeatLabel(V, "ventricular", _MINOR, "#8e24aa", annotations="VEr", counted="ventricular beat{s}", ectopic=True),
    BeatLabel(Q, "unclassified", Attention.UNKNOWN, _GREY, annotations="FQ/f?"),  # no network gives it
)
_RHYTHMS = (
    Label(NORMAL, "Normal", _NONE, _GREEN),
    Label(AF, "Atrial fibrillation", _MAJOR, _RED),
    Label(OTHER, "Other rhythm", _MINOR, _AMBER),
    Label(UNREADABLE, "Unreadable", Attention.UNKNOWN, _GREY),
)
# What each level means for a wearer. The words of an alert say what was seen.
_LEVELS = (
    Label("none", "nothing found, which rules nothing out", _NONE, _GREEN),
    Label("minor", "common, and seldom a concern by itself", _MINOR, _AMBER),
    Label("major", "worth showing to a doctor", _MAJOR, _RED),
    Label("urgent", "if you feel faint or unwell, get medical help now", Attention.URGENT, "#8e0000"),
)
# In the order in which they are listed to a wearer.
_EPISODES = (
    EpisodeLabel(
        VT_VF,
        "Ventricular tachycardia or fibrillation",
        Attention.URGENT,
        "#4a0000",
        heading="VT or VF",
        counted="spell{s} of ventricular tachycardia or fibrillation",
        annotation="(VT",
        precedence=2,
        on_paper="VT or VF",
        strip_rows=2,
        alert="a fast ventricular rhythm (VT or VF)",
    ),
    # AF is timed only to within some seconds, and a pause can be longer than a row.
    EpisodeLabel(
        AF, "AF episode", _MAJOR, _RED, heading="AF episodes", annotation="(AFIB", on_paper="AF", strip_rows=3
    ),
    EpisodeLabel(
        PAUSE,
        "Pause",
        _MAJOR,
        _AMBER,
        heading="Pauses",
        counted="pause{s}",
        strip_rows=2,
        alert="no heartbeat seen (a pause, or a lead that came off)",
    ),
    EpisodeLabel(
        VENTRICULAR_RUN,
        "Ventricular run",
        _MAJOR,
        _AMBER,
        heading="Ventricular runs",
        counted="ventricular run{s}",
        annotation="(VT",
        precedence=1,
    ),
    EpisodeLabel(
        AV_BLOCK,
        "Heart block",
        _MAJOR,
        _AMBER,
        heading="Heart block (second or third degree)",
        counted="spell{s} of heart block",
        annotation="(BII",
        on_paper="AV block",
        aftermath_s=30,  # every beat looks early when conduction returns
    ),
    EpisodeLabel(
        SVT,
        "Atrial run (SVT or brief AF)",
        _MINOR,
        _AMBER,
        heading="Atrial runs (SVT or brief AF)",
        counted="atrial run{s}",
        annotation="(SVTA",
        on_paper="SVT",
    ),
    EpisodeLabel(
        "bigeminy",
        "Ventricular bigeminy",
        _MINOR,
        _AMBER,
        heading="Ventricular bigeminy",
        counted="spell{s} of ventricular bigeminy",
        annotation="(B",
    ),
    EpisodeLabel(
        "trigeminy",
        "Ventricular trigeminy",
        _MINOR,
        _AMBER,
        heading="Ventricular trigeminy",
        counted="spell{s} of ventricular trigeminy",
        annotation="(T",
    ),
    EpisodeLabel(
        BRADYCARDIA,
        "Bradycardia",
        _MINOR,
        _AMBER,
        heading="Bradycardia",
        counted=f"spell{{s}} under {SLOW_BPM} bpm",
        of_rate=True,
        alert=f"a heart rate under {URGENT_SLOW_BPM}",
    ),
    EpisodeLabel(
        TACHYCARDIA,
        "Tachycardia",
        _MINOR,
        _AMBER,
        heading="Tachycardia",
        counted=f"spell{{s}} over {FAST_BPM} bpm",
        of_rate=True,
        alert=f"a heart rate over {URGENT_FAST_BPM}",
    ),
)
# A bundle may have others, such as a user's own. Those are worded as they are named.
_FINDINGS = (
    FindingLabel("sinus_rhythm", "sinus rhythm", attention=_NONE, colour=_GREEN),
    FindingLabel("sinus_tachycardia", "sinus tachycardia"),
    FindingLabel("atrial_fibrillation", "atrial fibrillation", attention=_MAJOR, colour=_RED),
    FindingLabel("atrial_flutter", "atrial flutter", attention=_MAJOR, of_rhythm=True),
    FindingLabel("atrial_premature_beat", "atrial premature beat"),
    FindingLabel("ventricular_premature_beat", "ventricular premature beat"),
    FindingLabel("bigeminy", "bigeminy"),
    FindingLabel("psvt", "supraventricular tachycardia", of_rhythm=True),
    FindingLabel("ectopic_atrial_rhythm", "ectopic atrial rhythm", of_rhythm=True),
    FindingLabel("first_degree_av_block", "first-degree AV block", of_rhythm=True),
    FindingLabel("second_degree_av_block", "second-degree AV block", attention=_MAJOR, of_rhythm=True),
    FindingLabel("complete_heart_block", "complete heart block", attention=_MAJOR, of_rhythm=True),
    FindingLabel("paced", "a paced rhythm", of_rhythm=True),
    FindingLabel("stemi", "ST-elevation infarction", attention=_MAJOR),
    FindingLabel("lvh", "left ventricular hypertrophy or high voltage"),
    FindingLabel("lbbb", "left bundle branch block", of_rhythm=True),
    FindingLabel("rbbb", "right bundle branch block", of_rhythm=True),
    FindingLabel("NORM", "normal ECG", attention=_NONE, colour=_GREEN),
    FindingLabel("MI", "pattern of an infarction, of any age"),
    FindingLabel("STTC", "ST or T wave change"),
    FindingLabel("CD", "conduction disturbance"),
    FindingLabel("HYP", "hypertrophy"),
    FindingLabel("lvef_50_or_more", "ejection fraction of 50% or more", attention=_NONE, colour=_GREEN),
    FindingLabel("lvef_40_to_49", "ejection fraction of 40 to 49%"),
    FindingLabel("lvef_30_to_39", "ejection fraction of 30 to 39%"),
    FindingLabel("lvef_under_30", "ejection fraction under 30%"),
    FindingLabel("lvh_by_echo", "left ventricular hypertrophy, as echo would find it"),
)

BEATS = {label.code: label for label in _BEATS}
RHYTHMS = {label.code: label for label in _RHYTHMS}
LEVELS = {label.code: label for label in _LEVELS}
EPISODES = {label.code: label for label in _EPISODES}
FINDINGS = {label.code: label for label in _FINDINGS}

BEAT_CODES, RHYTHM_CODES, EPISODE_CODES = tuple(BEATS), tuple(RHYTHMS), tuple(EPISODES)
CLASS_CODES = BEAT_CODES[: BEAT_CODES.index(Q)]  # the classifier's
ECTOPIC = {code: label for code, label in BEATS.items() if label.ectopic}
BENIGN_FINDINGS = frozenset(code for code, label in FINDINGS.items() if label.attention == Attention.NONE)

GAP = EpisodeLabel("gap", "Gap", Attention.UNKNOWN, _GREY, heading="Gaps")
NOISY = EpisodeLabel(NOISE, "Noise", Attention.UNKNOWN, _GREY, heading="Noise")
SPANS = EPISODES | {GAP.code: GAP, NOISE: NOISY}  # whatever is listed with a start and an end


def counted_as(beat: str, in_spell: bool) -> str:
    """The label under which a beat counts towards ectopy, inside or outside an episode of SPELL_CODES."""
    return N if in_spell and BEATS[beat].needs_sinus else beat


def finding(code: str) -> FindingLabel:
    return FINDINGS.get(code) or FindingLabel(code, code.replace("_", " "))
