"""What the diagnoses of a resting ECG say about its findings, its rhythm verdict and its beats."""

from collections.abc import Iterable

from ecgedge.labels import BENIGN_FINDINGS

# The one table from the data sets' codes to labels: PTB-XL's SCP codes, then the Challenge's SNOMED CT codes.
_FINDING_CODES = {
    "sinus_rhythm": "SR STACH SBRAD SARRH 426783006 427084000 426177001 427393009",
    "sinus_tachycardia": "STACH 427084000",
    "atrial_fibrillation": "AFIB 164889003",
    "atrial_flutter": "AFLT 164890007",
    "atrial_premature_beat": "PAC 284470004 63593006 251173003",
    "ventricular_premature_beat": "PVC 427172004 17338001 164884008 251180001 11157007",
    "bigeminy": "BIGU 11157007 251173003",
    "psvt": "PSVT SVTAC 67198005 426761007 713422000 233897008 251166008",
    "ectopic_atrial_rhythm": "106068003",
    "paced": "PACE 10370003",
    "second_degree_av_block": "2AVB 195042002 54016002 426183003",
    "complete_heart_block": "3AVB 27885002",
    "first_degree_av_block": "1AVB LPR 270492004 164947007",
    "stemi": "",
    "lvh": "LVH VCLVH 164873001 55827005",
    "lbbb": "CLBBB 164909002 733534002",
    "rbbb": "CRBBB 59118001 713427006",
    "NORM": "NORM",
    "MI": "IMI ASMI ILMI AMI ALMI INJAS LMI INJAL IPLMI IPMI INJIN INJLA PMI INJIL",
    "STTC": "NDT NST_ DIG LNGQT ISC_ ISCAL ISCIN ISCIL ISCAS ISCLA ANEUR EL ISCAN "
    "164934002 428750005 429622005 59931005 55930002 164930006 111975006 164861001 425623009 426434006 425419005",
    "CD": "LAFB IRBBB 1AVB IVCD CRBBB CLBBB LPFB WPW ILBBB 3AVB 2AVB "
    "270492004 195042002 54016002 426183003 27885002 233917008 164909002 733534002 59118001 713427006 713426002 "
    "698252002 445118002 445211001 74390002",
    "HYP": "LVH LAO/LAE RVH RAO/RAE SEHYP",
}
# These only qualify the verdict and the beats.
_OTHER_CODES = {
    "complex": "TRIGU PRC(S) SVARR WPW 425856008 251170000 251187003 13640000 233917008",
    "slow_or_varying": "SBRAD SARRH 426177001 426627000 427393009",
    "wide": "IVCD 698252002",
}
_CODES = {kind: frozenset(codes.split()) for kind, codes in (_FINDING_CODES | _OTHER_CODES).items()}

FINDINGS = tuple(_FINDING_CODES)
SUPERCLASSES = ("NORM", "MI", "STTC", "CD", "HYP")
LVEF_CLASSES = ("lvef_50_or_more", "lvef_40_to_49", "lvef_30_to_39", "lvef_under_30")
ECHO_LVH = "lvh_by_echo"
RHYTHM_FINDINGS = frozenset(FINDINGS[: FINDINGS.index("first_degree_av_block")])
NOT_SINUS = frozenset({"atrial_fibrillation", "atrial_flutter", "psvt", "ectopic_atrial_rhythm", "paced"})
COMPLEX = frozenset(
    {"paced", "complex", "bigeminy", "psvt", "ectopic_atrial_rhythm", "second_degree_av_block", "complete_heart_block"}
)
_NEVER_NORMAL = RHYTHM_FINDINGS - {"sinus_rhythm", "ectopic_atrial_rhythm"}
_UNSETTLED = COMPLEX | {"slow_or_varying", "wide", "first_degree_av_block", "lbbb", "rbbb"}

# What each source's readers looked for: only there does a missing code mean "absent".
SCP_READS = frozenset(label for label in FINDINGS if any(not code.isdigit() for code in _CODES[label]))
SNOMED_READS = frozenset(label for label in FINDINGS if any(code.isdigit() for code in _CODES[label]))
CPSC2018_READS = frozenset(
    {"atrial_fibrillation", "atrial_premature_beat", "ventricular_premature_beat", "first_degree_av_block"}
    | {"lbbb", "rbbb"}
)
NINGBO_READS = SNOMED_READS - {"atrial_fibrillation", "atrial_flutter"}  # it calls both flutter


def kinds_of(codes: Iterable[str]) -> frozenset[str]:
    present = set(codes)
    return frozenset(kind for kind, known in _CODES.items() if known & present)


def findings_of(kinds: frozenset[str], reads: frozenset[str]) -> dict[str, bool]:
    """Each finding that the diagnosis settles."""
    if not kinds & {"sinus_rhythm", *NOT_SINUS}:
        reads -= {"sinus_rhythm"}
    if "NORM" in reads and not kinds & set(SUPERCLASSES):  # PTB-XL's benchmark leaves these out too
        reads -= set(SUPERCLASSES)
    return {label: label in kinds for label in FINDINGS if label in reads}


def implied_findings(rhythm: str) -> dict[str, bool]:
    """The findings that a verdict alone settles."""
    if rhythm == "normal":
        return dict.fromkeys(sorted(RHYTHM_FINDINGS), False) | {"sinus_rhythm": True}
    if rhythm == "af":
        return {"atrial_fibrillation": True, "sinus_rhythm": False, "sinus_tachycardia": False}
    return {"atrial_fibrillation": False} if rhythm == "other" else {}


def rhythms_of(kinds: frozenset[str]) -> frozenset[str]:
    """The verdicts that would be right. Where the diagnosis does not settle it, there are two."""
    if "atrial_fibrillation" in kinds:
        return frozenset({"af"})
    if "atrial_flutter" in kinds:
        return frozenset({"af", "other"})
    if kinds & _NEVER_NORMAL:
        return frozenset({"other"})
    if kinds & BENIGN_FINDINGS and not kinds & _UNSETTLED:
        return frozenset({"normal"})
    return frozenset({"normal", "other"})
