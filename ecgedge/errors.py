"""The errors that ecgedge raises on purpose."""


class InputError(ValueError):
    """A file, array or option cannot be used. The message names the cause and the next step."""


class ExportError(RuntimeError):
    """A written model file disagrees with the trained model."""
