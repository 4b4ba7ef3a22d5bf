"""From the name of a model to the way to reach it, and who may name what."""

from typing import Any

from judges.core.errors import BadInput
from judges.core.llm.host import Route
from judges.core.llm.scripted import checked_script, is_scripted
from judges.library.models import Endpoint


def route(model: str) -> Route:
    """The endpoint of that name, or else the litellm model of that id."""
    endpoint = Endpoint.objects.filter(name=model).first()
    return endpoint.route if endpoint else Route(model)


def admit(model: str, author: Any = None) -> str:
    """The model as workers should be given it. An `author` of None is the local command.

    Only that or an admin may name a file or an address. A script is checked, and its path made
    absolute.
    """
    model = model.strip()
    if (is_scripted(model) or "://" in model) and not (author is None or author.is_staff):
        raise BadInput("Only an admin may name a file or an address as a model. Use an endpoint.")
    return checked_script(model) if is_scripted(model) else model
