"""Reads the definitions of columns and constraints, and a table's options.

Words that bear on neither values nor constraints, such as those about storage, are passed over.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from judges.core.sql.schema import Kind, kind_of
from judges.core.sql.schema.names import Name
from judges.core.sql.schema.reading.drafts import KEYS, Draft, DraftColumn, Drafts, Rule, RuleKind
from judges.core.sql.schema.reading.statements import NAME, STRING, NotUnderstood, Words

_TYPE_ENDINGS = (
    "VARYING", "PRECISION", "UNSIGNED", "SIGNED", "ZEROFILL", "WITH TIME ZONE", "ARRAY",
    "WITHOUT TIME ZONE", "WITH LOCAL TIME ZONE", "(", "[", "<",
)  # fmt: skip
_INTERVAL_FIELDS = ("YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND", "TO")
_CONSTRAINTS = {"CONSTRAINT", "PRIMARY", "UNIQUE", "FOREIGN", "REFERENCES", "CHECK", "NOT"}
# These begin a constraint only before one of the given words, and otherwise name a column.
_ALSO_NAMES = {"PERIOD": ("FOR",), "SUPPLEMENTAL": ("LOG",), "EXCLUDE": ("USING", "(")}
# What may follow a column's type or default.
_OPTIONS = _CONSTRAINTS | {
    "NULL", "DEFAULT", "COLLATE", "COMMENT", "OPTIONS", "AS", "GENERATED", "ON", "AUTO_INCREMENT",
    "ENCODE", "CODEC", "FIRST", "AFTER", "INVISIBLE", "WITH", "MASK", "MASKING", "FOR", "PERSISTED",
}  # fmt: skip
_NUMBERING = {"AUTO_INCREMENT", "AUTOINCREMENT", "IDENTITY"}
_HIDING = {"INVISIBLE", "HIDDEN", "MATERIALIZED", "ALIAS", "EPHEMERAL"}
_MASKING = {"MASK", "MASKED", "MASKING"}
_SORTING = ("ASC", "DESC", "NULLS FIRST", "NULLS LAST", "TIMESERIES")
_FILTERS = ("ROW ACCESS POLICY", "ROW FILTER", "AGGREGATION POLICY")
_COLLATIONS = ("COLLATE", "COLLATION", "DEFAULT_DDL_COLLATION")
_CHARSETS = ("CHARACTER SET", "CHARSET")
_HOLDS_TEXT = re.compile(r"\b(string|enum|set)\b", re.IGNORECASE)


def read_elements(elements: Sequence[Words], draft: Draft, drafts: Drafts) -> None:
    """The list in CREATE TABLE, where a constraint may come before its columns."""
    constraints = []
    for element in elements:
        if is_constraint(element, drafts):
            constraints.append(element)
        elif element.take("LIKE"):
            read_like(element, draft, drafts)
        else:
            read_column(element, draft, drafts)
    for element in constraints:
        read_constraints(element, draft, drafts)


def is_constraint(words: Words, drafts: Drafts) -> bool:
    first = words.peek()
    if first in _ALSO_NAMES:
        return words.peek(1) in _ALSO_NAMES[first]
    return first in _CONSTRAINTS or first in drafts.rules.index_words


def read_like(words: Words, draft: Draft, drafts: Drafts) -> None:
    """Keys, CHECKs and defaults are copied too in MySQL, and with INCLUDING ALL."""
    source = drafts.meant(words.dotted())
    copy_columns(source, draft, drafts)
    is_whole = words.has("INCLUDING ALL") and not words.has("EXCLUDING")
    if source and (is_whole or drafts.rules.mysql_scripts):
        copies = {old: drafts.known_column(draft, Name(old.name, True)) for old in source.columns}
        for old, new in copies.items():
            new.default, new.formula, new.numbered = old.default, old.formula, old.numbered
        for rule in source.rules:
            if rule.kind in (*KEYS, RuleKind.CHECK, RuleKind.INDEX):
                # The engine makes up new names for MySQL's CHECKs and for PostgreSQL's keys.
                name = rule.name if (rule.kind is RuleKind.CHECK) == is_whole else ""
                columns = [copies[column] for column in rule.columns]
                draft.rules.append(replace(rule, name=name, columns=columns))


def copy_columns(source: Draft | None, draft: Draft, drafts: Drafts) -> None:
    """With their NOT NULL, and no other constraint."""
    if source is None or source.withdrawn or source.query:
        raise NotUnderstood
    required = [r.columns[0] for r in source.rules if r.kind is RuleKind.NOT_NULL and r.valid]
    for old in source.columns:
        if not drafts.column(draft, Name(old.name, True)):
            draft.columns.append(new := DraftColumn(old.name, old.type, old.kind, old.collation))
            new.base = old.base
            draft.rules += [Rule(RuleKind.NOT_NULL, "", [new])] if old in required else []


def inherit_columns(parent: Draft | None, draft: Draft, drafts: Drafts) -> None:
    """With their defaults and formulas too."""
    copy_columns(parent, draft, drafts)
    for old in parent.columns if parent else ():
        new = drafts.known_column(draft, Name(old.name, True))
        new.default, new.formula = new.default or old.default, new.formula or old.formula
        if old.numbered:
            new.numbered, new.numbered_with = True, old.numbered_with or old


def read_column(words: Words, draft: Draft, drafts: Drafts) -> None:
    """A column that the table declares again merges with its parent's."""
    name = words.name()
    if not (column := drafts.column(draft, name) if draft.parents else None):
        draft.columns.append(column := DraftColumn(drafts.stored(name)))
    define(column, words, draft, drafts)


def define(column: DraftColumn, words: Words, draft: Draft, drafts: Drafts) -> None:
    """A column's type and all that follows it."""
    if words and words.peek() not in _OPTIONS:
        read_type(column, words, draft, drafts)
    if words:
        read_constraints(words, draft, drafts, column)


def read_type(column: DraftColumn, words: Words, draft: Draft, drafts: Drafts) -> None:
    first, word = words.at, words.peek()
    if words.peek(1) in ("CHAR", "CHARACTER", "VARCHAR", "RAW"):
        words.take("NATIONAL", "LONG")
    name = (parts := words.dotted())[-1].text.lower()
    while words.take(*_TYPE_ENDINGS) or (word == "INTERVAL" and words.take(*_INTERVAL_FIELDS)):
        pass
    column.type = " ".join(words.since(first).split())
    if column.type.startswith("["):
        column.type = re.sub(r"[\[\]]", "", column.type)
    place = drafts.types and not column.type.endswith("]") and drafts.type_place(parts)
    own = drafts.types[place] if place else None
    column.kind, column.collation = (own.kind, own.collation) if own else (kind_of(column.type), "")
    column.base = own
    if name == "bit" and drafts.rules.bit_is_boolean:
        column.kind = Kind.BOOLEAN
    if draft.collation and not column.collation:
        collate(column, draft.collation)
    if "serial" in name and column.kind is Kind.INTEGER:
        column.numbered, column.numbered_with = True, None
        draft.rules.append(Rule(RuleKind.NOT_NULL, "", [column]))
        if drafts.rules.mysql_scripts:
            draft.rules.append(Rule(RuleKind.UNIQUE, "", [column]))
    elif drafts.rules.nullable_types and not re.search("Nullable|Variant|Dynamic", column.type):
        draft.rules.append(Rule(RuleKind.NOT_NULL, "", [column]))


def collate(column: DraftColumn, collation: str) -> None:
    if column.kind is Kind.TEXT or _HOLDS_TEXT.search(column.type):
        column.collation = collation


def read_constraints(
    words: Words, draft: Draft, drafts: Drafts, column: DraftColumn | None = None
) -> None:
    """A table's constraint, or all that follows the type of `column`."""
    rules: list[Rule] = []
    name = ""
    while words:
        if words.take("CONSTRAINT"):
            name = "" if words.peek() in _CONSTRAINTS else drafts.stored(words.name())
        elif rule := _read_rule(words, draft, drafts, column, first=not rules):
            rule.name, name = rule.name or name, ""
            rules.append(rule)
        elif not (rules and _read_state(words, rules[-1])):
            if column:
                _read_option(words, column, draft, drafts)
            elif not rules:
                rules.append(Rule(RuleKind.INDEX, name))
            else:
                words.next()
    draft.rules += rules


def _read_rule(
    words: Words, draft: Draft, drafts: Drafts, column: DraftColumn | None, first: bool
) -> Rule | None:
    if not column and not first:
        return None
    if not column and words.take("EXCLUDE"):
        return Rule(RuleKind.UNIQUE, plain=False, wording=words.rest())
    own = [column] if column else []
    phrase = words.take("NOT NULL", "PRIMARY KEY", "UNIQUE", "FOREIGN KEY", "CHECK")
    if column and drafts.rules.mysql_scripts and phrase in ("", "UNIQUE") and words.take("KEY"):
        phrase = phrase or "PRIMARY KEY"
    if phrase == "NOT NULL":
        return Rule(RuleKind.NOT_NULL, "", own or [drafts.known_column(draft, words.name())])
    if phrase == "CHECK":
        enforced = not words.take("NOT FOR REPLICATION")
        text = words.group().rest() if words.peek() == "(" else words.rest()
        is_inherited = not words.take("NO INHERIT")
        return Rule(RuleKind.CHECK, check=text, enforced=enforced, is_inherited=is_inherited)
    if not phrase and words.peek() != "REFERENCES":
        if column or not words.take(*drafts.rules.index_words):
            return None
        phrase = "INDEX"
    kinds = {"PRIMARY KEY": RuleKind.PRIMARY, "UNIQUE": RuleKind.UNIQUE, "INDEX": RuleKind.INDEX}
    rule = Rule(kinds.get(phrase, RuleKind.FOREIGN), "", own)
    if not column:
        words.take("KEY", "INDEX")
        if words.peek() not in ("(", "USING", "CLUSTERED", "NONCLUSTERED", "NULLS"):
            rule.name = "" if rule.kind is RuleKind.FOREIGN else drafts.stored(words.name())
        if rule.kind is RuleKind.INDEX and words.take("UNIQUE"):
            rule.kind = RuleKind.UNIQUE
        while words and words.peek() != "(":
            words.next()
        if words:
            read_key(words.group(), rule, draft, drafts)
        rule.plain &= bool(rule.columns)
    if rule.kind is RuleKind.FOREIGN:
        if not words.take("REFERENCES"):
            raise NotUnderstood
        parent = words.dotted()
        names = [part.name() for part in words.group().split()] if words.peek() == "(" else []
        drafts.refer(draft, rule, parent, names)
        # MySQL accepts REFERENCES after a column's type, and ignores it.
        rule.enforced = not (column and drafts.rules.mysql_scripts)
    return rule


def read_key(listed: Words, rule: Rule, draft: Draft, drafts: Drafts) -> None:
    """A key on an expression, a prefix or another collation does not make its columns unique."""
    columns = []
    for part in listed.split():
        column = drafts.column(draft, part.name()) if part.items[0].is_name else None
        while part.take(*_SORTING):
            pass
        rule.plain &= bool(column) and not part
        columns += [column] if column else []
    rule.columns = columns


def _read_state(words: Words, rule: Rule) -> bool:
    """Whether what came next was about the constraint before it."""
    if words.take("NOT VALID", "NOVALIDATE", "DISABLE"):
        rule.valid = False
    elif words.take("NOT ENFORCED", "NOT FOR REPLICATION"):
        rule.enforced = False
    elif words.take("DEFERRABLE", "INITIALLY DEFERRED"):
        rule.plain &= rule.kind is RuleKind.FOREIGN
    elif words.take("WHERE"):
        rule.plain = False
    elif rule.kind is RuleKind.FOREIGN and (event := words.take("ON DELETE", "ON UPDATE")):
        if action := words.take("CASCADE", "SET NULL (", "SET NULL", "SET DEFAULT"):
            rule.actions[event.removeprefix("ON ")] = action.replace("(", "(...)")
    else:
        return bool(words.take("NOT DEFERRABLE", "NULLS NOT DISTINCT"))
    return True


def _read_option(words: Words, column: DraftColumn, draft: Draft, drafts: Drafts) -> None:
    if collation := read_collation(words, drafts):
        column.collation = collation
        return
    word = words.next().word
    if word == "DEFAULT" and words.peek(-2) != "BY":
        set_default(column, words)
    elif word == "AS" and words.peek() not in ("IDENTITY", "ROW"):
        column.formula = _expression(words) if words.peek() != "(" else words.group().rest()
    elif word in ("COMMENT", "OPTIONS"):
        column.description = _description(word, words) or column.description
    elif word in _NUMBERING:
        _read_numbering(words, column)
    elif word in _MASKING:
        draft.masked = True
    elif word in _HIDING:
        drafts.withdraw([draft], f"* leaves out its column {column.name}")
    elif word == "BINARY":
        column.collation = "binary"
    elif word in ("FIRST", "AFTER"):
        before = drafts.known_column(draft, words.name()) if word == "AFTER" else None
        others = [other for other in draft.columns if other is not column]
        at = others.index(before) + 1 if before in others else 0
        draft.columns = [*others[:at], column, *others[at:]]


def _read_numbering(words: Words, column: DraftColumn) -> None:
    """As in `IDENTITY(10, 2)` and `AUTOINCREMENT START WITH 10 INCREMENT BY 2`."""
    options = words.group() if words.peek() == "(" else words
    text = "".join(item.word for item in options.items[options.at :])
    first = re.search(r"(?:^|START(?:WITH)?)(-?\d+)", text)
    step = re.search(r"(?:^-?\d+,|INCREMENT(?:BY)?)(-?\d+)", text)
    column.numbered = True
    column.first_number, column.step = (int(found[1]) if found else 1 for found in (first, step))


def set_default(column: DraftColumn, words: Words) -> None:
    words.take("ON NULL")
    column.default = _expression(words)
    if column.numbered_with:
        column.numbered, column.numbered_with = False, None
    column.numbered |= "nextval" in column.default.lower()


def _expression(words: Words) -> str:
    first = words.at
    words.next()
    while words and words.peek() not in _OPTIONS | _NUMBERING | _HIDING | _MASKING:
        words.next()
    return words.since(first)


def read_collation(words: Words, drafts: Drafts) -> str:
    """Empty if what comes next states none. A character set stands for its usual collation."""
    if words.take(*_COLLATIONS):
        return words.value()
    if drafts.rules.mysql_scripts and words.take(*_CHARSETS):
        charset = words.value().lower()
        usual = {"binary": "binary", "latin1": "latin1_swedish_ci"}
        return usual.get(charset, f"{charset}_general_ci")
    return ""


def _description(word: str, words: Words) -> str:
    if word == "OPTIONS":
        options = words.group().split() if words.peek() == "(" else []
        return next((each.value() for each in options if each.take("DESCRIPTION")), "")
    words.take("=")
    return words.next().text if words.peek() in (STRING, NAME) else ""


def read_table_option(words: Words, draft: Draft, drafts: Drafts) -> bool:
    """Whether an option that matters came next. If so it has been read."""
    if collation := read_collation(words, drafts):
        draft.collation = collation
    elif word := words.take("COMMENT", "OPTIONS"):
        draft.description = _description(word, words) or draft.description
    elif words.take(*_FILTERS):
        draft.filtered = True
    elif words.take("AUTO_INCREMENT"):
        draft.next_number = int(number) if (number := words.value()).isdecimal() else 0
    elif drafts.rules.mysql_scripts and words.take("ENGINE"):
        engine = words.value().lower()
        draft.enforces_references = engine == "innodb"
        if engine in ("merge", "mrg_myisam", "federated"):
            drafts.withdraw([draft], "its rows are kept in other tables")
    else:
        return False
    return True
