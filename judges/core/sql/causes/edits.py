"""An edit of the output, and the output's text with some edits made."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from judges.core.outcome import CauseKind
from judges.core.sql.causes.outline import CLAUSES
from judges.core.sql.causes.parts import Clause, Form, Node, Part, Source
from judges.core.sql.causes.text import Splice, Text

_CLAUSE_ORDER = ("ON", *CLAUSES)
_TOKEN = re.compile(r"'[^']*'|[\w.]+|[^\w\s']+")


class Drop(NamedTuple):
    """Takes an item out of its clause."""

    clause: Clause
    item: Node


class Add(NamedTuple):
    """Puts an item in a clause, after the item at `place` or, with -1, before them all."""

    clause: Clause
    text: str
    place: int = 1 << 30


class Unjoin(NamedTuple):
    """Takes a source out of FROM, with its ON."""

    source: Source


Change = Splice | Drop | Add | Unjoin


class Grain(IntEnum):
    """How much an edit replaces. A repair uses the finest edits that will do."""

    # A name, value, operator, table or short expression.
    FINE = 0
    # A whole condition or expression, a subquery, or one side of a set operation.
    WHOLE = 1
    CLAUSE = 2


@dataclass(eq=False)
class Edit:
    """One part of the output, `old`, and what is put in its place, `new`. Either may be missing.

    `role` says what the part does in the query, for the sentence about it. `renames` keep other
    names' meaning, and give way to any change of the same tokens. An edit that names one of the
    gold's tables `needs` another that `brings` it. One that takes a table away leaves `orphans`,
    which other edits must replace. `width` is how many columns the result gains. A slip that is
    made in several places is one edit, with an edit for each place as its `parts`.
    """

    kind: CauseKind
    role: str
    old: Part | list[Node] | str | None
    new: Part | list[Node] | str | None
    changes: tuple[Change, ...]
    grain: Grain = Grain.FINE
    renames: tuple[Splice, ...] = ()
    needs: frozenset[Source] = frozenset()
    brings: frozenset[Source] = frozenset()
    orphans: tuple[Node, ...] = ()
    # The gold's table that it brings with no condition, though the gold has one for it.
    unjoined: Source | None = None
    width: int = 0
    parts: tuple["Edit", ...] = ()
    # The finer edits that this one makes all at once.
    covers: tuple["Edit", ...] = ()
    # The column that a value is compared with.
    subject: Node | None = None
    # The old and the new operator, function or direction, if nothing else differs.
    word: tuple[str, str] | None = None
    # The pattern of its cause, where the parts would make too long a one.
    pattern: str = ""
    # Whether it was thought up, and not taken from the gold.
    guessed: bool = False

    @cached_property
    def taken(self) -> int:
        """How many of the output's tokens it takes out."""
        return sum(map(_taken, self.changes))

    @cached_property
    def size(self) -> int:
        """Those, and about how many it puts in."""
        texts = (change.text for change in self.changes if isinstance(change, Splice | Add))
        return self.taken + sum(len(_TOKEN.findall(text)) for text in texts)


def _taken(change: Change) -> int:
    if isinstance(change, Splice):
        return change.end - change.start
    if isinstance(change, Add):
        return 0
    part = change.item if isinstance(change, Drop) else change.source
    return part.end - part.start


def together(parts: Sequence[Edit]) -> Edit:
    """The edits of one slip as a single edit, which is described as the first of them is."""
    first = parts[0]
    if len(parts) == 1:
        return first
    changes = tuple(change for part in parts for change in part.changes)
    needs = frozenset[Source]().union(*(part.needs for part in parts))
    renames = tuple(rename for part in parts for rename in part.renames)
    width = sum(part.width for part in parts)
    return replace(
        first, changes=changes, renames=renames, needs=needs, width=width, parts=tuple(parts)
    )


def redirected(key: Node, way: str) -> Edit:
    """Gives an item of ORDER BY this direction."""
    start, end = key.head
    change = Splice(start, end, ("" if start < end else " ") + key.text.keyword(way))
    word = key.name or "ASC", way
    return Edit(CauseKind.ORDER, "direction", key.bare, None, (change,), word=word)


def edited(text: Text, edits: Sequence[Edit]) -> str | None:
    """None if the edits clash, or one lacks another that it depends on."""
    brought = {source for edit in edits for source in edit.brings}
    if not all(edit.needs <= brought for edit in edits):
        return None
    if any(edit.unjoined and not _is_filtered(edit.unjoined, edits) for edit in edits):
        return None
    changes = list(dict.fromkeys(change for edit in edits for change in edit.changes))
    splices: list[Splice] = []
    for splice in sorted(_splices(text, changes), key=_position):
        last = splices[-1] if splices else None
        if last is None or splice.start >= last.end:
            splices.append(splice)
        elif (splice.text and last.text) or splice.end > last.end:
            return None

    def untouched(part: Node | Splice) -> bool:
        return not any(s.start < part.end and part.start < s.end for s in splices)

    if any(untouched(orphan) for edit in edits for orphan in edit.orphans):
        return None
    renames = {r.start: r for edit in edits for r in edit.renames if untouched(r)}
    return text.spliced(sorted([*splices, *renames.values()], key=_position))


def _is_filtered(source: Source, edits: Sequence[Edit]) -> bool:
    """Every row paired with every other is slow to run, and could be right only by luck."""
    return any(source in edit.needs and edit.role in ("filter", "join") for edit in edits)


def _position(splice: Splice) -> tuple[int, bool, int]:
    """What is inserted comes before what is replaced there, and a run before those within it."""
    return splice.start, splice.start < splice.end, -splice.end


def _splices(text: Text, changes: list[Change]) -> Iterator[Splice]:
    by_clause: dict[Clause, list[Drop | Add]] = defaultdict(list)
    gone = [change.source for change in changes if isinstance(change, Unjoin)]
    splices = [change for change in changes if isinstance(change, Splice)]
    for change in changes:
        if isinstance(change, Drop | Add) and not any(change.clause is s.on for s in gone):
            by_clause[change.clause].append(change)
    # Of texts that are inserted at one place, a join comes after an ON and before other clauses.
    listed = sorted(by_clause, key=lambda clause: _CLAUSE_ORDER.index(clause.keyword))
    for clause in listed:
        if clause.keyword != "ON":
            yield from splices
            splices = []
        yield from _relisted(text, clause, by_clause[clause])
    yield from splices
    for source in gone:
        sources = source.select.sources
        first = next((kept for kept in sources if kept not in gone), None)
        if first and first.start > source.start:
            yield Splice(sources[0].start, first.name_start, leading=True)
        else:
            yield Splice(source.start, source.end)


def _relisted(text: Text, clause: Clause, changes: Iterable[Drop | Add]) -> Iterator[Splice]:
    items = clause.items
    dropped = [change.item for change in changes if isinstance(change, Drop)]
    added = [change for change in changes if isinstance(change, Add)]
    comma = ", " if clause.separator == "," else f" {text.keyword(clause.separator)} "
    written = comma.join(add.text for add in added)
    # The item of a clause that is no list, like USING, includes the keyword.
    listed = clause.separator and clause.keyword != "SELECT"
    keyword = f"{text.keyword(clause.keyword)} " if listed else ""
    kept = [item for item in items if item not in dropped]
    if not items:
        yield Splice(clause.start, clause.start, f" {keyword}{written}")
    elif not kept and not added:
        yield Splice(clause.start, items[-1].end)
    elif not kept:
        start = items[0].start
        yield Splice(start, items[-1].end, written if start > clause.start else keyword + written)
    else:
        if kept[0] is not items[0]:
            yield Splice(items[0].start, kept[0].start, leading=True)
        for before, item in pairwise(items):
            if item in dropped and item.start > kept[0].start:
                yield Splice(before.end, before.end + 1)
                yield Splice(item.start, item.end)
        if added and kept[0].form is Form.OR and clause.separator == "AND":
            yield Splice(kept[0].start, kept[0].start, "(", leading=True)
            yield Splice(kept[0].end, kept[0].end, ")")
        for add in added:
            if earlier := [item for item in items[: add.place + 1] if item in kept]:
                yield Splice(earlier[-1].end, earlier[-1].end, comma + add.text)
            else:
                yield Splice(items[0].start, items[0].start, add.text + comma, leading=True)
