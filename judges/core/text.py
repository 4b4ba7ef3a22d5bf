"""Text from a file's bytes, text that every database can hold, and text to show."""

import io
import re
from typing import IO, TextIO

UNKNOWN_ENCODING = "its text is in an unknown encoding. Save it as UTF-8."

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_FENCED = re.compile(r"```\w* *(\r?\n.*\n)```\s*", re.DOTALL)
_SAMPLE_BYTES = 4_000_000
# The codecs that leave a byte-order mark out of the text.
_CODECS = {"utf-8": "utf-8-sig", "utf-16le": "utf-16", "utf-16be": "utf-16", "utf-32le": "utf-32"}


def open_text(raw: IO[bytes], newline: str | None = None) -> TextIO:
    """The bytes as a stream of text: by their byte-order mark, else as UTF-8, else as
    Windows-1252. Reading raises `UnicodeError` at bytes that the start's encoding lacks."""
    from bs4.dammit import UnicodeDammit

    # The library logs a warning about a sample with no text in it.
    sample = raw.read(_SAMPLE_BYTES) + raw.readline(_SAMPLE_BYTES) + b"\n\n"
    raw.seek(0)
    # Naming the two comes before any guess from the letters, which misreads some valid UTF-8.
    guess = UnicodeDammit(sample, user_encodings=["utf-8", "windows-1252"])
    encoding = guess.detector.sniffed_encoding or guess.original_encoding or "utf-8"
    return io.TextIOWrapper(raw, _CODECS.get(encoding, encoding), newline=newline)


def unfenced(file: TextIO, newline: str | None = None, *, keep_lines: bool = True) -> TextIO:
    """The file without a Markdown fence around all of it. With `keep_lines`, a blank line stands
    for the opening fence, so that lines keep their numbers."""
    fenced = file.read(3) == "```" and _FENCED.fullmatch("```" + file.read())
    file.seek(0)
    if not fenced:
        return file
    return io.StringIO(fenced[1] if keep_lines else fenced[1].partition("\n")[2], newline)


def storable(text: str) -> str:
    """The text with each NUL or lone surrogate shown as the replacement character."""
    # Encoding fails on a surrogate, and is quicker than searching for one.
    try:
        clean = b"\0" not in text.encode()
    except UnicodeEncodeError:
        clean = False
    return text if clean else _UNSTORABLE.sub("\ufffd", text)


def printable(text: str) -> str:
    """The text for one line of a terminal, with a space for each control character."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def counted(number: int, noun: str) -> str:
    """As in "1 case" and "2,000 cases"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def whole_number_in(text: str) -> int | None:
    """The number that the text is, if it is a whole one that a database column can hold."""
    return int(text) if text.isdecimal() and len(text) < 19 else None
