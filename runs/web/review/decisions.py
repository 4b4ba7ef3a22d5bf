"""The override bar and the bulk bar: what they show, and what they send."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from secrets import token_hex
from typing import Annotated, Any, Literal, Self

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh
from pydantic import BaseModel, Field, ValidationError

from judges.core.errors import BadInput
from judges.core.outcome import verdict_word
from judges.core.text import counted
from runs.accounts.models import Role, User
from runs.accounts.roles import person, requires
from runs.results.models import Result, Run
from runs.review import history, opinions, overrides
from runs.review.models import Action, Entry, Origin
from runs.review.submission import Conflict, FormState
from runs.review.targets import Target, targets_of
from runs.web.parameters import result_or_404, whole_number
from runs.web.review.tags import CaseTags, case_tags

Id = Annotated[int, Field(ge=0, lt=2**63)]
UNREADABLE = "Not saved: the form could not be read. Reload the page and try again."
MOST_HISTORY_ROWS = 50


@dataclass(frozen=True, slots=True)
class HistoryRow:
    """An entry under the bar. It is `carried` if it was made on the same output elsewhere."""

    entry: Entry
    stands: bool
    carried: bool


@dataclass(frozen=True, slots=True)
class OverrideBar:
    """What review/bar.html shows beside a result: the controls that decide it, and its history.

    A `blind` one holds nothing that a judge or a person said.
    `dissent` holds the second opinions that differ and wait for an admin.
    """

    result: Result
    blind: bool = False
    targets: Sequence[Target] = ()
    lines: Sequence[HistoryRow] = ()
    dissent: Sequence[Entry] = ()
    tags: CaseTags | None = None
    token: str = field(default_factory=lambda: token_hex(16))

    @property
    def seen(self) -> int:
        return self.lines[0].entry.pk if self.lines else 0

    @property
    def decided(self) -> bool:
        return any(line.stands for line in self.lines)

    @property
    def shown(self) -> list[HistoryRow]:
        return [line for n, line in enumerate(self.lines) if n < MOST_HISTORY_ROWS or line.stands]


def bars(results: Sequence[Result], blind: bool = False) -> list[OverrideBar]:
    if blind:
        return [OverrideBar(result, blind) for result in results]
    targets = targets_of(result.pk for result in results)
    entries = defaultdict(list)
    for entry in history.of_subjects(t.subject for each in targets.values() for t in each):
        entries[entry.subject].append(entry)
    checked = [s for s, its in entries.items() if any(e.action == Action.SECOND for e in its)]
    dissent = [each.second for each in opinions.disagreements_on(checked)]
    return [
        OverrideBar(result, blind, its, _lines(its, entries), _about(its, dissent), tags)
        for result, tags in zip(results, case_tags(results), strict=True)
        for its in [targets[result.pk]]
    ]


def _about(targets: Sequence[Target], entries: Sequence[Entry]) -> list[Entry]:
    subjects = {target.subject for target in targets}
    return [entry for entry in entries if entry.subject in subjects]


def _lines(targets: Sequence[Target], entries: dict[str, list[Entry]]) -> list[HistoryRow]:
    lines = []
    for target in targets:
        standing = _standing(entries[target.subject])
        lines += [
            HistoryRow(
                each, each.pk == standing, (each.run_id, each.key) != (target.run, target.key)
            )
            for each in entries[target.subject]
        ]
    return sorted(lines, key=lambda line: -line.entry.pk)


def _standing(newest_first: Sequence[Entry]) -> int | None:
    for entry in newest_first:
        if entry.action in (Action.DECIDE, Action.UNDO):
            return entry.pk if entry.action == Action.DECIDE else entry.previous_id
    return None


class BarFields(BaseModel):
    """What one press of a bar's button sends. `reason` is also a note's text."""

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

    def form(self, source: Origin, sitting: str = "") -> FormState:
        return FormState(source, self.token, self.seen, sitting)

    def apply(self, result: Result, author: User, form: FormState) -> None:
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
    result = result_or_404(pk)
    inline = "HX-Request" in request.headers
    try:
        sent = BarFields.read(request.POST.dict())
        sent.apply(result, person(request), sent.form(Origin.PAGE))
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
    sent = BarFields.read(request.POST.dict() | ({"act": confirmed} if confirmed else {}))
    ticked = {whole_number("result", pk) for pk in request.POST.getlist("result")}
    in_run = Result.objects.filter(pk__in=ticked).values_list("pk", "run")
    results = sorted(pk for pk, its_run in in_run if its_run == run.pk)
    if not results or len(results) < len(ticked):
        raise BadInput("Tick one or more cases of this run.")
    author, form = person(request), replace(sent.form(Origin.BULK), ask_first=not confirmed)
    if sent.act == "undo":
        undone = overrides.undo_many(results, author, judge=sent.judge, form=form)
        return f"Undid {history.decisions_in(undone)}."
    overrides.override_many(
        results, sent.act, author, judge=sent.judge, reason=sent.reason, form=form
    )
    return f"Decided {counted(len(results), 'case')} as {verdict_word(sent.act)}."
