"""Text that every database can hold."""

import re

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(text: str) -> str:
    """The text with each NUL or lone surrogate shown as the replacement character."""
    # Encoding fails on a surrogate, and is quicker than searching for one.
    try:
        clean = b"\0" not in text.encode()
    except UnicodeEncodeError:
        clean = False
    return text if clean else _UNSTORABLE.sub("\ufffd", text)
