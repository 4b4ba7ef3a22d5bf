"""A suite's cases: browse them, and add, edit or remove one, which makes a new version."""

from collections.abc import Iterable
from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse

from judges.core.errors import BadInput
from judges.core.expected import accepted, display
from judges.core.text import storable
from runs.accounts.models import Role
from runs.accounts.roles import check_role, person
from runs.results.expressions import case_contains
from runs.suites import editing
from runs.suites.cases import Draft
from runs.suites.models import Case, Suite, SuiteVersion
from runs.web import highlight
from runs.web.cases_form import CaseForm
from runs.web.downloads import LABELS
from runs.web.paging import page_of
from runs.web.parameters import whole_number


def case_list(request: HttpRequest, pk: int) -> HttpResponse:
    version = _version(request, pk)
    cases = version.cases.all()
    if search := storable(request.GET.get("q", "")).strip()[:500]:
        cases = cases.filter(Q(database=search) | case_contains(search))
    page = page_of(request, cases, "position")
    context = {"version": version, "page": page, "search": search, "formats": LABELS}
    return render(request, "cases/list.html", context | {"cases": summarised(version, page.rows)})


def summarised(version: SuiteVersion, cases: Iterable[Case]) -> list[dict[str, Any]]:
    """The rows of cases/table.html."""
    rows = []
    for case in cases:
        first, *others = accepted(case.expected) or [display(case.expected)]
        rows.append(
            {
                "case": case,
                "input": case.question[:300],
                "expected": highlight.line(first, sql=version.is_sql),
                "others": len(others),
                "about": _about(case),
                "url": _address(version, case.key),
            }
        )
    return rows


def _about(case: Case) -> str:
    plain = (f"{k}: {v}" for k, v in case.metadata.items() if not isinstance(v, dict | list))
    return " · ".join(filter(None, [case.database, *plain]))[:200]


def one_case(request: HttpRequest, pk: int) -> HttpResponse:
    """The case with the id given, or a form for a new one. Only the current version is edited."""
    version = _version(request, pk)
    key = request.GET.get("id", "")
    case = editing.find_case(version, key) if key else None
    if request.method == "POST" or not case:
        check_role(person(request), Role.EDITOR)
    form = CaseForm(version, case, request.POST if request.method == "POST" else None)
    if "remove" in request.POST or form.is_valid():
        try:
            return _change(request, version, case, form)
        except BadInput as error:
            form.add_error(None, str(error))
    editable = person(request).can_edit and version.pk == version.head.current_id
    if not editable:
        for field in form.fields.values():
            field.widget.attrs["readonly"] = True
    context = {"version": version, "case": case, "form": form, "editable": editable}
    return render(request, "cases/case.html", context)


def _change(
    request: HttpRequest, version: SuiteVersion, case: Draft | None, form: CaseForm
) -> HttpResponse:
    suite, author = version.head, person(request)
    if not case:
        new = editing.add_cases(suite, [form.changes()], author=author)
        done = "Added the case"
    elif "remove" in request.POST:
        new = editing.remove_case(suite, case.key, author=author)
        done = f"Removed case {case.key}"
    else:
        seen = form.cleaned_data["seen"]
        new = editing.edit_case(suite, case.key, form.changes(), author=author, seen=seen)
        done = f"Saved case {case.key}"
    outcome = f"{done}. The suite is now at version {new.number}; earlier runs are unchanged."
    messages.success(request, "Nothing was changed." if new == version else outcome)
    near = new.cases.filter(key=case.key).first() if case else new.ordered_cases().last()
    query = f"?after={near.position - 3}" if near and near.position > 20 else ""
    return redirect(reverse("cases", args=[suite.pk]) + query)


def _version(request: HttpRequest, pk: int) -> SuiteVersion:
    versions = SuiteVersion.objects.filter(head=pk).select_related("head", "database", "schema")
    if number := request.GET.get("version"):
        return get_object_or_404(versions, number=whole_number("The version", number))
    return get_object_or_404(versions, pk__in=Suite.objects.filter(pk=pk).values("current"))


def _address(version: SuiteVersion, key: str) -> str:
    older = {} if version.pk == version.head.current_id else {"version": version.number}
    return f"{reverse('case', args=[version.head_id])}?{urlencode({'id': key, **older})}"


urlpatterns = [
    path("suites/<int:pk>/cases/", case_list, name="cases"),
    path("suites/<int:pk>/case/", one_case, name="case"),
]
