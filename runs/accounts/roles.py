"""Who may use a view. Signing in is already required of all of them."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from django.http.response import HttpResponseBase

from runs.accounts.models import Role, User

View = TypeVar("View", bound=Callable[..., HttpResponseBase])


def person(request: HttpRequest) -> User:
    """Who is signed in."""
    return cast(User, request.user)


def check_role(user: User, role: Role) -> None:
    if user.role < role:
        raise PermissionDenied(f"This needs the {role.label.lower()} role.")


def requires(role: Role) -> Callable[[View], View]:
    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            check_role(person(request), role)
            return view(request, *args, **kwargs)

        return cast(View, guarded)

    return decorate
