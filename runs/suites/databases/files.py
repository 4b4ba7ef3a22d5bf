"""Database files by their hash: into Django's storage, and from it onto a worker's disk.

Closing any descriptor of a file drops every lock that the process has on it, and this code runs
in users' scripts, which may have the same database open. So another process reads the bytes.
"""

import errno
import hashlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path

from django.conf import settings
from django.core.cache import cache
from django.core.files import File
from django.core.files.storage import default_storage

from judges.core.digest import digest
from judges.core.errors import BadInput

EMPTY = hashlib.sha256().hexdigest()


def file_hash(path: Path) -> str:
    """The file's SHA-256. A large file is read again only once it has been touched."""
    if path.stat().st_size < 4_000_000:
        return _sha256(path)
    return str(cache.get_or_set(f"sha256-{file_stamp(path)}", lambda: _sha256(path), None))


def file_stamp(path: Path) -> str:
    """Changes whenever the file is touched. Nothing is read."""
    status = path.stat()
    return digest(str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def stored_name(sha256: str) -> str:
    return f"databases/{sha256}"


def store(path: Path) -> str:
    """Keep a copy of the file, replacing a damaged one, and return its hash."""
    sha256 = _sha256(path)
    name = stored_name(sha256)
    if default_storage.exists(name):
        with default_storage.open(name) as held:
            if hashlib.file_digest(held, "sha256").hexdigest() == sha256:
                return sha256
        default_storage.delete(name)
    with _piped(path) as file:
        default_storage.save(name, File(file))
    return sha256


def fetch(files: Mapping[str, str]) -> Path:
    """A local folder that holds exactly these stored files, each checked against its hash."""
    folder: Path = settings.HOME / "databases" / digest(files)
    for name, sha256 in files.items():
        path = folder / name
        if not path.is_file() or file_hash(path) != sha256:
            path.parent.mkdir(parents=True, exist_ok=True)
            _download(sha256, path, folder.parent)
    return folder


def _download(sha256: str, path: Path, scratch: Path) -> None:
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        draft = Path(folder, "draft")
        try:
            with default_storage.open(stored_name(sha256)) as held, draft.open("wb") as copy:
                shutil.copyfileobj(held, copy)
        except FileNotFoundError:
            raise BadInput(f"{path.name} is no longer in storage. Upload it again.") from None
        if _sha256(draft) != sha256:
            raise BadInput(f"The stored copy of {path.name} is damaged. Upload it again.")
        draft.replace(path)


def _sha256(path: Path) -> str:
    with _piped(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def _piped(path: Path) -> Iterator[BufferedReader]:
    """The file's bytes, from a child process."""
    command = [shutil.which("cat", path=os.defpath) or "cat", str(path.absolute())]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as reader:
        assert isinstance(reader.stdout, BufferedReader)
        yield reader.stdout
    if reader.returncode:
        cause = errno.EIO if os.access(path, os.R_OK) else errno.EACCES
        raise BadInput(f"{path.name} cannot be read: {os.strerror(cause)}.")
