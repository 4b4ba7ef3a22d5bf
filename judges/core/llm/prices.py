"""What a model charges, for estimates made where litellm is too heavy to import."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

import orjson

from judges.core.llm.host import Route
from judges.core.llm.scripted import is_scripted

MILLION = 1_000_000


def prices(route: Route) -> tuple[float, float] | None:
    """US dollars for a million input tokens and a million output tokens; None if unknown."""
    if route.input_price is not None and route.output_price is not None:
        return route.input_price, route.output_price
    if is_scripted(route.model):
        return 0.0, 0.0
    provider, _, bare = route.model.partition("/")
    return _listed().get(("", route.model)) or _listed().get((provider, bare))


@cache
def _listed() -> dict[tuple[str, str], tuple[float, float]]:
    """The price list that ships inside litellm, by provider (or none) and model."""
    package = find_spec("litellm")
    assert package and package.origin
    listing = Path(package.origin).with_name("model_prices_and_context_window_backup.json")
    listed = {}
    for model, entry in orjson.loads(listing.read_bytes()).items():
        pair = entry.get("input_cost_per_token"), entry.get("output_cost_per_token")
        if all(pair):
            for provider in ("", entry.get("litellm_provider", "")):
                listed[provider, model] = pair[0] * MILLION, pair[1] * MILLION
    return listed
