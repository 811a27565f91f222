"""`analyze`: a whole recording through one `Stream`."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np
from numpy.typing import ArrayLike

from ecgedge.errors import InputError
from ecgedge.events import Alert, Beat, Episode, Event, Gap, Noise, Summary, Window
from ecgedge.labels import EPISODES, SPELL_CODES, UNREADABLE, N, counted_as
from ecgedge.runtime.models import Models
from ecgedge.stream.rhythm.windows import WHOLE_S
from ecgedge.streaming import Stream, as_samples

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_TABLES: dict[str, type] = {
    "beats": Beat,
    "windows": Window,
    "episodes": Episode,
    "gaps": Gap,
    "noise": Noise,
    "alerts": Alert,
    "summary": Summary,
}


@dataclass(frozen=True, repr=False)
class Result:
    """The events of a finished stream, and views of them. `analyze` makes it.

    Attributes:
        events: All of them, in the order in which the stream gave them. `beats`, `windows`, `episodes`, `gaps`,
            `noise`, `alerts` and `summary` have each kind.
        signal_mv: The caller's own array of millivolts, kept for `plot`.
        rate_hz: Its sampling rate, in Hz.

    Example:
        >>> result.rhythm, round(result.heart_rate_bpm)
        ('other', 73)
        >>> result.beat_times[result.beat_labels == "V"].round().tolist()
        [9.0]
    """

    events: list[Event] = field(hash=False)
    signal_mv: np.ndarray = field(default_factory=lambda: np.empty(0), compare=False)
    rate_hz: float = field(default=np.nan, compare=False)

    def __repr__(self) -> str:
        return f"Result({self.summary})"

    def _of[Kind](self, kind: type[Kind]) -> list[Kind]:
        return [event for event in self.events if isinstance(event, kind)]

    @cached_property
    def beats(self) -> list[Beat]:
        return self._of(Beat)

    @cached_property
    def windows(self) -> list[Window]:
        return self._of(Window)

    @cached_property
    def episodes(self) -> list[Episode]:
        return self._of(Episode)

    @cached_property
    def gaps(self) -> list[Gap]:
        return self._of(Gap)

    @cached_property
    def noise(self) -> list[Noise]:
        return self._of(Noise)

    @cached_property
    def alerts(self) -> list[Alert]:
        return self._of(Alert)

    @cached_property
    def beat_times(self) -> np.ndarray:
        """Seconds from the first sample, at the R peak of the input signal."""
        return np.array([beat.t for beat in self.beats], float)

    @cached_property
    def beat_labels(self) -> np.ndarray:
        """Each beat's label: N, S, V or Q."""
        return np.array([beat.label for beat in self.beats], str)

    @property
    def summary(self) -> Summary:
        return cast(Summary, self.events[-1])

    @property
    def rhythm(self) -> str:
        """The verdict: normal, af, other or unreadable."""
        return self.summary.rhythm

    @property
    def heart_rate_bpm(self) -> float | None:
        """The mean; None if too few beats could be read."""
        return self.summary.heart_rate_bpm

    @property
    def findings(self) -> dict[str, float]:
        """The probability of each finding that the bundle assesses."""
        return self.summary.findings

    @cached_property
    def rr_ms(self) -> np.ndarray:
        """Milliseconds from the beat before to each beat; NaN where it is not known."""
        return np.array([beat.rr_ms for beat in self.beats], float)

    def rhythm_at(self, times_s: np.ndarray) -> np.ndarray:
        """At each time, the rhythm of the window with the nearest centre. A short recording has one throughout."""
        if self.summary.duration_s <= WHOLE_S or self.rhythm == UNREADABLE:
            return np.full(len(times_s), self.rhythm, object)
        centres_s = np.array([(window.start + window.end) / 2 for window in self.windows])
        rhythms = np.array([window.rhythm for window in self.windows], object)
        return rhythms[((centres_s[1:] + centres_s[:-1]) / 2).searchsorted(times_s)]

    @cached_property
    def readable(self) -> np.ndarray:
        """Whether each beat lies in a readable stretch."""
        return self.rhythm_at(self.beat_times) != UNREADABLE

    @cached_property
    def _in_spell(self) -> np.ndarray:
        spells = [each for each in self.episodes if each.label in SPELL_CODES]
        spans_s = np.array([(each.start, each.end + EPISODES[each.label].aftermath_s) for each in spells])
        starts_s, ends_s = np.sort(spans_s.reshape(-1, 2).T)
        return starts_s.searchsorted(self.beat_times, "right") > ends_s.searchsorted(self.beat_times)

    @cached_property
    def counted(self) -> np.ndarray:
        """Whether each beat's label counts: it is readable, and not an S in AF, an atrial run or heart block."""
        pairs = zip(self.beat_labels.tolist(), self._in_spell.tolist(), strict=True)
        return self.readable & np.array([counted_as(label, in_spell) == label for label, in_spell in pairs], bool)

    @property
    def r_peaks(self) -> np.ndarray:
        """The sample number of every beat."""
        return np.rint(self.beat_times * self.rate_hz).astype(int)

    @property
    def nn_intervals(self) -> dict[str, np.ndarray]:
        """The intervals between readable N beats outside spells, for NeuroKit2: `RRI` in ms, and `RRI_Time` in s."""
        normal = (self.beat_labels == N) & self.readable & ~self._in_spell
        kept = normal & np.roll(normal, 1) & (self.rr_ms > 0)
        return {"RRI": self.rr_ms[kept], "RRI_Time": self.beat_times[kept]}

    def to_pandas(self, kind: str = "beats") -> "pd.DataFrame":
        """A row for each of the `beats`, `windows`, `episodes`, `gaps`, `noise` or `alerts`; or the `summary`."""
        import pandas as pd

        if kind not in _TABLES:
            raise InputError(f"There is no table {kind!r}. Choose {', '.join(_TABLES)}.")
        names = [each.name for each in fields(_TABLES[kind])]
        events: list[Event] = self._of(_TABLES[kind])
        table = pd.DataFrame({name: [getattr(event, name) for event in events] for name in names})
        for name in (name for name in names if len(table) and isinstance(table.at[0, name], dict)):
            table = table.join(pd.DataFrame(table.pop(name).tolist()).add_prefix(f"{name}_"))
        return table.astype({name: float for name in names if name.endswith(("_ms", "_bpm"))})

    @cached_property
    def drawn_events(self) -> list[Event]:
        """Gaps, noise, episodes and readable beats, with each unreadable stretch as an episode."""
        times_s = np.arange(0.5, self.summary.duration_s + 0.5)
        changes = np.diff(self.rhythm_at(times_s) == UNREADABLE, prepend=False, append=False)
        unreadable = [Episode(UNREADABLE, *span_s) for span_s in changes.nonzero()[0].reshape(-1, 2).tolist()]
        return [*compress(self.beats, self.readable), *self.gaps, *self.noise, *self.episodes, *unreadable]

    def plot(self, start_s: float = 0, duration_s: float = 60) -> "Figure":
        """The trace on ECG paper, with its beats and episodes, as a Matplotlib figure.

        Args:
            start_s: Where to begin, in seconds.
            duration_s: How many seconds to draw, up to 600.
        """
        from ecgedge.plot import paper

        return paper(self.signal_mv, self.rate_hz, self.drawn_events, start_s, duration_s)


def analyze(
    signal: ArrayLike,
    rate_hz: float,
    *,
    backend: str = "litert",
    model: str | Path | Models | None = None,
    device: str = "cpu",
    intervals: bool = False,
) -> Result:
    """Analyse a whole recording. The events are those of one `Stream` that is given all of it.

    Args:
        signal: The samples of one lead, in millivolts, with NaN where one is missing.
        rate_hz: The sampling rate, from 90 to 20,000 Hz.
        backend: "litert", "onnx" or "torch", or the firmware: "c", "cortex-m4" or "cortex-m55".
        model: A bundle's folder. By default the shipped one.
        device: For the torch backend: "cpu", "cuda" or "cuda:N".
        intervals: Whether the summary also gives PR, QRS and QT.

    Raises:
        InputError: If the signal, an option or the bundle cannot be used.

    Example:
        >>> ecgedge.analyze(recording.signal, recording.rate_hz).summary.beats
        {'N': 34, 'S': 1, 'V': 1, 'Q': 0}
    """
    stream = Stream(rate_hz, backend=backend, model=model, device=device, intervals=intervals)
    signal_mv = as_samples(signal)
    return Result(stream.finish(signal_mv), signal_mv, stream.rate_hz)


def streamed(blocks_mv: Iterable[np.ndarray], stream: Stream) -> Result:
    """Without the signal, which may be too long to hold."""
    events: list[Event] = []
    last_mv = np.empty(0)
    for block_mv in blocks_mv:
        # One block late: the last block and the end take one pass together.
        events += stream.push(last_mv)
        last_mv = block_mv
    return Result(events + stream.finish(last_mv), rate_hz=stream.rate_hz)
