"""As `intervals`, at the recording's own bandwidth: published limits of voltage assume that."""

from functools import partial

from ecgedge.study.features import case_by_case, intervals

represent = case_by_case(partial(intervals.measured, as_recorded=True))
