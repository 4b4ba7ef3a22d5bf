"""Checking, saving and finding prompts."""

from typing import Any, NamedTuple

from django.db import transaction
from pydantic import ValidationError

from judges.core.digest import digest
from judges.core.errors import BadInput
from judges.core.registry import problems
from judges.library.endpoints import check_may_set
from judges.library.versioned import publish
from runs.solvers.models import Prompt, PromptVersion
from runs.solvers.template import DEFAULT, DEFAULT_NAME, PromptSpec

NAME_LENGTH = 200


class Outdated(BadInput):
    """The prompt has a version, `current`, that the person who is saving it has not seen."""

    def __init__(self, current: PromptVersion, is_new: bool) -> None:
        self.current = current
        who = current.author or "A run's file"
        super().__init__(
            f"There is already a prompt named {current.head.name}."
            if is_new
            else f"Not saved: {who} made version {current.number} while you were editing."
        )


class NamedPrompt(NamedTuple):
    """A prompt that comes with a run, as a file's does, and is stored under its name."""

    name: str
    spec: PromptSpec


class PromptUse(NamedTuple):
    """A prompt as a run uses it. The default, and one that is not saved, have no version."""

    spec: PromptSpec
    version: PromptVersion | None = None

    @property
    def name(self) -> str:
        if self.version:
            return self.version.head.name
        return DEFAULT_NAME if self.spec == DEFAULT else "unsaved"


# A `str` is a stored prompt's name.
PromptChoice = str | PromptVersion | PromptSpec | NamedPrompt


def checked(definition: Any, source: str = "") -> PromptSpec:
    """The prompt with these fields. An error names the `source` that they came from."""
    try:
        return PromptSpec.model_validate(definition)
    except ValidationError as error:
        causes = (f"{field}: {cause}" if field else cause for field, cause in problems(error))
        raise BadInput(f"{source}{': ' if source else ''}{' '.join(causes)}") from None


def checked_name(name: str) -> str:
    name = name.strip()
    if not (0 < len(name) <= NAME_LENGTH and name.isprintable()) or "{" in name:
        raise BadInput(f"A prompt's name is a line of up to {NAME_LENGTH} characters, with no {{.")
    if name == DEFAULT_NAME:
        raise BadInput(f"{DEFAULT_NAME!r} is the name of the built-in prompt. Choose another.")
    return name


@transaction.atomic
def save(name: str, spec: PromptSpec, author: Any = None, seen: int | None = None) -> PromptVersion:
    """Make this the current version of the prompt of that name, which need not exist yet.

    `seen` is the number of the version that was edited, or 0 for a new prompt. Raises `Outdated`.
    """
    prompts = Prompt.objects.select_for_update()
    prompt = prompts.filter(name=name).first() or prompts.get_or_create(name=checked_name(name))[0]
    current = prompt.current
    if current and seen not in (None, current.number) and (not seen or current.prompt != spec):
        raise Outdated(current, is_new=not seen)
    prompt.refuse_if_archived()
    Prompt.objects.filter(pk=prompt.pk).update(ad_hoc=False)
    return _publish(prompt, spec, author)


def set_archived(prompt: Prompt, archived: bool) -> None:
    """An archived prompt starts no more runs, so one that a solver is asked with is refused."""
    if archived and (solver := prompt.solvers.filter(archived=False).first()):
        raise BadInput(
            f"The solver {solver.name} uses this prompt. An admin can give it another, or archive "
            "it, under Admin, Solvers."
        )
    prompt.archived = archived
    prompt.save(update_fields=["archived"])


def resolve(choice: PromptChoice, author: Any = None) -> PromptUse:
    if isinstance(choice, PromptSpec):
        return PromptUse(choice)
    if isinstance(choice, NamedPrompt):
        choice = _stored_with_run(choice, author)
    elif isinstance(choice, str):
        prompt = Prompt.objects.filter(name=choice).first() if choice.isprintable() else None
        if not prompt and choice == DEFAULT_NAME:
            return PromptUse(DEFAULT)
        if not prompt:
            raise BadInput(f"There is no prompt named {choice[:200]!r}.")
        choice = prompt.latest
    choice.head.refuse_if_archived()
    return PromptUse(choice.prompt, choice)


def _publish(prompt: Prompt, spec: PromptSpec, author: Any) -> PromptVersion:
    check_may_set(
        spec.parameters, author, prompt.current.prompt.parameters if prompt.current else {}
    )
    whole = spec.model_dump(mode="json")
    publish(prompt, digest(whole), spec=whole, author=author)
    return prompt.latest


@transaction.atomic
def _stored_with_run(given: NamedPrompt, author: Any) -> PromptVersion:
    """The version with this content, or a new one. What was written on the site is kept.

    Runs are named for their prompt, so a file that the site has moved on from takes another name.
    """
    name = given.name.strip()
    wanted = digest(given.spec.model_dump(mode="json"))
    while True:
        if name != DEFAULT_NAME:
            prompts = Prompt.objects.select_for_update()
            prompt, _ = prompts.get_or_create(name=checked_name(name), defaults={"ad_hoc": True})
            same = prompt.versions.filter(digest=wanted).order_by("number").last()
            if not prompt.archived and (prompt.ad_hoc or (same and same.pk == prompt.current_id)):
                return same or _publish(prompt, given.spec, author)
        name += " (file)"
