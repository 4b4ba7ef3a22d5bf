"""Who would answer a call, for the keys under which replies and verdicts are reused."""

import os

from judges.core.digest import digest
from judges.core.llm.host import Route
from judges.core.llm.scripted import is_scripted, script_path


def identity(route: Route) -> str:
    """Changes with the model, with its address wherever that is set, and with a script's text."""
    if is_scripted(route.model):
        try:
            return digest(route.model, script_path(route.model).read_bytes().hex())
        except OSError:
            return digest(route.model)
    addresses = {
        name: os.environ[name] for name in os.environ if name.endswith(("_BASE_URL", "_API_BASE"))
    }
    return digest(route.model, route.base_url or addresses)
