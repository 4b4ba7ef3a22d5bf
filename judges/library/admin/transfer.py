"""Judges to and from YAML."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from judges.core.errors import BadInput
from judges.core.yaml_text import MAX_CHARACTERS
from judges.library import catalog, definitions, files
from judges.library.admin.page import judge_page, stored_judge
from judges.library.definitions import Definition
from judges.library.models import Judge


class ImportForm(forms.Form):
    file = forms.FileField(required=False, help_text="YAML or JSON: one judge, or several.")
    text = forms.CharField(
        required=False,
        strip=False,
        label="Or paste it",
        widget=forms.Textarea({"rows": 14, "class": "code"}),
    )
    replace = forms.BooleanField(
        required=False,
        label="Replace judges that have the same name",
        help_text="Each gets a new version and keeps its history.",
    )

    def save(self, author: Any) -> list[str]:
        """The names of the judges. Raises BadInput."""
        file, text = self.cleaned_data["file"], self.cleaned_data["text"]
        if bool(file) == bool(text.strip()):
            raise BadInput("Either choose a file or paste the text.")
        content, source = (file.read(MAX_CHARACTERS + 1), file.name) if file else (text, "pasted")
        listed = files.parse_definitions(content, source)
        versions = catalog.save_all(listed, author, replace=self.cleaned_data["replace"])
        return [version.head.name for version in versions]


def import_judges(request: HttpRequest) -> HttpResponse:
    form = ImportForm(request.POST or None, request.FILES or None, label_suffix="")
    if form.is_valid():
        try:
            messages.success(request, f"Imported {', '.join(form.save(request.user))}.")
            return redirect("admin:library_judge_changelist")
        except BadInput as error:
            form.add_error(None, str(error))
    return judge_page(request, "import", "Import judges", form=form)


def export_judge(request: HttpRequest, pk: int) -> HttpResponse:
    head = stored_judge(pk)
    return download([head], slugify(head.name) or "judge")


def download(heads: Iterable[Judge], filename: str) -> HttpResponse:
    """With the members that another installation would lack."""
    exported: dict[str, Definition] = {}
    waiting = list(heads)
    while waiting:
        head = waiting.pop(0)
        exported[head.name] = definition = head.latest.definition | {"name": head.name}
        members = (catalog.find(n) for n in definitions.named(definition) if n not in exported)
        waiting += [member for member in members if member.latest.definition != member.shipped]
    disposition = content_disposition_header(True, f"{filename}.yaml") or ""
    return HttpResponse(
        files.export_yaml(list(exported.values())),
        content_type="application/yaml; charset=utf-8",
        headers={"Content-Disposition": disposition},
    )
