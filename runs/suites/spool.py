"""Values that wait in a temporary file, so that reading a large file takes little memory."""

import os
import pickle
import tempfile
import weakref
from functools import cached_property
from typing import IO, Any


class Spool:
    """Only this process can reach the file, which is removed when the spool is no longer used."""

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def add(self, value: object) -> int:
        """Store the value, and return its place."""
        place = self._file.seek(0, os.SEEK_END)
        pickle.dump(value, self._file)
        return place

    def at(self, place: int) -> Any:
        self._file.seek(place)
        return pickle.load(self._file)
