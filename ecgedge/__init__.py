"""Single-lead ECG models, from training to the wrist. ecgedge is not a medical device.

The examples in this package's docstrings go on from this one:

>>> import ecgedge
>>> recording = ecgedge.read("examples/synthetic_apple_watch.csv")[0]
>>> result = ecgedge.analyze(recording.signal, recording.rate_hz)
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ecgedge.errors import ExportError, InputError
from ecgedge.events import Alert, Beat, Episode, Event, Gap, Noise, Summary, Window

if TYPE_CHECKING:
    from ecgedge.group import StreamGroup
    from ecgedge.io import Recording, read
    from ecgedge.result import Result, analyze
    from ecgedge.streaming import Stream

__all__ = [
    "Alert",
    "Beat",
    "Episode",
    "Event",
    "ExportError",
    "Gap",
    "InputError",
    "Noise",
    "Recording",
    "Result",
    "Stream",
    "StreamGroup",
    "Summary",
    "Window",
    "analyze",
    "read",
]

# Imported on first use: numpy and scipy are slow to load, and `--help` should not.
_LAZY = {
    "Recording": "ecgedge.io",
    "read": "ecgedge.io",
    "Stream": "ecgedge.streaming",
    "StreamGroup": "ecgedge.group",
    "Result": "ecgedge.result",
    "analyze": "ecgedge.result",
}


def __getattr__(name: str) -> object:
    if name not in _LAZY:
        raise AttributeError(f"module 'ecgedge' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)


def __dir__() -> list[str]:
    return __all__
