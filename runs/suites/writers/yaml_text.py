"""YAML with one field to a line. Each value is written as JSON, which YAML reads as it is."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import orjson

from runs.suites.bulk import batches
from runs.suites.writers.shape import Record

# JSON leaves these as they are, but YAML forbids them or takes them for line breaks.
_NOT_FOR_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_PLAIN_KEY = re.compile(r"[a-z][a-z_]{3,50}(?<!true)(?<!false)(?<!null)|id|run")


def stream(records: Iterable[Record]) -> Iterator[bytes]:
    for batch in batches(records):
        text = "".join(map(_item, batch))
        yield _NOT_FOR_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", text).encode()


def _item(record: Record) -> str:
    fields = (
        f"{key if _PLAIN_KEY.fullmatch(key) else _json(key)}: {_json(value)}\n"
        for key, value in record.items()
    )
    return "- " + "  ".join(fields)


def _json(value: Any) -> str:
    return orjson.dumps(value).decode()
