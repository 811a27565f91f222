"""`bench` on the emulated cores."""

import pytest
from helpers import qemu


def test_a_real_recording_fits_the_budget(cli, real):
    """Instructions are counted, not timed, so this is the same on any machine."""
    file = real / "wearables" / "real" / "apple_en_comma_inconclusive.csv"
    outcome = cli(
        "bench", "--target", "cortex-m4", "--file", file, "--max-flash", 112_000, "--max-ram", 16_000, "--json"
    )
    (cost,) = outcome.lines
    assert outcome.status == 0, outcome.err
    assert cost["instructions_per_signal_second"] <= 750_000
    assert sum(cost["stages"].values()) == pytest.approx(cost["instructions_per_signal_second"], rel=0.02)
    assert cost["layers"]["trunk 0"]["calls"] == 30


@qemu
def test_bench_prints_its_estimates_and_fails_over_a_limit(cli):
    outcome = cli("bench", "--target", "cortex-m55", "--clock-mhz", 96, "--max-flash", "10K", "--max-ram", "1000 KB")
    assert outcome.status == 1, outcome.err
    assert outcome.err.count("\n") == 1
    assert "over --max-flash 10,240" in outcome.err
    for words in ("synthetic", "Estimated", "not cycles", "96 MHz", "trunk 1"):
        assert words in outcome.out


def test_missing_tools_say_how_to_install_them(cli, monkeypatch):
    monkeypatch.setattr("shutil.which", lambda _: None)
    assert "apt install qemu-system-arm" in cli("bench", "--target", "cortex-m55").err
    monkeypatch.setattr("ecgedge.extras.find_spec", lambda _: None)
    outcome = cli("bench", "--target", "cortex-m4", "--rate", 333)
    assert outcome.status == 2, outcome.err
    assert '".[firmware]"' in outcome.err
