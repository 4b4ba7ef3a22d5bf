"""Applies CREATE statements. One that is not known raises `NotUnderstood`."""

from collections.abc import Sequence

from judges.core.sql.schema import Kind, enum_labels
from judges.core.sql.schema.clauses import mentions
from judges.core.sql.schema.ddl import quoted
from judges.core.sql.schema.names import Name
from judges.core.sql.schema.reading import definitions, partitions
from judges.core.sql.schema.reading.alterations import inherit
from judges.core.sql.schema.reading.drafts import (
    TEMPORARY,
    Draft,
    DraftColumn,
    Drafts,
    Place,
    Rule,
    RuleKind,
    Scope,
)
from judges.core.sql.schema.reading.statements import NotUnderstood, Words
from judges.core.sql.schema.reading.tables import Tables

CONTAINERS = ("SCHEMA", "DATABASE", "CATALOG")
_ROUTINES = ("FUNCTION", "PROCEDURE", "PROC")
# Things that have no bearing on tables' columns and constraints.
_OTHERS = (
    "SEQUENCE", "TRIGGER", "EXTENSION", "ROLE", "USER", "LOGIN", "GROUP", "STATISTICS", "STAGE",
    "PIPE", "TASK", "TAG", "FORMAT", "WAREHOUSE", "PUBLICATION", "SUBSCRIPTION", "AGGREGATE",
    "OPERATOR", "CAST", "COLLATION", "SERVER", "PACKAGE", "EVENT", "PRIVILEGES", "TABLESPACE",
    "LANGUAGE", "SESSION", "AUTHORIZATION", "INTEGRATION", "ALERT", "MACRO", "MODEL", "WRAPPER",
    "CONFIGURATION",
)  # fmt: skip
_KINDS = {
    "TABLE", "VIEW", "INDEX", "TYPE", "DOMAIN", "POLICY", "RULE", "SYNONYM", "STREAM", *CONTAINERS,
    *_ROUTINES, *_OTHERS,
}  # fmt: skip
# Words before TABLE that make it a stored result of its query, as a materialized view is.
_REFRESHED = {"DYNAMIC", "LIVE", "STREAMING"}


def kind_of_object(words: Words) -> tuple[set[str], str]:
    """The words before the one that says what is created, altered or dropped, and that word."""
    before = set()
    while (word := words.next().word) not in _KINDS:
        if word == "(":
            raise NotUnderstood
        before.add(word)
    if word == "TABLE" and words.peek() == "FUNCTION" and words.peek(1) != "(":
        word = words.next().word
    return before, word


def create(words: Words, drafts: Drafts) -> str:
    """Returns the name of the routine that the statement defines, if it defines one."""
    before, kind = kind_of_object(words)
    words.take("CONCURRENTLY")
    optional = words.take("IF NOT EXISTS")
    if kind in ("TABLE", "VIEW", "SYNONYM", "STREAM"):
        place = drafts.place(words.dotted())
        if place.name.startswith("#") or (
            {"TEMP", "TEMPORARY"} & before and "GLOBAL" not in before
        ):
            place = Place("", TEMPORARY, place.name)
        if not (optional and drafts.at(place)):
            _create_table(words, place, kind, before, drafts)
    elif kind == "INDEX":
        _create_index(words, drafts, unique="UNIQUE" in before, optional=bool(optional))
    elif kind in CONTAINERS:
        start = words.at
        parts = words.dotted()
        for draft in contents(kind, parts, drafts) if "REPLACE" in before else ():
            drafts.remove(draft)
        if drafts.rules.creating_enters:
            enter(kind, parts, drafts)
        words.at = start
        read_container(words, drafts)
    elif kind in ("TYPE", "DOMAIN"):
        _create_type(words, drafts)
    elif kind == "POLICY":
        # PostgreSQL's are idle until ALTER TABLE enables them, but hiding too much is harmless.
        for draft in drafts.mentioned(words.rest()) if words.has("ON") else ():
            draft.filtered = True
    elif kind == "RULE" and words.has("ON SELECT"):
        raise NotUnderstood
    return words.dotted()[-1].text if kind in _ROUTINES else ""


def _create_table(words: Words, place: Place, kind: str, before: set[str], drafts: Drafts) -> None:
    inherited = (drafts.collations.get(name.lower()) for name in (place.namespace, place.catalog))
    draft = Draft(place, collation=next(filter(None, inherited), ""), scope=drafts.scope)
    earlier = drafts.at(place)
    drafts.add(draft)
    if kind not in ("TABLE", "VIEW") or "RECURSIVE" in before:
        raise NotUnderstood
    if kind == "VIEW":
        draft.collation = ""
        # Replacing a view keeps its policies in some dialects.
        draft.filtered = bool(earlier and earlier.filtered)
    elements = _read_clauses(words, draft, drafts)
    is_view = kind == "VIEW" or bool(before & _REFRESHED and draft.query)
    if draft.query:
        seen = [other for other in drafts.mentioned(draft.query) if other is not draft]
        draft.saw = {other: [column.name for column in other.columns] for other in seen}
    elif is_view:
        raise NotUnderstood
    definitions.read_elements(elements, draft, drafts)
    draft.materialized = bool(draft.query) and (kind == "TABLE" or "MATERIALIZED" in before)
    if draft.query and not is_view:
        _take_columns_from_query(draft, drafts)
    if "FOREIGN" in before or "EXTERNAL" in before:
        for rule in draft.rules:
            rule.valid = False


def _read_clauses(words: Words, draft: Draft, drafts: Drafts) -> list[Words]:
    """Reads all that follows the name, and returns the definitions of columns and constraints."""
    elements: list[Words] | None = None
    while words:
        if definitions.read_table_option(words, draft, drafts):
            continue
        if words.take("AS") or words.peek() == "SELECT":
            draft.query = _query(words)
        elif words.take("CLUSTER BY LINEAR (", "CLUSTER BY (", "LOCATION", "PARTITION BY"):
            elements = elements if words.peek(-1) == "(" else elements or []
            if words.peek(-2) == "PARTITION":
                draft.partitioned = True
                partitions.read_partitioning(words, draft, drafts)
        elif words.peek() == "(" and elements is None:
            elements = words.group().split()
        elif words.take("INHERITS"):
            for parent in (drafts.meant(each.dotted()) for each in words.group().split()):
                inherit(draft, parent, partition=False)
                definitions.inherit_columns(parent, draft, drafts)
        elif words.take("LIKE"):
            definitions.read_like(words, draft, drafts)
            elements = []
        elif words.take("PARTITION OF"):
            parent = drafts.meant(words.dotted())
            definitions.inherit_columns(parent, draft, drafts)
            inherit(draft, parent, partition=True)
            elements = words.group().split() if words.peek() == "(" else []
            partitions.read_bounds(words, draft, parent)
        elif elements is None and words.take("CLONE", "SHALLOW CLONE", "DEEP CLONE"):
            first = words.at
            words.dotted()
            draft.query = f"SELECT * FROM {words.since(first)}"
        elif words.take("PARTITIONED BY") and words.peek() == "(":
            # Hive's form declares further columns.
            more = [e for e in words.group().split() if e.peek(1) not in ("", "(")]
            elements = [*(elements or []), *more]
        elif words.take("WITH (", "TBLPROPERTIES ("):
            continue
        elif words.next().word == "?":
            raise NotUnderstood
    if elements is None and not draft.query:
        raise NotUnderstood
    return elements or []


def _query(words: Words) -> str:
    """Without the clauses that may follow it, such as WITH NO DATA and WITH CHECK OPTION."""
    items = words.items[words.at :]
    words.at = len(words.items)
    endings = ("NO", "DATA", "CHECK", "LOCAL", "CASCADED", "READ")
    for at in range(max(len(items) - 4, 1), len(items) - 1):
        if items[at].word == "WITH" and items[at + 1].word in endings:
            items = items[:at]
            break
    if not items:
        raise NotUnderstood
    return Words(items, words.script).rest()


def _take_columns_from_query(draft: Draft, drafts: Drafts) -> None:
    """CREATE TABLE AS makes a table like any other, which keeps no tie to its query."""
    declared = draft.columns
    draft.columns = [] if drafts.rules.mysql_scripts else declared
    table = Tables(drafts).of(draft)
    draft.withdrawn = table.withdrawn
    if declared and drafts.rules.mysql_scripts:
        raise NotUnderstood
    found = [DraftColumn(c.name, c.type, c.kind, c.collation) for c in table.columns]
    typed = [column for column in declared if column.type]
    draft.columns = [*typed, *found[len(typed) :]]
    draft.first_rows, draft.query, draft.saw = draft.query, "", {}


def _create_index(words: Words, drafts: Drafts, *, unique: bool, optional: bool) -> None:
    name = "" if words.peek() == "ON" else drafts.stored(words.dotted()[-1])
    while not words.take("ON"):
        words.next()
    only = words.take("ONLY")
    words.take("TABLE")
    draft = drafts.meant(words.dotted())
    if draft is None:
        return
    taken = optional and any(drafts.has_rule(other, name) for other in drafts)
    rule = Rule(RuleKind.UNIQUE if unique and not taken else RuleKind.INDEX, name, is_index=True)
    if rule.kind is RuleKind.UNIQUE:
        while words.peek() != "(":
            words.next()
        first = words.at
        definitions.read_key(words.group(), rule, draft, drafts)
        rule.plain &= not (words.has("WHERE") or words.has("UNUSABLE") or (only and draft.children))
        words.at = first
        rule.wording = words.rest()
    draft.rules.append(rule)


def _create_type(words: Words, drafts: Drafts) -> None:
    place = drafts.place(words.dotted())
    words.take("AS", "FROM")
    base = DraftColumn(place.name)
    if words.peek() == "ENUM":
        base.kind, base.type = Kind.TEXT, _enum_of(words.strings())
    elif words and words.peek() != "(":
        definitions.define(base, words, domain := Draft(place), drafts)
        base.checks = [rule.check for rule in domain.rules if rule.kind is RuleKind.CHECK]
    # One that was dropped may have been spelled with or without its namespace.
    drafts.types[drafts.type_at(place) or place] = base


def alter_type(words: Words, drafts: Drafts) -> None:
    """Follows a new name or default, and an enum's new and renamed values, but not their order."""
    if not (place := drafts.type_place(words.dotted())):
        return
    base, given = drafts.types[place], words.strings()
    if words.take("DROP CONSTRAINT"):
        base.checks = ()
    elif words.take("SET DEFAULT"):
        definitions.set_default(base, words)
    elif words.take("DROP DEFAULT"):
        base.default = ""
    elif words.take("RENAME TO"):
        drafts.types[place._replace(name=drafts.stored(words.name()))] = drafts.types.pop(place)
    elif given and base.type.startswith("enum("):
        labels = enum_labels(base.type)
        if words.take("RENAME VALUE"):
            labels = [given[-1] if label == given[0] else label for label in labels]
            _rename_label(base, _text(given[0]), _text(given[-1]), drafts)
        base.type = _enum_of([*labels, given[0]] if words.take("ADD VALUE") else labels)


def _rename_label(enum: DraftColumn, old: str, new: str, drafts: Drafts) -> None:
    """In the rows, defaults and CHECKs of the enum's columns. `old` and `new` are in quotes."""
    for draft in drafts:
        for column in (c for c in draft.columns if enum in c.with_bases()):
            name = quoted(column.name, drafts.dialect)
            column.conversion = f"CASE {name} WHEN {old} THEN {new} ELSE {name} END"
            for each in column.with_bases():
                each.default = each.default.replace(old, new)
            for rule in (r for r in draft.rules if mentions(r.check, column.name)):
                rule.check = rule.check.replace(old, new)
            drafts.touched.append(draft)


def _enum_of(labels: Sequence[str]) -> str:
    return f"enum({', '.join(map(_text, dict.fromkeys(labels)))})"


def _text(label: str) -> str:
    return "'" + label.replace("'", "''") + "'"


def _container(kind: str, parts: Sequence[Name], drafts: Drafts) -> tuple[str, str]:
    """The catalog and the namespace that a statement about a schema or a database names."""
    _, above, name = drafts.written(parts)
    if kind == "CATALOG" or (
        kind == "DATABASE" and drafts.rules.databases_hold_schemas and not above
    ):
        return name, ""
    return above or drafts.scope.catalog, name


def enter(kind: str, parts: Sequence[Name], drafts: Drafts) -> None:
    catalog, namespace = _container(kind, parts, drafts)
    drafts.scope = Scope(catalog, (namespace,) if namespace else ())


def contents(kind: str, parts: Sequence[Name], drafts: Drafts) -> list[Draft]:
    catalog, namespace = _container(kind, parts, drafts)
    default = drafts.traits.default_namespace
    return [
        draft
        for draft in drafts
        if drafts.same(draft.place.catalog, catalog)
        and (not namespace or drafts.same(draft.place.namespace or default, namespace))
    ]


def read_container(words: Words, drafts: Drafts) -> None:
    """Of a schema's or a database's options, only the default collation matters."""
    words.take("IF EXISTS")
    name = drafts.written(words.dotted()).name.lower()
    while words:
        if collation := definitions.read_collation(words, drafts):
            drafts.collations[name] = collation
        else:
            words.next()
