"""A second, plain implementation from an export's pipeline.md and manifest alone gives its test vectors."""

import json
from math import trunc

import numpy as np
import pytest
from scipy import ndimage, signal

from ecgedge.export import writer


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    writer.export(None, "tflite", folder)
    return Port(*(json.loads((folder / name).read_text()) for name in ("manifest.json", "vectors.json")))


class Port:
    def __init__(self, manifest, vectors):
        self.manifest, self.calls, self.stream = manifest, vectors["models"], vectors["stream"]
        filters, rate_hz = manifest["pipeline"]["filters"], self.stream["rate_hz"]
        raw = np.array(self.stream["signal_uv"], float)
        low = signal.sosfilt(signal.cheby2(6, 45, 48, fs=rate_hz, output="sos"), raw - raw[0])
        resampled = np.append(low[:: rate_hz // 128], np.full(400, low[-1]))
        ecg = signal.lfilter(x=resampled, **filters["ecg_highpass"])
        qrs = signal.lfilter(x=ecg, **filters["qrs_highpass"])
        self.count = len(resampled) - 400
        # Negative indices wrap to the zeros at the end, which stand for the time before the start.
        self.ecg, self.qrs = (np.append(np.rint(band), np.zeros(256)).astype(int) for band in (ecg, qrs))

    def level(self, position):
        second = position // 128
        peaks = sorted(np.abs(self.qrs[128 * s : 128 * s + 128]).max() for s in range(max(second - 11, 0), second + 1))
        return max(peaks[::-1][3 * len(peaks) // 8], 8)

    def compand(self, values, position):
        gain = trunc(256 * 4096 / self.level(position))
        index = np.trunc(values * gain / 4096).astype(int).clip(-2048, 2048)
        return np.array(self.manifest["tables"]["compand"]["values"])[index + 2048]

    def log(self, interval):
        return self.manifest["tables"]["log_interval"]["values"][min(interval // 8, 1023)]

    def candidates(self):
        size = np.abs(np.roll(self.qrs, 256)).astype(float)
        smooth = ndimage.uniform_filter1d(np.abs(np.gradient(size)), 13)
        regions, _ = ndimage.label(smooth > 1.1500001 * ndimage.uniform_filter1d(smooth, 77))
        for (region,) in ndimage.find_objects(regions):
            peaks, found = signal.find_peaks(size[region.start - 1 : region.stop - 1], prominence=0)
            if len(peaks) and 8 <= (p := region.start - 257 + peaks[found["prominences"].argmax()]) < self.count:
                yield p

    def scored(self):
        """Each candidate with the detector's score, and what the referee is given for the doubtful ones."""
        found = list(zip(self.candidates(), map(score_of, self.calls["detector"]), strict=True))
        return found, {p: self.referee_input(p, score, winners(found)) for p, score in found if abs(score) < 64}

    def referee_input(self, p, score, winning):
        anchors = [(a, min(weight, 80)) for a, weight in winning if 26 <= p - a < 1536][::-1][:9]
        weights, since = [weight for _, weight in anchors], [p - a for a, _ in anchors]
        total = sum(
            (weight * self.compand(self.qrs[np.arange(a - 8, a + 9)], a) for a, weight in anchors), np.zeros(17)
        )
        shape, wave = (
            np.trunc(total / max(sum(weights), 1)).astype(int),
            self.compand(self.qrs[np.arange(p - 157, p + 158)], p),
        )
        w = {k: wave[k + 149 : k + 166] for k in range(-149, 150)}
        match = {k: 254 * (w[k] @ shape) // (w[k] @ w[k] + shape @ shape + 1) for k in w}
        usual = upper_median(np.diff(since), 100)

        def best(first, stop):
            return max((match[k] for k in range(first, stop) if k in match), default=0)

        def off(samples):
            return self.log(16 * samples) - self.log(16 * usual)

        due = [times * usual - [*since, 0][0] for times in (1, 2)]
        features = [2 * score, best(-2, 3), *(best(d - usual // 10, d + usual // 10 + 1) for d in due)]
        features += [np.abs(w[0] - shape).sum() // 8, abs(w[0][8]), abs(shape[8]), np.abs(wave).sum() // 128]
        features += [
            *[*map(off, since), 0, 0, 0][:3],
            -off(100),
            4 * upper_median([abs(off(d)) for d in np.diff(since)], 0),
        ]
        features += [*[*weights, 0, 0][:2], mean(weights, 0), 8 * len(anchors), [*since, 0][0] // 2]
        bins = [best((2 * j - 21) * usual // 16, (2 * j - 19) * usual // 16) for j in range(21)]
        return {"signal": bins, "features": np.clip(features, -127, 127).tolist()}

    def beats(self):
        (found, doubtful), votes, beats = self.scored(), [], []
        final = dict(found) | dict(zip(doubtful, map(score_of, self.calls["referee"]), strict=True))
        for p, score in winners(final.items()):
            near = centre(self.ecg[np.arange(p - 16, p + 17)])
            up, down = near[8:25].max(), -near[8:25].min()
            votes.append(trunc(64 * (up - down) / max(abs(up) + abs(down), 1)))
            polarity = np.sign(sum(votes[-33:]) or self.qrs[p])
            near *= -polarity if votes[-1] * polarity < -21 else polarity
            top = 8 + near[8:25].argmax()
            left, middle, right = near[top - 1 : top + 2]
            r = p + top - 16
            peak = 16 * r + np.clip(trunc(8 * (right - left) / max(2 * middle - left - right, 1)), -8, 7)
            log = self.log(peak - beats[-1]["peak"]) if beats else 0
            waveform = self.compand(centre(self.ecg[np.arange(r - 44, r + 52)]), p)
            beats.append({"p": p, "score": score, "polarity": polarity, "peak": peak, "log": log, "waveform": waveform})
        return beats

    def described(self):
        beats, rest, wait = self.beats(), self.log(1600), self.log(2560)
        for n, beat in enumerate(beats):
            before, after, log, waveform = beats[:n][::-1], beats[n + 1 : n + 2], beat["log"], beat["waveform"]
            earlier = beat["earlier"] = ([each["log"] for each in before] + [0] * 3)[:3]
            beat["paired"] = bool(log and earlier[0])
            beat["change"] = min(abs(log - earlier[0]), 32) * beat["paired"]
            beat["steady"] = beat["paired"] and beat["change"] <= 4
            arrived = bool(after) and after[0]["p"] - beat["p"] <= 160
            guess = log or (after[0]["log"] if arrived else rest)
            recent, long = (mean([each["log"] for each in before[:k] if each["log"]], guess) for k in (8, 48))
            usual, this = mean([each["log"] for each in before[:48] if each["steady"]], long), log or recent
            following = after[0]["log"] if arrived else recent if beat["p"] + 160 > self.count else max(recent, wait)
            beat["weight"], beat["recent"] = 8 if this > recent - 8 else 1, recent
            short, lasting = (template(waveform, before[:k]) for k in (16, 144 + n % 16))
            beat["mismatch"] = distance(waveform, short)
            logs, beat["p_mismatch"] = [each["log"] for each in before] + [0] * 34, p_size(waveform - short)
            beat["least"] = min(16, *(abs(log - each) for each in logs[:4])) * beat["paired"]
            keys = ("change", "steady", "paired", "mismatch", "p_mismatch", "least")
            total = {key: sum(each[key] for each in before[:16]) for key in keys}
            pairs, seen = max(total["paired"], 1), len(before[:16])
            features = [2 * (this - recent), 2 * (this - long), 2 * (this - usual), 2 * (following - recent)]
            features += [32 * (not arrived), *(2 * (each - recent) * bool(each) for each in earlier)]
            features += [this - rest, recent - rest, 4 * total["change"] // pairs, 64 * total["steady"] // pairs]
            features += [4 * seen, beat["mismatch"], distance(waveform, lasting), total["mismatch"] // max(seen, 1)]
            features += [distance(waveform, before[0]["waveform"]) if log else 0]
            features += [distance(waveform, after[0]["waveform"]) if arrived else 0, 32 * bool(log)]
            longer = [0, *(2 * (each - this) * bool(each) for each in logs)]
            run = next((k for k in range(1, 33) if longer[k] > 24), 0)
            features += [max(longer[1:9]), min(longer[1:9]), 4 * run, *(longer[run - 1 : run + 3] if run else [0] * 4)]
            features += [beat["p_mismatch"], p_size(waveform - lasting), total["p_mismatch"] // max(seen, 1)]
            features += [p_size(waveform - before[0]["waveform"]) if log else 0]
            features += [
                p_size(waveform - after[0]["waveform"]) if arrived else 0,
                *map(p_size, (waveform, short, lasting)),
            ]
            features += [64 * sum(each["steady"] for each in before[:48]) // max(np.count_nonzero(logs[:48]), 1)]
            features += [12 * total["least"] // pairs]
            channels = np.column_stack((waveform, short, lasting)) * beat["polarity"]
            beat["inputs"] = {"signal": channels.ravel().tolist(), "features": np.clip(features, -127, 127).tolist()}
        return beats


def score_of(call):
    return np.diff(call["outputs"]["logits"])[0]


def winners(found):
    return [(p, s) for p, s in found if s > 0 and not any(abs(q - p) < 26 and (t, -q) > (s, -p) for q, t in found)]


def upper_median(values, default):
    return sorted(values)[len(values) // 2] if len(values) else default


def p_size(wave):
    return np.abs(wave[13:38] - wave[10:35]).sum() // 4


def centre(values):
    return values - trunc(values.mean())


def mean(values, default):
    return sum(values) // len(values) if values else default


def distance(first, second):
    return np.abs(first - second)[32:64].sum() // 16


def template(waveform, before):
    total = waveform + sum(each["weight"] * each["waveform"] for each in before)
    return np.trunc(total / (1 + sum(each["weight"] for each in before))).astype(int)


def test_conditioning(port):
    assert port.ecg[: port.count].tolist() == port.stream["ecg_uv"]
    assert port.qrs[: port.count].tolist() == port.stream["qrs_uv"]


def test_detector_input(port):
    segments = [port.compand(np.sign(port.qrs[p]) * port.qrs[np.arange(p - 128, p + 64)], p) for p in port.candidates()]
    assert [each.tolist() for each in segments] == [call["inputs"]["signal"] for call in port.calls["detector"]]


def test_referee_input(port):
    assert list(port.scored()[1].values()) == [call["inputs"] for call in port.calls["referee"]]
    assert len(port.calls["referee"]) > 3


def test_classifier_input(port):
    assert [beat["inputs"] for beat in port.described()] == [call["inputs"] for call in port.calls["classifier"]]


def test_trunk_input(port):
    seconds = [port.compand(port.ecg[start : start + 128], start).tolist() for start in range(0, port.count, 128)]
    assert seconds == [call["inputs"]["signal"] for call in port.calls["trunk"]]


def test_head_input(port):
    warmup_s, rest = port.manifest["models"]["trunk"]["warmup_s"], port.log(1600)
    columns = np.array([call["outputs"]["columns"] for call in port.calls["trunk"][warmup_s:]])
    beats, rows, normals = port.described(), [], []
    logits = [call["outputs"]["logits"] for call in port.calls["classifier"]]
    for n, (beat, (normal, s, v)) in enumerate(zip(beats, logits, strict=True)):
        if beat["p"] < 128 * warmup_s:
            continue
        log, three, label = beat["log"], slice(max(n - 2, 0), n + 1), np.argmax(logits[n])
        d = [abs(log - each) * bool(each) for each in beat["earlier"]]
        row = [2 * (log - rest), 2 * (rest - log), 2 * d[0], 6 * d[0], 20 * d[0], 12 * min(d)]
        row += [10 * d[0] * (not np.argmax(logits[three], axis=1).any())]
        row += [4 * d[0] * all(each["score"] > 60 for each in beats[three])]
        row += [3 * (beat["recent"] - log), 3 * (log - beat["recent"]), s - normal + 48, v - normal + 48]
        row += [127 * (label == 1), 127 * (label == 2), 2 * beat["mismatch"], 96 - beat["score"]]
        sure = beat["score"] > 60
        row += [127 * (not sure), 127 * (not log), (port.log(port.level(beat["p"]) // 4 * 8) - 320) // 2]
        row += [beat["p_mismatch"], p_size(beat["waveform"]), 127 * (log > 0 and d[0] <= 3)]
        row += [127 * (sure and s - max(normal, v) > 24), 127 * (sure and v - max(normal, s) > 24), 4 * (d[0] - d[1])]
        rows.append(np.clip(row, 0, 127))
        normals += [beat["waveform"] * beat["polarity"]] * int(label == 0)
    total, mean_beat = sum(normals), port.manifest["pipeline"]["windows"]["mean_beat"]
    means, points = sum(rows) // len(rows), [(total[a] - total[b]) * gain // len(normals) for a, b, gain in mean_beat]
    features = [*means[:18], *np.max(rows, axis=0)[:18], *points, 24 * len(rows) // len(columns), 8 * len(rows)]
    features += [*means[18:], *(sum(rows)[12:14] // 8), np.abs(points[:17]).sum() // 8]
    pooled = [*np.floor(columns.mean(axis=0) + 0.5), *columns.max(axis=0)]
    assert port.calls["head"][-1]["inputs"] == {"signal": pooled, "features": np.clip(features, -127, 127).tolist()}
