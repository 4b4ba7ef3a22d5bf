"""YAML, read one record at a time, with none of its type guessing: `no` and `007` are text."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from judges.core.yaml_text import hint
from runs.suites import limits
from runs.suites.readers.input_file import InputFile, Item
from runs.suites.readers.values import TOO_DEEP, Number

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+|(\.[0-9]+)?e[+-]?[0-9]{1,3})")
_MOST_REPEATED = 10 * limits.CELL_CHARACTERS


def items(source: InputFile) -> Iterator[Item]:
    """Each document, or each item of a document that is a list, with its first line."""
    with source.open_text() as file:
        try:
            yield from _Builder(yaml.parse(file, _LOADER), source).items()
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else None
            if "nesting depth" in str(error.problem):
                raise source.refusal(TOO_DEEP, line) from None
            raise source.refusal(f"not valid YAML: {error.problem}.{hint(error)}", line) from None
        except yaml.YAMLError as error:
            raise source.refusal(f"not valid YAML: {str(error).splitlines()[0]}.") from None


class _Builder:
    """Builds values from the parser's events, counting what aliases would expand to."""

    def __init__(self, events: Iterator[Any], source: InputFile) -> None:
        self._events = events
        self._source = source
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._size = 0

    def items(self) -> Iterator[Item]:
        lists = 0
        for event in self._events:
            if isinstance(event, yaml.SequenceStartEvent):
                lists += 1
                for item in self._until(yaml.SequenceEndEvent):
                    yield Item(_line(item), self._value(item, 0), lists)
            elif isinstance(event, yaml.NodeEvent):
                yield Item(_line(event), self._value(event, 0))

    def _until(self, end: type) -> Iterator[Any]:
        while not isinstance(event := next(self._events), end):
            yield event

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        if depth > limits.NESTING:
            raise self._source.refusal(TOO_DEEP, _line(event))
        before = self._size
        self._size += 10
        if isinstance(event, yaml.ScalarEvent):
            self._size += len(event.value)
            value = _scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, depth + 1) for item in self._until(yaml.SequenceEndEvent)]
        else:
            value = self._mapping(depth)
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - before
        return value

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            cause = f"*{event.anchor} refers to nothing above it. If it is text, quote it."
            raise self._source.refusal(cause, _line(event))
        value, size = self._anchors[event.anchor]
        self._size += size
        if size > _MOST_REPEATED or self._size > limits.EXPANDED_TABLE_BYTES:
            raise self._source.refusal("its aliases expand to too much text.", _line(event))
        return value

    def _mapping(self, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        for key in self._until(yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent):
                cause = "a key is not text. Quote a value that starts with {."
                raise self._source.refusal(cause, _line(key))
            if key.value in own:
                raise self._source.refusal(f"the key {key.value!r} appears twice.", _line(key))
            own[key.value] = self._value(next(self._events), depth + 1)
        merged = own.pop("<<", [])
        for other in merged if isinstance(merged, list) else [merged]:
            if isinstance(other, dict):
                own = other | own
        return own


def _scalar(event: Any) -> Any:
    """Only JSON's own spellings have a type, so each turns back into the text that was typed."""
    text = event.value
    if event.style or event.tag:
        return text
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    return Number(text) if _DECIMAL.fullmatch(text) else text


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
