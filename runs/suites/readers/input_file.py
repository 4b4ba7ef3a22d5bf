"""A file that is being read: its bytes or text, the errors and notes that name it, and the types
that the readers of each format share."""

import gzip
import io
import logging
import os
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple, TextIO, cast

from judges.core.errors import BadInput
from judges.core.paths import typed_path
from judges.core.text import UNKNOWN_ENCODING, open_text, storable, unfenced
from runs.suites import limits

# The column that holds a data frame's index, where that has no name.
INDEX = "(index)"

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


@contextmanager
def notes_given_once() -> Iterator[None]:
    """Keeps a file that is opened again from repeating its notes."""
    token = _listener.set(cache(_listener.get()))
    try:
        yield
    finally:
        _listener.reset(token)


class Row(NamedTuple):
    """One record, and the line (or sheet row) on which it starts."""

    line: int
    cells: dict[str, Any]


class Item(NamedTuple):
    """A top-level value of JSON or YAML, or an item of the top-level list that has this number."""

    line: int
    value: Any
    list_number: int = 0


class Headers(NamedTuple):
    """What a caller expects of a table, which tells its header from a title, and its shape.

    `main` are the headers of the column that every row needs. Bare values go under the first. With
    `by_id`, an object that names no known column holds a value for each id. An object for which
    `is_record` is true is one row, whatever its shape.
    """

    known: frozenset[str] = frozenset()
    main: tuple[str, ...] = ()
    by_id: bool = False
    is_record: Callable[[Mapping[Any, Any]], bool] = lambda _: False


@dataclass(frozen=True, slots=True)
class InputFile:
    """A file, or a table in memory. Messages show `name`, never where an upload is kept, and call a
    place in it a `unit`: a line or a row. It is `streamed` if its reader keeps no record in memory.
    """

    path: Path
    name: str
    unit: str = "line"
    streamed: bool = False
    _noted: set[str] = field(default_factory=set, compare=False)

    @classmethod
    def at(cls, location: str | Path, *, streamed: bool = False) -> "InputFile":
        """The file at this path. Refuses one that is absent or empty."""
        path = typed_path(location)
        if not path.is_file():
            cause = "is a folder, not a file" if path.is_dir() else "does not exist"
            raise BadInput(f"{location} {cause}.")
        source = cls(path, storable(path.name), streamed=streamed).readable()
        if not path.stat().st_size:
            raise source.refusal("the file is empty.")
        return source

    def readable(self) -> "InputFile":
        """Itself, unless this process may not read it."""
        if not os.access(self.path, os.R_OK):
            raise self.refusal("there is no permission to read it.")
        return self

    @property
    def suffix(self) -> str:
        """The ending that names the format, which .gz may follow."""
        return _suffix(self.path.name)

    def refusal(self, cause: str, line: int | None = None) -> BadInput:
        """The error to raise for this cause, with the file's name and the line."""
        place = f"{self.name}, {self.unit} {line}" if line else self.name
        return BadInput(f"{place}: {cause}")

    @contextmanager
    def errors_at(self, line: int) -> Iterator[None]:
        """Add the file's name and this line to any `BadInput` that the block raises."""
        try:
            yield
        except BadInput as error:
            raise self.refusal(str(error), line) from None

    def repeated(self, key: str, first: int, second: int) -> BadInput:
        return self.refusal(f"the id {key!r} appears twice, on {self.unit}s {first} and {second}.")

    def note(self, remark: str) -> None:
        """Tell the user of a choice that was made in reading, once however often it is read."""
        if remark not in self._noted:
            self._noted.add(remark)
            _listener.get()(f"{self.name}: {remark}")

    @property
    def most_bytes(self) -> int:
        is_lines = self.streamed and self.suffix in (".jsonl", ".ndjson")
        return limits.JSON_LINES_BYTES if is_lines else limits.TABLE_BYTES

    def check_size(self) -> None:
        if self.path.stat().st_size > self.most_bytes:
            raise self.refusal(f"the file is over {limits.megabytes(self.most_bytes)}.")

    def open_bytes(self, *, whole: bool = False) -> IO[bytes]:
        """The file's bytes, unpacked if it is gzip; `whole` is for a reader that jumps about."""
        with self.path.open("rb") as raw:
            if raw.read(2) != b"\x1f\x8b":
                return self.path.open("rb")
        try:
            with gzip.open(self.path) as file:
                # Seeking unpacks no further than this, and keeps nothing.
                size = file.seek(self.most_bytes + 1)
        except (OSError, EOFError, zlib.error):
            raise self.refusal("this gzip file is damaged or incomplete.") from None
        if size > self.most_bytes:
            raise self.refusal(f"it unpacks to more than {limits.megabytes(self.most_bytes)}.")
        if whole:
            return io.BytesIO(gzip.decompress(self.path.read_bytes()))
        return cast(IO[bytes], gzip.open(self.path))

    @contextmanager
    def open_text(self, newline: str | None = None, *, keep_lines: bool = True) -> Iterator[TextIO]:
        """The file as text, without any Markdown fence around all of it."""
        self.check_size()
        try:
            with open_text(self.open_bytes(), newline) as file:
                if not (name := file.encoding).startswith("utf"):
                    self.note(
                        f"not UTF-8, so read as {name}. If letters look wrong, save it as UTF-8."
                    )
                yield unfenced(file, newline, keep_lines=keep_lines)
        except UnicodeError:
            raise self.refusal(UNKNOWN_ENCODING) from None

    @contextmanager
    def open_archive(self, most_bytes: int) -> Iterator[zipfile.ZipFile]:
        """The file as a zip archive. Reading a member stops at the size that is checked here."""
        with self.open_bytes(whole=True) as file:
            try:
                archive = zipfile.ZipFile(file)
            except zipfile.BadZipFile:
                raise self.refusal(f"this is not a {self.suffix} file, or it is damaged.") from None
            members = archive.infolist()
            if len(members) > limits.ARCHIVE_MEMBERS:
                raise self.refusal(f"it holds more than {limits.ARCHIVE_MEMBERS:,} files.")
            if sum(member.file_size for member in members) > most_bytes:
                raise self.refusal(f"it expands to more than {limits.megabytes(most_bytes)}.")
            if any(member.compress_type in _UNBOUNDED for member in members):
                raise self.refusal(
                    "it is packed with bzip2 or LZMA. Zip it again with the usual method, deflate."
                )
            yield archive

    def unpack(
        self, folder: Path, most_bytes: int, wanted: Callable[[str], bool]
    ) -> dict[str, Path]:
        """The `wanted` files of a zip archive, by their paths within it.

        They are written under numbers, so no name in the archive decides where a file goes.
        """
        files: dict[str, Path] = {}
        with self.open_archive(most_bytes) as archive:
            for number, member in enumerate(archive.infolist()):
                name = str(PurePosixPath(member.filename.replace("\\", "/")))
                if member.is_dir() or is_hidden(name) or not wanted(name):
                    continue
                if name in files:
                    raise self.refusal(f"two of its files are named {name}.")
                files[name] = folder / f"{number}{_suffix(name)[:20]}"
                try:
                    with archive.open(member) as packed, files[name].open("wb") as file:
                        shutil.copyfileobj(packed, file)
                except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
                    raise self.refusal(f"{name} is damaged, or needs a password.") from None
        return files


def is_hidden(name: str) -> bool:
    """Whether a path within a folder or an archive is one that its owner does not see."""
    return any(part.startswith((".", "__MACOSX")) for part in name.split("/"))


def _suffix(name: str) -> str:
    return PurePosixPath(name.lower().removesuffix(".gz")).suffix


def file_stem(path: str | Path) -> str:
    """A file's name without its format's ending, or .gz after that."""
    path = Path(path)
    return Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem
