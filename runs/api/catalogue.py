"""What a client asks before it starts anything: who it is, and which judges there are."""

from collections.abc import Sequence
from typing import Any

from django.http import HttpRequest, HttpResponse
from ninja import Query, Router

from judges import __version__
from judges.library.models import Judge
from runs.accounts.roles import person
from runs.api import shapes
from runs.api.http import Paging, page, reply

router = Router()


@router.get("me", response=shapes.Me)
def who_am_i(request: HttpRequest) -> HttpResponse:
    """The person for whom the token acts."""
    user = person(request)
    role = user.get_role_display().lower()
    return reply({"name": user.username, "role": role, "version": __version__})


@router.get("judges", response=shapes.Page[shapes.Judge])
def list_judges(request: HttpRequest, paging: Query[Paging]) -> HttpResponse:
    """The library's judges, whose names a run can take."""
    judges = Judge.objects.filter(archived=False).exclude(current=None).select_related("current")
    return page(request, judges, "pk", paging, _described)


def _described(judges: Sequence[Judge]) -> list[dict[str, Any]]:
    return [
        {
            "name": judge.name,
            "version": judge.latest.number,
            "kind": judge.latest.spec["kind"],
            "description": judge.latest.spec.get("description", ""),
        }
        for judge in judges
    ]
