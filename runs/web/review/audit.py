"""The Audit page: what would people score this run?"""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from judges.core.errors import BadInput
from runs.accounts.models import Role
from runs.accounts.roles import check_role, person, requires
from runs.reports.agreement.kappa import AgreementTable
from runs.reports.audit import FEWEST_LABELS, Audited, audited
from runs.reports.summary import run_rate
from runs.results.models import Run
from runs.review import audits, labels
from runs.review.models import Audit
from runs.suites.readers import read_table
from runs.suites.readers.input_file import collected_notes
from runs.suites.uploads import on_disk
from runs.suites.writers import FORMATS, stream
from runs.web.parameters import errors_on

USUAL_SIZE = 100
PRECISIONS = (0.15, 0.10, 0.075, 0.05, 0.03, 0.02, 0.01)


class DrawForm(forms.Form):
    size = forms.IntegerField(label="Cases to draw", min_value=1, max_value=audits.MOST_CASES)
    seed = forms.IntegerField(
        min_value=0,
        required=False,
        help_text="The same seed draws the same cases. Another one starts a new audit.",
    )


def show(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(Run, pk=pk)
    draws = list(Audit.objects.filter(run=run).select_related("author").order_by("-pk")[:20])
    audit = draws[0] if draws else None
    initial = {"size": min(USUAL_SIZE, run.total), "seed": 0}
    if audit:
        initial = {"size": audit.size, "seed": audit.seed}
    form = DrawForm(request.POST if request.method == "POST" else None, initial=initial)
    if form.is_bound:
        check_role(person(request), Role.REVIEWER)
    shown = f"{audit.pk} {audit.size}" if audit else ""
    if form.is_valid() and request.POST.get("shown", shown) != shown:
        form.add_error(None, "Not drawn: someone changed the sample meanwhile. It is shown above.")
    if form.is_valid():
        with errors_on(form):
            audits.draw(run, author=person(request), **form.cleaned_data)
            return redirect("audit", run.pk)
    context = {"run": run, "audit": audit, "earlier": draws[1:], "form": form, "shown": shown}
    return render(request, "audit/audit.html", context | (_progress(run, audit) if audit else {}))


def worksheet(request: HttpRequest, pk: int) -> HttpResponseBase:
    if not (audit := audits.current(get_object_or_404(Run, pk=pk))):
        raise Http404
    rows = stream(audits.worksheet(audit.results), audits.WORKSHEET, "csv")
    disposition = {"Content-Disposition": f'attachment; filename="audit-{pk}.csv"'}
    return StreamingHttpResponse(rows, content_type=FORMATS["csv"], headers=disposition)


@require_POST
@requires(Role.REVIEWER)
def take_labels(request: HttpRequest, pk: int) -> HttpResponse:
    """The worksheet back, with its verdicts filled in."""
    run = get_object_or_404(Run, pk=pk)
    try:
        with on_disk(request.FILES.getlist("file")[:1]) as paths, collected_notes() as notes:
            if not (file := next(iter(paths.values()), None)):
                raise BadInput("Choose a file of labels.")
            columns = {"verdict": header} if (header := request.POST.get("column")) else {}
            imported = labels.import_labels(run, read_table(file), person(request), columns)
    except BadInput as error:
        messages.error(request, f"Nothing was stored. {error}")
    else:
        messages.success(request, imported.sentence)
        for note in notes:
            messages.warning(request, note)
    return redirect("audit", pk)


def _progress(run: Run, audit: Audit) -> dict[str, Any]:
    """The machine's figures are kept back until every case is labelled."""
    drawn = audits.sample(audit)
    left = sum(1 for each in drawn if each.label is None)
    estimate = audited(run)
    context = {
        "labelled": len(drawn) - left,
        "left": left,
        "estimate": estimate,
        "fewest": min(FEWEST_LABELS, audit.size),
        "precisions": _precisions(estimate) if estimate else [],
    }
    if left:
        return context
    return context | {
        "machine_rate": run_rate(run, machine=True),
        "reviewed_rate": run_rate(run),
        "table": AgreementTable.of((each.machine_verdict, each.label or "") for each in drawn),
    }


def _precisions(estimate: Audited) -> list[dict[str, Any]]:
    return [
        {"points": f"{half_width * 100:g}", "more": more, "size": estimate.labels + more}
        for half_width in PRECISIONS
        if (more := estimate.more_labels(half_width))
        and estimate.labels + more <= audits.MOST_CASES
    ]
