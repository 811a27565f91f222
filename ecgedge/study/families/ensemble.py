"""For each case, the more confident of two models."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ecgedge.study.study import Contender, Predictions, Study


@dataclass(frozen=True)
class Ensemble(Contender):
    def train(self, study: Study, folder: Path) -> Predictions:
        members = [study.finished(part) for part in self.parts]
        chances = np.stack([member.chances["scored"] for member in members])
        confidence = chances.max(axis=2) if study.cohort.exclusive else np.abs(chances - 0.5).mean(axis=2)
        chosen = chances[np.nan_to_num(confidence, nan=-1).argmax(axis=0), np.arange(chances.shape[1])]
        about = {
            "size_bytes": sum(member.about.size_bytes for member in members),
            "latency_ms": round(sum(member.about.latency_ms for member in members), 3),
        }
        return Predictions({"scored": chosen}, about)
