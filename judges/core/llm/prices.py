"""What a model charges, for estimates made where litellm is too heavy to import."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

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
    prefix, _, bare = route.model.partition("/")
    if not (entry := _listed().get(route.model)) and listed_provider(bare) == prefix:
        entry = _listed()[bare]
    if entry and entry.input_price and entry.output_price:
        return entry.input_price * MILLION, entry.output_price * MILLION
    return None


def money(dollars: float | None) -> str:
    """An amount in dollars. No amount is "unknown", which is never the same as nothing spent."""
    if dollars is None:
        return "unknown"
    if 0 < dollars < 0.0001:
        return "<$0.0001"
    return f"${dollars:.4f}" if 0 < dollars < 0.1 else f"${dollars:,.2f}"


def listed_provider(model: str) -> str | None:
    """The provider to which litellm sends a model that is named without one."""
    entry = _listed().get(model)
    return entry.provider if entry else None


class _Listing(NamedTuple):
    """Prices are US dollars for one token."""

    provider: str | None
    input_price: float | None
    output_price: float | None


@cache
def _listed() -> dict[str, _Listing]:
    """The list of models that ships inside litellm."""
    package = find_spec("litellm")
    assert package and package.origin
    path = Path(package.origin).with_name("model_prices_and_context_window_backup.json")
    fields = ("litellm_provider", "input_cost_per_token", "output_cost_per_token")
    listed = orjson.loads(path.read_bytes())
    return {model: _Listing(*map(entry.get, fields)) for model, entry in listed.items()}
