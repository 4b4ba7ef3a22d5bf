"""The edits that could make an output into the gold, clause by clause."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from judges.core.outcome import CauseKind
from judges.core.sql.causes.borrowing import Borrowed, Borrower, Unborrowable
from judges.core.sql.causes.edits import Add, Change, Drop, Edit, Grain, redirected, together
from judges.core.sql.causes.entries import has_positions, rearrangements, spelled_out
from judges.core.sql.causes.flattened import bypasses_a_cte, flattened_edits
from judges.core.sql.causes.joins import Joins
from judges.core.sql.causes.kinds import Place, graded, leaves
from judges.core.sql.causes.loose import loose_edits
from judges.core.sql.causes.outline import Outline
from judges.core.sql.causes.pairing import Paired, likeness, paired
from judges.core.sql.causes.parts import Clause, Form, Node, Query, Select, Span
from judges.core.sql.causes.set_operations import paired_sides, set_edits
from judges.core.sql.causes.substitutions import Substitutions

# For each clause, the place of its expressions and the kind of slip that a missing item is.
CLAUSES = {
    "DISTINCT": (Place("distinct", CauseKind.DISTINCT), CauseKind.DISTINCT),
    "TOP": (Place("limit", CauseKind.LIMIT), CauseKind.LIMIT),
    "SELECT": (Place("show"), CauseKind.COLUMN),
    "WHERE": (Place("filter"), CauseKind.FILTER),
    "GROUP BY": (Place("group", CauseKind.GROUPING), CauseKind.GROUPING),
    "HAVING": (Place("filter"), CauseKind.FILTER),
    "WINDOW": (Place("compute"), CauseKind.FUNCTION),
    "QUALIFY": (Place("filter"), CauseKind.FILTER),
    "ORDER BY": (Place("sort", CauseKind.ORDER), CauseKind.ORDER),
    "LIMIT": (Place("limit", CauseKind.LIMIT), CauseKind.LIMIT),
}


class Candidates(NamedTuple):
    """All of `whole` together make the output into the gold. `spare` are other edits to try."""

    whole: list[Edit]
    spare: list[Edit]
    # How many columns the result has to gain, if that is known.
    width: int | None


def differences(output: Outline, gold: Outline) -> Candidates:
    return _Differences(output, gold).candidates()


class _Differences:
    def __init__(self, output: Outline, gold: Outline) -> None:
        self._output, self._gold = output, gold
        self._borrower = Borrower(output, gold)
        self._substitutions = Substitutions(self._borrower, self._queries)
        self._compared: set[Query] = set()

    def candidates(self) -> Candidates:
        whole = self._queries(self._output.query, self._gold.query)
        outlines = self._output, self._gold
        spare = [edit for edit in self._substitutions.spare if not bypasses_a_cte(edit, *outlines)]
        known = {edit.changes for edit in whole + spare}
        others = *flattened_edits(*outlines), *loose_edits(self._borrower)
        loose = {edit.changes: edit for edit in others if edit.changes not in known}
        ours, theirs = (outline.query.selects[0].entries for outline in outlines)
        countable = all(e.bare.name != "*" or e.bare.children for e in ours + theirs)
        width = (
            len(theirs) - len(ours) if countable and len(self._output.query.selects) == 1 else None
        )
        return Candidates(merged(whole), spare + merged(list(loose.values())), width)

    def _queries(self, ours: Query, theirs: Query) -> list[Edit]:
        if ours in self._compared:
            return []
        self._compared.add(ours)
        pairs = paired_sides(ours, theirs)
        edits = [edit for pair in pairs for edit in self._select(*pair)]
        with suppress(Unborrowable):
            edits += set_edits(self._borrower, ours, theirs, pairs)
        return edits

    def _select(self, ours: Select, theirs: Select) -> list[Edit]:
        joins = Joins(self._substitutions, ours, theirs)
        edits = [
            edit
            for own, gold in joins.pairs
            if own.query and gold.query
            for edit in self._queries(own.query, gold.query)
        ]
        linking = joins.edits()
        links = joins.conditions()
        for keyword, (place, kind) in CLAUSES.items():
            sides = [
                _conditions(s) if keyword == "WHERE" else [s.clauses[keyword]]
                for s in (ours, theirs)
            ]
            old, new = (
                {item: clause for clause in side for item in clause.items if item not in links}
                for side in sides
            )
            if old or new:
                edits += self._clause(ours, ours.clauses[keyword], old, new, place, kind)
        self._substitutions.spare += [*_idioms(edits), *_misplaced(edits)]
        return linking + edits

    def _clause(
        self,
        select: Select,
        clause: Clause,
        old: dict[Node, Clause],
        new: dict[Node, Clause],
        place: Place,
        kind: CauseKind,
    ) -> list[Edit]:
        if clause.separator == "AND" and (
            edits := self._reconnected(select, list(old), list(new), place)
        ):
            return edits
        found = paired(list(old), list(new), lambda node: node.key, lambda a, b: _fit(clause, a, b))
        if clause.keyword == "ORDER BY":
            shared = min(len(old), len(new))
            pairs = list(zip(old, new, strict=False))
            found = Paired(pairs, list(old)[shared:], list(new)[shared:])
        edits = []
        for ours, theirs in found.pairs:
            if clause.keyword == "SELECT":
                self._borrower.entries[theirs] = ours
            edits += self._item(ours, theirs, place)
            with suppress(Unborrowable):
                edits += self._moved(select, ours, old[ours], theirs, new[theirs])
        width = int(clause.keyword == "SELECT" and self._output.query.selects[0] is select)
        if width:
            self._substitutions.spare += rearrangements(found.pairs)
        for ours in found.extra:
            change = Drop(old[ours], ours)
            edit = Edit(kind, place.role, ours, None, (change,), width=-width)
            edits.append(graded(replace(edit, renames=spelled_out(ours))))
        for theirs in found.missing:
            with suppress(Unborrowable):
                text, needs = self._written(theirs, select, clause)
                at = (
                    list(new).index(theirs) - 1 if clause.keyword == "SELECT" else len(clause.items)
                )
                # An entry in the middle would change what the positions in GROUP BY mean.
                at = len(clause.items) if has_positions(select) else at
                add = Add(self._home(select, theirs, new[theirs]) or clause, text, at)
                edit = Edit(kind, place.role, None, theirs, (add,), needs=needs, width=width)
                edits.append(graded(edit))
        if len(edits) > 1 and clause.separator and len(old) + len(new) > 2 - (not old or not new):
            with suppress(Unborrowable):
                self._whole_clause(select, clause, old, list(new), place, kind, edits)
        return edits

    def _item(self, ours: Node, theirs: Node, place: Place) -> list[Edit]:
        if place.role == "limit" and ours.key != theirs.key:
            edits = self._substitutions.between(ours, theirs, place)
            return [replace(edit, old=ours, new=theirs, word=None) for edit in edits]
        if place.role != "sort":
            return self._substitutions.between(ours, theirs, place)
        edits = self._substitutions.between(ours.children[0], theirs.children[0], place)
        if ours.name != theirs.name:
            edits.append(redirected(ours, theirs.name or "ASC"))
        return edits

    def _written(
        self, item: Node, select: Select, clause: Clause, *, crowded: bool = False
    ) -> Borrowed:
        """An OR gets brackets if it will stand beside another condition."""
        text, needs = self._borrower.write(item, select, clause.items)
        loose = (
            item.form is Form.OR and clause.separator == "AND" and (crowded or bool(clause.items))
        )
        return Borrowed(f"({text})" if loose else text, needs)

    def _home(self, select: Select, item: Node, clause: Clause) -> Clause | None:
        """The ON for a condition that the gold has in an outer join, where WHERE would not do."""
        source = next((s for s in item.select.sources if s.on is clause and s.side), None)
        own = self._borrower.partners.get(source) if source else None
        return own.on if own and own.on.items else None

    def _moved(
        self, select: Select, ours: Node, at: Clause, theirs: Node, wanted: Clause
    ) -> Iterator[Edit]:
        """A condition that one query has in WHERE and the other in an outer join's ON."""
        outer = any(source.on is at and source.side for source in select.sources)
        home = self._home(select, theirs, wanted) or select.clauses["WHERE"]
        if ours.key == theirs.key and home is not at and (outer or home.keyword == "ON"):
            changes = Drop(at, ours), Add(home, ours.written)
            yield Edit(
                CauseKind.JOIN, "place", ours, None, changes, word=(at.keyword, home.keyword)
            )

    def _reconnected(
        self, select: Select, old: list[Node], new: list[Node], place: Place
    ) -> list[Edit]:
        """Edits for as many conditions as the gold has, but connected in another way."""
        counts = [sum(len(list(leaves(item))) for item in side) for side in (old, new)]
        if len(old) == len(new) or counts[0] != counts[1]:
            return []
        ours, theirs = _conjunction(old), _conjunction(new)
        return self._substitutions.between(ours, theirs, place) if ours and theirs else []

    def _whole_clause(
        self,
        select: Select,
        clause: Clause,
        old: dict[Node, Clause],
        new: list[Node],
        place: Place,
        kind: CauseKind,
        edits: list[Edit],
    ) -> None:
        kept = {item.key for item in old} & {item.key for item in new}
        kept = set() if clause.keyword == "ORDER BY" else kept
        gone, come = ([item for item in side if item.key not in kept] for side in (old, new))
        written = [self._written(item, select, clause, crowded=len(come) > 1) for item in come]
        changes: list[Change] = [Drop(old[item], item) for item in gone]
        changes += [Add(clause, each.text) for each in written]
        keyed = clause.keyword in ("GROUP BY", "ORDER BY") and not kept
        edit = Edit(
            kind, place.role, gone or None, come or None, tuple(changes),
            Grain.CLAUSE if gone and come else Grain.FINE if keyed else Grain.WHOLE,
            renames=tuple(r for item in gone for r in spelled_out(item)),
            needs=frozenset().union(*(needs for _, needs in written)),
            width=sum(edit.width for edit in edits),
            covers=tuple(edits),
        )  # fmt: skip
        self._substitutions.spare.append(edit)


def _idioms(edits: list[Edit]) -> Iterator[Edit]:
    """ORDER BY with LIMIT, and GROUP BY with HAVING, as one edit if both come or both go."""
    for keywords in (("ORDER BY", "LIMIT"), ("GROUP BY", "HAVING")):
        for change in (Add, Drop):
            parts = [
                edit
                for edit in edits
                if all(isinstance(c, change) and c.clause.keyword in keywords for c in edit.changes)
            ]
            if len({edit.kind for edit in parts}) == 2:
                sides = [edit.new or edit.old for edit in parts]
                nodes = [side for side in sides if isinstance(side, Node)]
                start = nodes[0].select.clauses[keywords[0]].start
                span = Span(nodes[0].text, start, nodes[-1].end)
                old, new = (None, span) if change is Add else (span, None)
                both = together(parts)
                yield Edit(
                    both.kind, "", old, new, both.changes, Grain.WHOLE,
                    needs=both.needs, covers=tuple(parts),
                )  # fmt: skip


def _misplaced(edits: list[Edit]) -> Iterator[Edit]:
    """A condition that is dropped from one clause and added to another, as one edit."""
    lone = [edit for edit in edits if edit.kind is CauseKind.FILTER and len(edit.changes) == 1]
    dropped = {c.item.key: (e, c) for e in lone for c in e.changes if isinstance(c, Drop)}
    for come in lone:
        add = come.changes[0]
        if isinstance(add, Add) and isinstance(come.new, Node) and come.new.key in dropped:
            gone, drop = dropped[come.new.key]
            yield Edit(
                CauseKind.FILTER, "place", drop.item, None, (drop, add), needs=come.needs,
                covers=(gone, come), word=(drop.clause.keyword, add.clause.keyword),
            )  # fmt: skip


def _conditions(select: Select) -> list[Clause]:
    return [select.clauses["WHERE"], *(source.on for source in select.sources)]


def _conjunction(items: Sequence[Node]) -> Node | None:
    """The conditions as one, if only ANDs stand between them."""
    first, last = items[0], items[-1]
    if len(items) == 1:
        return first
    if sum(item.end - item.start + 1 for item in items) != last.end - first.start + 1:
        return None
    key = hash(tuple(item.key for item in items))
    return Node(Form.AND, first.select, first.start, last.end, key, "AND", tuple(items))


def _fit(clause: Clause, ours: Node, theirs: Node) -> float:
    """Conditions that have no name or value in common are not one another's."""
    alike = likeness(ours, theirs)
    if clause.separator == "AND":
        return alike if alike > 0.1 or len(clause.items) == 1 else -1
    return alike + (ours.bare.form is theirs.bare.form)


def merged(edits: list[Edit]) -> list[Edit]:
    """One edit for all the places where the same slip is made."""
    groups: dict[object, list[Edit]] = defaultdict(list)
    for edit in edits:
        sides = [side.key if isinstance(side, Node) else side for side in (edit.old, edit.new)]
        single = len(edit.changes) == 1 and not any(isinstance(side, list) for side in sides)
        alike = single and edit.kind not in (CauseKind.TABLE, CauseKind.JOIN)
        added = None if edit.old and edit.new else edit.kind
        groups[(*sides, edit.word, added) if alike else edit].append(edit)
    return [together(group) for group in groups.values()]
