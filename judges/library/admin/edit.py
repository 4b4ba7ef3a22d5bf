"""Creating, duplicating and editing a judge."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from judges.core import registry
from judges.core.errors import BadInput
from judges.library import catalog, definitions, drafts
from judges.library.admin.editor import Editor
from judges.library.admin.page import judge_page, stored_judge
from judges.library.admin.preview import prompts
from judges.library.definitions import Definition
from judges.library.models import Endpoint, Judge


def add(request: HttpRequest) -> HttpResponse:
    if draft := drafts.kept(request, request.GET.get("draft", "")):
        return _edit(request, draft)
    if kind := request.GET.get("kind"):
        return _edit(request, {"kind": kind})
    return judge_page(request, "kinds", "Add a judge", kinds=_described_kinds())


def duplicate(request: HttpRequest, pk: int) -> HttpResponse:
    original = stored_judge(pk)
    return _edit(request, original.latest.definition | {"name": f"{original.name}-copy"})


def change(request: HttpRequest, pk: int) -> HttpResponse:
    head = stored_judge(pk)
    start = drafts.kept(request, request.GET.get("draft", "")) or head.latest.definition
    return _edit(request, start | {"name": head.name}, head)


def change_member(request: HttpRequest, pk: int, position: int) -> HttpResponse:
    """A member that is written inside its cascade or panel has no other page."""
    head = stored_judge(pk)
    whole: Definition = head.latest.definition | {"name": head.name}
    if not (member := _inline_members(head).get(position)):
        raise Http404

    def placed(edited: Definition) -> Definition:
        before, after = whole["judges"][: position - 1], whole["judges"][position:]
        return whole | {"judges": [*before, edited, *after]}

    return _edit(request, {"name": member["kind"]} | member, head, placed)


def _inline_members(head: Judge) -> dict[int, Definition]:
    members = enumerate(definitions.members(head.latest.definition), 1)
    return {position: member for position, member in members if isinstance(member, dict)}


def _edit(
    request: HttpRequest,
    start: Definition,
    head: Judge | None = None,
    placed: Callable[[Definition], Definition] | None = None,
) -> HttpResponse:
    """`placed` gives the whole definition when the form is for one member of it."""
    try:
        editor = Editor(start, request.POST or None)
    except BadInput as error:
        messages.error(request, str(error))
        return redirect("admin:library_judge_changelist")
    editor.form.fields["name"].disabled = bool(head)
    shown: Definition | None = start
    if request.POST:
        saving = not {"_preview", "_try"} & request.POST.keys()
        shown = editor.definition(request.user, default_name="" if saving else "draft")
        whole = shown and (placed(shown) if placed else shown)
        if whole and "_try" in request.POST:
            query = {"draft": drafts.keep(request, whole), "judge": head.pk if head else ""}
            return redirect(reverse("playground", query=query))
        if whole and saving and (saved := _save(request, editor, whole, head)):
            return redirect("admin:library_judge_change", saved.pk)
    context: dict[str, Any] = {"editor": editor, "prompts": _prompts(shown)}
    if request.POST.get("_preview") == "alone":
        return render(request, "admin/library/judge/preview.html", context)
    context |= {
        "judge": head,
        "failed": bool(request.POST) and not shown,
        "about": _about(editor.kind),
        "containing": catalog.containing(head.name) if head else [],
        "inline_members": _inline_members(head) if head and not placed else {},
        "endpoints": Endpoint.objects.values_list("name", flat=True),
    }
    title = "Add a judge" if not head else f"{start['name']} in {head}" if placed else head.name
    return judge_page(request, "edit", title, **context)


def _save(
    request: HttpRequest, editor: Editor, definition: Definition, head: Judge | None
) -> Judge | None:
    """Refuses to write over another judge, or over an edit that its author has not seen."""
    try:
        with transaction.atomic():
            stored = Judge.objects.select_for_update().filter(name=definition["name"]).first()
            if stored and not head:
                editor.form.add_error("name", "There is already a judge with this name.")
                return None
            if stored and str(stored.latest.number) != request.POST.get("_version"):
                raise BadInput(
                    f"Version {stored.latest.number} was made while you were editing: see the "
                    "history. Save again to replace it with what is below."
                )
            version = catalog.save(definition, request.user)
    except BadInput as error:
        editor.form.add_error(None, str(error))
        return None
    if head and version == head.current:
        messages.info(request, "Nothing changed, so there is no new version.")
    else:
        messages.success(request, f"Saved {version.head.name} as version {version.number}.")
    return version.head


def _prompts(definition: Definition | None) -> list[Any] | None:
    """None while the definition is incomplete."""
    with suppress(BadInput):
        if definition:
            return list(prompts(registry.build(catalog.spec_for(definition))))
    return None


def _described_kinds() -> list[tuple[str, str]]:
    return [(kind, _about(kind)) for kind in registry.kinds()]


def _about(kind: str) -> str:
    try:
        cls = registry.kind_class(kind)
    except BadInput as error:
        return str(error)
    return (cls.__doc__ or inspect.getmodule(cls).__doc__ or "").strip().partition("\n\n")[0]
