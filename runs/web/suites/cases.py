"""A suite's cases: browse them, and add, edit or remove one, and see or discard those changes."""

from collections.abc import Iterable
from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from judges.core.errors import BadInput
from judges.core.expected import accepted, display
from judges.core.text import storable
from runs.accounts.models import Role
from runs.accounts.roles import check_role, person
from runs.results.index.expressions import case_contains
from runs.suites import corrections, editing
from runs.suites.cases import Draft
from runs.suites.identity import pair_cases
from runs.suites.models import Case, Suite, SuiteVersion
from runs.web import highlight
from runs.web.paging import page_of
from runs.web.parameters import errors_on, whole_number
from runs.web.runs.downloads import LABELS
from runs.web.suites.case_form import CaseForm

# In place of a stamp, once the editor has been shown that the case is gone.
REMOVED = "removed"


def case_list(request: HttpRequest, pk: int) -> HttpResponse:
    version = _version(request, pk)
    cases = version.cases.all()
    if search := storable(request.GET.get("q", "")).strip()[:500]:
        cases = cases.filter(Q(database=search) | case_contains(search))
    page = page_of(request, cases, "position")
    context = {"version": version, "page": page, "search": search, "formats": LABELS}
    context["corrected"] = corrections.standing(version.head).count()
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
    version, key = _version(request, pk), request.GET.get("id", "")
    posted = request.method == "POST"
    if posted or not key:
        check_role(person(request), Role.EDITOR)
    opened = editing.case_as_seen(version, key, request.POST.get("seen")) if key else None
    case = editing.draft_of(opened) if opened else None
    form = CaseForm(version, case, request.POST if posted else None)
    context: dict[str, Any] = {"version": version, "case": case, "opened": opened, "form": form}
    if "remove" in request.POST or form.is_valid():
        now = _now(opened, version) if opened else None
        stamp = now.stamp if now else REMOVED
        if case and stamp not in (request.POST.get("seen"), request.POST.get("shown")):
            context |= {"shown": stamp, "now": now, "theirs": now and _differences(case, now)}
        else:
            with errors_on(form):
                return _change(request, version, now, form)
    context["editable"] = person(request).can_edit and _is_editable(version)
    if not context["editable"]:
        for field in form.fields.values():
            field.widget.attrs["readonly"] = True
    return render(request, "cases/case.html", context)


def _now(opened: Case, version: SuiteVersion) -> Draft | None:
    """The opened case as this version has it, however much it was rewritten."""
    places = pair_cases(opened.version, version).places
    case = version.cases.filter(position=places[opened.position]).first()
    if not case and (namesake := version.cases.filter(key=opened.key).first()):
        case = None if namesake.position in places else namesake
    return editing.draft_of(case) if case else None


def _differences(before: Draft, after: Draft) -> dict[str, str]:
    was, now = before.as_record(), after.as_record()
    return {field: display(value) for field, value in now.items() if value != was[field]}


def _change(
    request: HttpRequest, version: SuiteVersion, case: Draft | None, form: CaseForm
) -> HttpResponse:
    """`case` is as the suite now has it. With none, the form's case is added."""
    suite, author, new = version.head, person(request), version
    if "remove" in request.POST:
        if case:
            new = editing.remove_case(suite, case.key, author=author, seen=case.stamp)
        done = "Removed the case"
    elif case:
        editing.check_queries(version, case, form.changes())
        new = editing.edit_case(suite, case.key, form.changes(), author=author, seen=case.stamp)
        done = f"Saved case {case.key}"
    else:
        record = form.case.as_record() | {"id": ""} | form.changes()
        editing.check_queries(version, None, record)
        new = editing.add_cases(suite, [record], author=author)
        done = "Added the case"
    outcome = f"{done}. The suite is now at version {new.number}; earlier runs are unchanged."
    messages.success(request, "Nothing was changed." if new == version else outcome)
    near = new.cases.filter(key=case.key).first() if case else new.ordered_cases().last()
    query = f"?after={near.position - 3}" if near and near.position > 20 else ""
    return redirect(reverse("cases", args=[suite.pk]) + query)


def correction_list(request: HttpRequest, pk: int) -> HttpResponse:
    """How the suite's cases differ from its file's. An editor can discard one change, or all."""
    version = _version(request, pk)
    if request.method == "POST":
        check_role(person(request), Role.EDITOR)
        try:
            if request.POST.get("seen") != str(version.number):
                raise BadInput("Someone changed the suite meanwhile, so nothing was discarded.")
            keys = request.POST.getlist("id") or None
            new = editing.discard_corrections(version.head, keys, author=person(request))
            messages.success(request, f"Discarded. The suite is now at version {new.number}.")
        except BadInput as error:
            messages.error(request, str(error))
        return redirect("corrections", pk)
    listed = corrections.described(version.head)
    context = {
        "version": version,
        "corrections": listed,
        "applying": {each["id"] for each in listed if each["applies"]},
        "editable": person(request).can_edit and _is_editable(version),
    }
    return render(request, "cases/corrections.html", context)


def _is_editable(version: SuiteVersion) -> bool:
    return version.pk == version.head.current_id and not version.head.archived


def _version(request: HttpRequest, pk: int) -> SuiteVersion:
    versions = SuiteVersion.objects.filter(head=pk).select_related("head", "database", "schema")
    if number := request.GET.get("version"):
        return get_object_or_404(versions, number=whole_number("The version", number))
    return get_object_or_404(versions, pk__in=Suite.objects.filter(pk=pk).values("current"))


def _address(version: SuiteVersion, key: str) -> str:
    older = {} if version.pk == version.head.current_id else {"version": version.number}
    return f"{reverse('case', args=[version.head_id])}?{urlencode({'id': key, **older})}"
