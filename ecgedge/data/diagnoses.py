"""What the diagnoses of a resting ECG say about its rhythm verdict and its beats."""

from collections.abc import Iterable

# PTB-XL's SCP codes and the Challenge's SNOMED CT codes.
_CODES = {
    "af": "AFIB 164889003",
    "flutter": "AFLT 164890007",
    "atrial_ectopy": "PAC 284470004 63593006",
    "ventricular_ectopy": "PVC 427172004 17338001 164884008 251180001 11157007",
    "tachycardia": "STACH 427084000",
    "paced": "PACE 10370003",
    "complex": "BIGU TRIGU PRC(S) SVARR SVTAC PSVT 2AVB 3AVB WPW 713422000 233897008 425856008 426761007 "
    "251170000 251187003 106068003 13640000 233917008 195042002 27885002 251173003",
    "slow_or_varying": "SBRAD SARRH 426177001 426627000 427393009",
    "conduction": "CLBBB CRBBB IVCD 1AVB LPR 164909002 59118001 713427006 698252002 270492004 164947007",
    "sinus": "SR NORM 426783006",
}
_KINDS = {code: kind for kind, codes in _CODES.items() for code in codes.split()}


def kinds_of(codes: Iterable[str]) -> frozenset[str]:
    return frozenset(_KINDS[code] for code in codes if code in _KINDS)


def rhythms_of(kinds: frozenset[str]) -> frozenset[str]:
    """The verdicts that would be right. Where the diagnosis does not settle it, there are two."""
    if "af" in kinds:
        return frozenset({"af"})
    if "flutter" in kinds:
        return frozenset({"af", "other"})
    if kinds & {"atrial_ectopy", "ventricular_ectopy", "tachycardia"}:
        return frozenset({"other"})
    if kinds == {"sinus"}:
        return frozenset({"normal"})
    return frozenset({"normal", "other"})
