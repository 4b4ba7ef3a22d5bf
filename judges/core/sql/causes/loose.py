"""Small edits from the gold, for an output that is built in another way than the gold is.

A wrong value or join can then be mended where it stands, and the output's structure kept.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, product

from judges.core.outcome import CauseKind
from judges.core.sql.causes.borrowing import Borrower, Unborrowable
from judges.core.sql.causes.edits import Add, Edit, Grain
from judges.core.sql.causes.kinds import Place, graded
from judges.core.sql.causes.outline import Outline
from judges.core.sql.causes.pairing import MOST_PAIRS
from judges.core.sql.causes.parts import Form, Node, Select, Source
from judges.core.sql.causes.sources import links_of, table_replaced
from judges.core.sql.causes.substitutions import Substitutions
from judges.core.sql.causes.text import Splice
from judges.core.sql.schema import Table

MOST_VALUES = 4
_YEAR, _DATE = re.compile(r"\d{4}"), re.compile(r"\d{4}-\d\d")

_Tables = dict[Table | None, Source]


def loose_edits(borrower: Borrower) -> Iterator[Edit]:
    ours, theirs = (
        [n for n in outline.nodes if n.form in (Form.COMPARISON, Form.CALL)]
        for outline in (borrower.output, borrower.gold)
    )
    shared = {node.key for node in ours} & {node.key for node in theirs}
    ours, theirs = ([node for node in side if node.key not in shared] for side in (ours, theirs))
    if len(ours) * len(theirs) > MOST_PAIRS:
        return
    substitutions = Substitutions(borrower, lambda *_: [])
    for one in ours:
        place = Place("filter" if one.form is Form.COMPARISON else "show")
        for other in theirs:
            if one.form is other.form and _shares_operand(one, other):
                edits = substitutions.between(one, other, place)
                yield from (e for e in edits if e.grain is Grain.FINE and not e.needs)
                yield from _listed_values(substitutions, one, other)
        yield from _relinked(substitutions, one)
        yield from _negated(one, borrower.gold)
        yield from _ranked_up_to(one, borrower.gold)
        yield from _other_year(one, theirs)
        yield from _other_extreme(one, borrower.gold)
    tables = [{s.table: s for s in side.sources} for side in (borrower.output, borrower.gold)]
    for select in borrower.output.selects:
        yield from _conditions_for(borrower, select, theirs)
        yield from _tables_for(borrower, select, *tables)


def _negated(test: Node, gold: Outline) -> Iterator[Edit]:
    """EXISTS or IN (SELECT ...) the other way round, for a gold that tests by a join."""
    text, plain = test.text, test.name.removeprefix("NOT ")
    if plain not in ("EXISTS", "IN") or not any(child.query for child in test.children):
        return
    tests = (node for node in gold.nodes if plain in node.name.split())
    if any(child.query for node in tests for child in node.children):
        return
    at = test.head[0] - (test.name == "EXISTS" and text.words[test.start - 1] == "NOT")
    denied, words = text.words[at] == "NOT", set(gold.text.words)
    excludes = bool(words & {"NOT", "EXCEPT", "MINUS", "ANTI"}) or words >= {"LEFT", "IS", "NULL"}
    if denied == excludes:
        return
    change = text.toggled(at, "NOT", denied)
    word = (f"NOT {plain}", plain) if denied else (plain, f"NOT {plain}")
    yield Edit(CauseKind.OPERATOR, "combine", test, None, (change,), word=word, guessed=True)


def _ranked_up_to(test: Node, gold: Outline) -> Iterator[Edit]:
    """A bound on a window's rank, for a gold that has a LIMIT."""
    if test.name not in ("<", "<=") or test.form is not Form.COMPARISON:
        return
    rank, bound = test.children
    entry = rank.definition or rank
    if bound.form is Form.LITERAL and "OVER" in test.text.words[entry.start : entry.end]:
        for limit in (item for select in gold.selects for item in select.clauses["LIMIT"].items):
            if (rows := limit.text.written(limit.start + 1, limit.end)).isdecimal():
                change = Splice(bound.start, bound.end, str(int(rows) + (test.name == "<")))
                yield Edit(CauseKind.LIMIT, "filter", test, limit, (change,))


def _other_year(test: Node, unmatched: list[Node]) -> Iterator[Edit]:
    """A year that is compared with part of a date, for a gold that has a range of dates."""
    if test.name != "=" or not any(side.form is Form.CALL for side in test.children):
        return
    if (year := test.children[-1]).form is Form.LITERAL and _YEAR.fullmatch(year.name):
        values = (node.name for other in unmatched for node in other.walk())
        wanted = min((value[:4] for value in values if _DATE.match(value)), default=year.name)
        new = year.written.replace(year.name, wanted)
        change = Splice(year.start, year.end, new)
        if wanted != year.name:
            yield Edit(CauseKind.VALUE, "filter", year, new, (change,), guessed=True)


def _other_extreme(call: Node, gold: Outline) -> Iterator[Edit]:
    """MIN for MAX or the reverse, for a gold that sorts and takes the first row."""
    words = gold.text.words
    wrong, rival = ("MIN", "MAX") if "DESC" in words else ("MAX", "MIN")
    if call.name == wrong and call.form is Form.CALL and "LIMIT" in words and rival not in words:
        change = call.text.reworded(*call.head, rival)
        word = call.name, rival
        yield Edit(CauseKind.AGGREGATE, "", call, None, (change,), word=word, guessed=True)


def _shares_operand(one: Node, other: Node) -> bool:
    """Whether both have a column or a value of the same name, and neither joins two columns."""
    ours, theirs = ([side.bare for side in node.children] for node in (one, other))
    if any(len(sides) > 1 and all(side.source for side in sides) for sides in (ours, theirs)):
        return False
    names = {side.name.lower() for side in ours if side.name}
    return any(side.name.lower() in names for side in theirs)


def _listed_values(substitutions: Substitutions, ours: Node, theirs: Node) -> Iterator[Edit]:
    """One of the values of a BETWEEN or an IN, which the gold may test for one at a time."""
    if ours.name != theirs.name and ours.name in ("BETWEEN", "IN"):
        place = Place("filter", subject=ours.children[0] if ours.children[0].source else None)
        values = [[n for n in side.walk() if n.form is Form.LITERAL] for side in (ours, theirs)]
        for old, new in islice(product(*values), MOST_VALUES):
            yield from substitutions.replacing(old, new, place)


def _relinked(substitutions: Substitutions, test: Node) -> Iterator[Edit]:
    """`a IN (SELECT b ...)` joins on `a` and `b`: either may be mended from the gold's joins."""
    query = test.children[1].query if len(test.children) == 2 else None
    if not query or len(query.selects[0].entries) != 1:
        return
    sides = test.children[0].bare, query.selects[0].entries[0].bare
    place = Place("join", CauseKind.JOIN)
    for link in (k for select in substitutions.borrower.gold.selects for k in links_of(select)):
        for wanted in (link.sides, link.sides[::-1]):
            for (kept, wrong), (twin, right) in ((sides, wanted), (sides[::-1], wanted)):
                if _is_same(kept, twin) and wrong.source and not _is_same(wrong, right):
                    yield from substitutions.replacing(wrong, right, place)


def _is_same(one: Node, other: Node) -> bool:
    tables = [node.source and node.source.table for node in (one, other)]
    return tables[0] is tables[1] is not None and one.name == other.name


def _conditions_for(borrower: Borrower, select: Select, unmatched: list[Node]) -> Iterator[Edit]:
    """A condition that the output lacks, for any of its SELECTs that reads that table."""
    tables, clause = {source.table for source in select.sources}, select.clauses["WHERE"]
    for test in unmatched:
        sources = {node.source for node in test.walk() if node.source}
        alone = test in test.select.clauses["WHERE"].items and len(sources) == 1
        source = sources.pop() if alone else None
        if (
            source
            and source.table in tables
            and borrower.partners.get(source) not in select.sources
        ):
            with suppress(Unborrowable):
                text, needs = borrower.write(test, select, clause.items)
                edit = Edit(CauseKind.FILTER, "filter", None, test, (Add(clause, text),))
                yield from () if needs else [graded(edit)]


def _tables_for(
    borrower: Borrower, select: Select, ours: _Tables, theirs: _Tables
) -> Iterator[Edit]:
    """A table that only the gold reads, in place of a lone one that only the output does."""
    if len(select.sources) == 1 and (own := select.sources[0]).table not in theirs:
        for table, source in theirs.items():
            if table and own.table and table not in ours and borrower.partners.get(source) != own:
                name = borrower.write(source.name_span, select).text
                yield table_replaced(borrower.output, own, source, name, name)
