"""The errors that ecgedge raises on purpose."""


class InputError(ValueError):
    """A file, array or option cannot be used. The message names the cause and the next step.

    Example:
        >>> try:
        ...     ecgedge.Stream(rate_hz=5)
        ... except ecgedge.InputError as error:
        ...     print(error)
        The sampling rate must be a number from 90 to 20,000 Hz, not 5.
    """


class ExportError(RuntimeError):
    """A written model file disagrees with the trained model, or the firmware did not compile or run.

    Example:
        >>> try:
        ...     stream = ecgedge.Stream(512, backend="c")
        ... except ecgedge.ExportError as error:
        ...     print(error)  # what the compiler said
    """
