"""Who is asking, and whether they may. Both are settled before a request's body is read."""

from typing import Any

from django.http import HttpRequest
from ninja.errors import HttpError
from ninja.security import HttpBearer

from runs.accounts import tokens
from runs.accounts.models import Role, User
from runs.accounts.roles import check_role


class Bearer(HttpBearer):
    def __init__(self, role: Role, *, chunked: bool = False) -> None:
        super().__init__()
        self.role, self._chunked = role, chunked

    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        if (user := tokens.person_with(token.strip())) is None:
            return None
        request.user = user
        check_role(user, self.role)
        # Django takes a body of no stated length for an empty one.
        lacks_length = "Transfer-Encoding" in request.headers and not request.META.get(
            "CONTENT_LENGTH"
        )
        if lacks_length and not (self._chunked and request.META.get("wsgi.input_terminated")):
            raise HttpError(411, "A request with a body needs a Content-Length header.")
        return user


VIEWER = Bearer(Role.VIEWER)

_KEY = {
    "in": "header",
    "name": "Idempotency-Key",
    "required": False,
    "schema": {"type": "string"},
    "description": "Any text of your own. Sent again with the same request, it repeats nothing.",
}


def needs(role: Role, *, keyed: bool = True, chunked: bool = False) -> dict[str, Any]:
    """The options of an operation that changes something. A `keyed` one is `retriable`.

    A `chunked` one reads a body of no stated length by itself.
    """
    extra = {"x-role": role.label.lower(), **({"parameters": [_KEY]} if keyed else {})}
    return {"auth": Bearer(role, chunked=chunked), "openapi_extra": extra}
