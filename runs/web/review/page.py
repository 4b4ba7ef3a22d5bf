"""The Review page: what do I decide next?

The page is a frame. static/js/review.js fills it through `sync`, which stores what was decided
and hands out the next cases in one exchange. Every other page uses `sync` too, to send decisions
that an earlier visit left unsaved.
"""

import json
from collections.abc import Sequence
from secrets import token_hex
from typing import Annotated, Any, Literal

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import get_template
from django.views.decorators.http import require_POST
from pydantic import BaseModel, Field, ValidationError

from judges.core.errors import BadInput
from runs.accounts.models import Role, User
from runs.accounts.roles import person, requires
from runs.reports.agreement.reviewers import between_reviewers
from runs.results.models import Result, Run
from runs.review import history, opinions, queues, reservations, tags
from runs.review.models import Origin
from runs.review.reservations import Sitting
from runs.review.submission import Conflict, FormState
from runs.web.review.decisions import UNREADABLE, BarFields, Id, bars
from runs.web.review.queue import SPECIAL, queue_of, tabs
from runs.web.runs.result_body import RELATED, body, with_judgements

MOST_ERROR_RUNS = 3
HIDDEN_CONFLICT = "Not saved: someone decided this case meanwhile. Decide it again if you wish."

SittingName = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]


class Act(BarFields):
    """One use of a key or button, with the `queue` and `sitting` in which it was made.

    With `refresh`, the answer holds the case as it is afterwards.
    """

    result: Id
    queue: str
    sitting: SittingName
    refresh: bool = False


class TagAct(BaseModel):
    """A tag given to a case or taken off it. With no `tag` id, `reason` names the tag."""

    act: Literal["tag", "untag"]
    result: Id
    tag: Id | None = None
    reason: str = ""
    token: str
    sitting: SittingName
    refresh: bool = False

    def apply(self, author: User) -> None:
        form = FormState(Origin.PAGE, self.token, sitting=self.sitting)
        tags.set_tag(self.result, self.tag or self.reason, author, on=self.act == "tag", form=form)


class Exchange(BaseModel):
    """What a page sends: its `acts`, and how many more cases it wants.

    `given` are all the results that it has had, `holding` those that it will yet show, and `again`
    those that it wants as they now are. `person` is the user that the page was made for.
    """

    sitting: SittingName
    person: Id | None = None
    acts: Annotated[list[dict[str, Any]], Field(max_length=100)] = []
    given: set[Id] = set()
    holding: Annotated[list[Id], Field(max_length=100)] = []
    again: Annotated[list[Id], Field(max_length=20)] = []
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
    user = person(request)
    try:
        queue = queue_of(request)
    except Http404:
        queue = None
    try:
        asked = Exchange.model_validate(json.loads(request.body))
    except (ValueError, RecursionError):
        raise BadInput(UNREADABLE) from None
    if asked.person not in (None, user.pk):
        raise PermissionDenied("This page was opened by someone else.")
    here = {"queue": request.GET.get("queue", ""), "sitting": asked.sitting}
    acts = [_readable(here | fields) for fields in asked.acts]
    refusals = [_refusal(act, user) if act else UNREADABLE for act in acts]
    seen, sitting = history.latest(), Sitting(user, asked.sitting)
    reservations.keep(sitting, asked.holding)
    reply = {"answers": [{"refusal": refusal} for refusal in refusals], "seen": seen}
    if queue is None:
        return JsonResponse(reply | {"cards": [], "again": [], "left": 0, "gone": True})
    taken = reservations.take(queue, sitting, asked.want, asked.given, seen) if asked.want else []
    stale = asked.again + [
        act.result
        for act, refusal in zip(acts, refusals, strict=True)
        if act and act.sitting == asked.sitting and (refusal or act.refresh)
    ]
    cards = _cards([*taken, *stale], queue, user)
    counting = asked.count or queue.quick_to_count or len(taken) < asked.want
    return JsonResponse(
        reply
        | {
            "cards": [cards[pk] for pk in taken if pk in cards],
            "again": [cards[pk] for pk in dict.fromkeys(stale) if pk in cards],
            "left": queue.size() if counting else None,
        }
    )


def reviewers(request: HttpRequest) -> HttpResponse:
    context = {"agreement": between_reviewers(), "disputed": queues.Disputed([]).size()}
    return render(request, "review/reviewers.html", context)


def _readable(fields: dict[str, Any]) -> Act | TagAct | None:
    """None for an act that cannot be read, which must hold up no other."""
    try:
        is_tag = fields.get("act") in ("tag", "untag")
        return TagAct.model_validate(fields) if is_tag else Act.read(fields)
    except (BadInput, ValidationError):
        return None


def _refusal(act: Act | TagAct, user: User) -> str:
    """Store an act, or say why it was not."""
    if isinstance(act, TagAct):
        try:
            act.apply(user)
        except BadInput as error:
            return str(error)
        return ""
    kind = SPECIAL.get(act.queue, queues.Awaiting)
    if kind is queues.Disputed and not user.can_admin:
        return "Not saved: only an admin can settle a disagreement."
    form, result = act.form(kind.source, act.sitting), Result(pk=act.result)
    try:
        if kind is queues.Unchecked and act.act not in ("note", "undo"):
            opinions.give(result, act.act, user, reason=act.reason, form=form)
        else:
            act.apply(result, user, form)
    except BadInput as error:
        return HIDDEN_CONFLICT if kind.blind and isinstance(error, Conflict) else str(error)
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
        context |= {"typed": {"judge": queue.judge}, "settling": isinstance(queue, queues.Disputed)}
        html = template.render(context | body(result, queue.blind))
        cards[result.pk] = {"id": result.pk, "key": result.key, "html": html}
    return cards


def _with_errors(runs: Sequence[Run]) -> list[Run]:
    found = Run.objects.filter(tally__has_key="errors").order_by("-pk")
    found = found.filter(pk__in=[run.pk for run in runs]) if runs else found.listed()
    newest = found.select_related("solver_version").prefetch_related("judges")[:MOST_ERROR_RUNS]
    return list(newest)
