"""`ecgedge export`."""

from pathlib import Path
from typing import Annotated

import typer

from ecgedge.cli.common import AsJson, BundleArgument, console, heavy_imports, print_json, printable, quiet_litert


def export(
    file_format: Annotated[str, typer.Option("--format", metavar="tflite|onnx", help="The kind of model file.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")],
    bundle: BundleArgument = None,
    as_json: AsJson = False,
) -> None:
    """Write int8 models, a manifest and test vectors.

    Each file is reloaded and compared with the trained model.

    Example: ecgedge export --format tflite --out models
    """
    with heavy_imports():
        from ecgedge.export import writer

    quiet_litert()
    models = writer.export(bundle, file_format.lower(), out)["models"]
    keys = ("file", "bytes", "macs", "steps_from_trained")
    if as_json:
        print_json(
            {"out": str(out), "models": {name: {key: model[key] for key in keys} for name, model in models.items()}}
        )
        return
    text = console()
    text.print(f"{'File':18}{'Bytes':>8}{'MACs a call':>13}  Largest difference from the trained model")
    for file, size, macs, steps in ([model[key] for key in keys] for model in models.values()):
        text.print(f"{file:18}{size:>8,}{macs:>13,}  {steps} of 255 steps")
    text.print(
        f"Wrote them to {printable(str(out))}, with manifest.json, vectors.json and pipeline.md.", soft_wrap=True
    )
