"""From each beat's spell to episodes of AF, heart block and atrial runs, with their edges at beats."""

from collections import deque
from collections.abc import Callable, Sequence
from math import inf

from ecgedge.events import Beat, Episode
from ecgedge.labels import AF, AV_BLOCK, FAST_BPM, NO_SPELL, NORMAL, SPELL_CODES, SVT, UNREADABLE, Q, S, V

SHORTEST_AF_S = 30  # the usual clinical threshold
SPELL_BREAK_S = 8  # a longer time between two beats of a spell ends it
FEWEST_RUN_BEATS = 3
FEWEST_EARLY_BEATS = 2  # labelled S, or in AF: without a sudden onset, a run is no more than a fast pulse
_BRIEF_AF = "brief af"
# A ventricular run is no atrial run. Nor are as many beats after it, up to this number: they may be more of it.
# An episode of AF is another matter, since its beats can be wide.
LARGEST_V_SURPLUS = 24
_SAME_RATE = 1.15
_ROUNDING_S = 0.0002  # of beats' times; firmware compares them unrounded

_Take = Callable[[Beat, str], None]


class _Follower:
    """Passes beats on: as its label's if they are in an episode of it, and else as they came, or as `if_brief`."""

    _has_breaks = True  # or else each beat that does not end a spell is one of its own

    def __init__(self, label: str, if_brief: str, take: _Take, ended: list[Episode]) -> None:
        self.label, self._if_brief, self._take, self._ended = label, if_brief, take, ended
        self.held: list[tuple[Beat, str]] = []
        self.count = 0  # of the open spell's own beats
        self._start_s = self._end_s = 0.0

    def add(self, beat: Beat, spell: str) -> None:
        if self.count and (self._is_ended_by(beat, spell) or self.has_lapsed(beat.t)):
            self.close()
        own = spell == self.label or (self.count and not self._has_breaks)
        if not (own or self.count):
            self._take(beat, spell)
            return
        self.held.append((beat, spell))
        if own:
            self._start_s, self._end_s = self._start_s if self.count else beat.t, beat.t
            self.count += 1
            if self._is_episode:
                self._release(lambda _: self.label)

    def has_lapsed(self, now_s: float) -> bool:
        return now_s - self._end_s > SPELL_BREAK_S + _ROUNDING_S

    def goes_on_at(self, now_s: float) -> bool:
        return bool(self.count) and self._is_episode and not self.has_lapsed(now_s)

    def close(self) -> None:
        if self.count and self._is_episode:
            self._ended.append(Episode(self.label, self._start_s, self._end_s))
        self.count = 0
        self._release(lambda spell: self._if_brief if spell == self.label else spell)

    def _release(self, final: Callable[[str], str]) -> None:
        held, self.held = self.held, []
        for beat, spell in held:
            self._take(beat, final(spell))

    def _is_ended_by(self, beat: Beat, spell: str) -> bool:
        return False

    @property
    def _is_episode(self) -> bool:
        return self._end_s - self._start_s > SHORTEST_AF_S - _ROUNDING_S


class _BlockFollower(_Follower):
    def _is_ended_by(self, beat: Beat, spell: str) -> bool:
        return spell == AF

    @property
    def _is_episode(self) -> bool:
        return self.count > 1  # the beats on both sides of one that was dropped


class _RunFollower(_Follower):
    _has_breaks = False
    _before_ms = _earlier_ms = 0.0  # the last two intervals outside a run
    _early = v_surplus = 0

    def count_v(self, beat: Beat) -> None:
        self.v_surplus = min(max(self.v_surplus + (1 if beat.label == V else -1), 0), LARGEST_V_SURPLUS)

    def add(self, beat: Beat, spell: str) -> None:
        self.count_v(beat)
        is_own = spell in (SVT, _BRIEF_AF) and self.v_surplus <= 1
        if self.count and self.has_lapsed(beat.t):
            self.close()
        self._early = self._early * bool(self.count) + (is_own and (spell == _BRIEF_AF or beat.label == S))
        super().add(beat, SVT if is_own else NO_SPELL if spell in (SVT, _BRIEF_AF) else spell)
        if not self.count:
            self._earlier_ms, self._before_ms = self._before_ms, beat.rr_ms or 0

    def _is_ended_by(self, beat: Beat, spell: str) -> bool:
        """The network loses sight of a long run's onset, so one that began suddenly lasts while its rate does."""
        if spell != NO_SPELL or not self._is_episode:
            return spell != SVT
        limit_ms = _SAME_RATE * 1000 * (self._end_s - self._start_s) / (self.count - 1)
        sudden = _SAME_RATE * limit_ms < min(self._before_ms, self._earlier_ms)
        return not (sudden and beat.rr_ms and beat.rr_ms < min(limit_ms, 60_000 / FAST_BPM))

    @property
    def _is_episode(self) -> bool:
        return self.count >= FEWEST_RUN_BEATS and self._early >= FEWEST_EARLY_BEATS


class Spells:
    """Gives each beat to `settled`, in order, with the episode that it is in. A brief spell of AF is an atrial run."""

    def __init__(self, settled: deque[tuple[Beat, str]]) -> None:
        self.ended: list[Episode] = []
        self._settled = settled
        self._undecided: deque[Beat] = deque()
        self._may_be_block = False
        runs = _RunFollower(SVT, NO_SPELL, lambda *both: settled.append(both), self.ended)
        blocks = _BlockFollower(AV_BLOCK, NO_SPELL, runs.add, self.ended)
        self._followers = (_Follower(AF, _BRIEF_AF, blocks.add, self.ended), blocks, runs)

    @property
    def settled_until_s(self) -> float:
        for follower in reversed(self._followers):
            if follower.held:
                return follower.held[0][0].t
        return self._undecided[0].t if self._undecided else inf

    def add_beats(self, beats: Sequence[Beat]) -> None:
        self._undecided.extend(beats)

    def heed(self, rhythm: str) -> None:
        """A T wave can pass for a blocked P wave, so the last readable window must agree that something is amiss."""
        if rhythm != UNREADABLE:
            self._may_be_block = rhythm != NORMAL

    def decide(self, spells: Sequence[int]) -> None:
        """Of the oldest undecided beats."""
        undecided, (af, blocks, runs) = self._undecided, self._followers
        # The last two go the long way, so that a run knows the intervals before it.
        calm = 0 if af.count or blocks.count or runs.count or any(spells) else max(len(spells) - 2, 0)
        for _ in range(calm):
            self._settled.append((beat := undecided.popleft(), NO_SPELL))
            if runs.v_surplus or beat.label == V:
                runs.count_v(beat)
        for spell in map(SPELL_CODES.__getitem__, spells[calm:]):
            beat = undecided.popleft()
            # Beats in noise can only carry on an episode of AF.
            in_noise = beat.label == Q and not (spell == AF and af.goes_on_at(beat.t))
            af.add(beat, NO_SPELL if in_noise or (spell == AV_BLOCK and not self._may_be_block) else spell)

    def expire(self, now_s: float) -> None:
        """End what no beat after `now_s` could continue."""
        if not (self._undecided and self._undecided[0].t < now_s):
            for follower in self._followers:
                if follower.count and not follower.has_lapsed(now_s):
                    return
                follower.close()
