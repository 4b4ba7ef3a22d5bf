"""How a SELECT's sources are linked and used, and what changing one does to names."""

from collections.abc import Iterator
from typing import NamedTuple

from judges.core.outcome import CauseKind
from judges.core.sql.causes.edits import Edit, Grain
from judges.core.sql.causes.outline import Outline
from judges.core.sql.causes.parts import Clause, Form, Node, Select, Source
from judges.core.sql.causes.text import Splice


class Link(NamedTuple):
    """A condition that equates columns of two sources of one SELECT, and where it is written."""

    clause: Clause
    node: Node
    sides: tuple[Node, ...]

    @property
    def sources(self) -> list[Source]:
        return [side.source for side in self.sides if side.source]


def links_of(select: Select) -> list[Link]:
    found = []
    for clause in (*(source.on for source in select.sources), select.clauses["WHERE"]):
        for item in clause.items:
            test = item.children[0] if item.form is Form.USING and item.children else item.bare
            sides = tuple(side.bare for side in test.children) if test.name == "=" else ()
            sources = {side.source for side in sides if side.source in select.sources}
            if len(sources) == 2 or (
                sides and clause.keyword == "ON" and all(s.source for s in sides)
            ):
                found.append(Link(clause, item, sides))
    return found


def qualified(column: Node, qualifier: str) -> str:
    return f"{qualifier}.{column.last_token}"


def uses_of(output: Outline, source: Source) -> list[Node]:
    return [column for column in output.columns if column.source is source]


def qualifying(output: Outline, sources: list[Source], arrival: Source) -> Iterator[Splice]:
    """Keeps the meaning of these sources' plain names, which a new table would make ambiguous."""
    for source in sources:
        for use in uses_of(output, source):
            if use.end - use.start == 1 and use.name.lower() in arrival.fields:
                yield Splice(use.start, use.end, qualified(use, source.qualifier))


def table_replaced(output: Outline, ours: Source, theirs: Source, text: str, called: str) -> Edit:
    """Puts the gold's table, written as `text`, in place of the output's."""
    uses, rivals = uses_of(output, ours), [s for s in ours.select.sources if s is not ours]
    called = ours.qualifier if ours.aliased else called
    renames = [
        Splice(use.start, use.end, qualified(use, called))
        for use in uses
        if (use.end - use.start > 1 and not ours.aliased)
        or (use.end - use.start == 1 and any(use.name.lower() in s.fields for s in rivals))
    ]
    known = {*theirs.fields, "*"}
    return Edit(
        CauseKind.TABLE, "read", ours.name_span, theirs.name_span,
        (Splice(ours.name_start, ours.name_end, text),),
        Grain.CLAUSE if ours.query or theirs.query else Grain.FINE,
        renames=(*renames, *qualifying(output, rivals, theirs)),
        orphans=tuple(use for use in uses if theirs.fields and use.name.lower() not in known),
    )  # fmt: skip
