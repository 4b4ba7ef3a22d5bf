"""The Review page: what do I decide next?

The page is a frame. static/js/review.js fills it through `sync`, which stores what was decided
and hands out the next cases in one exchange.
"""

import json
from collections.abc import Sequence
from secrets import token_hex
from typing import Annotated, Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import get_template
from django.urls import path
from django.views.decorators.http import require_POST
from pydantic import BaseModel, Field

from judges.core.errors import BadInput
from runs.accounts.models import Role, User
from runs.accounts.roles import person, requires
from runs.reports.agreement.reviewers import between_reviewers
from runs.results.models import Result, Run
from runs.review import history, opinions, queues, reservations
from runs.review.reservations import Sitting
from runs.review.submission import Conflict
from runs.web.decisions import UNREADABLE, Id, Sent
from runs.web.result_body import RELATED, body, with_judgements
from runs.web.review_bar import bars
from runs.web.review_queue import queue_of, tabs

MOST_ERROR_RUNS = 3
HIDDEN_CONFLICT = "Not saved: someone decided this case meanwhile. Decide it again if you wish."


class Act(Sent):
    """With `refresh`, the answer holds the case as it is afterwards."""

    result: Id
    refresh: bool = False


class Exchange(BaseModel):
    """`given` are all the results that the page has had, and `holding` those it will yet show."""

    sitting: Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
    acts: Annotated[list[Act], Field(max_length=100)] = []
    given: set[Id] = set()
    holding: Annotated[list[Id], Field(max_length=100)] = []
    want: Annotated[int, Field(ge=0, le=20)] = 0
    count: bool = False


def show(request: HttpRequest) -> HttpResponse:
    queue = queue_of(request)
    context = {
        "queue": queue,
        "kind": type(queue).__name__.lower(),
        "tabs": tabs(request, queue),
        "sitting": token_hex(16),
        "broken": [] if queue.blind else _with_errors(queue.runs),
    }
    return render(request, "review/review.html", context)


@require_POST
@requires(Role.REVIEWER)
def sync(request: HttpRequest) -> HttpResponse:
    queue, user = queue_of(request), person(request)
    try:
        asked = Exchange.model_validate(json.loads(request.body))
    except (ValueError, RecursionError):
        raise BadInput(UNREADABLE) from None
    sitting = Sitting(user, asked.sitting)
    refusals = [_refusal(act, queue, sitting) for act in asked.acts]
    seen = history.latest()
    reservations.keep(sitting, asked.holding)
    taken = reservations.take(queue, sitting, asked.want, asked.given, seen) if asked.want else []
    stale = [a.result for a, why in zip(asked.acts, refusals, strict=True) if why or a.refresh]
    cards = _cards([*taken, *stale], queue, user)
    counting = asked.count or queue.quick_to_count or len(taken) < asked.want
    return JsonResponse(
        {
            "answers": [
                {"refusal": refusal, "card": cards.get(act.result)}
                for act, refusal in zip(asked.acts, refusals, strict=True)
            ],
            "cards": [cards[pk] for pk in taken if pk in cards],
            "seen": seen,
            "left": queue.size() if counting else None,
        }
    )


def reviewers(request: HttpRequest) -> HttpResponse:
    context = {"agreement": between_reviewers(), "disputed": opinions.disputed().count()}
    return render(request, "review/reviewers.html", context)


def _refusal(act: Act, queue: queues.Queue, sitting: Sitting) -> str:
    """Store the act, or say why it was not."""
    form, result = act.form(queue.source, sitting.name), Result(pk=act.result)
    try:
        if not isinstance(queue, queues.Unchecked) or act.act == "note":
            act.apply(result, sitting.reviewer, form)
        elif act.act == "undo":
            opinions.retract(result, sitting.reviewer, form=form)
        else:
            opinions.give(result, act.act, sitting.reviewer, reason=act.reason, form=form)
    except BadInput as error:
        return HIDDEN_CONFLICT if queue.blind and isinstance(error, Conflict) else str(error)
    return ""


def _cards(wanted: Sequence[int], queue: queues.Queue, user: User) -> dict[int, dict[str, Any]]:
    if not wanted:
        return {}
    results = list(Result.objects.filter(pk__in=wanted).select_related(*RELATED))
    if not queue.blind:
        with_judgements(results)
    template = get_template("review/card.html")
    cards = {}
    for result, bar in zip(results, bars(results, queue.blind), strict=True):
        context = {"result": result, "bar": bar, "why": queue.why(result), "user": user}
        context["typed"] = {"judge": queue.judge}
        html = template.render(context | body(result, queue.blind))
        cards[result.pk] = {"id": result.pk, "key": result.key, "html": html}
    return cards


def _with_errors(runs: Sequence[Run]) -> list[Run]:
    found = Run.objects.filter(tally__has_key="errors").order_by("-pk")
    if runs:
        found = found.filter(pk__in=[run.pk for run in runs])
    return list(found[:MOST_ERROR_RUNS])


urlpatterns = [
    path("review/", show, name="review"),
    path("review/sync/", sync, name="review-sync"),
    path("review/reviewers/", reviewers, name="reviewers"),
]
