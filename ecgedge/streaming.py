"""`Stream`: samples in, events out, on whichever backend is asked for."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ecgedge.bundles.load import load_models
from ecgedge.errors import InputError
from ecgedge.events import Event
from ecgedge.limits import checked_rate_hz
from ecgedge.runtime.backends import FIRMWARE_BACKENDS
from ecgedge.runtime.models import Models
from ecgedge.stream.pipeline import Pipeline, PythonPipeline
from ecgedge.stream.summary.intervals import IntervalMeter


class Stream:
    """Analyses one recording as it arrives. Any chunking of the samples gives the same events.

    Args:
        rate_hz: The sampling rate, from 90 to 20,000 Hz.
        backend: What runs the models: "litert", "onnx" or "torch". "c", "cortex-m4" and "cortex-m55" run the firmware
            instead, on this computer or on an emulated core.
        model: A bundle's folder. By default the shipped one.
        device: For the torch backend: "cpu", "cuda" or "cuda:N".
        intervals: Whether the summary also gives PR, QRS and QT.

    Raises:
        InputError: If an option or the bundle cannot be used.

    Example:
        >>> stream = ecgedge.Stream(rate_hz=512)
        >>> for event in stream.push(recording.signal[: 5 * 512]):
        ...     print(event.type, event.label)
        beat N
        beat N
        >>> stream.finish(recording.signal[5 * 512 :])[-1].rhythm
        'other'
    """

    def __init__(
        self,
        rate_hz: float,
        *,
        backend: str = "litert",
        model: str | Path | Models | None = None,
        device: str = "cpu",
        intervals: bool = False,
    ) -> None:
        self.rate_hz = checked_rate_hz(rate_hz)
        models = load_models(model, "litert" if backend in FIRMWARE_BACKENDS else backend, device)
        self._pipeline: Pipeline = PythonPipeline(self.rate_hz, models)
        if backend in FIRMWARE_BACKENDS:
            from firmware_sim.pipeline import FirmwarePipeline

            if isinstance(model, Models):
                raise InputError("The firmware is built from a bundle's folder. Pass that as the model.")
            self._pipeline = FirmwarePipeline(self.rate_hz, backend, model, self._pipeline)
        self._meter = IntervalMeter(self.rate_hz, models.on_intervals) if intervals or models.on_intervals else None

    def push(self, samples_mv: ArrayLike) -> list[Event]:
        """Take the next samples, and return the events that became final. Those lag the signal by about 3 s.

        Args:
            samples_mv: Any number of samples of one lead, in millivolts, with NaN where one is missing.

        Raises:
            InputError: If they are not numbers, if the stream has finished, or if the beats' size shows a wrong unit.
        """
        samples_mv = as_samples(samples_mv)
        events = self._pipeline.push(samples_mv)
        return self._meter.add(samples_mv, events) if self._meter else events

    def finish(self, last_mv: ArrayLike = ()) -> list[Event]:
        """End the recording, and return the remaining events. The last of them is the `Summary`.

        Args:
            last_mv: Any last samples, as for `push`.
        """
        last_mv = as_samples(last_mv)
        events = self._pipeline.finish(last_mv)
        return self._meter.add(last_mv, events) if self._meter else events


def as_samples(values: ArrayLike) -> np.ndarray:
    try:
        samples = np.asanyarray(values)
        if values is None or samples.dtype.kind not in "fiuO":
            raise TypeError(f"got {type(values).__name__} of {samples.dtype}")
        if samples.dtype not in (np.float32, np.float64):
            samples = samples.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"Samples must be real numbers, in millivolts: {error}.") from error
    if samples.ndim > 1 and samples.size != max(samples.shape):
        raise InputError(f"Samples must be one lead, but the array has shape {samples.shape}. Pass one row or column.")
    return np.asarray(np.ma.filled(samples, np.nan)).reshape(-1)
