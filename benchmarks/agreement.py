"""How closely another backend follows the default one, on DS2 and the CinC 2017 test split.

python benchmarks/agreement.py physionet c torch
"""

import argparse
import json
from functools import partial
from pathlib import Path

import numpy as np

import ecgedge
from ecgedge.data.corpora import read_corpus
from ecgedge.data.record import nearest
from ecgedge.evaluate.beats import beat_scores
from ecgedge.evaluate.outcome import outcomes_of
from ecgedge.evaluate.rhythm import rhythm_scores
from ecgedge.evaluate.run import SKIP_S
from ecgedge.labels import Q
from ecgedge.stream.arithmetic import RATE_HZ


def scores_of(corpus, outcomes):
    if corpus == "cinc2017":
        scores = rhythm_scores(outcomes)
        return [scores["score"], scores["classes"]["af"]["f1"]]
    scores = beat_scores(outcomes, SKIP_S[corpus])
    return [scores["sensitivity"], scores["precision"], *(scores["classes"][label]["f1"] for label in "SV")]


def agreement(data, corpus, backend):
    """A beat agrees in its label, and in its time within one internal sample. One that either lacks does not."""
    records = list(read_corpus(data, corpus, "test"))
    usual, other = (outcomes_of(records, partial(ecgedge.analyze, backend=name)) for name in ("litert", backend))
    same = beats = verdicts = only_one_q = 0
    for (_, one), (_, two) in zip(usual, other, strict=True):
        index, distance_s = nearest(one.beat_times, two.beat_times)
        near = distance_s <= 1 / RATE_HZ
        same += int((two.beat_labels[index[near]] == one.beat_labels[near]).sum())
        only_one_q += int(((two.beat_labels[index[near]] == Q) != (one.beat_labels[near] == Q)).sum())
        beats += len(one.beats) + len(two.beats) - int(near.sum())
        verdicts += one.rhythm == two.rhythm
    difference = np.abs(np.subtract(scores_of(corpus, usual), scores_of(corpus, other))).max()
    return {
        "beats": same / beats,
        "beats_apart_from_q": same / (beats - only_one_q),
        "verdicts": verdicts / len(records),
        "largest_score_difference": float(difference),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("backends", nargs="+")
    options = parser.parse_args()
    for backend in options.backends:
        for corpus in ("mitdb", "cinc2017"):
            print(backend, corpus, json.dumps(agreement(options.data, corpus, backend)))


if __name__ == "__main__":
    main()
