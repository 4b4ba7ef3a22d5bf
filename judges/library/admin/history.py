"""A judge's versions, and going back to one."""

from itertools import zip_longest

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from judges.core.errors import BadInput
from judges.library import catalog, definitions
from judges.library.admin.page import judge_page, posted_version, stored_judge
from judges.library.definitions import Definition
from judges.library.differences import differences
from judges.library.models import Judge

PAGE_SIZE = 20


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
