"""The ECG files in a folder or a zip archive, in name order. Nothing else in them is opened."""

import re
import zipfile
from collections.abc import Iterable
from functools import partial
from pathlib import Path, PurePosixPath

from ecgedge.errors import InputError
from ecgedge.io.refusals import OFFICE
from ecgedge.io.source import Source
from ecgedge.limits import ARCHIVE_RECORDINGS

# Folder names may be translated, but Apple's, Fitbit's and Withings' file names are not.
_EXPORTED = re.compile(r"(^|/)(electrocardiograms/[^/]+|ecg_\d[^/]*|afib_ecg_reading[^/]*|signal)\.csv$", re.IGNORECASE)
_HEALTH_EXPORT = re.compile(r"(^|/)export_cda\.xml$|(^|/)export\.xml$|^apple_health_export/")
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
    """A device's export has its recordings at known names. In any other, every data file is one."""
    names = [name for name in names if not re.search(r"(^|/)(\.|__MACOSX/)", name)]
    found = [name for name in names if _EXPORTED.search(name)]
    if found:
        # People rename some of the files in a folder of their own, and those must not go missing.
        folders = {
            PurePosixPath(name).parent for name in found if "ecg_" in name.lower() and "afib" not in name.lower()
        }
        found = list(
            {*found, *(name for name in names if PurePosixPath(name).parent in folders and _LOOSE.search(name))}
        )
    elif not any(map(_HEALTH_EXPORT.search, names)):
        found = [name for name in names if _LOOSE.search(name)]
    if len(found) > ARCHIVE_RECORDINGS:
        raise InputError(f"it has over {ARCHIVE_RECORDINGS:,} recordings. Split it")
    return sorted(found, key=_natural)


def _natural(name: str) -> str:
    """So that `_2` comes before `_10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)
