"""AF on a source that no model was trained on: rebuild a bundle without it, and score every record of it.

pip install ".[train]"
python benchmarks/left_out.py physionet ptbxl --out without-ptbxl

It is the shipped recipe cut short: the pruned shapes are trained directly, the beat models for half the epochs
and copies.
Leaving out Chapman leaves out all of CinC 2021.
"""

import argparse
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

import ecgedge
from ecgedge.cli.common import progress
from ecgedge.data.corpora import read_corpus
from ecgedge.evaluate.outcome import outcomes_of
from ecgedge.evaluate.rhythm import rhythm_scores
from ecgedge.train import run
from ecgedge.train.recipe import Reporting, read_recipe

RECIPE = Path(__file__).parent.parent / "export" / "ecgedge.toml"
SOURCES = {"ptbxl": ("ptbxl", ""), "chapman": ("cinc2021", "JS")}  # the corpus, and how its records' names begin


def shortened(name, model, left_out):
    whole = name == "window"
    layers = [replace(layer, channels=kept) for layer, kept in zip(model.convolutions, model.prune.keep, strict=False)]
    return replace(
        model,
        data=tuple(each for each in model.data if each != left_out),
        copies=model.copies if whole else model.copies // 2,
        convolutions=tuple(layers),
        dense=model.prune.keep[len(layers) :],
        train=replace(model.train, epochs=model.prune.epochs if whole else model.train.epochs // 2),
        prune=None,
        report=Reporting(),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("source", choices=SOURCES)
    parser.add_argument("--out", type=Path, required=True, help="for the bundle; if it exists, it is only scored")
    options = parser.parse_args()
    (corpus, beginning), recipe = SOURCES[options.source], read_recipe(RECIPE)
    if not options.out.exists():
        recipes = {name: (shortened(name, model, corpus), recipe.seed) for name, model in recipe.models.items()}
        with progress() as bars:
            run.run(run.Job(recipes, None, (), prunes=True, quantizes=True), options.data, options.out, bars)
    records = (
        record for split in ("train", "validation", "test") for record in read_corpus(options.data, corpus, split)
    )
    chosen = (record for record in records if record.name.startswith(beginning))
    scores = rhythm_scores(outcomes_of(chosen, partial(ecgedge.analyze, model=options.out)))
    print(
        msgspec.json.format(
            msgspec.json.encode({key: scores[key] for key in ("recordings", "declined", "af")})
        ).decode()
    )


if __name__ == "__main__":
    main()
