"""How one text, or one version of a judge, differs from another."""

from dataclasses import dataclass
from difflib import unified_diff
from itertools import islice

from judges.library.files import as_yaml
from judges.library.models import JudgeVersion

_CHANGES = {"+": "added", "-": "removed", " ": "kept", "@": "gap"}
_SIGNS = {"added": "+", "removed": "-"}


@dataclass(frozen=True, slots=True)
class DiffLine:
    """A line of a diff. `change` is added, removed, kept, or gap for lines that are left out."""

    change: str
    text: str

    def __str__(self) -> str:
        return f"{_SIGNS.get(self.change, ' ')} {self.text}"


def differences(old: JudgeVersion | None, new: JudgeVersion) -> list[DiffLine]:
    """The changed lines of the YAML, members included, with a few lines around them."""
    if old is None:
        return [DiffLine("kept", text) for text in as_yaml(new.spec).splitlines()]
    return changed_lines(as_yaml(old.spec), as_yaml(new.spec))


def changed_lines(before: str, after: str) -> list[DiffLine]:
    """The lines that differ, with a few around them. Empty if none does."""
    # The first three lines of a diff are its headers.
    changes = islice(unified_diff(before.splitlines(), after.splitlines(), n=2), 3, None)
    return [DiffLine(_CHANGES[line[0]], "…" if line[0] == "@" else line[1:]) for line in changes]
