"""`ecgedge export`."""

from pathlib import Path
from typing import Annotated

import typer

from ecgedge.cli.common import AsJson, BundleArgument, console, load_stages, print_json, quiet_litert
from ecgedge.errors import InputError
from ecgedge.extras import heavy_imports
from ecgedge.text import printable

_SENSOR_RATE_HZ, _UV_PER_COUNT = 512.0, 1.0


def export(
    file_format: Annotated[str, typer.Option("--format", metavar="tflite|onnx|c", help="Model files, or a C library.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")],
    bundle: BundleArgument = None,
    rate: Annotated[
        float | None, typer.Option(metavar="HZ", help="For C: the sensor's sampling rate.", show_default="512")
    ] = None,
    uv_per_count: Annotated[
        float | None, typer.Option(help="For C: the microvolts in one ADC count.", show_default="1")
    ] = None,
    prefix: Annotated[
        str | None, typer.Option(help="For C: begins every symbol and file.", show_default="ecgedge")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write int8 models with a manifest and test vectors, or the whole pipeline as C.

    Each model is reloaded and compared with the trained one.

    Example: ecgedge export --format c --rate 256 --uv-per-count 0.38 --out ecg
    """
    file_format = file_format.lower()
    if file_format != "c" and (rate, uv_per_count, prefix) != (None, None, None):
        raise InputError("--rate, --uv-per-count and --prefix are for --format c.")
    with heavy_imports():
        from ecgedge.bundles.layout import MANIFEST
        from ecgedge.export import c as c_writer
        from ecgedge.export import writer
        from ecgedge.export.studied import export_studied
        from ecgedge.runtime.studied import read_studied

    if bundle and not (bundle / MANIFEST).exists() and (studied := read_studied(bundle)):
        models = export_studied(bundle, studied, file_format, out)["models"]
        written = f"Wrote model.onnx and manifest.json to {printable(str(out))}."
        return print_json({"out": str(out), "models": models}) if as_json else print(written)
    quiet_litert()
    if file_format == "c":
        sensor = c_writer.Sensor(
            _SENSOR_RATE_HZ if rate is None else rate, _UV_PER_COUNT if uv_per_count is None else uv_per_count
        )
        manifest = c_writer.export(bundle, out, sensor, "ecgedge" if prefix is None else prefix)
        written = (
            f"the library to {printable(str(out))}, for a sensor at {sensor.rate_hz:g} Hz and {sensor.uv_per_count:g} "
            f"µV a count (--rate, --uv-per-count). See {manifest['prefix']}.h and {manifest['prefix']}_example.c."
        )
    else:
        load_stages()  # they make the test vectors
        manifest = writer.export(bundle, file_format, out)
        written = f"them to {printable(str(out))}, with manifest.json, vectors.json and pipeline.md."
    keys = ("file", "bytes", "macs", "steps_from_trained")
    models = {name: {key: model[key] for key in keys} for name, model in manifest["models"].items()}
    if as_json:
        return print_json(
            {"out": str(out), "models": models} | {key: manifest[key] for key in manifest.keys() & {"sensor"}}
        )
    text, width = console(), max(len(model["file"]) for model in models.values())
    text.print(f"{'Model':{width}}{'Bytes':>9}{'MACs a call':>13}  Largest difference from the trained one")
    for file, size, macs, steps in (model.values() for model in models.values()):
        text.print(f"{file:{width}}{size:>9,}{macs:>13,}  {steps} of 255 steps")
    return text.print(f"Wrote {written}", soft_wrap=True)
