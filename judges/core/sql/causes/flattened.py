"""Small edits that are found by following columns through CTEs and subqueries to their tables.

One query often does in steps what the other does in one SELECT, so no clause has a counterpart.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, product

from judges.core.outcome import CauseKind
from judges.core.sql.causes.edits import Drop, Edit
from judges.core.sql.causes.outline import Outline
from judges.core.sql.causes.parts import Form, Node, Select, Span
from judges.core.sql.causes.sources import Link, links_of, qualified
from judges.core.sql.causes.text import Splice

MOST_SWAPS = 9
MOST_STEPS = 8


def flattened_edits(output: Outline, gold: Outline) -> Iterator[Edit]:
    if any(source.query for source in (*output.sources, *gold.sources)):
        yield from _needless(output, gold)
        yield from _other_columns(output, gold)
        yield from _other_links(output, gold)
    yield from _other_directions(output, gold)


def bypasses_a_cte(edit: Edit, output: Outline, gold: Outline) -> bool:
    """Whether it rewrites a FROM so as to read the very tables that a CTE in it reads."""
    if edit.role != "from" or not isinstance(edit.old, Span):
        return False
    wanted = {source.table for source in gold.sources if source.table}
    return any(
        inner.table in wanted
        for source in output.sources
        if source.query and source.name and edit.old.start <= source.start < edit.old.end
        for select in source.query.selects
        for inner in select.sources
    )


def _origin(node: Node) -> Node:
    """The expression that a column of a subquery, or an alias, stands for."""
    for _ in range(MOST_STEPS):
        node = node.bare
        if not (entry := node.definition):
            break
        node = entry
    return node


def _meaning(node: Node, steps: int = MOST_STEPS) -> object:
    """The same for expressions of the same stored columns, whichever SELECT they stand in."""
    node = _origin(node)
    if node.source and node.source.table:
        return node.source.table.path, node.name.lower()
    if not (node.children and steps):
        return node.key
    return node.name, node.distinct, frozenset(_meaning(c, steps - 1) for c in node.children)


def _filters(select: Select) -> Iterator[Drop]:
    links = {link.node for link in links_of(select)}
    for clause in (select.clauses["WHERE"], select.clauses["HAVING"]):
        yield from (Drop(clause, item) for item in clause.items if item not in links)


def _needless(output: Outline, gold: Outline) -> Iterator[Edit]:
    """The conditions and DISTINCTs that the gold has nowhere."""
    wanted = {_meaning(drop.item) for select in gold.selects for drop in _filters(select)}
    for select in output.selects:
        for drop in _filters(select):
            if _meaning(drop.item) not in wanted:
                yield Edit(CauseKind.FILTER, "filter", drop.item, None, (drop,))
        clause = select.clauses["DISTINCT"]
        for item in () if "DISTINCT" in gold.text.words else clause.items:
            yield Edit(CauseKind.DISTINCT, "distinct", item, None, (Drop(clause, item),))


def _uses(outline: Outline) -> dict[object, list[Node]]:
    """The mentions of each stored column by its own name, apart from those in joins."""
    links = (link for select in outline.selects for link in links_of(select))
    joining = {side.start for link in links for side in link.sides}
    found = defaultdict(list)
    for column in outline.columns:
        origin = _origin(column)
        stored = origin.source and origin.source.table and origin.name == column.name
        if stored and column.start not in joining:
            found[_meaning(column)].append(column)
    return found


def _other_columns(output: Outline, gold: Outline) -> Iterator[Edit]:
    """A column that only the gold uses, wherever the output has one that only it uses."""
    ours, theirs = _uses(output), _uses(gold)
    extra = [uses for column, uses in ours.items() if column not in theirs]
    missing = [_origin(uses[0]) for column, uses in theirs.items() if column not in ours]
    for uses, wanted in islice(product(extra, missing), MOST_SWAPS):
        changes = tuple(filter(None, (_renamed(use, wanted) for use in uses)))
        if len(changes) == len(uses):
            yield Edit(CauseKind.COLUMN, "", uses[0], wanted, changes)


def _renamed(use: Node, wanted: Node) -> Splice | None:
    """None if the wanted column's table is not read there."""
    assert wanted.source
    if not use.source or use.source.query or use.source.table is wanted.source.table:
        return Splice(use.end - 1, use.end, wanted.last_token)
    holder = next((s for s in use.select.sources if s.table is wanted.source.table), None)
    return Splice(use.start, use.end, qualified(wanted, holder.qualifier)) if holder else None


def _links(outline: Outline) -> dict[object, Link]:
    links = (link for select in outline.selects for link in links_of(select))
    return {frozenset(map(_meaning, link.sides)): link for link in links}


def _other_links(output: Outline, gold: Outline) -> Iterator[Edit]:
    """One side of a join's condition, where the gold links the other side to another column."""
    ours, theirs = _links(output), _links(gold)
    extra = [k for key, k in ours.items() if key not in theirs and k.node.form is not Form.USING]
    missing = [link for key, link in theirs.items() if key not in ours]
    for link, other in islice(product(extra, missing), MOST_SWAPS):
        for (kept, wrong), (twin, right) in product(
            (link.sides, link.sides[::-1]), (other.sides, other.sides[::-1])
        ):
            wanted = _origin(right)
            fits = wanted.source and wanted.source.table and _meaning(kept) == _meaning(twin)
            if fits and (change := _renamed(wrong, wanted)):
                yield Edit(CauseKind.JOIN, "join", link.node, other.node, (change,))


def _other_directions(output: Outline, gold: Outline) -> Iterator[Edit]:
    """A window's direction, for a gold that sorts its rows by the same key."""
    keys = (key for select in gold.selects for key in select.clauses["ORDER BY"].items)
    ways = {_meaning(key): key.name or "ASC" for key in keys}
    for node in output.nodes:
        names = [child.name for child in node.children]
        if node.form is not Form.SEQUENCE or "ORDER BY" not in names[:-1]:
            continue
        key = node.children[names.index("ORDER BY") + 1]
        stated = key.text.words[key.end : key.end + 1] in (["ASC"], ["DESC"])
        way = key.text.words[key.end] if stated else "ASC"
        if (wanted := ways.get(_meaning(key), way)) != way:
            written = ("" if stated else " ") + key.text.keyword(wanted)
            change = Splice(key.end, key.end + stated, written)
            yield Edit(CauseKind.ORDER, "direction", key, None, (change,), word=(way, wanted))
