"""The loop that `train` and the studies share, and their class weights."""

import numpy as np
import pytest
import torch
from rich.progress import Progress

from ecgedge import InputError
from ecgedge.train.balance import balancing_weights
from ecgedge.train.loop import Loop


def fitted(tmp_path, scores, loss=torch.sum, **options):
    """A weight that falls by one each epoch: how many epochs ran, and which was kept."""
    module, remaining = torch.nn.Linear(1, 1, bias=False), iter(scores)
    torch.nn.init.ones_(module.weight)
    loop = Loop("model", [0], tmp_path / "progress.npz", Progress(disable=True), len(scores), **options)
    optimizer = torch.optim.SGD(module.parameters(), 1.0)
    ran = loop.run(module, optimizer, lambda *_: iter([loss(module.weight)]), lambda: next(remaining))
    return {"ran": len(ran), "kept": -module.weight.item()}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, {"ran": 6, "kept": 1}),
        ({"first_chosen": 2}, {"ran": 6, "kept": 4}),
        ({"patience": 2}, {"ran": 4, "kept": 1}),
    ],
)
def test_the_best_epoch_is_kept(tmp_path, options, expected):
    assert fitted(tmp_path, [0.1, 0.9, 0.5, 0.7, 0.7, 0.2], **options) == expected


def test_a_loss_that_diverges_is_named(tmp_path):
    with pytest.raises(InputError, match="model diverged in epoch 2"):
        fitted(tmp_path, [0.1, 0.2], lambda weight: weight.log().sum())


def test_a_rare_label_is_weighed_up_to_a_limit():
    truth = np.zeros((201, 3))
    truth[:100, 0], truth[100:110, 1], truth[110, 2], truth[200] = 1, 1, 1, np.nan
    assert balancing_weights(truth).tolist() == [1, 19, 50]
    assert balancing_weights(truth, exclusive=True).tolist() == [1, 10, 50]
