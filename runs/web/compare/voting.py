"""Voting blind between two outputs. Nothing here names a run, or says what the grader chose."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.db.models import prefetch_related_objects
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from judges.core.errors import BadInput
from judges.core.expected import alternatives
from judges.core.text import storable
from runs.accounts.models import Role, User
from runs.accounts.roles import person, requires
from runs.reports.preferences.figures import Figures
from runs.results.models import OutputPair, Preference
from runs.review import votes

# The page holds this many pairs, so that the next is there before a vote has been stored.
PAIRS_HELD = 4
MOST_HELD = 100


class VoteForm(forms.Form):
    """`side` may also be `undo`, or be empty if the page only asks for more pairs."""

    subject = forms.CharField(max_length=32, required=False)
    side = forms.ChoiceField(choices={n: n for n in (*votes.Side, "undo")}, required=False)
    after = forms.CharField(max_length=32, required=False)
    wanted = forms.IntegerField(min_value=0, max_value=PAIRS_HELD, required=False)


@require_safe
@requires(Role.REVIEWER)
def page(request: HttpRequest, pk: int) -> HttpResponse:
    preference, voter = _preference(pk), person(request)
    context = _context(preference, voter, votes.unvoted(preference, voter, PAIRS_HELD))
    return render(request, "preferences/vote.html", context | {"pairs_held": PAIRS_HELD})


@require_POST
@requires(Role.REVIEWER)
def cast(request: HttpRequest, pk: int) -> HttpResponse:
    """Store a vote or take one back. The voting page gets the pairs that it `wanted`."""
    preference, voter, form = _preference(pk), person(request), VoteForm(request.POST)
    if not form.is_valid():
        raise BadInput(f"The vote's {min(form.errors)} cannot be read.")
    sent = form.cleaned_data
    if side := sent["side"]:
        votes.cast(preference, sent["subject"], voter, None if side == "undo" else votes.Side(side))
    if sent["wanted"] is None:
        return redirect(preference)
    held = list(map(storable, request.POST.getlist("held")[:MOST_HELD]))
    found = votes.unvoted(preference, voter, sent["wanted"], held, sent["after"])
    return render(request, "preferences/ballots.html", _context(preference, voter, found))


def _preference(pk: int) -> Preference:
    return get_object_or_404(Preference.objects.select_related("run__suite_version"), pk=pk)


def _context(preference: Preference, voter: User, pairs: Sequence[OutputPair]) -> dict[str, Any]:
    prefetch_related_objects(pairs, *OutputPair.SHOWN)
    ballots = [
        {
            "subject": pair.subject,
            "case": pair.result.case,
            "expected": alternatives(pair.result.case.expected),
            "results": [pair.other, pair.base]
            if votes.other_is_left(pair, voter)
            else [pair.base, pair.other],
        }
        for pair in pairs
    ]
    return {
        "id": preference.pk,
        "sql": preference.run.suite_version.is_sql,
        "ballots": ballots,
        "to_vote": Figures(preference).to_vote,
    }
