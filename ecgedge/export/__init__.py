"""The writers of a bundle's int8 graphs, and the check of what they wrote."""
