"""Reading and writing prompts."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from ninja import Query, Router
from pydantic import BaseModel, Field

from runs.accounts.models import Role
from runs.accounts.roles import person
from runs.api import shapes
from runs.api.access import needs
from runs.api.bodies import PromptFields
from runs.api.http import Id, Name, Paging, absolute, find, page, refuse_unknown, reply
from runs.api.idempotency import retriable
from runs.solvers import prompts
from runs.solvers.models import Prompt, PromptVersion

router = Router()


class StoredPrompt(BaseModel):
    id: int
    name: str
    archived: bool
    version: int
    system: str
    template: str
    sql_template: str
    parameters: dict[str, Any]
    by: str = Field(description="Who wrote this version; empty for a local command or a script")
    made: datetime
    url: str = Field(description="Its page")


class PromptFilter(Paging):
    name: Name = ""
    archived: bool = Field(False, description="True lists the archived ones instead")


class NewPrompt(PromptFields):
    name: Name


class PromptChange(PromptFields):
    """A field that is not given keeps its value."""

    template: str = ""
    archived: bool | None = None
    seen: Id | None = Field(
        None, description="The version that was edited. If it is not the current one: 409."
    )


@router.get("prompts", response=shapes.Page[StoredPrompt])
def list_prompts(request: HttpRequest, wanted: Query[PromptFilter]) -> HttpResponse:
    """The current version of each."""
    refuse_unknown(request, PromptFilter)
    found = _prompts().filter(archived=wanted.archived)
    found = found.filter(name=wanted.name) if wanted.name else found
    return page(
        request, found, "pk", wanted, lambda some: [_shown(request, p, p.latest) for p in some]
    )


@router.post("prompts", response={201: StoredPrompt}, **needs(Role.EDITOR))
@retriable
def create_prompt(request: HttpRequest, body: NewPrompt) -> HttpResponse:
    """Store a prompt under a name that no other has."""
    spec = prompts.checked(body.model_dump(exclude={"name"}))
    version = prompts.save(body.name, spec, person(request), seen=0)
    return reply(_shown(request, version.head, version), 201)


@router.get("prompts/{int:prompt}", response=StoredPrompt)
def read_prompt(request: HttpRequest, prompt: int) -> HttpResponse:
    """The current version."""
    found = find(_prompts(), prompt, "prompt")
    return reply(_shown(request, found, found.latest))


@router.get("prompts/{int:prompt}/versions", response=shapes.Page[StoredPrompt])
def list_prompt_versions(request: HttpRequest, prompt: int, paging: Query[Paging]) -> HttpResponse:
    """Newest first."""
    found = find(_prompts(), prompt, "prompt")

    def items(versions: Sequence[PromptVersion]) -> list[dict[str, Any]]:
        return [_shown(request, found, version) for version in versions]

    return page(request, found.versions.select_related("author"), "-number", paging, items)


@router.patch("prompts/{int:prompt}", response=StoredPrompt, **needs(Role.EDITOR))
@retriable
def change_prompt(request: HttpRequest, prompt: int, body: PromptChange) -> HttpResponse:
    """Make a new version, or archive the prompt or bring it back. Old runs keep their version."""
    found = find(Prompt.objects.select_for_update(), prompt, "prompt")
    if body.archived is False:
        prompts.set_archived(found, False)
    if changes := body.model_dump(exclude={"archived", "seen"}, exclude_unset=True):
        spec = prompts.checked(found.latest.spec | changes)
        found.current = prompts.save(found.name, spec, person(request), seen=body.seen)
    if body.archived:
        prompts.set_archived(found, True)
    return reply(_shown(request, found, found.latest))


def _prompts() -> QuerySet[Prompt]:
    return Prompt.objects.select_related("current__author")


def _shown(request: HttpRequest, prompt: Prompt, version: PromptVersion) -> dict[str, Any]:
    return {
        "id": prompt.pk,
        "name": prompt.name,
        "archived": prompt.archived,
        "version": version.number,
        **version.spec,
        "by": version.author.username if version.author else "",
        "made": version.created,
        "url": absolute(request, version.get_absolute_url()),
    }
