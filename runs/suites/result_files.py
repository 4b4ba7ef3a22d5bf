"""Files of recorded results: those that a cell names, and folders of them named after cases."""

import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from django.core.files.uploadedfile import UploadedFile

from judges.core.errors import BadInput
from judges.core.paths import typed_path
from judges.core.recorded import Recorded, recorded_from
from judges.core.text import storable
from runs.suites import limits
from runs.suites.readers.input_file import InputFile, file_stem, is_hidden
from runs.suites.readers.result_file import RESULT_SUFFIXES, read_result
from runs.suites.readers.values import as_text, case_key
from runs.suites.uploads import on_disk

# Spider 2.0's names for its cases' ids, its folder of results and its file of settings.
INSTANCE_ID = "instance_id"
_RESULTS_FOLDER = "exec_result"
SETTINGS_ENDING = "_eval.jsonl"

_ENDING = r"\.(?:csv|tsv|parquet)(?:\.gz)?"
_FILE_NAME = re.compile(rf"[^\n]{{1,1000}}{_ENDING}", re.IGNORECASE)
_BARE_FILE_NAME = re.compile(rf"\S{{1,1000}}{_ENDING}", re.IGNORECASE)
_ALTERNATIVE = re.compile(r"(.+)_[a-z]")
_NAMED = 5


def names_a_file(cell: Any, *, bare: bool = False) -> bool:
    """Whether it is the path of a result. A `bare` one has no spaces, so it is no sentence."""
    pattern = _BARE_FILE_NAME if bare else _FILE_NAME
    return isinstance(cell, Path) or (
        isinstance(cell, str) and bool(pattern.fullmatch(cell.strip()))
    )


@dataclass(frozen=True, slots=True)
class NamedFiles:
    """The files that cells may name: those within `folder`, or any for a script's own records.

    By default there are none, as for an upload or a request.
    """

    folder: Path | None = None
    anywhere: bool = False

    def result(self, cell: Any) -> Recorded:
        """The rows that the cell holds, or those of the file that it names."""
        if names_a_file(cell):
            return read_result(self._file(str(cell).strip()))
        if (result := recorded_from(cell)) is None:
            raise BadInput("rows must be a list, or the name of a CSV or Parquet file.")
        return result

    def has(self, cell: Any) -> bool:
        try:
            return names_a_file(cell) and bool(self._file(str(cell).strip()))
        except BadInput:
            return False

    def _file(self, name: str) -> InputFile:
        if self.folder is None:
            raise BadInput(
                f"{name} names a file, and only a local command or script follows paths. Send "
                "the files as a folder or zip of ID.csv (--expected-rows, --outputs)."
            )
        path = Path(os.path.realpath(self.folder / storable(name).replace("\\", "/")))
        if not (self.anywhere or path.is_relative_to(self.folder.resolve())):
            raise BadInput(f"{name} is outside the folder of the file that names it.")
        if len(path.name.encode()) > 255 or not path.is_file():
            raise BadInput(f"{name} does not exist.")
        return InputFile(path, storable(name)).readable()


NO_FILES = NamedFiles()
SCRIPT_FILES = NamedFiles(Path(), anywhere=True)


def is_folder(given: Any) -> bool:
    """Whether it is the path of a folder, or a zip archive."""
    if isinstance(given, UploadedFile):
        return str(given.name).lower().endswith(".zip")
    if not isinstance(given, str | Path) or not str(given):
        return False
    return typed_path(given).is_dir() or str(given).lower().endswith(".zip")


def files_in(folder: Path) -> dict[str, Path]:
    """The folder's results, queries and settings, by their paths within it."""
    found = {}
    for count, path in enumerate(folder.rglob("*")):
        if count > limits.ARCHIVE_MEMBERS:
            raise BadInput(f"{folder} holds more than {limits.ARCHIVE_MEMBERS:,} files.")
        if _is_wanted(name := path.relative_to(folder).as_posix()) and path.is_file():
            found[name] = path
    if folder.resolve().name == _RESULTS_FOLDER:
        found |= {path.name: path for path in folder.resolve().parent.glob(f"*{SETTINGS_ENDING}")}
    return found


def _is_wanted(name: str) -> bool:
    endings = (*RESULT_SUFFIXES, ".sql", SETTINGS_ENDING)
    return not is_hidden(name) and name.lower().removesuffix(".gz").endswith(endings)


class Folder:
    """Files named ID.csv, ID.parquet or ID.sql. With `alternatives`, also ID_a.csv and so on."""

    def __init__(self, name: str, files: Mapping[str, Path], *, alternatives: bool) -> None:
        self.source = InputFile(Path(), storable(name))
        self.settings: list[InputFile] = []
        self._results: dict[str, InputFile] = {}
        self._queries: dict[str, InputFile] = {}
        self._lettered: dict[str, list[str]] = defaultdict(list)
        self._used: set[str] = set()
        for within, path in sorted(files.items()):
            file = InputFile(path, storable(within)).readable()
            if within.endswith(SETTINGS_ENDING):
                self.settings.append(file)
                continue
            stem = case_key(file_stem(within))
            kind = self._queries if file.suffix == ".sql" else self._results
            if kind.setdefault(stem, file) is not file:
                raise self.source.refusal(
                    f"both {kind[stem].name} and {file.name} are for the case {stem!r}. Remove one."
                )
            if alternatives and kind is self._results and (found := _ALTERNATIVE.fullmatch(stem)):
                self._lettered[found[1]].append(stem)
        if not (self._results or self._queries):
            raise self.source.refusal("it has no file named ID.csv, ID.parquet or ID.sql.")

    def results(self, key: str, keys: Collection[str] = ()) -> list[Recorded]:
        """The case's results. A file that is named after another of the `keys` is that case's."""
        others = [stem for stem in self._lettered.get(key, ()) if stem not in keys]
        files = [self._results[stem] for stem in (key, *others) if stem in self._results]
        self._used.update(file.name for file in files)
        return list(map(read_result, files))

    def query(self, key: str) -> str | None:
        if (file := self._queries.get(key)) is None:
            return None
        self._used.add(file.name)
        with file.open_text() as text, file.errors_at(0):
            return as_text(text.read()).strip()

    def report(self, lacking: Sequence[str], ids: Sequence[str]) -> None:
        """Name the cases that had no file, and the files that no case took."""
        files = (*self._results.values(), *self._queries.values())
        stray = [file.name for file in files if file.name not in self._used]
        if not self._used:
            raise self.source.refusal(
                f"none of its files is named after a case. It has {some(stray)}, and the suite's "
                f"ids are {some(ids)}."
            )
        if stray:
            self.source.note(f"no case has the id of {some(stray)}, so nothing was read there.")
        if lacking:
            count = f"{len(lacking):,} of the suite's {len(ids):,} cases"
            self.source.note(f"there is no file for {count}: {some(lacking)}.")


def some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return ", ".join(names[:_NAMED]) + more


@contextmanager
def open_folder(given: Any, *, alternatives: bool = False) -> Iterator[Folder]:
    """The path of a folder or a zip archive, or a list of uploads, which may be archives."""
    uploads = given if isinstance(given, list) else []
    with on_disk(uploads) as paths, tempfile.TemporaryDirectory(prefix="evalsite-") as scratch:
        paths = paths or {typed_path(given).resolve().name: typed_path(given)}
        files: dict[str, Path] = {}
        for name, path in paths.items():
            if path.is_dir():
                found = files_in(path)
            elif name.lower().endswith(".zip"):
                target = Path(tempfile.mkdtemp(dir=scratch))
                found = InputFile.at(path).unpack(target, limits.EXPANDED_TABLE_BYTES, _is_wanted)
            elif not path.exists():
                raise BadInput(f"{given} does not exist.")
            elif _is_wanted(name):
                found = {name: path}
            else:
                raise BadInput(f"{name} is not a folder, a zip archive, or a CSV or Parquet file.")
            if twice := found.keys() & files.keys():
                raise BadInput(f"Two of the files are named {min(twice)}.")
            files |= found
        yield Folder(some(list(paths)), files, alternatives=alternatives)
