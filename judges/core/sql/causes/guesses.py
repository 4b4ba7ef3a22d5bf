"""Edits that are not taken from a gold's parts: for misspellings, and for expected rows."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from difflib import SequenceMatcher, get_close_matches
from itertools import takewhile
from operator import eq
from typing import Any

from judges.core.outcome import CauseKind
from judges.core.sql.causes.differences import CLAUSES
from judges.core.sql.causes.edits import Add, Change, Drop, Edit, redirected
from judges.core.sql.causes.expressions import CONSTANTS
from judges.core.sql.causes.outline import Outline
from judges.core.sql.causes.parts import Form, Node, Select, Span
from judges.core.sql.causes.text import QUOTED_NAME, STRING, Splice, Text
from judges.core.sql.engines.base import literal
from judges.core.sql.schema import Schema
from judges.core.sql.schema.ddl import quoted

KEYWORDS = ("SELECT", "DISTINCT", "FROM", "JOIN", "WHERE", "GROUP", "HAVING", "ORDER", "LIMIT")
FOLLOW_A_LIST = {"FROM", "WHERE", "GROUP BY", "HAVING", "ORDER BY", "LIMIT", ")"}
FOLLOW_A_BRACKET = {*FOLLOW_A_LIST, "AS", ",", "SELECT"}
RIVALS = {
    CauseKind.OPERATOR: (
        ("<", "<=", ">", ">="), ("=", "!=", "LIKE"), ("IN", "NOT IN"), ("IS", "IS NOT"),
    ),
    CauseKind.AGGREGATE: (("MIN", "MAX"), ("SUM", "AVG", "COUNT")),
}  # fmt: skip
LONGEST_HUNK = 4
# Comparing two lists of tokens takes time in proportion to the product of their lengths.
MOST_TOKENS = 600
MOST_NAMES = 8


def _guess(kind: CauseKind, role: str, old: Node | Span, new: str, text: str = "") -> Edit:
    return Edit(kind, role, old, new, (Splice(old.start, old.end, text or new),), guessed=True)


def _near(word: str, names: Iterable[str]) -> list[str]:
    spelled = {name.lower(): name for name in names}
    return [spelled[name] for name in get_close_matches(word.lower(), spelled, 2, 0.7)]


def _name(text: Text, name: str) -> str:
    """Quoted only if the dialect would not read it back as it is."""
    folded = text.traits.fold(name) == name or not text.traits.stored_names
    return name if name.isidentifier() and folded else quoted(name, text.dialect)


def slips_of_the_pen(text: Text) -> Iterator[Edit]:
    """Edits of single tokens, which need no outline: misspelt keywords, commas and brackets."""
    words = text.words
    for at, word in enumerate(words[:MOST_TOKENS]):
        token = Span(text, at, at + 1)
        if word == "," and FOLLOW_A_LIST.issuperset(words[at + 1 : at + 2]):
            yield Edit(CauseKind.SYNTAX, "", token, None, (Splice(at, at + 1),), guessed=True)
        elif word.isalpha() and not text.is_keyword(at):
            for keyword in _near(word, KEYWORDS)[:1]:
                yield _guess(CauseKind.SYNTAX, "", token, keyword, text.keyword(keyword))
    if words.count("(") == words.count(")") + 1:
        opening = next(
            (at for at, w in enumerate(words) if w == "(" and text.next[at] == at + 1), 0
        )
        ends = [at for at in text.top(opening + 1, len(words)) if words[at] in FOLLOW_A_BRACKET]
        for at in (len(words), *ends[:MOST_NAMES]):
            yield Edit(CauseKind.SYNTAX, "", None, ")", (Splice(at, at, ")"),), guessed=True)


def differing_tokens(text: Text, gold: Text) -> Iterator[Edit]:
    """Each short run of tokens in which the two texts differ."""
    sides = [
        [
            token.text if word == STRING else token.text.lower()
            for word, token in zip(side.words, side.tokens, strict=True)
        ]
        for side in (text, gold)
    ]
    first = _shared_start(*sides)
    last = _shared_start(*(side[first:][::-1] for side in sides))
    ours, theirs = (side[first : len(side) - last] for side in sides)
    if max(len(ours), len(theirs)) > MOST_TOKENS:
        return
    for tag, *places in SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes():
        a, b, c, d = (first + at for at in places)
        if tag != "equal" and max(b - a, d - c) <= LONGEST_HUNK:
            new = gold.written(c, d)
            change = Splice(a, b, f" {new}" if a == b and gold.gap(c) else new)
            values = CONSTANTS.issuperset(gold.words[c:d] or text.words[a:b])
            kind = CauseKind.VALUE if values else CauseKind.FUNCTION
            yield Edit(kind, "", text.written(a, b) or None, new or None, (change,))


def _shared_start(one: list[str], other: list[str]) -> int:
    return sum(takewhile(bool, map(eq, one, other)))


def misspelt_names(outline: Outline, schema: Schema) -> Iterator[Edit]:
    """Near names for the tables and columns that do not exist, and tables for ambiguous ones."""
    text = outline.text
    sources = [s for s in outline.sources if s.name and not s.fields]
    for source in sources[:MOST_NAMES]:
        uses = [c for c in outline.columns if c.source is source and not source.aliased]
        for name in _near(source.name, (table.name for table in schema.tables)):
            edit = _guess(CauseKind.TABLE, "read", source.name_span, name, _name(text, name))
            edit.renames = tuple(Splice(u.start, u.end - 2, _name(text, name)) for u in uses)
            yield edit
    unknown = [node for node in outline.nodes if _is_unknown(node)]
    for node in unknown[: 4 * MOST_NAMES]:
        visible = [source for select in node.select.scopes() for source in select.sources]
        known = [field.name for source in visible for field in source.fields.values()]
        for name in _near(node.name, known):
            holders = [source for source in visible if name.lower() in source.fields]
            for source in holders[:3]:
                plain = node.end - node.start == 1 and len(holders) == 1
                new = _name(text, name) if plain else f"{source.qualifier}.{_name(text, name)}"
                edit = _guess(CauseKind.COLUMN, "", node, new)
                edit.old = node.written
                yield edit


def _is_unknown(node: Node) -> bool:
    if node.form is Form.WORD:
        return node.text.words[node.start] == QUOTED_NAME or not node.text.is_keyword(node.start)
    if node.form is not Form.COLUMN or node.entry or node.name == "*":
        return False
    holders = [source for source in node.select.sources if node.name.lower() in source.fields]
    ambiguous = node.end - node.start == 1 and len(holders) > 1
    return ambiguous or not node.source or node.name.lower() not in node.source.fields


def common_slips(
    outline: Outline, expected: list[Any], values_of: Callable[[Node], list[str]]
) -> Iterator[Edit]:
    """The mistakes that are often made, undone. `values_of` gives some of a column's texts."""
    text, root = outline.text, outline.query.selects[-1]
    for select in outline.selects:
        for node in select.nodes:
            yield from _other_values(node, values_of)
            yield from _other_words(node)
        for keyword in ("DISTINCT", "WHERE", "HAVING", "LIMIT"):
            clause, (place, kind) = select.clauses[keyword], CLAUSES[keyword]
            for item in clause.items:
                yield Edit(kind, place.role, item, None, (Drop(clause, item),), guessed=True)
        for key in select.clauses["ORDER BY"].items:
            yield replace(redirected(key, "ASC" if key.name else "DESC"), guessed=True)
        for source in select.sources:
            if text.words[source.name_start - 1] == "JOIN" and source.side in ("", "LEFT"):
                word = ("LEFT JOIN", "INNER JOIN") if source.side else ("INNER JOIN", "LEFT JOIN")
                change = Splice(source.start, source.name_start, text.keyword(word[1]))
                yield Edit(
                    CauseKind.JOIN,
                    "side",
                    source.name_span,
                    None,
                    (change,),
                    word=word,
                    guessed=True,
                )
    if not root.clauses["DISTINCT"].items:
        add = Add(root.clauses["DISTINCT"], text.keyword("DISTINCT"))
        yield Edit(CauseKind.DISTINCT, "distinct", None, "DISTINCT", (add,), guessed=True)
    if root.clauses["ORDER BY"].items:
        clause, limit = root.clauses["LIMIT"], f"LIMIT {len(expected)}"
        changes: tuple[Change, ...] = tuple(Drop(clause, item) for item in clause.items)
        changes += (Add(clause, text.keyword(limit)),)
        yield Edit(
            CauseKind.LIMIT, "limit", next(iter(clause.items), None), limit, changes, guessed=True
        )
    yield from _other_columns(root, expected[0])


def _other_words(node: Node) -> Iterator[Edit]:
    for kind, families in RIVALS.items():
        for family in families:
            for rival in family if node.children and node.name in family else ():
                if rival != node.name:
                    change = Splice(*node.head, node.text.keyword(rival))
                    yield Edit(
                        kind, "", node, None, (change,), word=(node.name, rival), guessed=True
                    )
    if (
        node.form is Form.CALL
        and node.name == "COUNT"
        and node.children
        and node.children[0].source
    ):
        change = node.text.toggled(node.head[1] + 1, "DISTINCT", node.distinct)
        words = ("COUNT(DISTINCT)", "COUNT") if node.distinct else ("COUNT", "COUNT(DISTINCT)")
        yield Edit(CauseKind.DISTINCT, "", node, None, (change,), word=words, guessed=True)


def _other_values(test: Node, values_of: Callable[[Node], list[str]]) -> Iterator[Edit]:
    if test.form is Form.COMPARISON and (column := test.children[0]).source:
        for value in test.children[1].walk():
            if value.form is Form.LITERAL and value.text.words[value.start] in (
                STRING,
                QUOTED_NAME,
            ):
                for near in _near(value.name, values_of(column)):
                    edit = _guess(CauseKind.VALUE, "filter", value, literal(near))
                    edit.subject = column
                    yield edit


def _other_columns(select: Select, row: Any) -> Iterator[Edit]:
    """Those that the expected result names come first."""
    clause = select.clauses["SELECT"]
    wanted = {name.lower() for name in row} if isinstance(row, dict) else set()
    shown = {entry.bare.name.lower() for entry in clause.items}
    fields = [
        (s, f.name) for s in select.sources for key, f in s.fields.items() if key not in shown
    ]
    fields.sort(key=lambda each: each[1].lower() not in wanted)
    surplus = len(clause.items) - (len(row) if isinstance(row, dict | list) else 1)
    for entry in clause.items if surplus > 0 else ():
        yield Edit(CauseKind.COLUMN, "show", entry, None, (Drop(clause, entry),), guessed=True)
    for source, name in fields[:MOST_NAMES] if surplus <= 0 else ():
        text = f"{source.qualifier}." * (len(select.sources) > 1) + _name(select.text, name)
        if surplus:
            yield Edit(CauseKind.COLUMN, "show", None, name, (Add(clause, text),), guessed=True)
        for column in () if surplus else (n for e in clause.items for n in e.walk() if n.source):
            yield _guess(CauseKind.COLUMN, "show", column, name, text)
