"""The streaming pipeline, one stage a file."""
