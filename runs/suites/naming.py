"""Names for things that are named after their files."""

from itertools import count
from typing import Any

from judges.core.text import storable
from runs.suites import limits


def unused_name(model: Any, *candidates: str) -> str:
    """The first candidate that no row of the model has as its name, or else the first, numbered."""
    names = [
        storable(text).strip()[: limits.NAME_CHARACTERS - 10] or "unnamed" for text in candidates
    ]
    taken = set(model.objects.filter(name__in=names).values_list("name", flat=True))
    if free := [name for name in names if name not in taken]:
        return free[0]
    taken = set(model.objects.filter(name__startswith=names[0]).values_list("name", flat=True))
    return next(name for number in count(2) if (name := f"{names[0]}-{number}") not in taken)
