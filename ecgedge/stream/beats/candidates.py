"""NeuroKit2 proposes R peaks. It is tuned to miss almost nothing; the detector throws out the rest."""

import numpy as np

from ecgedge.stream.arithmetic import RATE_HZ
from ecgedge.stream.signal.frontend import CANDIDATE_CONTEXT, View
from ecgedge.stream.signal.gaps import IN_GAP
from ecgedge.stream.stopwatch import stage

SETTLING = 8  # on mains hum, the filters start with a spike
# NeuroKit2 warns if a buffer has no whole QRS, so each ends in a spike, beyond where peaks are taken.
_CLOSING = np.pad([1e6], 16)

# With no minimum length or delay, a peak depends only on the signal near it, not on the buffer.
# The threshold is a hair off 1.15 so that whole microvolts never tie with it: rounding would decide.
NEUROKIT_OPTIONS = {
    "minlenweight": 0,
    "mindelay": 0,
    "smoothwindow": 0.1,
    "avgwindow": 0.6,
    "gradthreshweight": 1.1500001,
}


@stage("NeuroKit2 candidates")
def find_candidates(view: View, start: int, stop: int) -> np.ndarray:
    """Candidate positions in `[start, stop)`, outside gaps."""
    import neurokit2  # it takes over a second, which opening a bundle should not

    first = start - CANDIDATE_CONTEXT
    rectified_uv = np.abs(view.qrs_uv[first - view.origin : stop + CANDIDATE_CONTEXT - view.origin])
    found = neurokit2.ecg_findpeaks(np.concatenate((rectified_uv, _CLOSING)), RATE_HZ, **NEUROKIT_OPTIONS)
    positions = found["ECG_R_Peaks"].astype(np.int64) + first
    positions = positions[positions.searchsorted(max(start, SETTLING)) : positions.searchsorted(stop)]
    return positions[view.flags[positions - view.origin] & IN_GAP == 0]
