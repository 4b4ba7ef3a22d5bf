"""Values read from an address or a form."""

from judges.core.errors import BadInput
from judges.core.text import whole_number_in


def whole_number(name: str, text: str) -> int:
    if (number := whole_number_in(text)) is None:
        raise BadInput(f"{name} must be a whole number, not {text[:40]!r}.")
    return number
