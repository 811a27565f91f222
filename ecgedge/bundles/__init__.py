"""Bundles on disk: opening one, migrating what an earlier release stored, and loading it on a backend."""
