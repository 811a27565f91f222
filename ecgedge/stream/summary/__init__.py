"""From beats and windows to episodes, counts and the verdict."""
