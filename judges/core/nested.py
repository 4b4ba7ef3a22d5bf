"""Dotted paths, such as `choices.0.text`, into JSON values."""

from typing import Any


def value_at(value: Any, path: str) -> Any:
    """What is at the path, or None. A key may itself hold dots, and the longest that fits wins."""
    if isinstance(value, list):
        size = len(value)
        value = {str(place): value[place] for place in range(-size, size)}
    if not isinstance(value, dict):
        return None
    if path in value:
        return value[path]
    holder = max((key for key in value if path.startswith(f"{key}.")), key=len, default=None)
    return None if holder is None else value_at(value[holder], path[len(holder) + 1 :])
