"""`ecgedge explain`."""

from itertools import count, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ecgedge.cli.common import (
    AsJson,
    Gain,
    Lead,
    Rate,
    Unit,
    Which,
    console,
    load_stages,
    print_json,
    quiet_litert,
    table_of,
)
from ecgedge.errors import InputError
from ecgedge.extras import require
from ecgedge.text import printable

if TYPE_CHECKING:
    from ecgedge.runtime.studied import Studied

_LENGTH_S, _WHOLE_S = 30, 60
_MOST_FEATURES = 20


def explain(
    file: Annotated[Path | None, typer.Argument(help="A recording. A tree model needs none.")] = None,
    model: Annotated[Path | None, typer.Option(metavar="DIR", help="A bundle, or a model of a study.")] = None,
    label: Annotated[str | None, typer.Option(help="By default the verdict, or the most probable.")] = None,
    start: Annotated[int, typer.Option(min=0, metavar="SECONDS", help="Where to begin in a long recording.")] = 0,
    out: Annotated[Path | None, typer.Option(metavar="X.png|pdf|svg", show_default="a new explanation.png")] = None,
    rate: Rate = None,
    unit: Unit = None,
    gain: Gain = None,
    lead: Lead = None,
    recording: Which = None,
    as_json: AsJson = False,
) -> None:
    """Draw what a convolutional model looked at (Grad-CAM), or list a tree model's most important features.

    Example: ecgedge explain ecg.csv --label af --out why.png
    """
    from ecgedge.runtime.studied import read_studied

    if file and not model and read_studied(file):
        file, model = None, file
    about = read_studied(model) if model else None
    if about and about.importances:
        return _print_importances(about, as_json)
    if file is None:
        raise InputError("Name a recording to explain. Only a tree model, given with --model, needs none.")
    require("train", "Grad-CAM")
    from ecgedge import plot
    from ecgedge.bundles.bundle import Bundle
    from ecgedge.bundles.layout import MANIFEST
    from ecgedge.cli import inputs
    from ecgedge.data.leads import with_other_leads
    from ecgedge.data.record import Record
    from ecgedge.io.reading import scan
    from ecgedge.result import analyze
    from ecgedge.study import explain as explaining
    from ecgedge.wording import NOTICE, clock

    names = (Path(f"explanation{f'-{number}' * (number > 1)}.png") for number in count(1))
    out = out or next(name for name in names if not name.exists())
    inputs.check_out(out, inputs.PICTURES, file)
    quiet_litert()
    load_stages()
    about = None if model and (model / MANIFEST).exists() else about
    first = inputs.only_one(scan(file, rate, unit, gain, lead), recording)
    others = about.leads[1:] if about else []
    leads_mv = with_other_leads(
        first, lambda name: inputs.only_one(scan(file, rate, unit, gain, name), recording), others
    )
    whole = Record("", leads_mv, first.rate_hz)
    if start >= whole.duration_s:
        raise InputError(f"The recording lasts only {whole.duration_s:g} s. Pass a smaller --start.")
    record = whole.cut(start, start + (_WHOLE_S if whole.duration_s <= _WHOLE_S else _LENGTH_S))
    result = analyze(record.leads_mv[0], record.rate_hz, model=None if about else model)
    if about and model:
        name, chance, heat = explaining.explain_network(model, about, record, result, label)
    else:
        name, chance, heat = explaining.explain_bundle(Bundle.open(model), record, result, label)
    title = printable(f"{name}: probability {chance:.2f}") + f", with times from {clock(start)}" * bool(start)
    key = "Orange raised this output (Grad-CAM, in the float network). It shows where the model looked, not a cause."
    key = key if heat.weights.any() else "No part of the trace raised this output (Grad-CAM, in the float network)."
    texts = [title, key], [f"{plot.SCALE}. {NOTICE}"]
    plot.save_figure(
        plot.paper(record.leads_mv[0], record.rate_hz, result.drawn_events, 0, _WHOLE_S, *texts, heat), out
    )
    if as_json:
        curve = {
            "times_s": (start + heat.times_s).round(3).tolist(),
            "weights": heat.weights.astype(float).round(4).tolist(),
        }
        return print_json({"label": name, "probability": round(chance, 4), "out": str(out)} | curve)
    return console().print(f"{title}. Wrote {printable(str(out))}", soft_wrap=True)


def _print_importances(about: "Studied", as_json: bool) -> None:
    if as_json:
        return print_json({"model": about.model, "importances": about.importances})
    table = table_of("Feature", "Share of importance")
    for name, share in islice(about.importances.items(), _MOST_FEATURES):
        table.add_row(printable(name), f"{share:.1%}")
    return console().print(table)
