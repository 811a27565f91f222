"""The streaming pipeline. Data flows through signal, beats, rhythm and summary; the C has the same stages."""
