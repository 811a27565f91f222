"""Text from a user's file, made safe to show."""

import unicodedata


def printable(text: str) -> str:
    """Without the control characters that a terminal would obey."""
    if text.isprintable():
        return text
    return "".join("?" if unicodedata.category(character) in ("Cc", "Cf", "Cs") else character for character in text)
