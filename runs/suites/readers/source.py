"""A file that is being read: its name in messages, its text, and its rows."""

import logging
import os
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from judges.core.errors import BadInput
from judges.core.text import UNKNOWN_ENCODING, open_text, storable, unfenced
from runs.suites import limits

# zipfile expands these in full before it cuts them to their stated size.
_UNBOUNDED = (zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)

_listener: ContextVar[Callable[[str], None]] = ContextVar(
    "listener", default=logging.getLogger(__name__).warning
)


@contextmanager
def collected_notes() -> Iterator[list[str]]:
    """Gathers the notes of readers, which otherwise go to the log, for a page to show."""
    notes: list[str] = []
    token = _listener.set(lambda note: None if note in notes else notes.append(note))
    try:
        yield notes
    finally:
        _listener.reset(token)


class Row(NamedTuple):
    """One record, and the line (or sheet row) on which it starts."""

    line: int
    cells: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Source:
    """`name` stands for the file in messages, which never show where an upload is kept."""

    path: Path
    name: str
    unit: str = "line"

    @classmethod
    def at(cls, location: str | Path) -> "Source":
        """The file at this path. Refuses one that is absent or empty."""
        path = Path(location).expanduser()
        if not path.is_file():
            cause = "is a folder, not a file" if path.is_dir() else "does not exist"
            raise BadInput(f"{location} {cause}.")
        source = cls(path, storable(path.name))
        if not os.access(path, os.R_OK):
            raise source.refusal("there is no permission to read it.")
        if not path.stat().st_size:
            raise source.refusal("the file is empty.")
        return source

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    def refusal(self, cause: str, line: int | None = None) -> BadInput:
        place = f"{self.name}, {self.unit} {line}" if line else self.name
        return BadInput(f"{place}: {cause}")

    def repeated(self, key: str, first: int, second: int) -> BadInput:
        return self.refusal(f"the id {key!r} appears twice, on {self.unit}s {first} and {second}.")

    def note(self, remark: str) -> None:
        """Tell the user of a choice that was made in reading."""
        _listener.get()(f"{self.name}: {remark}")

    def check_size(self) -> None:
        if self.path.stat().st_size > limits.TABLE_BYTES:
            raise self.refusal(f"the file is over {limits.megabytes(limits.TABLE_BYTES)}.")

    @contextmanager
    def open_text(self, newline: str | None = None) -> Iterator[TextIO]:
        """The file as text, with a blank line for a Markdown fence around all of it."""
        self.check_size()
        try:
            with open_text(self.path.open("rb"), newline) as file:
                if not (name := file.encoding).startswith("utf"):
                    self.note(
                        f"not UTF-8, so read as {name}. If letters look wrong, save it as UTF-8."
                    )
                yield unfenced(file, newline)
        except UnicodeError:
            raise self.refusal(UNKNOWN_ENCODING) from None

    def open_archive(self, most_bytes: int) -> zipfile.ZipFile:
        """The file as a zip archive. Reading a member stops at the size that is checked here."""
        try:
            archive = zipfile.ZipFile(self.path)
        except zipfile.BadZipFile:
            raise self.refusal(f"this is not a {self.suffix} file, or it is damaged.") from None
        members = archive.infolist()
        if len(members) > limits.ARCHIVE_MEMBERS:
            cause = f"it holds more than {limits.ARCHIVE_MEMBERS:,} files."
        elif sum(member.file_size for member in members) > most_bytes:
            cause = f"it expands to more than {limits.megabytes(most_bytes)}."
        elif any(member.compress_type in _UNBOUNDED for member in members):
            cause = "it is packed with bzip2 or LZMA. Zip it again with the usual method, deflate."
        else:
            return archive
        archive.close()
        raise self.refusal(cause)
