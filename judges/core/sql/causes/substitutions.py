"""The edits that turn one of the output's expressions into the gold's."""

from collections.abc import Callable, Sequence
from difflib import SequenceMatcher

from judges.core.outcome import CauseKind
from judges.core.sql.causes.borrowing import Borrower, Unborrowable
from judges.core.sql.causes.edits import Edit, Grain
from judges.core.sql.causes.expressions import MIRRORED
from judges.core.sql.causes.kinds import AGGREGATES, Place, graded, in_window, kind_of_slip, leaves
from judges.core.sql.causes.pairing import likeness, paired
from judges.core.sql.causes.parts import Form, Node, Query, Span
from judges.core.sql.causes.text import Splice


class Substitutions:
    """Compares expressions. `spare` gathers edits that do at once what several finer ones do."""

    def __init__(self, borrower: Borrower, queries: Callable[[Query, Query], list[Edit]]) -> None:
        self.borrower, self._queries = borrower, queries
        self.spare: list[Edit] = []

    def between(self, ours: Node, theirs: Node, place: Place) -> list[Edit]:
        if ours.key == theirs.key:
            return []
        ours, theirs = _inside(ours), _inside(theirs)
        edits = self._within(ours, theirs, place)
        if edits is None:
            return self.replacing(ours, theirs, place)
        if len(edits) > 1:
            for whole in self.replacing(ours, theirs, place):
                whole.grain, whole.covers = Grain.WHOLE, tuple(edits)
                self.spare.append(whole)
        return edits

    def replacing(
        self, ours: Node, theirs: Node, place: Place, kind: CauseKind | None = None
    ) -> list[Edit]:
        """The edit of the whole expression, if it can be written and changes anything."""
        borrower, written = self.borrower, ours.written
        try:
            if theirs.form is Form.COLUMN:
                text, needs = borrower.column(theirs, ours.select, ours)
            elif theirs.form is Form.LITERAL:
                text, needs = borrower.literal(theirs, ours), frozenset()
            else:
                text, needs = borrower.write(theirs, ours.select, [ours])
        except Unborrowable:
            return []
        if text == written and (ours.source is None or not needs):
            return []
        if _binds_loosely(theirs, ours):
            text = f"({text})"
        change = Splice(ours.start, ours.end, text)
        kind = kind or kind_of_slip(ours, theirs, place)
        edit = Edit(kind, place.role, ours, theirs, (change,), needs=needs, subject=place.subject)
        return [graded(edit)]

    def _within(self, ours: Node, theirs: Node, place: Place) -> list[Edit] | None:
        """Edits of its parts, or None if the two are not built alike."""
        if ours.query and theirs.query:
            return self._queries(ours.query, theirs.query)
        if ours.form in (Form.AND, Form.OR) and theirs.form in (Form.AND, Form.OR):
            return self._connected(ours, theirs, place)
        if (ours.form is Form.NOT) != (theirs.form is Form.NOT):
            return self._negated(ours, theirs, place)
        if ours.form is not theirs.form or ours.form is Form.USING:
            return None
        if ours.form is Form.COLUMN:
            return [] if self._same_column(ours, theirs) else None
        if ours.form is Form.COMPARISON:
            return self._compared(ours, theirs, place)
        if ours.form is Form.CALL:
            return self._called(ours, theirs, place)
        if ours.form is Form.SEQUENCE:
            return self._in_sequence(ours, theirs, place)
        if not ours.children or len(ours.children) != len(theirs.children):
            return None
        if any(node.key == ours.key for node in theirs.walk()) or any(
            node.key == theirs.key for node in ours.walk()
        ):
            return None
        edits = self._each(ours.children, theirs.children, place)
        if ours.name != theirs.name:
            edits += [self._headed(CauseKind.FUNCTION, ours, theirs, theirs.name, place)]
        return edits if ours.name == theirs.name or len(edits) == 1 else None

    def _each(self, ours: Sequence[Node], theirs: Sequence[Node], place: Place) -> list[Edit]:
        pairs = zip(ours, theirs, strict=True)
        return [edit for one, other in pairs for edit in self.between(one, other, place)]

    def _negated(self, ours: Node, theirs: Node, place: Place) -> list[Edit] | None:
        """Only one of the two has NOT before it."""
        extra = ours.form is Form.NOT
        old, new = (node.children[0] if node.form is Form.NOT else node for node in (ours, theirs))
        if old.bare.form is not new.bare.form or (not extra and old.form in (Form.AND, Form.OR)):
            return None
        change = ours.text.toggled(ours.start, "NOT", extra)
        edit = Edit(CauseKind.OPERATOR, place.role, ours, theirs, (change,))
        edit.pattern = "extra `NOT`" if extra else "missing `NOT`"
        return [edit, *self.between(old, new, place)]

    def _same_column(self, ours: Node, theirs: Node) -> bool:
        if theirs.entry:
            return self.borrower.entries.get(theirs.entry) is ours.entry is not None
        if theirs.source is None or ours.source is None or ours.source.query:
            return False
        partner, name = self.borrower.partners.get(theirs.source), ours.name.lower()
        rivals = [s for s in ours.select.sources if name in s.fields and s is not partner]
        unambiguous = ours.end - ours.start > 1 or not rivals
        return partner is ours.source and name == theirs.name.lower() and unambiguous

    def _headed(self, kind: CauseKind, ours: Node, theirs: Node, name: str, place: Place) -> Edit:
        """The edit of only an operator or a function's name."""
        change = ours.text.reworded(*ours.head, name)
        return Edit(kind, place.role, ours, theirs, (change,), word=(ours.name, name))

    def _compared(self, ours: Node, theirs: Node, place: Place) -> list[Edit] | None:
        if len(ours.children) != len(theirs.children):
            return None
        sides, name = theirs.children, theirs.name
        if name in MIRRORED:
            straight, crossed = (
                sum(map(_closeness, ours.children, order)) for order in (sides, sides[::-1])
            )
            if crossed > straight:
                sides, name = sides[::-1], MIRRORED[name]
        subject = next((side.bare for side in ours.children if side.bare.source), None)
        place = place._replace(subject=subject)
        found = [self.between(a, b, place) for a, b in zip(ours.children, sides, strict=True)]
        edits = [edit for each in found for edit in each]
        if all(found) and not any(map(likeness, ours.children, sides)):
            return None
        if name == ours.name:
            return edits
        simple = {name, ours.name} <= MIRRORED.keys()
        if (
            edits
            and not simple
            and not all(side.bare.query for side in (sides[1], ours.children[1]))
        ):
            return None
        if not simple and sides[1].form is not ours.children[1].form:
            return None
        return [self._headed(CauseKind.OPERATOR, ours, theirs, name, place), *edits]

    def _called(self, ours: Node, theirs: Node, place: Place) -> list[Edit] | None:
        if len(ours.children) != len(theirs.children):
            return None
        if any(child.key == ours.key for child in theirs.children) or any(
            child.key == theirs.key for child in ours.children
        ):
            return None
        aggregate = not AGGREGATES.isdisjoint((ours.name, theirs.name))
        inner = Place("count" if ours.name == "COUNT" else "aggregate") if aggregate else place
        edits = self._each(ours.children, theirs.children, inner)
        if ours.name != theirs.name:
            kind = CauseKind.AGGREGATE if aggregate else CauseKind.FUNCTION
            same = not edits and ours.distinct == theirs.distinct
            return [self._headed(kind, ours, theirs, theirs.name, place)] if same else None
        if ours.distinct == theirs.distinct:
            return edits
        if "*" in (ours.children[0].name, theirs.children[0].name):
            return None
        change = ours.text.toggled(ours.head[1] + 1, "DISTINCT", ours.distinct)
        return [Edit(CauseKind.DISTINCT, place.role, ours, theirs, (change,)), *edits]

    def _connected(self, ours: Node, theirs: Node, place: Place) -> list[Edit] | None:
        found = paired(ours.children, theirs.children, _key, likeness)
        if (
            found.extra
            or found.missing
            or (ours.form is not theirs.form and _regrouped(ours, theirs))
        ):
            return None
        edits = [edit for pair in found.pairs for edit in self.between(*pair, place)]
        if ours.form is not theirs.form:
            ends = [child.end for child in ours.children[:-1]]
            changes = tuple(ours.text.reworded(end, end + 1, theirs.name) for end in ends)
            words = ours.name, theirs.name
            edits.append(Edit(CauseKind.OPERATOR, place.role, ours, theirs, changes, word=words))
        return edits

    def _in_sequence(self, ours: Node, theirs: Node, place: Place) -> list[Edit] | None:
        left, right = ([child.key for child in node.children] for node in (ours, theirs))
        runs: Sequence[tuple[str, int, int, int, int]] = [("", 0, len(left), 0, len(right))]
        if len(left) != len(right):
            runs = SequenceMatcher(None, left, right, autojunk=False).get_opcodes()
        edits = []
        for _, a, b, c, d in runs:
            if b - a == d - c:
                for at, other in zip(range(a, b), theirs.children[c:d], strict=True):
                    edits += self.between(ours.children[at], other, in_window(ours, at) or place)
                continue
            old, new = _run(ours, a, b), _run(theirs, c, d)
            try:
                text, needs = self.borrower.write(new, ours.select)
            except Unborrowable:
                return None
            text = text if a < b else f" {text}" if a else f"{text} "
            change = Splice(old.start, old.end, text, leading=not a)
            window = in_window(theirs, c) if c < d else in_window(ours, a)
            kind = (window or place).kind if window or place.role == "limit" else CauseKind.FUNCTION
            gone, come = (span if span.start < span.end else None for span in (old, new))
            edits.append(graded(Edit(kind, "", gone, come, (change,), needs=needs)))
        return edits


def _key(node: Node) -> int:
    return node.key


def _inside(node: Node) -> Node:
    """Without an alias, a direction or needless brackets. Those of a list of one are needed."""
    listed = node.form is Form.BRACKET and node.text.words[node.start - 1] == "IN"
    return node if listed else node.bare


def _run(node: Node, first: int, last: int) -> Span:
    start = node.children[first].start if first < len(node.children) else node.end
    return Span(node.text, start, node.children[last - 1].end if first < last else start)


def _closeness(one: Node, other: Node) -> float:
    return 2 * (one.key == other.key) + (one.bare.form is other.bare.form) + likeness(one, other)


def _regrouped(ours: Node, theirs: Node) -> bool:
    """Whether they connect the same conditions, in brackets that differ."""
    same = sorted(map(_key, leaves(ours))) == sorted(map(_key, leaves(theirs)))
    return same and sorted(map(_key, ours.children)) != sorted(map(_key, theirs.children))


def _binds_loosely(new: Node, old: Node) -> bool:
    """Whether the new expression needs brackets to stand where the old one does."""
    words = old.text.words
    beside = {words[old.start - 1], *words[old.end : old.end + 1]}
    if new.form is Form.OR:
        return not beside.isdisjoint(("AND", "NOT"))
    return (
        new.form is Form.ARITHMETIC
        and not beside.isdisjoint("*/-%")
        and (old.form is not Form.ARITHMETIC or (new.name in "+-" and old.name not in "+-"))
    )
