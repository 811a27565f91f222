"""Write an export's folder. It may replace what an earlier export wrote there, and nothing that a user did."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from ecgedge.errors import InputError
from ecgedge.files import new_folder, require_unused

FORMAT = 2
MANIFEST, VECTORS, GUIDE = "manifest.json", "vectors.json", "pipeline.md"


class _Model(msgspec.Struct):
    file: str = ""
    sha256: str = ""


class _Earlier(msgspec.Struct):
    export_format: int
    models: dict[str, _Model] = {}
    files: dict[str, str] | None = None  # format 1 has checksums only for its models


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def publish(out: Path, credits: Iterable[str], files: Mapping[str, bytes], about: Mapping[str, Any]) -> dict[str, Any]:
    """Write `files` and their manifest, and return that."""
    earlier = _earlier(out)
    for name in (MANIFEST, *files):
        if name not in earlier:
            require_unused(out, name)
        elif earlier[name] and (out / name).exists() and checksum((out / name).read_bytes()) != earlier[name]:
            raise InputError(f"{out / name} was edited after it was exported. Move it, or name a new folder for --out.")
    sums = earlier | {name: checksum(content) for name, content in files.items()}
    manifest = {
        "export_format": FORMAT,
        **about,
        "credits": sorted(set(credits)),
        "files": {name: value for name, value in sums.items() if value},
    }
    with new_folder(out) as folder:
        for name, content in files.items():
            (folder / name).write_bytes(content)
        (folder / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
    return manifest


def _earlier(out: Path) -> dict[str, str]:
    """The files of an earlier export, with their checksums where it kept them."""
    try:
        manifest = msgspec.json.decode((out / MANIFEST).read_bytes(), type=_Earlier)
    except (OSError, msgspec.DecodeError):
        return {}
    models = {model.file: model.sha256 for model in manifest.models.values()}
    return {MANIFEST: ""} | (manifest.files or {VECTORS: "", GUIDE: ""} | models)
