"""Uploads just past each limit as it is stated, sent through the page."""

import io
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from runs.suites import limits
from runs.suites.models import Database, Suite


def stating(size, method=zipfile.ZIP_DEFLATED):
    """An archive whose one member is listed at this size, though it is not nearly so large."""
    with zipfile.ZipFile(content := io.BytesIO(), "w", method) as archive:
        archive.writestr("header.json", "{}")
        archive.getinfo("header.json").file_size = size
    return content.getvalue()


def nested(levels):
    return b'{"input": "a", "m": ' + b"[" * levels + b"]" * levels + b"}"


@pytest.mark.parametrize(
    ("field", "name", "content", "cause"),
    [
        ("file", "a.xlsx", stating(limits.EXPANDED_TABLE_BYTES + 1), "more than 1,000 MB"),
        ("file", "a.eval", stating(limits.EXPANDED_BYTES + 1), "more than 4,000 MB"),
        ("file", "b.eval", stating(limits.TABLE_BYTES + 1), "is over 250 MB"),
        ("database_files", "a.zip", stating(limits.EXPANDED_BYTES + 1), "more than 4,000 MB"),
        ("database_files", "b.zip", stating(2, zipfile.ZIP_BZIP2), "packed with bzip2"),
        ("file", "a.jsonl", nested(limits.NESTING + 1), "more than 50"),
        ("file", "b.jsonl", b'{"input": "%s"}' % (b"x" * 1_000_001), "longer than 1,000,000"),
    ],
    ids=["xlsx", "eval", "member", "zip", "bzip2", "nesting", "cell"],
)
def test_an_upload_past_a_limit_is_told_the_limit(client_of, editor, field, name, content, cause):
    files = {"file": SimpleUploadedFile("fine.csv", b"input\nq\n")}
    answer = client_of(editor).post(
        "/runs/new/", files | {field: SimpleUploadedFile(name, content)}
    )
    assert name in answer.text
    assert cause in answer.text
    assert not (Suite.objects.exists() or Database.objects.exists())
