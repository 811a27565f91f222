"""One synthetic signal, written as each device writes it. A writer returns the path to read."""

import json
import struct
import zipfile

import edfio
import numpy as np
import wfdb
from helpers import ecg

RATE_HZ = 250
SIGNAL_UV = np.rint(1000 * ecg(30, RATE_HZ)[0]).astype(int)
TIMES_MS = 4 * np.arange(len(SIGNAL_UV))
NAME, BORN = "Secret Wearer", "1961"

ENGLISH = "Name|Date of Birth|Recorded Date|Classification|Symptoms|Software Version|Device|Sample Rate|Lead|Unit"


def apple_text(values=SIGNAL_UV, keys=ENGLISH, rate=f"{RATE_HZ} hertz", verdict="Sinus Rhythm"):
    header = (
        NAME,
        f'"2 Feb {BORN}"',
        "2026-03-01 09:30:00 +0100",
        verdict,
        "",
        "1.90",
        '"Watch6,2"',
        rate,
        "Lead I",
        "µV",
    )
    lines = [f"{key},{value}" for key, value in zip(keys.split("|"), header, strict=True)]
    return "\n".join([*lines[:8], "", "", *lines[8:], "", *map(str, values), ""])


def table(header, *columns, separator=","):
    return "\n".join([*header, *(separator.join(map(str, row)) for row in zip(*columns, strict=True)), ""])


def text_file(name, make):
    def write(folder):
        (folder / name).write_text(make(), encoding="utf-8")
        return folder / name

    return write


def samsung():
    header = [f"\ufeffName,{NAME}", f"Date of birth,{BORN}-02-02", "Sampling rate,250.000 Hz", "Device,Galaxy Watch6"]
    header += ["Created time,2026-03-01 09:30:00", "Classification,Sinus Rhythm", "", "Lead,Lead I", "Unit,mV", ""]
    return table(header, SIGNAL_UV / 1000) + ","


def withings():
    samples = ",".join(map(str, SIGNAL_UV))
    return f'date,type,frequency,duration,wearposition,signal\n2026-03-01T09:30:00+01:00,ECG,250,30,1,"{samples}"\n'


FITBIT_COUNTS = np.rint(SIGNAL_UV * 10.922).astype(int).tolist()


def fitbit_api():
    reading = {"waveformSamples": FITBIT_COUNTS, "samplingFrequencyHz": "250", "scalingFactor": 10922}
    return json.dumps({"ecgReadings": [reading]})


def fitbit_takeout():
    return f"reading_id,waveform_samples\n1,[{' '.join(map(str, FITBIT_COUNTS))}]\n"


def fhir():
    def component(code, values):
        sampled = {"origin": {"value": 5, "unit": "uV"}, "factor": 0.5, "period": 4, "dimensions": 1}
        sampled["data"] = " ".join(map(str, 2 * (values - 5)))
        return {"code": {"coding": [{"code": code}]}, "valueSampledData": sampled}

    components = [component("131330", -SIGNAL_UV), *(component("131329", part) for part in np.split(SIGNAL_UV, 3))]
    patient = {"resourceType": "Patient", "name": [{"text": NAME}], "birthDate": f"{BORN}-02-02"}
    resources = (patient, {"component": components, "resourceType": "Observation"})
    return json.dumps({"resourceType": "Bundle", "entry": [{"resource": resource} for resource in resources]})


def polar_sensor_logger():
    header = ["Phone timestamp;sensor timestamp [ns];timestamp [ms];ecg [uV]"]
    phone = np.datetime64("2026-03-01T09:30") + TIMES_MS.astype("timedelta64[ms]")
    return table(header, phone, 599616164007689699 + TIMES_MS * 10**6, TIMES_MS, SIGNAL_UV, separator=";")


def polar_ecg_logger():
    values = [f"{value / 1000}{',72,830' * (index % 200 == 199)}" for index, value in enumerate(SIGNAL_UV)]
    return table(["time,ecg,hr,rr,marker"], (1772357400000 + TIMES_MS) * 10**6, values)


MOVESENSE_COUNTS = np.rint(SIGNAL_UV / 0.381469726563).astype(int)


def movesense_logger():
    return table([f"{'':80}{'ECG':80}01.03.2609.30.00250 ", "Timestamp,Sample"], TIMES_MS / 900, MOVESENSE_COUNTS)


def movesense_stream():
    packets = enumerate(MOVESENSE_COUNTS.reshape(-1, 10).tolist())
    return json.dumps({"data": [{"ecg": {"Samples": samples, "Timestamp": 40 * index}} for index, samples in packets]})


def opensignals():
    device = {"device": "bitalino", "sampling rate": 250, "sensor": ["EDA", "ECG"], "label": ["A1", "A2"]}
    device |= {"column": ["nSeq", "A1", "A2"], "resolution": [4, 10, 12]}
    header = ["# OpenSignals Text File Format", f"# {json.dumps({'address': device})}", "# EndOfHeader"]
    counts = np.rint((SIGNAL_UV / 3000 + 0.5) * 4096).astype(int)
    return table(header, TIMES_MS // 4 % 16, 0 * counts, counts, [""] * len(counts), separator="\t")


def biosppy():
    return table(["# Simple Text Format", "# Sampling Rate (Hz):= 250.00", "# Labels:= ECG"], 2.0 * SIGNAL_UV)


def kardia(folder):
    blocks = {
        b"fmt ": struct.pack("<BHHBH", 1, RATE_HZ, 500, 0, 0),
        b"what": b"unknown",
        b"ecg2": (-2 * SIGNAL_UV).astype("<i2").tobytes(),
        b"ecg ": (2 * SIGNAL_UV).astype("<i2").tobytes(),
    }
    body = b"".join(key + struct.pack("<I", len(block)) + block + bytes(4) for key, block in blocks.items())
    (folder / "ecg.atc").write_bytes(b"ALIVE\0\0\0\4\0\0\0" + body)
    return folder / "ecg.atc"


def edf(name, file_class, signal_class):
    def write(folder):
        signals = [
            signal_class(sign * SIGNAL_UV, RATE_HZ, label=label, physical_dimension="uV", physical_range=(-3000, 4000))
            for label, sign in (("Resp", 0.0), ("ECG II", -1.0), ("ECG I", 1.0))
        ]
        patient = edfio.Patient(name=NAME.replace(" ", "_"))
        file_class(signals, patient=patient, annotations=[edfio.EdfAnnotation(1, None, "note")]).write(folder / name)
        return folder / name

    return write


def physionet(folder):
    leads = np.outer(SIGNAL_UV, [-1.0, 1])
    wfdb.wrsamp("rec", RATE_HZ, ["uV"] * 2, ["II", "I"], leads, fmt=["16"] * 2, comments=[NAME], write_dir=str(folder))
    return folder / "rec.dat"


def npy(folder):
    np.save(folder / "ecg.npy", SIGNAL_UV[:, None].astype(np.int16))
    return folder / "ecg.npy"


def apple_zip(folder, names=("ecg_2026-03-01.csv",)):
    with zipfile.ZipFile(folder / "export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("apple_health_export/export.xml", "<?xml")
        archive.writestr("apple_health_export/workout-routes/route.csv", "1,2\n")
        for name in names:
            archive.writestr(f"__MACOSX/apple_health_export/Elektrokardiogramme/._{name}", b"\0\5")
            archive.writestr(f"apple_health_export/Elektrokardiogramme/{name}", apple_text(verdict=name))
    return folder / "export.zip"


# name: (writer, what `read` must be told)
FORMATS = {
    "apple": (text_file("ecg.csv", apple_text), {}),
    "apple_zip": (apple_zip, {}),
    "samsung": (text_file(f"{NAME}_{BORN}0202.csv", samsung), {}),
    "withings": (text_file("signal.csv", withings), {}),
    "fitbit_api": (text_file("ecg.json", fitbit_api), {}),
    "fitbit_takeout": (text_file("ecg.csv", fitbit_takeout), {}),
    "fhir": (text_file("ecg.json", fhir), {}),
    "polar_sensor_logger": (text_file("ecg.txt", polar_sensor_logger), {}),
    "polar_ecg_logger": (text_file("ecg.csv", polar_ecg_logger), {}),
    "movesense_logger": (text_file("ecg.csv", movesense_logger), {}),
    "movesense_stream": (text_file("ecg.json", movesense_stream), {}),
    "opensignals": (text_file("ecg.txt", opensignals), {}),
    "biosppy": (text_file("ecg.txt", biosppy), {"gain": 2000}),
    "kardia": (kardia, {}),
    "edf": (edf("ecg.edf", edfio.Edf, edfio.EdfSignal), {}),
    "bdf": (edf("ecg.bdf", edfio.Bdf, edfio.BdfSignal), {}),
    "wfdb": (physionet, {}),
    "npy": (npy, {"rate_hz": RATE_HZ, "unit": "uV"}),
    "bare_column": (text_file("ecg.txt", lambda: table([], SIGNAL_UV)), {"rate_hz": RATE_HZ, "unit": "uV"}),
    "plain": (
        text_file("ecg.csv", lambda: table(["time_s,II (V),I (V)"], TIMES_MS / 1e3, -SIGNAL_UV / 1e6, SIGNAL_UV / 1e6)),
        {},
    ),
}
