"""The beat stages in order: detect, segment, describe."""

from collections.abc import Mapping

from ecgedge.runtime.backends import Model
from ecgedge.stream.describe import Described, Describer
from ecgedge.stream.detect import Detector
from ecgedge.stream.frontend import View
from ecgedge.stream.segment import Segmenter


class BeatFinder:
    def __init__(self, graphs: Mapping[str, Model]) -> None:
        self._detector = Detector(graphs["detector"], graphs.get("referee"))
        self._segmenter = Segmenter()
        self._describer = Describer()

    def advance(self, view: View) -> Described | None:
        """The beats that became final in `view`, ready for the classifier."""
        waiting = self._segmenter.advance(view, *self._detector.advance(view))
        return self._describer.describe(view, *waiting) if waiting else None
