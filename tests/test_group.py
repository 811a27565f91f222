"""`StreamGroup`."""

from dataclasses import replace
from functools import partial

import pytest
from helpers import ecg, troubled

import ecgedge
from ecgedge.bundles.load import load_models


@pytest.mark.parametrize("backend", ["litert", "onnx", "torch"])
def test_a_group_gives_each_stream_its_own_events(backend):
    rates_hz = [130, 256, 130, 512]
    signals = [troubled(rate_hz, seed)[: (150 - 45 * seed) * rate_hz] for seed, rate_hz in enumerate(rates_hz)]
    group = ecgedge.StreamGroup(rates_hz, backend=backend)
    steps = [group.push([each[at : at + 3000] for each in signals]) for at in range(0, 30_000, 3000)] + [group.finish()]
    for index, (signal, rate_hz) in enumerate(zip(signals, rates_hz, strict=True)):
        assert [event for step in steps for event in step[index]] == ecgedge.analyze(
            signal, rate_hz, backend=backend
        ).events


def test_a_group_calls_each_model_once_and_survives_a_bad_stream():
    models, batches = load_models(), []

    def noted(name, *inputs):
        batches.append((name, len(inputs[0])))
        return models.graphs[name].run(*inputs)

    graphs = {name: replace(model, run=partial(noted, name)) for name, model in models.graphs.items()}
    group, signal = ecgedge.StreamGroup([512] * 9, model=replace(models, graphs=graphs)), ecg(20)[0]
    *good, bad = group.push([signal] * 8 + ["text"])
    assert [name for name, _ in batches] == ["sentinel", "detector", "classifier", "trunk", "head", "sequence"]
    assert dict(batches)["trunk"] == 8
    assert len(good[0]) > 15
    assert isinstance(bad, ecgedge.InputError)
    with pytest.raises(ecgedge.InputError, match="9 streams"):
        group.push([signal])
