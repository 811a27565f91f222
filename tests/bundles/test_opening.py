"""A bundle that is damaged, or was made for other stages, is refused by name."""

import json
import operator
import re
import shutil
from functools import reduce

import numpy as np
import pytest
from helpers import EXAMPLE

from ecgedge import InputError
from ecgedge.bundles.bundle import Bundle
from ecgedge.bundles.layout import FORMAT, MANIFEST, SHIPPED
from ecgedge.files import read_arrays, write_arrays


@pytest.fixture
def bundle(tmp_path):
    return shutil.copytree(SHIPPED, tmp_path / "bundle")


def rewrite(bundle, keys, change):
    manifest = json.loads((SHIPPED / MANIFEST).read_text())
    change(reduce(operator.getitem, keys[:-1], manifest), keys[-1])
    (bundle / MANIFEST).write_text(json.dumps(manifest))


def leaves(value, keys=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else (0, len(value) - 1):
            yield from leaves(value[key], (*keys, key))
    else:
        yield keys


def test_the_shipped_bundle_needs_no_migration():
    assert json.loads((SHIPPED / MANIFEST).read_text())["format"] == FORMAT


def test_every_setting_of_the_pipeline_is_checked(bundle):
    settings = list(leaves({"pipeline": Bundle.open().manifest.pipeline}))
    assert len(settings) > 50
    for keys in settings:
        rewrite(bundle, keys, lambda table, key: table.__setitem__(key, table[key] * 2 or 1))
        place = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys)[1:]
        with pytest.raises(InputError, match=re.escape(f"its {place} is")):
            Bundle.open(bundle)


@pytest.mark.parametrize(
    ("keys", "change", "words"),
    [
        (("pipeline", "rate_hz"), lambda table, key: table.update({key: 250}), "is 250, and this ecgedge's is 128"),
        (("pipeline", "notch_hz"), lambda table, key: table.update({key: 50}), "pipeline.notch_hz is 50"),
        (("pipeline", "gap_margin"), dict.pop, "pipeline.gap_margin is not set"),
        (("pipeline", "beats", "features", -1), list.pop, "pipeline.beats.features has 35 entries"),
        (("models", "classifier", "labels"), lambda table, key: table[key].reverse(), "classifier.labels[0] is"),
        (("models", "window", "findings", -1), list.pop, "its head gives"),
        (("models", "referee"), dict.pop, "must list the models"),
    ],
)
def test_each_command_names_what_it_cannot_honour(bundle, cli, tmp_path, keys, change, words):
    rewrite(bundle, keys, change)
    for command in ("stream", EXAMPLE, "--model", bundle), ("export", bundle, "--format", "c", "--out", tmp_path / "c"):
        outcome = cli(*command)
        assert outcome.status == 2
        assert words in outcome.err
        assert outcome.out == ""


def test_a_filters_last_digits_may_differ(bundle):
    keys = "pipeline", "filters", "ecg_highpass", "a", 1
    rewrite(bundle, keys, lambda row, at: row.__setitem__(at, float(np.nextafter(row[at], 0))))
    assert Bundle.open(bundle).manifest.pipeline != Bundle.open().manifest.pipeline


def test_a_graph_for_other_inputs_is_refused(bundle):
    shutil.copy(bundle / "referee.int8.npz", bundle / "classifier.int8.npz")
    with pytest.raises(InputError, match="its classifier takes"):
        Bundle.open(bundle).graphs()


def test_an_unknown_operator_is_refused_by_name(bundle):
    arrays = read_arrays(bundle / "head.int8.npz")
    write_arrays(
        bundle / "head.int8.npz",
        arrays | {"wiring": np.array(arrays["wiring"].item().replace(b"Concatenate", b"Lstm"))},
    )
    with pytest.raises(InputError, match="operator 0 is 'Lstm'"):
        Bundle.open(bundle).graphs()


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("manifest.json", b'{"format": 99}', "Upgrade"),
        ("manifest.json", b'{"format": 2}', "not a bundle's manifest"),
        ("manifest.json", b"[]", "not a bundle's manifest"),
        ("manifest.json", b"{", "not a bundle's manifest"),
        ("head.int8.npz", b"junk", "plain arrays"),
        ("trunk.tflite", b"junk", "damaged"),
    ],
)
def test_a_damaged_bundle_is_named(cli, bundle, name, content, words):
    (bundle / name).write_bytes(content)
    outcome = cli("stream", EXAMPLE, "--model", bundle)
    assert outcome.status == 2, outcome.err
    assert words in outcome.err
    assert outcome.out == ""


def test_pickled_arrays_are_refused(cli, bundle, tmp_path):
    np.savez(bundle / "head.int8.npz", wiring=np.array([{}], object))
    outcome = cli("export", bundle, "--format", "onnx", "--out", tmp_path / "out")
    assert outcome.status == 2, outcome.err
    assert "plain arrays" in outcome.err
