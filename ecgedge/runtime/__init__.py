"""Bundles, int8 graphs and the backends that run them."""
