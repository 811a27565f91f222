"""From the filtered signal to labelled beats."""
