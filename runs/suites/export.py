"""A suite as a file that reads back as the same suite."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from judges.core.output import DETAILS
from runs.suites import writers
from runs.suites.cases import Draft
from runs.suites.columns import DETAIL_HEADERS, HEADERS
from runs.suites.models import SuiteVersion
from runs.suites.readers.flat import JSON_CELLS
from runs.suites.store import drafts_of

_RESERVED = HEADERS | DETAIL_HEADERS | {"metadata", JSON_CELLS}
_OPTIONAL = {"expected": None, "output": None, "database": "", "context": ""}


def write_suite(version: SuiteVersion, path: str | Path) -> None:
    writers.save(stream_suite(version, writers.format_of(path)), path)


def stream_suite(version: SuiteVersion, format: str) -> Iterator[bytes]:
    """Each metadata field has its own column if its name can be one; the rest share `metadata`."""
    used = [name for name, blank in _OPTIONAL.items() if _is_used(version, name, blank)]
    detailed = version.cases.filter(output_details__isnull=False)
    if detailed.exists():
        used += [name for name in DETAILS if detailed.filter(output_details__has_key=name).exists()]
    own = [name for name in version.metadata_fields if _can_be_header(name)][:200]
    shared = ["metadata"] if len(own) < len(version.metadata_fields) else []
    records = (_record(draft, used, own) for draft in drafts_of(version))
    return writers.stream(
        records, dict.fromkeys(["id", "input", *used, *own, *shared], str), format
    )


def _is_used(version: SuiteVersion, name: str, blank: str | None) -> bool:
    unused = {f"{name}__isnull": True} if blank is None else {name: blank}
    return version.cases.exclude(**unused).exists()


def _can_be_header(name: str) -> bool:
    return name.isidentifier() and name == name.lower() and name not in _RESERVED


def _record(draft: Draft, used: list[str], own: list[str]) -> dict[str, Any]:
    whole = draft.as_record()
    record = {name: whole.get(name) for name in ("id", "input", *used)}
    record |= {name: draft.metadata.pop(name) for name in own if name in draft.metadata}
    return record | {"metadata": draft.metadata} if draft.metadata else record
