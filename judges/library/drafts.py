"""Unsaved judges, held in their author's session on the way to the playground and back."""

from django.http import HttpRequest

from judges.core.digest import digest
from judges.library.definitions import Definition

KEPT = 5


def keep(request: HttpRequest, definition: Definition) -> str:
    """A token for the draft. Only the latest few are kept."""
    token = digest(definition)[:12]
    others = [pair for pair in request.session.get("drafts", []) if pair[0] != token]
    request.session["drafts"] = [[token, definition], *others][:KEPT]
    return token


def kept(request: HttpRequest, token: str) -> Definition | None:
    drafts: dict[str, Definition] = dict(request.session.get("drafts", []))
    return drafts.get(token)
