"""Text from a file's bytes, and text that every database can hold."""

import re
from typing import NamedTuple

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


class Decoded(NamedTuple):
    text: str
    encoding: str


def decode(content: bytes) -> Decoded:
    """A file's text: by its byte-order mark, else as UTF-8, else as Windows-1252."""
    from bs4.dammit import UnicodeDammit

    if not content:
        return Decoded("", "utf-8")
    # Naming the two comes before any guess from the letters, which misreads some valid UTF-8.
    decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    return Decoded(decoded.unicode_markup or "", decoded.original_encoding or "")


def storable(text: str) -> str:
    """The text with each NUL or lone surrogate shown as the replacement character."""
    # Encoding fails on a surrogate, and is quicker than searching for one.
    try:
        clean = b"\0" not in text.encode()
    except UnicodeEncodeError:
        clean = False
    return text if clean else _UNSTORABLE.sub("\ufffd", text)
