"""A record's labels beside what the stream made of it."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ecgedge.data.record import Record
from ecgedge.result import Result


class Outcome(NamedTuple):
    record: Record  # without its signal
    result: Result  # also without it


def outcomes_of(records: Iterable[Record], analyze: Callable[[np.ndarray, float], Result]) -> list[Outcome]:
    return [
        Outcome(replace(record, leads_mv=np.empty((1, 0))), Result(analyze(record.leads_mv[0], record.rate_hz).events))
        for record in records
    ]
