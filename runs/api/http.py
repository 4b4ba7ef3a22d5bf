"""Reading requests and writing answers."""

import json
from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypeVar

import orjson
from django.conf import settings
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from ninja.errors import HttpError
from ninja.parser import Parser
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from judges.core.errors import BadInput
from judges.core.text import storable
from runs.suites import limits
from runs.suites.readers.json_text import DECODER

PREFIX = "/api/v1/"
PAGE_SIZE, LARGEST_PAGE = 50, 500
MOST_FIELDS = 100
JSON = "application/json"
FORM = "multipart/form-data"

M = TypeVar("M", bound=Model)

Name = Annotated[str, Field(max_length=limits.NAME_CHARACTERS), AfterValidator(storable)]
Text = Annotated[str, Field(max_length=1000), AfterValidator(storable)]
Id = Annotated[int, Field(ge=0, lt=2**63)]


class Body(BaseModel):
    """A misspelt field is refused, not ignored."""

    model_config = ConfigDict(extra="forbid")


class Paging(BaseModel):
    limit: int = Field(PAGE_SIZE, ge=1, le=LARGEST_PAGE, description="Items on a page")
    after: Id | None = Field(None, description="Set by the previous page's `next`")


class Reader(Parser):
    """Reads JSON as files are read: `1.10` stays as it is spelt, and no key may repeat."""

    def parse_body(self, request: HttpRequest) -> dict[str, Any]:
        if request.content_type == FORM:
            raise BadInput("This address takes JSON. Files go to suites/upload or runs/upload.")
        try:
            value = DECODER.decode(request.body.decode("utf-8-sig"))
        except UnicodeError:
            raise BadInput("The body is not UTF-8.") from None
        except json.JSONDecodeError as error:
            raise BadInput(f"The body is not valid JSON: {error}.") from None
        except RecursionError:
            raise BadInput(f"The body is nested more than {limits.NESTING} levels deep.") from None
        except ValueError as error:
            raise BadInput(f"The body cannot be read: {error}") from None
        if not isinstance(value, dict) or len(value) > MOST_FIELDS:
            raise BadInput("The body must be one JSON object, with this operation's fields.")
        return value


def refuse_unknown(request: HttpRequest, query: type[BaseModel], *prefixes: str) -> None:
    """A misspelt condition, if it were ignored, would match every result or pass every gate."""
    for name in request.GET:
        if name not in query.model_fields and not name.startswith(prefixes):
            known = [*query.model_fields, *(f"{prefix}FIELD" for prefix in prefixes)]
            raise BadInput(f"{name[:80]!r} is not one of the parameters: {', '.join(known)}.")


def check_parts(request: HttpRequest, *files: str) -> None:
    """A form holds `settings` and these files. Any other part, if ignored, would change the run."""
    if request.content_type != FORM:
        raise BadInput(f"This address takes a form, as {FORM}.")
    if unknown := (request.POST.keys() - {"settings"}) | (request.FILES.keys() - set(files)):
        raise BadInput(
            f"The form's part {min(unknown)[:80]!r} cannot be used. It takes files as "
            f"{', '.join(files)}, and all other fields as JSON text in settings."
        )


def reply(value: object, status: int = 200) -> HttpResponse:
    return HttpResponse(orjson.dumps(value), JSON, status)


def absolute(request: HttpRequest, path: str) -> str:
    return (
        f"{settings.PUBLIC_URL}{path}" if settings.PUBLIC_URL else request.build_absolute_uri(path)
    )


def find(rows: QuerySet[M], pk: int, noun: str) -> M:
    if (row := rows.filter(pk=pk).first()) is None:
        raise HttpError(404, f"There is no {noun} {pk}.")
    return row


def page(
    request: HttpRequest,
    rows: QuerySet[M],
    order: str,
    paging: Paging,
    items: Callable[[Sequence[M]], list[Any]],
) -> HttpResponse:
    """Found by key, so the last page costs no more than the first. `order` is a unique integer."""
    key = order.removeprefix("-")
    if paging.after is not None:
        rows = rows.filter(**{f"{key}__{'gt' if key == order else 'lt'}": paging.after})
    found = list(rows.order_by(order)[: paging.limit + 1])
    following = None
    if len(found) > paging.limit:
        found.pop()
        query = request.GET.copy()
        query["after"] = str(getattr(found[-1], key))
        following = absolute(request, f"{request.path}?{query.urlencode()}")
    return reply({"items": items(found), "next": following})
