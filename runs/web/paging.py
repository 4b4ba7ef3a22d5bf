"""Pages of a list that are found by key, so that the last costs no more than the first."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, QueryDict

from judges.core.errors import BadInput
from judges.core.text import whole_number_in
from runs.reports.compare.cases import CasePage, case_page
from runs.results.index.masks import Mask
from runs.web.parameters import whole_number

# About two screens. Drawing the rows is most of the time that a filter takes.
SIZE = 30


@dataclass(frozen=True, slots=True)
class Page:
    """One page of rows. `previous` and `next` are query strings, or empty at either end."""

    rows: list[Any]
    previous: str
    next: str

    @property
    def is_whole(self) -> bool:
        return not (self.previous or self.next)


def page_of(request: HttpRequest, rows: QuerySet[Any], order: str) -> Page:
    """The rows after the key `after`, or before the key `before`. `order` is a unique integer."""
    key, descending = order.removeprefix("-"), order.startswith("-")
    after, before = (whole_number_in(request.GET.get(name, "")) for name in ("after", "before"))
    backward = before is not None
    cursor = before if backward else after
    downward = descending != backward
    if cursor is not None:
        rows = rows.filter(**{f"{key}__{'lt' if downward else 'gt'}": cursor})
    found = list(rows.order_by(f"-{key}" if downward else key)[: SIZE + 1])
    more, found = len(found) > SIZE, found[:SIZE]
    if not found:
        return Page([], "" if cursor is None else _link(request), "")
    if backward:
        found.reverse()
    has_previous, has_next = (more, True) if backward else (cursor is not None, more)
    return Page(
        found,
        _link(request, before=getattr(found[0], key)) if has_previous else "",
        _link(request, after=getattr(found[-1], key)) if has_next else "",
    )


def selected_page(
    query: QueryDict, selections: Mapping[str, Mask], preferred: Iterable[str], size: int
) -> tuple[str, CasePage]:
    """The name of the selection in `show`, and its page of cases from `start`.

    With no `show` it is the first of the `preferred` that has a case, or else `all`.
    """
    show = query.get("show") or next((name for name in preferred if selections[name]), "all")
    if show not in selections:
        raise BadInput(f"show must be one of {', '.join(selections)}.")
    return show, case_page(selections[show], whole_number("start", query.get("start", "0")), size)


def _link(request: HttpRequest, **cursor: int) -> str:
    query = request.GET.copy()
    for name in ("after", "before"):
        query.pop(name, None)
    query.update({name: str(value) for name, value in cursor.items()})
    return f"?{query.urlencode()}"
