"""Recipes, networks, fitting, pruning and quantization. Needs the `train` extra."""
