"""From the name of a model to the way to reach it, and who may name what."""

from collections.abc import Iterable, Mapping
from typing import Any

from django.core.exceptions import PermissionDenied

from judges.core.errors import BadInput
from judges.core.llm.host import Route
from judges.core.llm.parameters import restricted
from judges.core.llm.prices import listed_provider
from judges.core.llm.scripted import checked_script, is_scripted
from judges.library import definitions
from judges.library.models import DeletedEndpoint, Endpoint, JudgeVersion


class AdminOnly(PermissionDenied, BadInput):
    """A refusal that a form shows beside its fields, and that the API answers with a 403."""


def route(model: str) -> Route:
    """The endpoint of that name, or else the litellm model of that id."""
    return named_routes().get(model) or Route(model)


def named_routes() -> dict[str, Route]:
    """The route of each name that is an endpoint's, or was until that was deleted."""
    deleted = DeletedEndpoint.objects.values_list("name", flat=True)
    routes = {name: Route(name, name=name, deleted=True) for name in deleted}
    return routes | {endpoint.name: endpoint.route for endpoint in Endpoint.objects.all()}


def checked_model(model: str, author: Any = None) -> str:
    """The model as workers should be given it. An `author` of None is the local command.

    Only that or an admin may name a file or an address. A script is checked, and its path made
    absolute.
    """
    model = model.strip()
    if (is_scripted(model) or "://" in model) and not (author is None or author.is_staff):
        raise BadInput("Only an admin may name a file or an address as a model. Use an endpoint.")
    return checked_script(model) if is_scripted(model) else model


def check_may_set(
    parameters: Mapping[str, Any], author: Any, kept: Mapping[str, Any] | None = None
) -> None:
    """Only an admin or the local command may have other restricted parameters than the `kept`."""
    new, old = restricted(parameters), restricted(kept or {})
    changed = sorted(name for name in new | old if new.get(name, ...) != old.get(name, ...))
    if changed and not (author is None or author.is_staff):
        raise AdminOnly(
            f"Only an admin may set or change {', '.join(changed)}: such parameters can choose an "
            "address, a header or a credential. An admin can put them in an endpoint."
        )


def missing_endpoints(versions: Iterable[JudgeVersion]) -> list[str]:
    """A warning for each model of these judges that may have been an endpoint somewhere else."""
    known = set(Endpoint.objects.values_list("name", flat=True))
    users: dict[str, list[str]] = {}
    for version in versions:
        for model in sorted(definitions.models_named(version.definition)):
            if model and model not in known and "/" not in model and not is_scripted(model):
                users.setdefault(model, []).append(version.head.name)
    warnings = []
    for model, judges in users.items():
        provider = None if route(model).deleted else listed_provider(model)
        until = f"its calls go to {provider}" if provider else "its calls are likely to fail"
        warnings.append(
            f"There is no endpoint named '{model}', the model of {', '.join(judges)}. "
            f"Until an admin adds one, {until}."
        )
    return warnings
