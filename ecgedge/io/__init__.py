"""Files to recordings: one reader a format, behind `read`."""

from ecgedge.io.reading import read
from ecgedge.io.recording import Recording

__all__ = ["Recording", "read"]
