"""`ecgedge compare` and `ecgedge tune`."""

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ecgedge.cli.common import AsJson, Data, print_json, progress, quiet_litert, resumable
from ecgedge.errors import InputError
from ecgedge.extras import require

if TYPE_CHECKING:
    from ecgedge.study.study import Study


class Leads(StrEnum):
    ONE = "I"
    FIVE = "5"
    TWELVE = "12"


class Split(StrEnum):
    PATIENT = "patient"
    RANDOM = "random"


Task = Annotated[str, typer.Argument(help="beats, rhythm, findings, lvh, lvef, or any one label.")]
LeadsOption = Annotated[Leads, typer.Option(case_sensitive=False, help="5 is I and V3 to V6.")]
MaxRecords = Annotated[int | None, typer.Option(min=3, metavar="N", help="Use a fixed sample of this many.")]
MaxBeats = Annotated[int | None, typer.Option(min=1, metavar="N", help="For beats: this many of each record.")]
Sets = Annotated[str, typer.Option(metavar="A,B", help="Only these open data sets.", show_default=False)]
Columns = Annotated[str, typer.Option(metavar="A,B", help="Of a table of measurements.", show_default=False)]
Changes = Annotated[
    list[str] | None, typer.Option("--set", metavar="[FAMILY.]KEY=VALUE", help="Change a setting. It can be repeated.")
]
Out = Annotated[Path, typer.Option(metavar="DIR", help="Keeps features, models and plots, and resumes from them.")]
_OUT = Path("ecgedge-studies")


def compare(
    task: Task,
    data: Data,
    models: Annotated[str, typer.Option(metavar="A,B", help="docs/studies.md lists them.")] = (
        "edge,resnet,wavelet+random-forest"
    ),
    leads: LeadsOption = Leads.ONE,
    max_records: MaxRecords = None,
    max_beats: MaxBeats = None,
    sets: Sets = "",
    columns: Columns = "",
    split: Annotated[Split, typer.Option(help="For beats: random shows what a leak of patients adds.")] = Split.PATIENT,
    changes: Changes = None,
    out: Out = _OUT,
    as_json: AsJson = False,
) -> None:
    """Train several models on one patient-wise split, and score them side by side.

    Run it again to resume, or to add models.

    Example: ecgedge compare lvh --data physionet --models edge,resnet,intervals+xgboost
    """
    require("study", "A study")
    from ecgedge.cli.study_tables import print_comparison
    from ecgedge.study import compare as comparing
    from ecgedge.study.names import Namer

    names, settings = _listed(models), {key: _value(text) for key, text in _pairs(changes, "--set")}
    Namer(None, settings).models(names)
    request = task, data, leads.value, _listed(sets.lower()), max_records, max_beats, _listed(columns)
    lines = []
    with _study(out, *request, split == Split.RANDOM) as study:
        for line in comparing.compare(study, Namer(study.cohort, settings).models(names)):
            lines.append(line)
            if as_json:
                print_json(line)
    if not as_json:
        print_comparison(study.cohort, lines, comparing.roc_path(study))


def tune(
    task: Task,
    data: Data,
    model: Annotated[str, typer.Option("--model", "--models", help="One of compare's.")] = "edge",
    search: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=LOW:HIGH|A,B",
            help="A setting to search. It can be repeated.",
            show_default="learning rate, momentum and batch size, or a classifier's main settings",
        ),
    ] = None,
    trials: Annotated[int, typer.Option(min=1, max=10_000)] = 20,
    repeats: Annotated[int, typer.Option(min=1, max=100, help="Seeds to average in each trial.")] = 2,
    leads: LeadsOption = Leads.ONE,
    max_records: MaxRecords = None,
    max_beats: MaxBeats = None,
    sets: Sets = "",
    columns: Columns = "",
    changes: Changes = None,
    out: Out = _OUT,
    as_json: AsJson = False,
) -> None:
    """Search a model's settings on validation data, and score the best once on test data.

    Example: ecgedge tune lvh --data physionet --model intervals+mlp --search dropout=0.0:0.5
    """
    require("study", "A study")
    from ecgedge.cli.study_tables import print_search
    from ecgedge.study import tune as tuning
    from ecgedge.study.names import Namer

    settings = {key: _value(text) for key, text in _pairs(changes, "--set")}
    space = {key: _space(key, text) for key, text in _pairs(search, "--search")}
    Namer(None, settings).models([model])
    with _study(out, task, data, leads.value, _listed(sets.lower()), max_records, max_beats, _listed(columns)) as study:
        line = tuning.tune(study, model, settings, space, trials, repeats)
    if as_json:
        print_json(line)
    else:
        print_search(study.cohort, line)


@contextmanager
def _study(out: Path, *fields: Any) -> Iterator["Study"]:
    from ecgedge.study.study import Study
    from ecgedge.study.tasks import Request, cohort_of

    quiet_litert()
    request = Request(*fields)
    with resumable(), progress() as bars:
        yield Study(cohort_of(request, bars), request.data, out, bars)


def _listed(text: str) -> list[str]:
    return [word for word in map(str.strip, text.split(",")) if word]


def _pairs(options: list[str] | None, flag: str) -> Iterator[tuple[str, str]]:
    for option in options or ():
        key, _, text = map(str.strip, option.partition("="))
        if not text:
            raise InputError(f"{flag} takes KEY=VALUE, not {option!r}.")
        yield key, text


def _value(text: str) -> Any:
    """As in a recipe; a bare word is text."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return {"none": None, "true": True, "false": False}.get(text.lower(), text)


def _space(key: str, text: str) -> tuple[float, float] | list[Any]:
    if ":" not in text:
        return list(map(_value, _listed(text)))
    low, high, *more = map(_value, text.split(":"))
    if more or not (isinstance(low, int | float) and isinstance(high, int | float) and low < high):
        raise InputError(f"Give the range of {key} as two numbers, the lower first, such as 0.001:0.1.")
    return low, high
