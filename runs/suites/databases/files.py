"""Database files by their hash: into Django's storage, and from it onto a worker's disk."""

import hashlib
import shutil
import tempfile
from collections.abc import Mapping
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
    status = path.stat()
    if status.st_size < 4_000_000:
        return _sha256(path)
    stamp = digest(str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return str(cache.get_or_set(f"sha256-{stamp}", lambda: _sha256(path), None))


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
    with path.open("rb") as file:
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
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
