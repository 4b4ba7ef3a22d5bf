"""Which kind of slip an edit mends, and how fine the edit is."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from judges.core.outcome import CauseKind
from judges.core.sql.causes.edits import Edit, Grain
from judges.core.sql.causes.parts import Form, Node

AGGREGATES = {
    "COUNT", "SUM", "AVG", "MIN", "MAX", "TOTAL", "MEDIAN", "MODE", "STDDEV", "VARIANCE",
    "GROUP_CONCAT", "STRING_AGG", "ARRAY_AGG", "LISTAGG", "COUNT_IF", "COUNTIF", "ANY_VALUE",
}  # fmt: skip
CONDITIONS = (Form.AND, Form.OR, Form.NOT, Form.COMPARISON)
# An edit that takes out and puts in more tokens than this is not fine.
LARGEST_FINE = 24


class Place(NamedTuple):
    """What an expression does in its query, and the kind of slip that a wrong column is there."""

    role: str
    kind: CauseKind = CauseKind.COLUMN
    # The column that it is compared with.
    subject: Node | None = None


WINDOW_PLACES = {
    "PARTITION BY": Place("group", CauseKind.GROUPING),
    "ORDER BY": Place("sort", CauseKind.ORDER),
}


def graded(edit: Edit) -> Edit:
    nodes = (side for side in (edit.old, edit.new) if isinstance(side, Node))
    large = edit.size > LARGEST_FINE or any(node.holds_query for node in nodes)
    return replace(edit, grain=Grain.WHOLE) if large else edit


def leaves(node: Node) -> Iterator[Node]:
    """The conditions that its ANDs and ORs connect."""
    if node.bare.form in (Form.AND, Form.OR):
        for child in node.bare.children:
            yield from leaves(child)
    else:
        yield node.bare


def kind_of_slip(ours: Node, theirs: Node, place: Place) -> CauseKind:
    """The kind of slip that it is to write one whole expression for the other."""
    ours, theirs = (node.entry.bare if node.entry else node for node in (ours, theirs))
    forms = {ours.form, theirs.form}
    if place.kind in (CauseKind.LIMIT, CauseKind.DISTINCT):
        return place.kind
    if all(n.form in (Form.LITERAL, Form.BRACKET) for side in (ours, theirs) for n in side.walk()):
        return CauseKind.VALUE
    if not forms.isdisjoint((*CONDITIONS, Form.USING)):
        if place.kind is CauseKind.JOIN:
            return place.kind
        return CauseKind.OPERATOR if _same_operands(ours, theirs) else CauseKind.FILTER
    if Form.SUBQUERY in forms:
        return CauseKind.FILTER if place.role == "filter" else CauseKind.FUNCTION
    gathered = [
        sorted((n.name, n.distinct) for n in side.walk() if n.children and n.name in AGGREGATES)
        for side in (ours, theirs)
    ]
    formula = Form.ARITHMETIC in forms and AGGREGATES.isdisjoint((ours.name, theirs.name))
    if gathered[0] != gathered[1] and not formula:
        names = [[name for name, _ in each] for each in gathered]
        if names[0] == names[1]:
            return CauseKind.DISTINCT
        sorted_plainly = place.kind is CauseKind.ORDER and not all(gathered)
        return place.kind if sorted_plainly else CauseKind.AGGREGATE
    return place.kind if forms <= {Form.COLUMN, Form.LITERAL, Form.WORD} else CauseKind.FUNCTION


def _same_operands(ours: Node, theirs: Node) -> bool:
    """Whether both conditions test the same columns against much the same values."""
    columns = [{n.name.lower() for n in side.walk() if n.source} for side in (ours, theirs)]
    if columns[0] != columns[1] or ours.holds_query != theirs.holds_query:
        return False
    counts = [len(list(leaves(side))) for side in (ours, theirs)]
    return counts[0] == counts[1] or any(side.name == "BETWEEN" for side in (ours, theirs))


def in_window(sequence: Node, at: int) -> Place | None:
    """The place of this child, if it is among the keys of a window or of an ordered aggregate."""
    words = (child.name for child in reversed(sequence.children[: at + 1]))
    return next((WINDOW_PLACES[word] for word in words if word in WINDOW_PLACES), None)
