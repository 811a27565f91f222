"""Labelled corpora, patient-wise splits and augmentation."""
