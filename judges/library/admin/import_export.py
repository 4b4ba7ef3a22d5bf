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
from judges.library import catalog, files
from judges.library.admin.page import judge_page, stored_judge
from judges.library.endpoints import missing_endpoints
from judges.library.models import Judge, JudgeVersion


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

    def save(self, author: Any) -> list[JudgeVersion]:
        """Import the file or the text. Raises BadInput."""
        file, text = self.cleaned_data["file"], self.cleaned_data["text"]
        if bool(file) == bool(text.strip()):
            raise BadInput("Either choose a file or paste the text.")
        content, source = (file.read(MAX_CHARACTERS + 1), file.name) if file else (text, "pasted")
        listed = files.parse_definitions(content, source)
        return catalog.save_all(listed, author, replace=self.cleaned_data["replace"])


def import_judges(request: HttpRequest) -> HttpResponse:
    form = ImportForm(request.POST or None, request.FILES or None, label_suffix="")
    if form.is_valid():
        try:
            versions = form.save(request.user)
        except BadInput as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, f"Imported {', '.join(v.head.name for v in versions)}.")
            for warning in missing_endpoints(versions):
                messages.warning(request, warning)
            return redirect("admin:library_judge_changelist")
    return judge_page(request, "import", "Import judges", form=form)


def export_judge(request: HttpRequest, pk: int) -> HttpResponse:
    head = stored_judge(pk)
    return download([head], slugify(head.name) or "judge")


def download(heads: Iterable[Judge], filename: str) -> HttpResponse:
    """The judges as a YAML file, with the members that another installation would lack."""
    chosen = list(heads)
    members = [m for head in chosen for m in catalog.edited_members(head.latest.definition)]
    exported = {
        head.name: head.latest.definition | {"name": head.name} for head in chosen + members
    }
    disposition = content_disposition_header(True, f"{filename}.yaml") or ""
    return HttpResponse(
        files.export_yaml(list(exported.values())),
        content_type="application/yaml; charset=utf-8",
        headers={"Content-Disposition": disposition},
    )
