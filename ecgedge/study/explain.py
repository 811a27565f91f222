"""Grad-CAM (Selvaraju et al., 2017): which parts of a recording raised a convolutional model's output."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ecgedge.bundles.bundle import Bundle
from ecgedge.bundles.load import load_models
from ecgedge.data.record import Record
from ecgedge.errors import InputError
from ecgedge.graph import receptive_field
from ecgedge.plot import Heat
from ecgedge.result import Result
from ecgedge.runtime.studied import Studied
from ecgedge.stream import arithmetic
from ecgedge.stream.rhythm.head import SHORTEST_S
from ecgedge.stream.signal.filters import lowpass
from ecgedge.study.cohort import RATE_HZ, Case, Ecg, Form
from ecgedge.study.features import beat, representation, waveform
from ecgedge.study.networks import NETS, stored_net
from ecgedge.train.network import stored_network
from ecgedge.train.window_sampling import recording_batch

_FINEST_STEP = 16  # samples; the trunk's last layer has one column a second, which is too coarse to point at a wave


class Explanation(NamedTuple):
    label: str
    probability: float  # of the float network
    heat: Heat


def explain_bundle(bundle: Bundle, record: Record, result: Result, label: str | None) -> Explanation:
    """By default of the verdict. The beat statistics also count towards it, and are not drawn."""
    network, entry = stored_network(bundle, "window", "pruned"), bundle.manifest.models["window"]
    upstream = load_models(bundle.folder).graphs
    if record.duration_s < SHORTEST_S or not (batch := recording_batch(record, network.recipe, upstream)):
        raise InputError(f"The window model needs {SHORTEST_S} s of signal, without gaps. Try another --start.")
    outputs = dict(enumerate(entry.labels)) | {index: each.name for index, each in entry.assessed.items()}
    label = _checked(label or result.rhythm, list(outputs.values()))
    output = next(index for index, name in outputs.items() if name == label)

    geometry = network.recipe.geometry
    steps = np.cumprod([stride for _, stride in geometry])
    depth = min(int(steps.searchsorted(_FINEST_STEP)) + 1, len(geometry))
    first, features, finish = network.split(batch, depth)
    chance, weights = _grad_cam(features, finish, output, len(entry.labels))
    positions = first + (receptive_field(geometry[:depth]) - 1) / 2 + steps[depth - 1] * np.arange(len(weights))
    return Explanation(label, chance, Heat(positions / arithmetic.RATE_HZ - lowpass(record.rate_hz)[1], weights))


def explain_network(folder: Path, about: Studied, record: Record, result: Result, label: str | None) -> Explanation:
    """By default of its most probable label. A model of beats explains the first that the stream finds ectopic."""
    if about.model not in NETS or not NETS[about.model].convolutional:
        raise InputError(f"{about.model} is neither convolutional nor a tree model, so there is nothing to draw.")
    if not result.beats:
        raise InputError("There are no beats in that part of the recording. Try another --start.")
    ectopic = np.append((result.beat_labels != "N").nonzero()[0], len(result.beats) // 2)
    ecg = Ecg(replace(record, beat_times_s=result.beat_times), range(len(about.leads)))
    case, form = Case(ecg, int(ectopic[0]) if about.task == "beats" else None), Form(about.leads, about.length_s)
    inputs = torch.as_tensor(representation(about.representation)([case], form))
    body, head = stored_net(folder, about, inputs.shape[1:]).top.children()
    features = body(inputs)
    output = about.labels.index(_checked(label, about.labels)) if label else int(head(features).argmax())
    chance, weights = _grad_cam(features, head, output, len(about.labels) * about.exclusive)
    samples = np.arange(len(weights)) * inputs.shape[2] / len(weights)
    if about.representation == "waveform":
        return Explanation(
            about.labels[output], chance, Heat(waveform.start_s(case, form) + samples / RATE_HZ, weights)
        )
    # The representative beat stands for every beat, so each gets its heat.
    peaks_s = ecg.found_s[0] if case.beat is None else np.array([case.time_s])
    times_s = np.arange(0, record.duration_s, 0.01)
    offsets_s = times_s - peaks_s[:, None]
    spread = np.interp(offsets_s, (samples - beat.BEFORE) / beat.RATE_HZ, weights, left=0, right=0).max(axis=0)
    return Explanation(about.labels[output], chance, Heat(times_s, spread))


def _checked(label: str, labels: Sequence[str]) -> str:
    for known in labels:
        if known.casefold() == label.casefold():
            return known
    raise InputError(f"That model has no label {label!r}. Choose one of {', '.join(labels)}.")


def _grad_cam(
    features: Tensor, finish: Callable[[Tensor], Tensor], output: int, rivals: int
) -> tuple[float, np.ndarray]:
    """`features` are `[1, channel, step]`. The first `rivals` outputs exclude each other, so only their odds count."""
    features = features.detach().requires_grad_()
    logits = finish(features)[0]
    others = [index for index in range(rivals) if index != output]
    log_odds = logits[output] - logits[others].logsumexp(dim=0) if output < rivals else logits[output]
    (gradient,) = torch.autograd.grad(log_odds, features)
    # Each step keeps its own gradient: their mean would light up every beat where a network pools maxima.
    weights = (gradient * features).sum(dim=1)[0].relu().detach().numpy()
    return log_odds.sigmoid().item(), weights / max(weights.max(), 1e-12)
