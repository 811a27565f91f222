"""Write synthetic_apple_watch.csv: a synthetic ECG with two ectopic beats, laid out as Apple exports one."""

from pathlib import Path

from ecgedge.data.synthetic import synthetic_ecg

HEADER = """\
Name,Synthetic example
Date of Birth,
Recorded Date,2026-03-01 09:30:00 +0000
Classification,None (synthetic signal)
Symptoms,
Software Version,1.90
Device,"Synthetic"
Sample Rate,512 hertz


Lead,Lead I
Unit,µV

"""

signal_mv = synthetic_ecg(30, 512, ectopics={11: "V", 24: "S"}).leads_mv[0]
samples = "".join(f"{1000 * value:.1f}\n" for value in signal_mv)
Path(__file__).with_name("synthetic_apple_watch.csv").write_text(HEADER + samples, encoding="utf-8", newline="\n")
