import os
import re
import shutil

import neurokit2
import numpy as np
import pytest
from helpers import EXAMPLE, ecg, troubled
from matplotlib import image
from playwright.sync_api import sync_playwright

import ecgedge

HOSTILE = '<img src=x onerror="document.title=1"> $\\frac$ & {{7*7}}'
PX_PER_MM = 96 / 25.4


@pytest.fixture(scope="module")
def browser():
    program = os.environ.get("ECGEDGE_TEST_BROWSER") or shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        pytest.skip("there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])


@pytest.fixture
def opened(browser):
    def open_page(path, width=1200):
        page, troubles = browser.new_page(viewport={"width": width, "height": 800}, offline=True), []
        page.on("console", lambda message: troubles.append(message.text))
        page.on("request", lambda request: request.url.startswith(("file:", "data:")) or troubles.append(request.url))
        page.goto(path.as_uri())
        assert troubles == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        return page

    return open_page


def watch_file(path, said="Sinus Rhythm", day=1):
    text = re.sub(r"Classification,.*", lambda _: f"Classification,{said}", EXAMPLE.read_text(encoding="utf-8"))
    text = re.sub(r"Recorded Date,\S*", f"Recorded Date,2026-03-{day:02}", text)
    text = re.sub(r"Date of Birth,.*", "Date of Birth,1961-02-03", re.sub(r"Name,.*", "Name,Jane Roe", text))
    for words in ("Jane Roe", "1961", "2026-03"):
        assert words in text
    path.write_text(text, encoding="utf-8")
    return path


@pytest.mark.parametrize("width", [1200, 360])
def test_the_page_in_a_browser(cli, opened, tmp_path, width):
    assert cli("report", watch_file(tmp_path / "Jane Roe.csv", HOSTILE), "--out", tmp_path / "a.html").status == 0
    page = opened(tmp_path / "a.html", width)
    text = page.inner_text("body")
    for words in ("Other rhythm", "73 bpm", HOSTILE, "Poincaré", "Median normal beat"):
        assert words in text
    assert text.count("not a medical device") == 1
    assert page.locator("img, script").count() == 0
    assert not any(secret in page.content() for secret in ("Roe", "1961"))
    assert page.locator("svg:visible").count() == 4
    labels = page.locator(".paper text").filter(has_text=re.compile("^[NSV]$"))
    (recording,) = ecgedge.read(EXAMPLE)
    result = ecgedge.analyze(recording.signal, recording.rate_hz)
    assert labels.all_text_contents() == result.beat_labels.tolist()
    first, eighth = (labels.nth(number).bounding_box()["x"] for number in (0, 7))
    assert (eighth - first) / PX_PER_MM == pytest.approx(25 * (result.beat_times[7] - result.beat_times[0]), abs=0.3)
    assert len(re.findall(rb"/Type /Page\b", page.pdf(prefer_css_page_size=True))) == 2


def test_the_paper_has_ten_millimetres_to_a_millivolt():
    signal = np.sin(2 * np.pi * 5 * np.arange(5000) / 500)
    figure = ecgedge.Result(ecgedge.analyze(ecg(10, 500)[0], 500).events, signal, 500).plot()
    line = figure.axes[0].lines[-1]
    millimetres = line.get_transform().transform(line.get_xydata()[500:2000]) / figure.dpi * 25.4
    assert np.ptp(millimetres[:, 1]) == pytest.approx(20, abs=0.5)
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_a_day_is_an_overview_and_strips_in_under_5_mb(cli, opened, tmp_path):
    np.save(tmp_path / "day.npy", np.tile(troubled(128), 576))
    assert (
        cli("report", tmp_path / "day.npy", "--rate", 128, "--unit", "mV", "--out", tmp_path / "day.html").status == 0
    )
    assert (tmp_path / "day.html").stat().st_size < 5e6
    titles = " ".join(opened(tmp_path / "day.html", 360).locator("h3").all_inner_texts())
    for words in ("AF episode", "Gap", "Ventricular beat", "Fastest", "Slowest"):
        assert words in titles


def test_a_folder_is_a_history_and_a_bad_file_stops_nothing(cli, opened, tmp_path):
    (folder := tmp_path / "Roe").mkdir()
    for day in range(1, 15):
        watch_file(folder / f"ecg_{day}.csv", HOSTILE if day == 3 else "Sinus Rhythm", day)
    (folder / "ecg_15 Roe.csv").write_text("nothing")
    outcome = cli("report", folder, "--out", tmp_path / "all.html", "--json")
    assert outcome.status == 2, outcome.err
    assert outcome.lines[0]["recordings"] == 14
    assert "Recording 14: Cannot read" in outcome.err
    page = opened(tmp_path / "all.html", 360)
    assert page.locator(".list tbody tr").count() == 14
    assert page.locator("article").count() == 12
    assert "Roe" not in page.content()
    assert page.locator("img").count() == 0
    page.locator(".list a").first.click()
    assert "2026-03-14" in page.locator("article:target").inner_text()


@pytest.mark.parametrize("kind", ["noise", "flat", "missing", "short"])
def test_an_unreadable_recording_shows_no_beats_and_no_rate(cli, tmp_path, kind):
    signals = {"noise": np.random.default_rng(0).normal(0, 0.4, 15000), "flat": np.zeros(15000), "short": ecg(0.5)[0]}
    np.save(tmp_path / "bad.npy", signals.get(kind, np.full(15000, np.nan)))
    assert cli("report", tmp_path / "bad.npy", "--rate", 500, "--unit", "mV", "--out", tmp_path / "a.html").status == 0
    page = (tmp_path / "a.html").read_text()
    assert "<strong>Unreadable" in page
    assert not re.search(r">[NSV]</text>|\d bpm|Poincaré", page)


def test_pictures_and_mistakes(cli, tmp_path):
    file = watch_file(tmp_path / "ecg.csv", HOSTILE)
    assert [cli("report", file, "--out", tmp_path / "new" / name).status for name in ("a.PNG", "a.pdf")] == [0, 0]
    assert image.imread(tmp_path / "new" / "a.PNG").shape[1] > 1500
    assert (tmp_path / "new" / "a.pdf").read_bytes().startswith(b"%PDF")
    (tmp_path / "kept.html").write_text("mine")
    for arguments, words in {
        (file, "--out", tmp_path / "a.docx"): "must end in",
        (file, "--out", tmp_path / "a.png", "--start", 99): "no signal from 99 s",
        (tmp_path / "none.csv", "--out", tmp_path / "kept.html"): "Cannot read",
    }.items():
        outcome = cli("report", *arguments)
        assert outcome.status == 2, outcome.err
        assert words in outcome.err
    assert (tmp_path / "kept.html").read_text() == "mine"


def test_results_go_into_pandas_and_neurokit2():
    result = ecgedge.analyze(ecg(120, ectopics={9: "V", 50: "S"})[0], 512)
    beats = result.to_pandas()
    assert beats["t"].tolist() == result.beat_times.tolist()
    assert beats["rr_ms"].isna().sum() == 1
    assert result.to_pandas("windows")["probabilities_af"].between(0, 1).all()
    assert result.to_pandas("summary").at[0, "beats_V"] == 1
    assert list(result.to_pandas("gaps")) == ["start", "end"]
    normal = neurokit2.hrv_time(result.nn_intervals).iloc[0]
    assert (normal["HRV_SDNN"], normal["HRV_RMSSD"]) == pytest.approx(
        (result.summary.sdnn_ms, result.summary.rmssd_ms), abs=0.5
    )
    every = neurokit2.hrv_time(result.r_peaks, sampling_rate=result.rate_hz).iloc[0]
    assert every["HRV_MeanNN"] == pytest.approx(beats["rr_ms"].mean(), abs=0.1)
