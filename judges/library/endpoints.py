"""From the name of a model to the way to reach it, and who may name what."""

from typing import Any

from judges.core.errors import BadInput
from judges.core.llm.host import Route
from judges.core.llm.scripted import PREFIX, Script, is_scripted, script_path
from judges.library.models import Endpoint


def route(model: str) -> Route:
    """The endpoint of that name, or else the litellm model of that id."""
    if not (endpoint := Endpoint.objects.filter(name=model).first()):
        return Route(model)
    return Route(
        endpoint.model,
        endpoint.base_url,
        endpoint.key_variable,
        endpoint.input_price,
        endpoint.output_price,
        endpoint.name,
    )


def admit(model: str, author: Any = None) -> str:
    """The model as workers should be given it. An `author` of None is the local command.

    Only that or an admin may name a file or an address. A script is checked, and its path made
    absolute.
    """
    model = model.strip()
    if (is_scripted(model) or "://" in model) and not (author is None or author.is_staff):
        raise BadInput("Only an admin may name a file or an address as a model. Use an endpoint.")
    if not is_scripted(model):
        return model
    path = script_path(model).resolve()
    Script(path)
    return f"{PREFIX}{path}"
