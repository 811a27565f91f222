"""Text as people, regions and spreadsheets save it reads the same as a clean file."""

import numpy as np
import pytest
from formats import ENGLISH, FORMATS, NAME, SIGNAL_UV, TIMES_MS, apple_text, table
from hypothesis import given
from hypothesis import strategies as st

import ecgedge

SAVED = st.fixed_dictionaries(
    {
        "newline": st.sampled_from(["\n", "\r\n", "\r"]),
        "bom": st.booleans(),
        "title": st.sampled_from(["", "My ECG\n", "Export 2026-03-01\n\n", "\n\n"]),
        "blank_every": st.sampled_from([1, 7, 10**9]),
        "ending": st.sampled_from(["", "\n", "\n\n\n"]),
    }
)


@pytest.fixture(scope="module")
def read_text(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "ecg.csv"

    def read(text, saved=None, **options):
        if saved:
            lines = [
                line + "\n" * (index % saved["blank_every"] == 0) for index, line in enumerate(text.splitlines(), 1)
            ]
            text = "\ufeff" * saved["bom"] + saved["title"] + "\n".join(lines).rstrip("\n") + saved["ending"]
            text = text.replace("\n", saved["newline"])
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        recording = ecgedge.read(path, **options)[0]
        return recording, recording.signal

    return read


@given(
    saved=SAVED,
    separator=st.sampled_from([",", ";", "\t", " ", ", ", "|"]),
    decimal_comma=st.booleans(),
    quoted=st.booleans(),
    time=st.sampled_from([("time_s", 1, 4), ("Time[ms]", 1e3, 0), ("TIMESTAMP", 1e6, 0), ("t", 1, 6)]),
    value=st.sampled_from([("ecg_uV", 1), ("ECG(µV)", 1), ("Lead_I[mV]", 1e-3), ("VOLTAGE_MV", 1e-3)]),
    rate_hz=st.sampled_from([125, 130.04, 256, 360, 512, 700, 2000]),
    extra=st.booleans(),
    reverse=st.booleans(),
)
def test_plain_tables(read_text, saved, separator, decimal_comma, quoted, time, value, rate_hz, extra, reverse):
    values_uv = SIGNAL_UV[:3000] + 0.5
    columns = {
        time[0]: np.round(np.arange(3000) / rate_hz * time[1], time[2]),
        value[0]: np.round(values_uv * value[1], 4),
    }
    columns |= {"index": np.arange(3000), "note": ["ok"] * 3000} if extra else {}
    cells = [
        [name, *(str(cell).replace(".", ",") if decimal_comma else cell for cell in columns[name])] for name in columns
    ]
    if quoted or (decimal_comma and "," in separator):
        cells = [[f'"{cell}"' for cell in column] for column in cells]
    recording, signal = read_text(table([], *(cells[::-1] if reverse else cells), separator=separator), saved)
    assert recording.rate_hz == pytest.approx(rate_hz, rel=1e-3)
    np.testing.assert_allclose(signal, values_uv / 1000, atol=1e-6)


@given(saved=SAVED, decimal=st.sampled_from(".,"), header=st.sampled_from([[], ["ECG"], ["my heart"]]))
def test_a_single_column(read_text, saved, decimal, header):
    values_uv = SIGNAL_UV[:2000] + 0.25
    text = table(header, [str(value).replace(".", decimal) for value in values_uv])
    np.testing.assert_allclose(read_text(text, saved, rate_hz=250, unit="uV")[1], values_uv / 1000, atol=1e-6)


@given(
    saved=SAVED,
    keys=st.sampled_from([ENGLISH, "|".join("甲乙丙丁戊己庚辛壬癸"), ENGLISH.upper()]),
    hertz=st.sampled_from([" hertz", "\u00a0Hertz", "ヘルツ", " герц"]),
    form=st.sampled_from(["{}.{}", "{},{}", '"{},{}"', "{};{}", '"{}","{}"', "{}.{},"]),
    minus=st.sampled_from("-−"),
    bare_name=st.booleans(),
)
def test_apple_in_any_language_and_region(read_text, saved, keys, hertz, form, minus, bare_name):
    values = [form.format(value, 25).replace("-", minus) for value in SIGNAL_UV]
    rate = form.rstrip(",").format(250, f"25{hertz}")
    text = apple_text(values, keys, rate, "Ritmo sinusale").replace(f",{NAME}", "" if bare_name else f",{NAME}")
    recording, signal = read_text(text, saved)
    assert recording.rate_hz == 250.25
    assert recording.device_verdict == "Ritmo sinusale"
    assert recording.lead == "I"
    assert recording.start_time.isoformat() == "2026-03-01T09:30:00+01:00"
    np.testing.assert_allclose(signal, (SIGNAL_UV + np.where(SIGNAL_UV < 0, -0.25, 0.25)) / 1000, atol=1e-6)


@pytest.fixture(scope="module")
def contents(tmp_path_factory):
    names = set(FORMATS) - {"wfdb", "apple_zip"}
    return {name: FORMATS[name][0](tmp_path_factory.mktemp(name)).read_bytes() for name in names}


@given(saved=SAVED)
@pytest.mark.parametrize(
    "name", ["samsung", "withings", "fitbit_takeout", "polar_ecg_logger", "movesense_logger", "opensignals"]
)
def test_device_tables(read_text, contents, name, saved):
    recording, signal = read_text(contents[name].decode("utf-8-sig"), saved)
    assert recording.rate_hz == pytest.approx(250)
    np.testing.assert_allclose(signal, SIGNAL_UV / 1000, atol=4e-4)


@given(
    edits=st.lists(st.tuples(st.integers(0, 1200), st.integers(0, 30), st.binary(max_size=6)), min_size=1, max_size=4)
)
@pytest.mark.parametrize("name", sorted(set(FORMATS) - {"wfdb", "apple_zip"}))
def test_damage_gives_a_signal_or_an_input_error(read_text, contents, name, edits):
    content = bytearray(contents[name])
    for at, length, new in edits:
        content[at : at + (length if length % 2 else len(new))] = new
    try:
        _, signal = read_text(bytes(content), **FORMATS[name][1])
    except ecgedge.InputError as error:
        assert str(error).startswith("Cannot read")
    else:
        assert signal.dtype == np.float32
        assert signal.ndim == 1


@given(start=st.integers(100, 6000), length=st.integers(2, 1000))
def test_a_jump_in_time_is_a_gap(read_text, start, length):
    kept = np.ones(len(SIGNAL_UV), bool)
    kept[start : start + length] = False
    recording, signal = read_text(table(["ms,uV"], TIMES_MS[kept], SIGNAL_UV[kept]))
    assert recording.rate_hz == 250
    np.testing.assert_allclose(signal, np.where(kept, SIGNAL_UV / 1000, np.nan), atol=1e-6)


CLOCK = np.datetime64("2026-03-01T23:59:50") + TIMES_MS.astype("timedelta64[ms]")


@pytest.mark.parametrize(
    "text",
    [
        table(["time,uV"], CLOCK, SIGNAL_UV),
        table(
            ["'Elapsed time','ECG'", "'hh:mm:ss.mmm','uV'"], [f"'0:{ms / 1000:06.3f}'" for ms in TIMES_MS], SIGNAL_UV
        ),
        table(["time_ms,uV"], TIMES_MS // 200 * 200, SIGNAL_UV),
        table(["time_ms,uV"], TIMES_MS // 80 * 80 + TIMES_MS % 80 / 400, SIGNAL_UV),
        table(["Subject,7", "Visit,2", "time_ms,uV"], TIMES_MS, SIGNAL_UV) + ",\n,\n",
        table(["# time_ms uV"], TIMES_MS, SIGNAL_UV, separator="   "),
    ],
    ids=["clock", "physionet_csv", "packets", "bursts", "preamble", "savetxt"],
)
def test_time_columns(read_text, text):
    recording, signal = read_text(text)
    assert recording.rate_hz == pytest.approx(250, rel=3e-3)
    np.testing.assert_allclose(signal, SIGNAL_UV / 1000, atol=1e-6)


def test_samples_on_one_line(read_text):
    signal = read_text(",".join(map(str, SIGNAL_UV / 1000)), rate_hz=250, unit="mV")[1]
    np.testing.assert_allclose(signal, SIGNAL_UV / 1000, atol=1e-6)


@pytest.mark.parametrize("missing", [3000, len(SIGNAL_UV)])
def test_a_column_may_begin_with_a_long_gap(read_text, missing):
    values_mv = np.where(np.arange(len(SIGNAL_UV)) < missing, np.nan, SIGNAL_UV / 1000)
    np.testing.assert_allclose(read_text(table([], values_mv), rate_hz=250, unit="mV")[1], values_mv, atol=1e-6)


def test_empty_cells_are_gaps_and_an_index_is_not_a_clock(read_text):
    text = table(["sample,mV"], range(100), [index % 7 if index % 10 else "" for index in range(1, 101)])
    assert np.isnan(read_text(text, rate_hz=250)[1]).nonzero()[0].tolist() == list(range(9, 100, 10))
    with pytest.raises(ecgedge.InputError, match="--rate"):
        read_text(text)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (table([], SIGNAL_UV + 2000, SIGNAL_UV + 500), "one number or two"),
        (table(["a,b"], SIGNAL_UV, -SIGNAL_UV), "--lead"),
        (table(["ms;uV"], [f"{ms:,}" for ms in TIMES_MS], SIGNAL_UV, separator=";"), "thousands"),
        (table(["ms,uV"], TIMES_MS % 20000, SIGNAL_UV), "jump back"),
        (table(["ms,uV"], TIMES_MS + 10**12 * (TIMES_MS > 9000), SIGNAL_UV), "7 days"),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_what_is_ambiguous_is_not_guessed(read_text, text, words):
    with pytest.raises(ecgedge.InputError, match=words):
        read_text(text, rate_hz=250, unit="uV")
