"""The ECG files in a folder or a zip archive, in name order. Nothing else in them is opened."""

import re
import zipfile
from collections.abc import Iterable
from functools import partial
from itertools import accumulate
from pathlib import Path

from ecgedge.errors import InputError
from ecgedge.io.refusals import OFFICE
from ecgedge.io.source import Source
from ecgedge.limits import ARCHIVE_RECORDINGS

# Folder names may be translated, but Apple's, Fitbit's and Withings' file names are not.
_EXPORTED = re.compile(r"(^|/)(electrocardiograms/[^/]+|ecg_\d[^/]*|afib_ecg_reading[^/]*|signal)\.csv$", re.IGNORECASE)
# What these match is the folder of a whole export, whose other tables are not ECGs.
_EXPORTS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(.*/)?apple_health_export/",
        r"(.*/)?(?=(export_cda|export)\.xml$)",
        r"(.*/)?takeout/(?=.*/afib_ecg_reading)|(.*/)?(?=atrial fibrillation[^/]*/afib_ecg_reading)",
    )
]
_TABLES = re.compile(r"\.(csv|tsv|txt|json)$", re.IGNORECASE)
_OWN_TABLES = re.compile(r"(^|/)(labels|echo|measurements)\.csv$")
_LOOSE = re.compile(r"\.(csv|tsv|txt|json|atc|edf|bdf|hea|npy|zip)$", re.IGNORECASE)


def in_folder(folder: Path) -> list[Path]:
    names = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return [folder / name for name in _recordings(names)]


def unpacked(path: Path) -> list[Source]:
    """The file itself, or its recordings if it is a zip archive."""
    with path.open("rb") as file:
        if file.read(4) not in (b"PK\x03\x04", b"PK\x05\x06"):
            return [Source.of(path)]
    try:
        archive = zipfile.ZipFile(path)  # stays open for as long as its recordings are held
    except zipfile.BadZipFile as error:
        raise InputError(f"the archive {path.name} is cut off or damaged. Export or copy it again") from error
    if "[Content_Types].xml" in archive.namelist():
        raise InputError(OFFICE)
    return [
        Source(f"{path}/{name}", archive.getinfo(name).file_size, partial(archive.open, name))
        for name in _recordings(archive.namelist())
    ]


def _recordings(names: Iterable[str]) -> list[str]:
    """A device's export has its recordings at known names. Outside one, every data file is a recording."""
    names = [name for name in names if _LOOSE.search(name) or name.endswith(".xml")]
    names = [name for name in names if not re.search(r"(^|/)(\.|__MACOSX/)", name)]
    exports = {match[0] for name in names for pattern in _EXPORTS if (match := pattern.match(name))}
    withings = {name.rpartition("/")[0] for name in names if name.rpartition("/")[2].lower() == "signal.csv"}
    # People rename some of the files in a watch's own folder, and those must not go missing.
    watches = {name.rpartition("/")[0] for name in names if re.search(r"(^|/)ecg_\d[^/]*\.csv$", name, re.IGNORECASE)}

    def in_export(name: str) -> bool:
        folder, above = name.rpartition("/")[0], accumulate((f"{part}/" for part in name.split("/")[:-1]), initial="")
        return (folder in withings or not exports.isdisjoint(above)) and folder not in watches

    found = [
        name
        for name in names
        if _EXPORTED.search(name)
        or (_LOOSE.search(name) and not _OWN_TABLES.search(name) and not (_TABLES.search(name) and in_export(name)))
    ]
    if len(found) > ARCHIVE_RECORDINGS:
        raise InputError(f"it has over {ARCHIVE_RECORDINGS:,} recordings. Split it")
    return sorted(found, key=_natural)


def _natural(name: str) -> str:
    """So that `_2` comes before `_10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)
