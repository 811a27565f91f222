"""As `intervals`, at the recording's own bandwidth: published limits of voltage assume that."""

from functools import partial

from ecgedge.study.features import intervals

represent = partial(intervals.represent, as_recorded=True)
