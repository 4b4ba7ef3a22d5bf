"""The pages that correct what made a verdict wrong: the gold, or the judge."""

from typing import Any, NamedTuple

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.safestring import SafeString

from judges.core import expected
from judges.core.errors import BadInput
from runs.accounts.models import Role
from runs.accounts.roles import person, requires
from runs.execution import rescoring
from runs.results.models import Judgement
from runs.review import corrections
from runs.review.opinions import DECIDED
from runs.suites import editing
from runs.web.parameters import errors_on, result_or_404
from runs.web.runs.causes import difference
from runs.web.runs.result_body import RELATED, body


@requires(Role.EDITOR)
def gold(request: HttpRequest, pk: int) -> HttpResponse:
    """The case's accepted answers as they are in the suite now; with `accept`, plus the output.

    A query that is `proposed` from the query box is shown in their place, or with `too` beside
    them, and is not yet saved. With `mend`, a suspect gold's mended query is shown in its place.
    """
    result = result_or_404(pk, *RELATED)
    typed = [answer.replace("\r\n", "\n") for answer in request.POST.getlist("answer")]
    proposed = request.POST.get("proposed", "").replace("\r\n", "\n")
    context: dict[str, Any] = {"result": result, "proposed": proposed, **body(result)}
    try:
        case = corrections.current_case(result)
    except BadInput as refusal:
        context |= {"answers": [*filter(str.strip, [*typed, proposed])], "error": str(refusal)}
        return render(request, "review/gold.html", context)
    stored, output = expected.accepted(case.expected), corrections.as_answer(result)
    if case.expected and not (stored or typed or proposed):
        what = "a refusal" if expected.is_refusal(case.expected) else "rows or conditions"
        what = what if expected.tool_calls(case.expected) is None else "tool calls"
        messages.info(request, f"This case expects {what}, so edit it here.")
        return redirect(reverse("case", args=[case.version.head_id], query={"id": case.key}))
    accepting = "accept" in request.GET and output not in ["", *stored]
    answers = [*stored, output] if accepting else stored
    mending = _mending(context["body"].judgements, stored)
    mended = bool(mending) and "mend" in request.GET and not proposed
    if mending and mended:
        answers, accepting = mending.answers, False
    if proposed:
        answers, accepting = [*stored, proposed] if "too" in request.POST else [proposed], False
    elif request.method == "POST":
        answers, reason, seen = typed, request.POST.get("reason", ""), request.POST.get("seen", "")
        try:
            saved = corrections.set_gold(result, answers, person(request), reason=reason, seen=seen)
        except editing.CaseChanged as refusal:
            context |= {
                "error": str(refusal),
                "theirs": stored or [expected.display(case.expected)],
            }
        except BadInput as refusal:
            context["error"] = str(refusal)
        else:
            messages.success(request, f"Saved as version {saved.number} of {saved.head.name}.")
            return redirect("gold", pk)
    context |= {
        "version": case.version,
        "answers": [*filter(str.strip, answers), ""],
        "accepting": accepting,
        "mending": mending,
        "mended": mended,
        "accepted": output in stored,
        "stamp": editing.draft_of(case).stamp,
        "changed": case.expected != result.case.expected
        and rescoring.plan(result.run, case.version),
        "has_gold": bool(stored),
    }
    return render(request, "review/gold.html", context)


class Mending(NamedTuple):
    """A suspect gold's mended query with its edits marked, and the case's answers with it."""

    difference: SafeString
    answers: list[str]


def _mending(judgements: list[Judgement], stored: list[str]) -> Mending | None:
    """None unless a judge suspects one of the answers that the case has now."""
    for step in (step for each in judgements for step in each.trail.outcome.trail):
        suspect, mended = step.evidence.get("suspect_gold"), step.evidence.get("mended_gold")
        if suspect and mended and mended not in stored:
            answers = [mended if suspect in answer else answer for answer in stored]
            if answers != stored:
                return Mending(difference(suspect, mended), answers)
    return None


class ExampleForm(forms.Form):
    judge = forms.TypedChoiceField(coerce=int, label="Add it to")
    score = forms.FloatField(min_value=0, max_value=1, help_text="The grade that it deserves.")
    reason = forms.CharField(
        widget=forms.Textarea({"rows": 4}), help_text="The grader reads this, so state the rule."
    )

    def __init__(self, data: Any, offers: list[tuple[Judgement, corrections.Learner]]) -> None:
        first = offers[0][0]
        reason = first.decision.reason if first.decision else ""
        super().__init__(data, initial={"score": first.score, "reason": reason})
        self.fields["judge"].choices = [  # type: ignore[attr-defined]
            (place, f"{learner.name}, as a {judgement.verdict}")
            for place, (judgement, learner) in enumerate(offers)
        ]


@requires(Role.ADMIN)
def example(request: HttpRequest, pk: int) -> HttpResponse:
    result = result_or_404(pk, *RELATED)
    shown = body(result)
    decided = [j for j in shown["body"].judgements if j.decision and j.verdict in DECIDED]
    offers = [
        (judgement, learner)
        for judgement in decided
        if judgement.judge.version
        for learner in corrections.learners(judgement.judge.version.head.name)
    ]
    form = ExampleForm(request.POST or None, offers) if offers else None
    if form and form.is_valid():
        (judgement, learner), given = offers[form.cleaned_data["judge"]], form.cleaned_data
        with errors_on(form):
            saved = corrections.add_example(
                judgement, learner, given["score"], given["reason"], person(request)
            )
            messages.success(request, f"Version {saved.number} has the example. New runs use it.")
            return redirect("judge", saved.head_id)
    context = {"result": result, "form": form, "decided": decided}
    return render(request, "review/example.html", context | shown)
