"""Cases that have all been read and checked, waiting on disk to be stored.

Reading first keeps memory flat and the database's write lock short.
"""

import hashlib
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO, Any

import orjson

from judges.core.digest import digest
from judges.core.errors import BadInput
from runs.suites import bulk, limits
from runs.suites.cases import Draft
from runs.suites.models import Case, SuiteVersion

_COLUMNS = (
    "version_id", "position", "key", "digest", "database", "input", "context", "output",
    "metadata", "expected", "messages", "output_details",
)  # fmt: skip


@dataclass(slots=True)
class Staged:
    """`questions` stands for the ids and what they ask; `content`, for everything."""

    spool: IO[bytes]
    size: int = 0
    questions: str = ""
    content: str = ""
    has_outputs: bool = False
    metadata_fields: dict[str, None] = field(default_factory=dict)

    def drafts(self) -> Iterator[Draft]:
        self.spool.seek(0)
        for line in self.spool:
            key, _, database, text, context, output, *values = _values(line)
            metadata, expected, messages, rest = (orjson.loads(each or "null") for each in values)
            yield Draft(key, text, expected, output, database, context, messages, metadata, rest)

    def insert(self, version: SuiteVersion) -> None:
        self.spool.seek(0)
        for batch in bulk.light_batches(enumerate(self.spool), lambda each: len(each[1])):
            bulk.insert(Case, _COLUMNS, ((version.pk, n, *_values(line)) for n, line in batch))


@contextmanager
def staged(drafts: Iterable[Draft]) -> Iterator[Staged]:
    questions, content = hashlib.blake2b(digest_size=16), hashlib.blake2b(digest_size=16)
    with tempfile.SpooledTemporaryFile(8 * limits.MEGABYTE) as spool:
        cases = Staged(spool)
        for draft in drafts:
            asked = digest(
                draft.messages or draft.input, draft.expected, draft.context, draft.database
            )
            line = orjson.dumps(_row(draft, asked), option=orjson.OPT_APPEND_NEWLINE)
            spool.write(line)
            content.update(line)
            questions.update(f"{asked}{draft.key}\0".encode())
            cases.size += 1
            cases.has_outputs |= draft.output is not None
            cases.metadata_fields.update(dict.fromkeys(draft.metadata))
            if spool.tell() > limits.EXPANDED_TABLE_BYTES:
                most = limits.megabytes(limits.EXPANDED_TABLE_BYTES)
                raise BadInput(f"The cases come to more than {most}.")
        cases.questions, cases.content = questions.hexdigest(), content.hexdigest()
        yield cases


def _row(draft: Draft, asked: str) -> list[Any]:
    """Details are left out if there are none, so that such cases hash as they always have."""
    values = [draft.metadata, draft.expected, draft.messages, *filter(None, [draft.output_details])]
    return [draft.key, asked, draft.database, draft.input, draft.context, draft.output] + [
        None if value is None else orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()
        for value in values
    ]


def _values(line: bytes) -> list[Any]:
    """A spooled row, with a value for each column after the version and the position."""
    return [*orjson.loads(line), None][: len(_COLUMNS) - 2]
