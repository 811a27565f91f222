"""A model that a study saved: a folder with its description and, for a network, an int8 ONNX file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ecgedge.errors import InputError
from ecgedge.runtime.backends import load_file

FORMAT = 1
DESCRIPTION, ONNX = "model.json", "model.onnx"


class Studied(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    model: str
    task: str
    labels: list[str]
    exclusive: bool  # exactly one label is right
    thresholds: list[float] = []  # otherwise, a label is called above its own
    leads: list[str]
    settings: dict[str, Any] = {}
    credits: list[str] = []
    representation: str = ""  # of a network that takes no features
    length_s: float = 0.0
    columns: list[str] = []  # of a table of measurements
    inputs: list[str] = []  # the features that a network takes, in order
    epochs_run: int = 0
    importances: dict[str, float] = {}
    size_bytes: int = 0
    latency_ms: float = 0.0
    train_s: float = 0.0


def read_studied(folder: Path) -> Studied | None:
    if not (folder / DESCRIPTION).is_file():
        return None
    try:
        studied = msgspec.json.decode((folder / DESCRIPTION).read_bytes(), type=Studied)
    except msgspec.DecodeError as error:
        raise InputError(f"{folder / DESCRIPTION} is damaged: {error}") from error
    if studied.format > FORMAT:
        raise InputError(f"{folder} has study format {studied.format}; this ecgedge reads up to {FORMAT}. Upgrade it.")
    return studied


def not_an_edge_model(folder: Path, studied: Studied) -> InputError:
    if not (folder / ONNX).exists():
        return InputError(f"{studied.model} is for comparison only: it is no network, so nothing can run or export it.")
    way = "" if studied.columns else f", or teach an edge model: compare --models edge-from-{studied.model}"
    return InputError(f"TFLite, C and the stream's stages cannot take {studied.model}. Export it as onnx{way}.")


class IntervalModel:
    """A network on a table of measurements, which a stream can feed from its own."""

    def __init__(self, folder: Path, studied: Studied) -> None:
        self.columns, self._labels = studied.columns, studied.labels
        self.thresholds = dict(zip(studied.labels, studied.thresholds, strict=False))
        self._run = load_file(folder / ONNX)

    def findings(self, intervals_ms: Mapping[str, float | None]) -> dict[str, float]:
        chances = self._run(np.array([[intervals_ms[name] for name in self.columns]], np.float32))[0][0]
        return dict(zip(self._labels, chances.astype(float).round(4).tolist(), strict=True))
