"""From samples to a filtered signal, with its level and its gaps."""
