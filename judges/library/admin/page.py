"""What the admin's pages for judges share."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from judges.core.text import whole_number_in
from judges.library.models import Judge, JudgeVersion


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
