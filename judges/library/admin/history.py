"""A judge's versions, and going back to one."""

from itertools import zip_longest

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from judges.core.errors import BadInput
from judges.library import catalog
from judges.library.admin.page import judge_page, stored_judge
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
    return _adopt(request, head, get_object_or_404(head.versions, number=number).definition)


@require_POST
def reset(request: HttpRequest, pk: int) -> HttpResponse:
    """Back to the built-in definition, which upgrades will then follow again."""
    head = get_object_or_404(Judge, pk=pk, shipped__isnull=False)
    return _adopt(request, head, head.shipped or {})


def _adopt(request: HttpRequest, head: Judge, definition: Definition) -> HttpResponse:
    try:
        version = catalog.save(definition | {"name": head.name}, request.user)
        messages.success(request, f"Restored as version {version.number}.")
    except BadInput as error:
        messages.error(request, str(error))
    return redirect("admin:library_judge_history", head.pk)
