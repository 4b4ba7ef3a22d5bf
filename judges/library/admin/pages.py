"""The admin's pages for a judge's history, import and export, and what `edit` shares with them."""

from collections.abc import Iterable
from itertools import zip_longest
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.http import require_POST

from judges.core.errors import BadInput
from judges.core.text import whole_number_in
from judges.core.yaml_text import MAX_CHARACTERS
from judges.library import catalog, definitions, files
from judges.library.definitions import Definition
from judges.library.differences import differences
from judges.library.endpoints import missing_endpoints
from judges.library.models import Judge, JudgeVersion

PAGE_SIZE = 20


def judge_page(request: HttpRequest, template: str, title: str, **context: Any) -> HttpResponse:
    context |= {"title": title, "opts": Judge._meta}
    return render(
        request, f"admin/library/judge/{template}.html", admin.site.each_context(request) | context
    )


def stored_judge(pk: int) -> Judge:
    return get_object_or_404(Judge.objects.select_related("current"), pk=pk)


def posted_version(request: HttpRequest, head: Judge, field: str) -> JudgeVersion | None:
    """The judge's version whose number the form sent in this field."""
    number = whole_number_in(request.POST.get(field, ""))
    return head.versions.filter(number=number).first() if number else None


def history(request: HttpRequest, pk: int) -> HttpResponse:
    head = stored_judge(pk)
    newest_first = head.versions.select_related("author").order_by("-number")
    page = Paginator(newest_first, PAGE_SIZE).get_page(request.GET.get("page"))
    versions = list(newest_first[page.start_index() - 1 : page.end_index() + 1])
    pairs = zip_longest(versions[:PAGE_SIZE], versions[1:])
    entries = [
        (new, differences(old, new), old and old.definition == new.definition) for new, old in pairs
    ]
    title = f"History of {head.name}"
    return judge_page(request, "history", title, judge=head, entries=entries, page=page)


@require_POST
def restore(request: HttpRequest, pk: int, number: int) -> HttpResponse:
    head = stored_judge(pk)
    old = get_object_or_404(head.versions, number=number)
    definition = catalog.as_it_was(old.definition, old.spec)
    copied = [
        n for n in definitions.named(old.definition) if n not in definitions.named(definition)
    ]
    note = f"It holds its own copy of {', '.join(copied)} as of version {number}." if copied else ""
    return _adopt(request, head, definition, note)


@require_POST
def reset(request: HttpRequest, pk: int) -> HttpResponse:
    """Go back to the built-in definition, which upgrades will then follow again."""
    head = get_object_or_404(Judge, pk=pk, shipped__isnull=False)
    shipped = head.shipped or {}
    edited = [member.name for member in catalog.edited_members(shipped)]
    note = f"It still uses your edit of {', '.join(edited)}." if edited else ""
    return _adopt(request, head, shipped, note)


def _adopt(request: HttpRequest, head: Judge, definition: Definition, note: str) -> HttpResponse:
    seen = posted_version(request, head, "_seen") or head.latest
    try:
        version, changed = catalog.save_edit(definition | {"name": head.name}, request.user, seen)
    except BadInput as error:
        messages.error(request, f"Not restored. {error}")
    else:
        done = f"Restored as version {version.number}." if changed else "It is already so."
        messages.success(request, f"{done} {note}".strip())
    return redirect("admin:library_judge_history", head.pk)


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
