"""The list of judges, and the addresses of each one's pages."""

from typing import TYPE_CHECKING, Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.utils.text import Truncator
from django.views.decorators.http import require_POST

from judges.library.admin import edit, pages
from judges.library.models import Judge

if TYPE_CHECKING:
    Base = admin.ModelAdmin[Judge]
else:
    Base = admin.ModelAdmin


class JudgeAdmin(Base):
    list_display = ["name", "kind", "version", "origin", "description"]
    list_filter = ["archived"]
    list_select_related = ["current"]
    search_fields = ["name", "current__definition__description"]
    actions = ["export", "archive"]

    def get_urls(self) -> list[URLPattern]:
        views: list[tuple[str, Any, str]] = [
            ("", self.changelist_view, "changelist"),
            ("add/", edit.add, "add"),
            ("import/", pages.import_judges, "import"),
            ("<int:pk>/change/", edit.change, "change"),
            ("<int:pk>/members/<int:position>/", edit.change_member, "member"),
            ("<int:pk>/duplicate/", edit.duplicate, "duplicate"),
            ("<int:pk>/export/", pages.export_judge, "export"),
            ("<int:pk>/archive/", set_archived, "archive"),
            ("<int:pk>/history/", pages.history, "history"),
            ("<int:pk>/history/<int:number>/restore/", pages.restore, "restore"),
            ("<int:pk>/reset/", pages.reset, "reset"),
        ]
        return [
            path(route, self.admin_site.admin_view(view), name=f"library_judge_{name}")
            for route, view, name in views
        ]

    def has_delete_permission(self, request: HttpRequest, obj: Judge | None = None) -> bool:
        """Runs point at a judge's versions, so it is archived instead."""
        return False

    def kind(self, judge: Judge) -> str:
        return str(judge.latest.spec["kind"])

    def version(self, judge: Judge) -> str:
        return f"v{judge.latest.number}{', archived' * judge.archived}"

    def description(self, judge: Judge) -> str:
        return Truncator(judge.latest.spec.get("description", "")).chars(110)

    @admin.action(description="Export as YAML")
    def export(self, request: HttpRequest, queryset: QuerySet[Judge]) -> HttpResponse:
        return pages.download(queryset, "judges")

    @admin.action(description="Archive")
    def archive(self, request: HttpRequest, queryset: QuerySet[Judge]) -> None:
        messages.success(request, f"Archived {queryset.update(archived=True)} of the judges.")


@require_POST
def set_archived(request: HttpRequest, pk: int) -> HttpResponse:
    head = pages.stored_judge(pk)
    head.archived = request.POST.get("archived") == "yes"
    head.save(update_fields=["archived"])
    state = "is archived: new runs cannot use it" if head.archived else "can be used again"
    messages.success(request, f"{head.name} {state}.")
    return redirect("admin:library_judge_change", pk)
