"""Text that every database can hold."""

import re

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(text: str) -> str:
    """The text with each NUL or lone surrogate shown as the replacement character."""
    return _UNSTORABLE.sub("\ufffd", text)
