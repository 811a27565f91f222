"""An export's folder: model files or the C library, test vectors, and the check of what was written."""
