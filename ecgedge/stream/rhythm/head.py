"""From a window's pool, through the head, to its rhythm, heart rate and findings."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ecgedge.events import Window
from ecgedge.graph import sigmoid, softmax
from ecgedge.labels import AF, FAST_BPM, NORMAL, OTHER, RHYTHM_CODES, SLOW_BPM, UNREADABLE, finding
from ecgedge.runtime.models import ModelEntry
from ecgedge.stream.arithmetic import RATE_HZ, SUBSAMPLES, clamp

SHORTEST_S = 8  # of a window
FEWEST_USABLE_S, ENOUGH_S = 4, 10  # between those, a third of a window must be usable
AF_MARGIN = 24  # logit steps by which `other` must lead `af` to become `normal`
SINUS_LOGIT = 16  # of the finding `sinus_rhythm`, from which there is evidence of a P wave before each beat
REGULAR_CHANGE = 32  # of the statistic "change": 19%

_AF, _OTHER = map(RHYTHM_CODES.index, (AF, OTHER))


class Pool(NamedTuple):
    """A window's times, and then the fields of `pools.TOTALS`."""

    start_s: int
    stop_s: int
    usable_s: int
    beats: int
    normals: int
    sure: int
    intervals: int
    interval_sum: int
    largest_change: int

    def is_credible(self) -> bool:
        """Whether there is enough signal, and enough sure beats: noise yields few, and doubtful ones."""
        enough = self.usable_s >= FEWEST_USABLE_S and 3 * self.usable_s >= min(self.stop_s - self.start_s, 3 * ENOUGH_S)
        sure = self.sure
        return enough and min(sure, self.intervals) >= 2 and 3 * sure >= self.beats and 5 * sure >= self.usable_s

    @property
    def rate_bpm(self) -> float:
        return 60 * RATE_HZ * SUBSAMPLES * self.intervals / self.interval_sum

    @property
    def is_regular(self) -> bool:
        """Every beat is N, no interval is far from the one before, and the rate is an ordinary one."""
        steady = self.normals == self.beats and self.largest_change <= REGULAR_CHANGE
        return steady and SLOW_BPM <= self.rate_bpm <= FAST_BPM


def declined(pool: Pool, duration_s: float) -> Window:
    """A window that is not credible is unreadable, and the head is not asked."""
    probabilities = {code: float(code == UNREADABLE) for code in RHYTHM_CODES}
    return Window(float(pool.start_s), float(min(pool.stop_s, duration_s)), UNREADABLE, probabilities, None)


def troubled(window: Window) -> Window:
    """One that holds a pause, VT or VF is neither normal nor unreadable, whatever the rest of it is."""
    if window.rhythm == AF:
        return window
    only_other = {code: float(code == OTHER) for code in RHYTHM_CODES}
    return replace(window, rhythm=OTHER, probabilities=window.probabilities if window.heart_rate_bpm else only_other)


def sinus_output(entry: ModelEntry) -> int:
    """The head's output for `sinus_rhythm`, or 0 if it does not assess that."""
    return next((output for output, each in entry.assessed.items() if each.name == "sinus_rhythm"), 0)


class Decider:
    def __init__(self, entry: ModelEntry) -> None:
        assessed = entry.assessed
        self._outputs, self._names = np.array(list(assessed), int), [each.name for each in assessed.values()]
        self._rhythm_thresholds = {
            each.name: each.threshold for each in assessed.values() if each.threshold and finding(each.name).of_rhythm
        }
        self._sinus = sinus_output(entry)

    def windows(self, pools: Sequence[Pool], logits: np.ndarray, duration_s: float, af_lead: int) -> list[Window]:
        rhythms = logits[:, : len(RHYTHM_CODES)].tolist()
        for row in rhythms if af_lead else ():
            row[_AF] = clamp(row[_AF] + af_lead, -128, 127)
        chances, findings = softmax(np.array(rhythms)).round(4), sigmoid(logits[:, self._outputs]).round(4)
        sinus = (logits[:, self._sinus] >= SINUS_LOGIT) & bool(self._sinus)
        rows = zip(pools, rhythms, chances.tolist(), findings.tolist(), sinus.tolist(), strict=True)
        return [self._window(*row, duration_s) for row in rows]

    def _window(
        self,
        pool: Pool,
        logits: list[int],
        chances: list[float],
        finding_chances: list[float],
        is_sinus: bool,
        duration_s: float,
    ) -> Window:
        start_s, end_s = float(pool.start_s), float(min(pool.stop_s, duration_s))
        # The later label wins a tie: what is in doubt is not named.
        rhythm = RHYTHM_CODES[-1 - logits[::-1].index(max(logits))]
        probabilities = dict(zip(RHYTHM_CODES, chances, strict=True))
        if rhythm == UNREADABLE:
            return Window(start_s, end_s, rhythm, probabilities, None)
        findings = dict(zip(self._names, finding_chances, strict=True))
        # The training labels call some plain sinus rhythms `other`, for no reason that a wearer could be given.
        if (
            rhythm == OTHER
            and is_sinus
            and pool.is_regular
            and logits[_OTHER] - logits[_AF] >= AF_MARGIN
            and all(findings[name] <= threshold for name, threshold in self._rhythm_thresholds.items())
        ):
            rhythm = NORMAL
        return Window(start_s, end_s, rhythm, probabilities, round(pool.rate_bpm * 10) / 10, findings)
