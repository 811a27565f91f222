"""From the signal and its beats to a rhythm and findings for each window."""
