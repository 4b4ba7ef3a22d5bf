"""Text that a pattern matches, and text that it nearly does. An engine then says which is which."""

import re
from collections.abc import Iterator

_CLASSES = {r"\d": "1", r"\w": "x", r"\S": "x", r"\s": " ", ".": "x"}
_PIECE = re.compile(r"(\[\^?]?[^]]*]|\\.|.)(?:\{(\d{1,3})[,\d]*}|([*?])|\+)?", re.DOTALL)


def examples(pattern: str) -> Iterator[str]:
    """For a LIKE or GLOB pattern or a simple regular expression, whichever it is."""
    wild = re.sub(r"\[(\w)[^]]*]", r"\1", pattern).replace("*", "%").replace("?", "_")
    shortest = re.sub(r"\\(.)|%", r"\1", wild)
    yield shortest
    for filler in "x1":
        tight = shortest.replace("_", filler)
        yield from (tight, wild.replace("%", filler).replace("_", filler))
        yield from (tight + filler, filler + tight, filler + tight + filler)
    if "%" not in pattern or pattern.startswith("^"):
        yield from (_regex_example(pattern, pick) for pick in (0, -1))


def _regex_example(pattern: str, pick: int) -> str:
    """Takes the first or the last of each set of alternatives."""
    pattern = re.sub(r"\((?:\?:)?([^()]*)\)", lambda group: group[1].split("|")[pick], pattern)
    pieces = _PIECE.findall(pattern.split("|")[pick].removeprefix("^").removesuffix("$"))
    return "".join(
        _character(atom, pick) * int(times or 1) for atom, times, optional in pieces if not optional
    )


def _character(atom: str, pick: int) -> str:
    if atom.startswith("[^"):
        return "x"
    if atom.startswith("[") and len(atom) > 2:
        atom = re.findall(r"\\.|.", atom[1:-1], re.DOTALL)[pick]
    return _CLASSES.get(atom, atom[-1])
