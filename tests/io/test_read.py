"""The contract that every reader keeps, and what `read` refuses."""

import zipfile

import numpy as np
import pytest
from formats import BORN, FORMATS, NAME, RATE_HZ, SIGNAL_UV, apple_text, apple_zip

import ecgedge

FLAGS = {"rate_hz": "--rate", "unit": "--unit", "gain": "--gain"}


@pytest.fixture(params=FORMATS)
def written(request, tmp_path):
    write, options = FORMATS[request.param]
    return write(tmp_path), options


def test_every_format_gives_lead_one_in_millivolts(written):
    (recording,) = ecgedge.read(written[0], **written[1])
    assert recording.rate_hz == pytest.approx(RATE_HZ, rel=1e-6)
    assert recording.signal.dtype == np.float32
    np.testing.assert_allclose(recording.signal, SIGNAL_UV / 1000, atol=4e-4)
    for _ in range(2):
        np.testing.assert_array_equal(np.concatenate(list(recording.blocks())), recording.signal)
    assert recording.lead in ("I", "chest strap", None)
    assert NAME not in repr(recording)


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_every_format_streams_and_names_nobody(cli, written, flags):
    path, options = written
    outcome = cli("stream", path, *flags, *(word for key in options for word in (FLAGS[key], options[key])))
    assert outcome.status == 0, outcome.err
    assert outcome.err == ""
    assert "normal" in outcome.out.lower()
    assert not any(secret in outcome.out for secret in (*NAME.split(), f" {BORN}", f"{BORN}-", f"_{BORN}"))


def test_a_cut_off_file_is_an_error_or_a_shorter_signal(written):
    """Only formats that are just rows of numbers cannot tell that they were cut."""
    path, options = written
    content = path.read_bytes()
    for size in (0, 5, 40, 300, len(content) // 3, len(content) // 2 + 1):
        path.write_bytes(content[:size])
        try:
            (recording,) = ecgedge.read(path, **options)
            signal = recording.signal[:-1]
        except ecgedge.InputError:
            continue
        assert path.suffix in (".csv", ".txt")
        np.testing.assert_allclose(signal, SIGNAL_UV[: len(signal)] / 1000, atol=4e-4)


@pytest.mark.parametrize("name", ["kardia", "edf", "wfdb", "fhir", "plain"])
def test_another_lead_can_be_picked_and_is_named(cli, tmp_path, name):
    path = FORMATS[name][0](tmp_path)
    (recording,) = ecgedge.read(path, lead="ii")
    assert recording.lead == "II"
    np.testing.assert_allclose(recording.signal, -SIGNAL_UV / 1000, atol=4e-4)
    assert "II, not Lead I" in cli("stream", path, "--lead", "II").out
    with pytest.raises(ecgedge.InputError, match=r"no lead 'V9'.*II"):
        ecgedge.read(path, lead="V9")


def test_an_export_gives_its_recordings_in_order_zipped_or_not(cli, tmp_path):
    names = ["ecg_2026-03-01.csv", "ecg_2026-03-01_2.csv", "ecg_2026-03-01_10.csv", "renamed.csv"]
    path = apple_zip(tmp_path, names[::-1])
    zipfile.ZipFile(path).extractall(tmp_path / "unzipped")
    (tmp_path / "downloads").mkdir()
    path = path.rename(tmp_path / "downloads" / path.name)
    for each in (path, path.parent, tmp_path / "unzipped"):
        assert [recording.device_verdict for recording in ecgedge.read(each)] == names
    for choice in ("2", "ecg_2026-03-01_10"):
        starts = [
            line for line in cli("stream", path, "--recording", choice, "--json").lines if line["type"] == "start"
        ]
        assert [(start["recording"], start["device_verdict"]) for start in starts] == [(2, names[2])]
    assert "0 to 3" in cli("stream", path, "--recording", "9").err


def test_only_the_ecg_members_of_an_archive_are_opened(tmp_path, monkeypatch):
    path, opened, original = apple_zip(tmp_path), set(), zipfile.ZipFile.open
    monkeypatch.setattr(zipfile.ZipFile, "open", lambda self, name: (opened.add(name), original(self, name))[1])
    assert len(ecgedge.read(path)[0].signal) == len(SIGNAL_UV)
    assert opened == {"apple_health_export/Elektrokardiogramme/ecg_2026-03-01.csv"}


@pytest.mark.parametrize(
    "bad", ["", "PK\x03\x04 cut off", apple_text()[:90], apple_text([]), apple_text([1, "oops", 3])]
)
def test_one_bad_recording_fails_the_run_but_not_the_others(cli, tmp_path, bad):
    for day, text in enumerate((apple_text(), bad, apple_text())):
        (tmp_path / f"ecg_2026-03-0{day}.csv").write_text(text, encoding="utf-8")
    outcome = cli("stream", tmp_path, "--json")
    assert outcome.status == 2, outcome.err
    assert "ecg_2026-03-01.csv" in outcome.err
    assert [line["type"] for line in outcome.lines].count("summary") == 2
    with pytest.raises(ecgedge.InputError):
        [recording.signal for recording in ecgedge.read(tmp_path)]


COLUMN = "\n".join(map(str, SIGNAL_UV)).encode()


@pytest.mark.parametrize(
    ("content", "flags", "words"),
    [
        (b"", [], "empty"),
        (b"%PDF-1.7\n", [], "Export All Health Data"),
        (b"\x89PNG\r\n\x1a\n", [], "picture"),
        (b"\xff\xd8\xff\xe0", [], "picture"),
        (b"<?xml version='1.0'?><HealthData>", [], "export.zip"),
        (b"PK\x03\x04 and no more", [], "cut off"),
        (b"PK\x05\x06" + bytes(18), [], "no ECG recordings"),
        (bytes(range(256)), [], "binary"),
        ("1\n2\n".encode("utf-16"), [], "UTF-8"),
        (b"Dear diary,\nnothing today.\n", [], "no columns of numbers"),
        (b'{"steps": 4000}', [], "not a FHIR"),
        (b'{"ecgReadings": [], "pagination": {}}', [], "no ECG recordings"),
        (b"date,type,frequency,duration,wearposition,signal\n", [], "no ECG recordings"),
        (apple_text(SIGNAL_UV[:999] + 0.125).encode()[:-3], [], "cut off"),
        (apple_text([]).encode(), [], "no samples"),
        (apple_text([1, 2, "x"]).encode(), [], "line 16"),
        (apple_text().encode(), ["--rate", "500"], "rate of 250 Hz"),
        (apple_text(rate="25 hertz").encode(), [], "90 to 20,000"),
        (COLUMN, [], "pass --rate HZ and --unit"),
        (COLUMN, ["--unit", "uV"], "pass --rate HZ."),
        (COLUMN, ["--rate", "250"], "pass --unit"),
        (COLUMN, ["--rate", "250", "--unit", "mV"], "unit is likely wrong"),
        (COLUMN, ["--rate", "250", "--unit", "amp"], "no unit 'amp'"),
        (COLUMN, ["--rate", "250", "--gain", "0"], "--gain"),
        (COLUMN + b"\nend of file\n", ["--rate", "250", "--unit", "uV"], "row 7501"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_is_named_in_one_line_with_status_two(cli, tmp_path, content, flags, words):
    (tmp_path / "file").write_bytes(content)
    outcome = cli("stream", tmp_path / "file", "--json", *flags)
    assert outcome.status == 2, outcome.err
    assert outcome.out == ""
    assert outcome.err.count("\n") == 1
    assert words in outcome.err


@pytest.mark.parametrize("name", ["edf", "bdf", "wfdb", "npy", "plain", "opensignals"])
def test_the_size_of_a_block_changes_nothing(tmp_path, monkeypatch, name):
    path, options = FORMATS[name][0](tmp_path), FORMATS[name][1]
    whole = ecgedge.read(path, **options)[0].signal
    for constant in ("edf._BLOCK_BYTES", "physionet._BLOCK", "npy.BLOCK", "columns.BLOCK"):
        monkeypatch.setattr(f"ecgedge.io.{constant}", 1111)
    blocks = list(ecgedge.read(path, **options)[0].blocks())
    assert len(blocks) > 5
    np.testing.assert_array_equal(np.concatenate(blocks), whole)


def test_a_missing_file_is_an_input_error(tmp_path):
    with pytest.raises(ecgedge.InputError, match=r"(?i)no such file"):
        ecgedge.read(tmp_path / "nothing.csv")


def test_an_oversized_member_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr("ecgedge.io.source.WHOLE_FILE_BYTES", 1000)
    with pytest.raises(ecgedge.InputError, match="over the limit"):
        next(ecgedge.read(apple_zip(tmp_path))[0].blocks())


def test_an_object_array_is_not_unpickled(tmp_path):
    np.save(tmp_path / "ecg.npy", np.array([{}, {}]))
    with pytest.raises(ecgedge.InputError, match="Python objects"):
        ecgedge.read(tmp_path / "ecg.npy", rate_hz=250, unit="mV")
