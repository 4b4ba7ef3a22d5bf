"""Files that came with a request, to a page or to the API."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from django.core.exceptions import PermissionDenied
from django.core.files.uploadedfile import UploadedFile

from judges.core.errors import BadInput
from runs.suites.databases import catalog
from runs.suites.models import Database


@contextmanager
def on_disk(uploads: Iterable[UploadedFile]) -> Iterator[dict[str, Path]]:
    """The files by name, in a folder that is then removed. Django has made each name bare."""
    with tempfile.TemporaryDirectory(prefix="evalsite-upload-") as folder:
        paths: dict[str, Path] = {}
        for upload in uploads:
            # The end of a name holds its format, and a file system allows 255 bytes.
            name = (upload.name or "upload").encode()[-200:].decode(errors="ignore")
            if name in paths:
                raise BadInput(f"Two of the files are named {name}.")
            paths[name] = Path(folder, name)
            with paths[name].open("wb") as file:
                file.writelines(upload.chunks())
        yield paths


@contextmanager
def uploaded_place(
    part: str, uploads: Sequence[UploadedFile], stored: Database | None, keep: bool = True
) -> Iterator[Database | None]:
    """A suite's "database", "schema" or "dbt project": these files, or else the stored one.

    Files that were new are removed again if the body refuses its input, or unless `keep`. A
    transaction would do that too, but keep everyone else from writing while large files are copied.
    """
    if not uploads:
        yield stored
        return
    if stored:
        raise BadInput(f"Upload a {part} or choose a stored one, not both.")
    known = set(Database.objects.values_list("pk", flat=True))
    with on_disk(uploads) as paths:
        if part == "dbt project":
            place = catalog.uploaded_dbt(paths)
        else:
            place = catalog.uploaded_database(paths, schema=part == "schema")
    try:
        yield place
    except (BadInput, PermissionDenied):
        keep = False
        raise
    finally:
        if not keep and place.pk not in known:
            catalog.delete(place)
