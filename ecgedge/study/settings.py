"""How a reference network is trained. `--set` changes these."""

from typing import Annotated

import msgspec
from msgspec import Meta

from ecgedge.train.recipe import Count, Share


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    epochs: Count = 60
    patience: Count = 8  # epochs without a better validation score
    learning_rate: Annotated[float, Meta(gt=0, le=10)] = 0.001
    momentum: Share = 0.9
    batch_size: Annotated[int, Meta(ge=2, le=65536)] = 32
    weight_decay: Share = 0.0
    dropout: Share = 0.2
    balanced: bool = True
    pretrain_epochs: Annotated[int, Meta(ge=0, le=4096)] = 0
    seed: Annotated[int, Meta(ge=0, lt=2**31)] = 0
