"""What the override bar and the bulk bar send."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh
from pydantic import BaseModel, Field, ValidationError

from judges.core.errors import BadInput
from judges.core.outcome import verdict_word
from runs.accounts.models import Role, User
from runs.accounts.roles import person, requires
from runs.reports.rates import counted
from runs.results.models import Result, Run
from runs.review import overrides
from runs.review.models import Source
from runs.review.submission import Conflict, Form
from runs.web.parameters import whole_number
from runs.web.review_bar import bars

Id = Annotated[int, Field(ge=0, lt=2**63)]
UNREADABLE = "Not saved: the form could not be read. Reload the page and try again."


class Sent(BaseModel):
    """One use of a bar. `reason` is also a note's text."""

    act: Literal["pass", "fail", "inconclusive", "undo", "note"]
    token: str
    seen: Id
    judge: str = ""
    score: str = ""
    reason: str = ""

    @classmethod
    def read(cls, fields: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(fields)
        except ValidationError:
            raise BadInput(UNREADABLE) from None

    def form(self, source: Source, sitting: str = "") -> Form:
        return Form(source, self.token, self.seen, sitting)

    def apply(self, result: Result, author: User, form: Form) -> None:
        if self.act == "undo":
            overrides.undo(result, author, judge=self.judge, form=form)
        elif self.act == "note":
            overrides.note(result, self.reason, author, judge=self.judge, form=form)
        else:
            overrides.override(
                result,
                self.act,
                author,
                judge=self.judge,
                score=self._score(),
                reason=self.reason,
                form=form,
            )

    def _score(self) -> float | None:
        try:
            return float(self.score) if self.score.strip() else None
        except ValueError:
            raise BadInput(overrides.SCORE_RANGE) from None


@require_POST
@requires(Role.REVIEWER)
def decide(request: HttpRequest, pk: int) -> HttpResponse:
    """A refusal gives the bar back as it now stands, with what was typed still in it."""
    result = get_object_or_404(Result, pk=pk)
    inline = "HX-Request" in request.headers
    try:
        sent = Sent.read(request.POST.dict())
        sent.apply(result, person(request), sent.form(Source.PAGE))
    except BadInput as error:
        if inline:
            context = {"bar": bars([result])[0], "error": error, "typed": request.POST}
            return render(request, "review/bar.html", context)
        messages.error(request, str(error))
    return HttpResponseClientRefresh() if inline else redirect(result)


@require_POST
@requires(Role.REVIEWER)
def decide_many(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(Run, pk=pk)
    inline = "HX-Request" in request.headers
    try:
        messages.success(request, _apply_to_ticked(request, run))
    except BadInput as error:
        if inline:
            context = {
                "error": error,
                "stale": isinstance(error, Conflict),
                "to_confirm": isinstance(error, overrides.OthersWork) and request.POST["act"],
            }
            return render(request, "review/bulk_refused.html", context)
        messages.error(request, str(error))
    if inline:
        return HttpResponseClientRefresh()
    back = request.headers.get("Referer", "")
    return redirect(back if url_has_allowed_host_and_scheme(back, request.get_host()) else run)


def _apply_to_ticked(request: HttpRequest, run: Run) -> str:
    # The button that confirms an act sends it under its own name.
    confirmed = request.POST.get("confirmed")
    sent = Sent.read(request.POST.dict() | ({"act": confirmed} if confirmed else {}))
    ticked = {whole_number("result", pk) for pk in request.POST.getlist("result")}
    in_run = Result.objects.filter(pk__in=ticked).values_list("pk", "run")
    results = sorted(pk for pk, its_run in in_run if its_run == run.pk)
    if not results or len(results) < len(ticked):
        raise BadInput("Tick one or more cases of this run.")
    author, form = person(request), replace(sent.form(Source.BULK), ask_first=not confirmed)
    if sent.act == "undo":
        undone = overrides.undo_many(results, author, judge=sent.judge, form=form)
        return f"Undid {counted(len(undone), 'decision')}."
    overrides.override_many(
        results, sent.act, author, judge=sent.judge, reason=sent.reason, form=form
    )
    return f"Decided {counted(len(results), 'case')} as {verdict_word(sent.act)}."


urlpatterns = [
    path("results/<int:pk>/decide/", decide, name="decide"),
    path("runs/<int:pk>/decide/", decide_many, name="decide-many"),
]
