"""From windows to AF episodes and the verdict on the whole recording, in constant memory."""

from collections import Counter

from ecgedge.events import Episode, Summary, Window
from ecgedge.stream.windows import HOP_S, UNREADABLE, WHOLE_S

AF = "af"
SHORTEST_AF_S = 30.0  # the usual clinical threshold
_FEWEST_READABLE_WINDOWS = 6


class Verdict:
    def __init__(self) -> None:
        self.judged_s = 0.0
        self._af_start_s: float | None = None
        self._held: list[Episode] = []
        self._af_s = 0.0
        self._readable_s = 0.0
        self._rhythms: Counter[str] = Counter()
        self._rate_sum_bpm = 0.0

    def add(self, window: Window, live_s: float) -> list[Episode]:
        """Take the next window, and the seconds outside gaps since the one before."""
        if window.heart_rate_bpm is not None:
            self._rhythms[window.rhythm] += 1
            self._rate_sum_bpm += window.heart_rate_bpm
            self._readable_s += live_s
        # A window changes its mind when about half of it has changed.
        change_s = (window.start + window.end - HOP_S) / 2 if self.judged_s else 0.0
        self.judged_s = window.end
        if window.rhythm != AF:
            self._close(change_s)
        elif self._af_start_s is None:
            self._af_start_s = change_s
        # Until the recording is known to be a long one, the pooled verdict may overrule its windows.
        return self._release() if window.end > WHOLE_S else []

    def finish(
        self, duration_s: float, live_s: float, beats: dict[str, int], whole: Window | None
    ) -> list[Episode | Summary]:
        if whole is not None:
            rhythm, rate_bpm = whole.rhythm, whole.heart_rate_bpm
            episodes = [Episode(AF, 0.0, duration_s)] if rhythm == AF else []
            burden, readable_s = float(rhythm == AF), live_s * (rhythm != UNREADABLE)
        else:
            self._close(duration_s)
            episodes = self._release()
            rhythm, readable_s = self._long_rhythm(), self._readable_s
            rate_bpm = None if rhythm == UNREADABLE else round(self._rate_sum_bpm / self._rhythms.total(), 1)
            burden = min(self._af_s / readable_s, 1.0) if readable_s else 0.0
        readable = round(min(readable_s / duration_s, 1.0), 4) if duration_s else 0.0
        return [*episodes, Summary(duration_s, rhythm, rate_bpm, beats, round(burden, 4), readable)]

    def _long_rhythm(self) -> str:
        if self._af_s:
            return AF
        if self._rhythms.total() < _FEWEST_READABLE_WINDOWS:
            return UNREADABLE
        # AF too brief to be an episode is still not normal.
        return "normal" if 2 * self._rhythms["normal"] > self._rhythms.total() else "other"

    def _close(self, end_s: float) -> None:
        if self._af_start_s is not None and end_s - self._af_start_s >= SHORTEST_AF_S:
            self._held.append(Episode(AF, self._af_start_s, end_s))
            self._af_s += end_s - self._af_start_s
        self._af_start_s = None

    def _release(self) -> list[Episode]:
        episodes, self._held = self._held, []
        return episodes
