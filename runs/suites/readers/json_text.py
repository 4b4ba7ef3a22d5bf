"""JSON and JSON Lines, read one record at a time."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from judges.core.errors import BadInput
from runs.suites import limits
from runs.suites.readers.input_file import InputFile, Item
from runs.suites.readers.values import TOO_DEEP, Number

_CHUNK = 1 << 20
_SPACE = re.compile(r"\s*")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise BadInput(f"the key {key!r} appears twice in one object.")
            seen.add(key)
    return mapping


DECODER = json.JSONDecoder(parse_float=Number, object_pairs_hook=_without_repeats, strict=True)


def items(source: InputFile) -> Iterator[Item]:
    """Each top-level value, or each item of a top-level array, with its first line."""
    with source.open_text() as file:
        stream = _Stream(file, source)
        lists = 0
        while ahead := stream.peek():
            if ahead == "[":
                lists += 1
                yield from _list_items(stream, source, lists)
            else:
                yield Item(stream.line, stream.value())


def _list_items(stream: "_Stream", source: InputFile, number: int) -> Iterator[Item]:
    stream.take("[")
    while not stream.take("]"):
        if stream.peek():
            yield Item(stream.line, stream.value(), number)
        if not stream.peek():
            raise source.refusal("the file ends before its list does.", stream.line)
        if not stream.take(",") and stream.peek() != "]":
            raise source.refusal("not valid JSON: expecting ',' or ']'.", stream.line)


class _Stream:
    """Decodes values from a buffer of the file's text, which is refilled as it is used up."""

    def __init__(self, file: TextIO, source: InputFile) -> None:
        self._file = file
        self._source = source
        self._text = ""
        self._at = 0
        self.line = 1

    def peek(self) -> str:
        """The next character that is not space; empty at the end."""
        while True:
            space = _SPACE.match(self._text, self._at)
            self._advance(space.end() if space else self._at)
            if self._at < len(self._text) or not self._fill():
                return self._text[self._at : self._at + 1]

    def take(self, character: str) -> bool:
        found = self.peek() == character
        self._at += found
        return found

    def value(self) -> Any:
        while True:
            try:
                value, end = DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                # No token spans lines, so more text cannot mend an error above the last line.
                if self._text.find("\n", error.pos) >= 0 or not self._fill():
                    raise self._invalid(error) from None
            except RecursionError:
                raise self._source.refusal(TOO_DEEP, self.line) from None
            except ValueError as error:
                raise self._source.refusal(str(error), self.line) from None
            else:
                # The buffer may end inside a number, as after the 1 or the 1e+ of 1e+5.
                if len(self._text) - end > 2 or not self._fill():
                    self._advance(end)
                    return value

    def _invalid(self, error: json.JSONDecodeError) -> BadInput:
        line = self.line + self._text.count("\n", self._at, error.pos)
        found = self._text[error.pos : error.pos + 20].partition("\n")[0]
        where = repr(found) if found else "the end of the line"
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        start = f" The record starts on line {self.line}." if line > self.line else ""
        cause = f"not valid JSON: {cause[0].lower()}{cause[1:]} at {where}.{start}"
        return self._source.refusal(cause, line)

    def _advance(self, end: int) -> None:
        self.line += self._text.count("\n", self._at, end)
        self._at = end

    def _fill(self) -> bool:
        held = len(self._text) - self._at
        if held > limits.TABLE_BYTES:
            most = limits.megabytes(limits.TABLE_BYTES)
            raise self._source.refusal(f"this record is over {most}.", self.line)
        more = self._file.read(min(max(_CHUNK, 3 * held), limits.TABLE_BYTES + 1 - held))
        if more:
            self._text = self._text[self._at :] + more
            self._at = 0
        return bool(more)
