"""On the same conditioned signal, the C gives every graph the inputs that Python does, and gives the same events."""

from dataclasses import replace

import numpy as np
import pytest
from cases import REAL, SYNTHETIC
from exact import shipped
from hypothesis import given
from hypothesis import strategies as st
from scenes import KINDS, RATE_HZ, erratic, part


@pytest.mark.parametrize("name", SYNTHETIC)
def test_synthetic_signals(name):
    for port, signal_mv in SYNTHETIC[name]():
        port.check(signal_mv)


@pytest.mark.parametrize("name", REAL)
def test_real_signals(name, real):
    for port, signal_mv in REAL[name](real):
        port.check(signal_mv)


@given(st.lists(st.tuples(st.sampled_from(KINDS), st.floats(0.1, 40), st.integers(0, 10**6)), min_size=1, max_size=5))
def test_any_sequence_of_signals(parts):
    signal_mv = np.concatenate([part(*each) for each in parts])
    shipped(RATE_HZ).check(signal_mv)
    erratic("head").check(signal_mv)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [("24 * beats", "28 * beats", r"head, call 0: features\[81\]"), ("<= RUN_SLOWER", "<= 28", "classifier, call")],
)
def test_a_changed_constant_is_noticed_and_named(old, new, words):
    port = replace(shipped(RATE_HZ))
    assert old in port.files["ecgedge.c"]
    port.files["ecgedge.c"] = port.files["ecgedge.c"].replace(old, new)
    with pytest.raises(AssertionError, match=words):
        port.check(part("af", 60, 0))
