"""Scores of the real stream on labelled data."""
