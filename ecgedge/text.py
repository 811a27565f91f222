"""Text from a user's file, made safe to show."""

import hashlib
import re
import unicodedata

_NAME_AND_BIRTH = re.compile(r"[^/\\]+_((?:19|20)\d\d)[01]\d[0-3]\d(?=_(20\d\d)[01]\d[0-3]\d)")


def printable(text: str) -> str:
    """Without the control characters that a terminal would obey."""
    if text.isprintable():
        return text
    return "".join("?" if unicodedata.category(character) in ("Cc", "Cf", "Cs") else character for character in text)


def anonymous(path: str) -> str:
    """Samsung names a file after the wearer, the birth date and the time. The first two become a code."""

    def coded(found: re.Match[str]) -> str:
        is_birth = int(found[2]) - int(found[1]) > 5
        return f"wearer-{hashlib.sha256(found[0].encode(errors='replace')).hexdigest()[:8]}" if is_birth else found[0]

    return _NAME_AND_BIRTH.sub(coded, path)
