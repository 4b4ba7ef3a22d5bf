"""How forms are drawn, and the addresses of static files."""

from functools import cache
from pathlib import Path
from zlib import crc32

from django.contrib.staticfiles import finders
from django.contrib.staticfiles.storage import StaticFilesStorage
from django.forms.renderers import TemplatesSetting


class FormRenderer(TemplatesSetting):
    form_template_name = "forms/form.html"
    field_template_name = "forms/field.html"


class StampedStorage(StaticFilesStorage):
    """Gives a file an address that changes with its content, so that browsers can keep it.

    Django's own hashed storage needs `collectstatic`, which an installed package cannot run.
    """

    def url(self, name: str | None) -> str:
        return super().url(name) + _stamp(name or "")


@cache
def _stamp(name: str) -> str:
    path = Path(finders.find(name) or "")
    return f"?{crc32(path.read_bytes()):08x}" if path.is_file() else ""
