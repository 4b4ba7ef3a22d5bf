"""Asking which of two runs' outputs is better, and reading the answer."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

from django.http import HttpRequest, HttpResponse
from ninja import Query, Router
from pydantic import BaseModel, Field

from judges.core.scorers.preference import Preferred
from runs.accounts.models import Role
from runs.accounts.roles import person
from runs.api import shapes
from runs.api.access import needs
from runs.api.bodies import Grading
from runs.api.controls import Resuming, act_once
from runs.api.http import (
    LARGEST_PAGE,
    Body,
    Id,
    Name,
    Paging,
    absolute,
    find,
    page,
    refuse_unknown,
    reply,
)
from runs.api.idempotency import retriable
from runs.execution import control
from runs.execution.preferences import prefer
from runs.execution.request import MOST_RUNS
from runs.health.stalls import stall
from runs.reports.compare.baselines import base_for
from runs.reports.preferences.figures import Figures
from runs.reports.preferences.pairs import judged_pairs
from runs.results.lookup import run_named
from runs.results.models import Preference, Run
from runs.review import votes

MOST_VOTES = 20_000
Choice = Literal["win", "loss", "tie", "inconsistent"]

router = Router()


class Asking(Grading):
    base: Id | Name = Field(description="A run's number or name")
    others: list[Id | Name] = Field(min_length=1, max_length=MOST_RUNS)
    judge: Name | dict[str, Any] | None = Field(
        None, description="A preference judge, or `none` for votes only. Default: `better`."
    )


class Voting(Body):
    votes: dict[Name, Literal["win", "loss", "tie"]] = Field(
        max_length=MOST_VOTES, description="By a case's id. A win is for the other run."
    )


class PreferenceFilter(Paging):
    id: list[Id] = Field([], max_length=LARGEST_PAGE, description="Only these; repeatable")
    base: Id | None = None
    other: Id | None = None


class PreferenceEntry(BaseModel):
    id: int
    base: int
    other: int
    judge: str | None
    grader: str
    state: Literal["running", "paused", "cancelled", "done"]
    reason: str = Field(description="Why it is paused")
    trouble: str = Field(description="Why it is not moving")
    pairs: int = Field(description="Cases for which both runs have an output")
    scored: int = Field(description="Those that the grader has been asked about")
    wins: int = Field(description="The other run's output is chosen in both orders, or voted for")
    losses: int
    ties: int
    inconsistent: int
    undecided: int
    errors: int = Field(description="Undecided pairs that a retry could decide")
    left_out: int
    votes: int = Field(description="Pairs that people decided")
    win_rate: float | None = Field(description="A tie or an inconsistent pair counts as half")
    interval: list[float]
    p_value: float
    significant: bool
    changed_with_order: float | None
    longer_won: float | None
    calls: int
    reused_replies: int
    spent: float | None = Field(description="US dollars; null if a call's price is unknown")
    text: str = Field(description="As `evalsite prefer` prints it")
    url: str


class StartedPreferences(BaseModel):
    preferences: list[PreferenceEntry]


class GraderReply(BaseModel):
    first: Literal["base", "other"] = Field(description="Whose output was shown first, as A")
    choice: Choice | None
    reason: str


class PairEntry(BaseModel):
    id: str
    input: str
    base_output: str
    other_output: str
    choice: Choice | None = Field(description="The vote, or else the grader's choice")
    grader: Choice | None
    vote: Choice | None
    replies: list[GraderReply]


@router.post("preferences", response={201: StartedPreferences}, **needs(Role.EDITOR))
@retriable
def create_preferences(request: HttpRequest, body: Asking) -> HttpResponse:
    """Set each other run's outputs against the base's. It answers at once, and workers ask."""
    others = [run_named(str(each)) for each in body.others]
    asked = body.run_request(judges=[body.judge] if body.judge else [], author=person(request))
    started = prefer(base_for(str(body.base), others)[0], others, asked)
    return reply({"preferences": [_entry(request, each) for each in started]}, 201)


@router.get("preferences", response=shapes.Page[PreferenceEntry])
def list_preferences(request: HttpRequest, wanted: Query[PreferenceFilter]) -> HttpResponse:
    """Newest first."""
    refuse_unknown(request, PreferenceFilter)
    conditions = {"pk__in": wanted.id, "base": wanted.base, "other": wanted.other}
    found = Preference.objects.filter(**{name: each for name, each in conditions.items() if each})
    found = found.select_related("run", "base", "other")
    return page(request, found, "-pk", wanted, lambda rows: [_entry(request, r) for r in rows])


@router.get("preferences/{int:preference}", response=PreferenceEntry)
def read_preference(request: HttpRequest, preference: int) -> HttpResponse:
    """Its counts and win rate, with its progress."""
    return reply(_entry(request, _numbered(preference)))


@router.get("preferences/{int:preference}/pairs", response=shapes.Page[PairEntry])
def list_pairs(request: HttpRequest, preference: int, paging: Query[Paging]) -> HttpResponse:
    """Each case's two outputs, with what the grader said in each order."""
    refuse_unknown(request, Paging)
    figures = Figures(_numbered(preference))
    return page(
        request,
        figures.run.results.all(),
        "position",
        paging,
        lambda rows: [p.as_json() for p in judged_pairs(figures, [r.position for r in rows])],
    )


@router.post("preferences/{int:preference}/votes", response=PreferenceEntry, **needs(Role.REVIEWER))
@retriable
def cast_votes(request: HttpRequest, preference: int, body: Voting) -> HttpResponse:
    """Store votes that were made elsewhere, as the token's person's."""
    found = _numbered(preference)
    gains = {case: Preferred(choice).gain for case, choice in body.votes.items()}
    votes.cast_by_case(found, person(request), gains)
    return reply(_entry(request, found))


@router.post("preferences/{int:preference}/pause", response=PreferenceEntry, **needs(Role.EDITOR))
def pause_preference(request: HttpRequest, preference: int) -> HttpResponse:
    """Stop asking for now."""
    reason = f"{person(request).username} paused it."
    return _act(request, preference, partial(control.pause, reason=reason))


@router.post("preferences/{int:preference}/resume", response=PreferenceEntry, **needs(Role.EDITOR))
def resume_preference(
    request: HttpRequest,
    preference: int,
    body: Resuming = Resuming(),  # noqa: B008
) -> HttpResponse:
    """Carry on with a paused or cancelled one."""
    return _act(request, preference, body.action(person(request)))


@router.post("preferences/{int:preference}/cancel", response=PreferenceEntry, **needs(Role.EDITOR))
def cancel_preference(request: HttpRequest, preference: int) -> HttpResponse:
    """Stop asking, and keep the choices so far."""
    return _act(request, preference, control.cancel)


@router.post("preferences/{int:preference}/retry", response=PreferenceEntry, **needs(Role.EDITOR))
def retry_preference(request: HttpRequest, preference: int) -> HttpResponse:
    """Ask again only where there was an outage or an unreadable reply."""
    return _act(request, preference, control.retry_errors)


@router.delete(
    "preferences/{int:preference}", response={204: None}, **needs(Role.EDITOR, keyed=False)
)
def delete_preference(request: HttpRequest, preference: int) -> HttpResponse:
    """Remove the grader's choices. The runs and people's votes are kept."""
    control.delete(_numbered(preference).run)
    return HttpResponse(status=204)


def _numbered(pk: int) -> Preference:
    return find(Preference.objects.select_related("run", "base", "other"), pk, "preference")


def _act(request: HttpRequest, pk: int, action: Callable[[Run], object]) -> HttpResponse:
    return act_once(
        request, lambda: _numbered(pk).run, action, lambda _: _entry(request, _numbered(pk))
    )


def _entry(request: HttpRequest, preference: Preference) -> dict[str, Any]:
    figures, url = Figures(preference), absolute(request, preference.get_absolute_url())
    return figures.as_json() | {
        "trouble": stall(preference.run),
        "text": figures.in_words(),
        "url": url,
    }
