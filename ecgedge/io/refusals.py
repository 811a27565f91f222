"""Files that people bring which hold no samples, and what to do instead."""

from ecgedge.errors import InputError
from ecgedge.io.source import Source

_HOW_TO_EXPORT = (
    "Export the samples instead. Apple Health: your picture > Export All Health Data, then pass export.zip. "
    "Samsung: Download personal data, in the app's settings. Withings: export your data, then pass signal.csv. "
    "Fitbit: Google Takeout. Kardia: the recording's ATC file"
)
_IMAGE = f"it is a picture, which has no samples. {_HOW_TO_EXPORT}"
_NOT_UTF8 = "it is UTF-16 text. Save it as CSV UTF-8"
OFFICE = "it is an Office document. Save the sheet as CSV"
_BY_START = {
    b"%PDF": f"it is a PDF report, which has no samples. {_HOW_TO_EXPORT}",
    b"\x89PNG": _IMAGE,
    b"\xff\xd8\xff": _IMAGE,
    b"GIF8": _IMAGE,
    b"II*\0": _IMAGE,
    b"MM\0*": _IMAGE,
    b"\xff\xfe": _NOT_UTF8,
    b"\xfe\xff": _NOT_UTF8,
    b"\x1f\x8b": "it is compressed with gzip. Unpack it first",
    b"\xd0\xcf\x11\xe0": OFFICE,
    b"<?xml": "it is XML. Apple's export.xml has no ECG samples: pass export.zip, or its electrocardiograms folder",
}


def refuse_known(source: Source) -> None:
    if not source.head.removeprefix(b"\xef\xbb\xbf").strip():
        raise InputError("it is empty. Export it again")
    if source.head[4:12] in (b"ftypheic", b"ftypmif1") or source.head[8:12] == b"WEBP":
        raise InputError(_IMAGE)
    for start, reason in _BY_START.items():
        if source.head.startswith(start):
            raise InputError(reason)
