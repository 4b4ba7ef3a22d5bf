"""What the two steps' forms share. Both are sent by htmx, so a refusal leaves chosen files be."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django_htmx.http import HttpResponseClientRedirect

from runs.suites import limits
from runs.web.uploads import TOO_LARGE


class _FilesInput(forms.FileInput):
    allow_multiple_selected = True


class FilesField(forms.FileField):
    """Any number of files."""

    def __init__(self, *, accept: Iterable[str] = (), **options: Any) -> None:
        widget = _FilesInput({"accept": ",".join(accept)} if accept else {})
        super().__init__(required=False, allow_empty_file=True, widget=widget, **options)

    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        return [forms.FileField.clean(self, file, initial) for file in data or []]


def go_to(request: HttpRequest, address: str, notes: Iterable[str]) -> HttpResponse:
    for note in notes:
        messages.warning(request, note)
    return HttpResponseClientRedirect(address) if _by_htmx(request) else redirect(address)


def show(request: HttpRequest, page: str, context: dict[str, Any]) -> HttpResponse:
    """The page; or to htmx, only what is wrong with its form."""
    context |= {"upload_bytes": limits.UPLOAD_BYTES, "too_large": TOO_LARGE}
    return render(request, "new_run/problems.html" if _by_htmx(request) else page, context)


def _by_htmx(request: HttpRequest) -> bool:
    return request.method == "POST" and "HX-Request" in request.headers
