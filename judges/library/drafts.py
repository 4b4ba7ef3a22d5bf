"""Unsaved judges, kept for their author on the way to the playground or a replay, and back."""

from django.db.models import QuerySet
from django.http import HttpRequest

from judges.core.text import whole_number_in
from judges.library.definitions import Definition
from judges.library.models import Draft, Judge

KEPT = 50
GONE = f"That draft is no longer kept: each person keeps their latest {KEPT}."


def keep(request: HttpRequest, definition: Definition, started_from: int | None = None) -> str:
    """Store a draft and return the token for its address.

    `started_from` is the number of the version that was edited, by default the current one.
    """
    if started_from is None:
        namesake = Judge.objects.filter(name=definition["name"])
        started_from = namesake.values_list("current__number", flat=True).first()
    own = _own(request)
    draft = own.create(
        author_id=request.user.pk or 0, definition=definition, started_from=started_from or 0
    )
    own.filter(pk__in=own.order_by("-pk").values("pk")[KEPT:]).delete()
    return str(draft.pk)


def find(request: HttpRequest, token: str) -> Draft | None:
    """The signed-in person's draft with this token, if it is still kept."""
    number = whole_number_in(token)
    return _own(request).filter(pk=number).first() if number else None


def kept(request: HttpRequest, token: str) -> Definition | None:
    """The definition of the draft that `find` gives."""
    draft = find(request, token)
    return draft.definition if draft else None


def _own(request: HttpRequest) -> QuerySet[Draft]:
    return Draft.objects.filter(author=request.user.pk or 0)
