"""Uploaded files: the limit on their size, and their brief life on disk."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

from judges.core.errors import BadInput
from runs.suites import limits
from runs.web.refusals import is_for_api, refuse

TOO_LARGE = f"An upload may be {limits.megabytes(limits.UPLOAD_BYTES)} in all."
STRANGER_BYTES = limits.MEGABYTE


class UploadLimitMiddleware(MiddlewareMixin):
    """Refuses a request by its stated length, before any of its body is read."""

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        stated = str(request.META.get("CONTENT_LENGTH") or "")
        length = int(stated) if stated.isdecimal() else 0
        if length > limits.UPLOAD_BYTES:
            return refuse(request, TOO_LARGE, 413)
        # The CSRF check reads a form, files and all, before anything asks who sent it. The API
        # asks first.
        if length > STRANGER_BYTES and not is_for_api(request) and request.user.is_anonymous:
            return refuse(request, "Sign in, then send this again.", 413)
        return None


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
