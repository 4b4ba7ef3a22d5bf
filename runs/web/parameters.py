"""Values read from an address or a form."""

from judges.core.errors import BadInput


def whole_number(name: str, text: str) -> int:
    if not (text.isdecimal() and len(text) < 19):
        raise BadInput(f"{name} must be a whole number, not {text[:40]!r}.")
    return int(text)
