"""Applies the actions of ALTER TABLE. One that is not known raises `NotUnderstood`."""

import re
from collections.abc import Callable, Collection
from copy import copy

from sqlglot import exp

from judges.core.sql.errors import SqlError
from judges.core.sql.schema.clauses import mentions
from judges.core.sql.schema.ddl import quoted
from judges.core.sql.schema.names import Name, span_of, with_spans_replaced
from judges.core.sql.schema.reading import definitions, partitions
from judges.core.sql.schema.reading.drafts import (
    KEYS,
    Draft,
    DraftColumn,
    Drafts,
    Rule,
    RuleKind,
)
from judges.core.sql.schema.reading.statements import NotUnderstood, Words
from judges.core.sql.syntax.parse import parse

_VERBS = ("ADD", "DROP", "ALTER", "MODIFY", "CHANGE", "RENAME")
# Actions that change neither columns nor constraints.
_IDLE = (
    "OWNER TO", "SET OWNER", "CLUSTER", "REPLICA IDENTITY", "ENABLE KEYS", "DISABLE KEYS",
    "ALGORITHM", "LOCK", "ROW_FORMAT", "SET (", "RESET (", "SET TABLESPACE",
    "SET LOGGED", "SET UNLOGGED", "SET WITHOUT", "SET TBLPROPERTIES", "UNSET TBLPROPERTIES",
    "SET PROPERTIES", "SET TAG", "SET TAGS", "UNSET", "SET CHANGE_TRACKING", "SET LOCATION",
    "SET DATA_RETENTION_TIME_IN_DAYS", "ENABLE TRIGGER", "ENABLE ALWAYS", "ENABLE REPLICA",
    "DISABLE ROW LEVEL SECURITY", "FORCE", "NO FORCE", "ADD SEARCH OPTIMIZATION",
    "ALTER DISTSTYLE", "ALTER DISTKEY", "ALTER SORTKEY",
)  # fmt: skip
_IDLE_ON_COLUMN = (
    "SET STATISTICS", "SET STORAGE", "SET COMPRESSION", "SET (", "RESET (", "SET TAG", "SET TAGS",
    "UNSET", "ENCODE", "RESTART", "SET GENERATED", "DROP IDENTITY", "SET VISIBLE",
)  # fmt: skip
_CONSTRAINTS = (*KEYS, RuleKind.FOREIGN, RuleKind.CHECK)
_DROPPED = {
    "CONSTRAINT": _CONSTRAINTS,
    "FOREIGN KEY": (RuleKind.FOREIGN,),
    "CHECK": (RuleKind.CHECK,),
}
# How PostgreSQL ends the name that it gives a constraint.
_ENDINGS = {
    RuleKind.PRIMARY: "pkey", RuleKind.UNIQUE: "key|excl", RuleKind.FOREIGN: "fkey",
    RuleKind.CHECK: "check", RuleKind.NOT_NULL: "not_null",
}  # fmt: skip


def alter(words: Words, draft: Draft, drafts: Drafts, only: bool) -> None:
    """Unless `only` is set, what is done to columns is done in the table's children too."""
    unchecked = words.take("WITH CHECK", "WITH NOCHECK", "WITH NOVALIDATE")
    lead = words.items[:0]
    for action in words.split():
        if action.peek() in _VERBS:
            lead = action.items[: 2 if action.peek(1) in ("COLUMN", "CONSTRAINT") else 1]
        elif lead and drafts.rules.lists_after_verb:
            # As in `ADD a INT, b INT` and `DROP COLUMN a, b`.
            repeated = lead[:1] if action.peek() in ("COLUMN", "CONSTRAINT") else lead
            action = Words([*repeated, *action.items], action.script)
        on_column = action.peek() in _VERBS and _is_about_column(action, drafts)
        for each in draft.family() if on_column and not only else [draft]:
            drafts.touched.append(each)
            before = set(each.rules)
            _Action(copy(action), each, drafts, unchecked == "WITH CHECK").apply()
            for rule in set(each.rules) - before if unchecked not in ("", "WITH CHECK") else ():
                rule.valid = rule.kind not in (RuleKind.FOREIGN, RuleKind.CHECK)


def _is_about_column(action: Words, drafts: Drafts) -> bool:
    rest = Words(action.items[1:], action.script)
    return rest.peek() not in ("TO", "AS") and not definitions.is_constraint(rest, drafts)


def rules_named(name: str, draft: Draft, drafts: Drafts, kinds: Collection[RuleKind]) -> list[Rule]:
    """If none has the name, the engine made it up: then all of those that it may stand for."""
    if named := [rule for rule in draft.rules if drafts.same(rule.name, name)]:
        return named
    unnamed = [rule for rule in draft.rules if not rule.name]
    if drafts.traits.pg_scripts and name not in drafts.new_names:
        return _named_by_postgres(name, unnamed, draft)
    if drafts.rules.mysql_scripts and name.upper() != "PRIMARY":
        kinds = set(kinds) - {RuleKind.PRIMARY}
    if "_not_null" in name or name.startswith("SYS_C"):
        kinds = (*kinds, RuleKind.NOT_NULL)
    return [rule for rule in unnamed if rule.kind in kinds]


def _named_by_postgres(name: str, unnamed: list[Rule], draft: Draft) -> list[Rule]:
    """It joins the table's name, the columns' and an ending, and numbers a name that is taken."""

    def stem(rule: Rule) -> str:
        middle = [] if rule.kind is RuleKind.PRIMARY else [c.name for c in rule.columns]
        checked = [c.name for c in draft.columns if mentions(rule.check, c.name)]
        return "_".join([draft.place.name, *middle, *(checked if len(checked) == 1 else ())])

    stems = {
        rule: found[1]
        for rule in unnamed
        if (found := re.fullmatch(rf"(.*)_(?:{_ENDINGS.get(rule.kind, 'idx')})\d*", name))
    }
    return [rule for rule in stems if stems[rule] == stem(rule)] or list(stems)


def rename_rule(old: str, new: str, draft: Draft, drafts: Drafts) -> None:
    drafts.new_names.add(new)
    for rule in draft.rules:
        rule.name = new if drafts.same(rule.name, old) else rule.name


def rename_column(column: DraftColumn, name: str, draft: Draft, drafts: Drafts) -> None:
    """A CHECK or a formula that names the column and cannot be parsed is forgotten."""

    def renamed(condition: str) -> str:
        if not mentions(condition, column.name):
            return condition
        sql = f"SELECT {condition}"
        edits = {
            span: quoted(name, drafts.dialect)
            for use in parse(sql, drafts.dialect).find_all(exp.Column)
            if drafts.column(draft, Name(use.name, bool(use.this.args.get("quoted")))) is column
            and (span := span_of(use.parts))
        }
        return with_spans_replaced(sql, edits).removeprefix("SELECT ")

    if name != column.name:
        try:
            for rule in draft.rules:
                rule.check = renamed(rule.check)
            for other in draft.columns:
                other.formula = renamed(other.formula)
        except SqlError:
            _forget_conditions(column, draft)
        column.name = name


def _forget_conditions(column: DraftColumn, draft: Draft) -> None:
    draft.rules = [rule for rule in draft.rules if not mentions(rule.check, column.name)]
    for other in draft.columns:
        other.formula = "" if mentions(other.formula, column.name) else other.formula


def inherit(child: Draft, parent: Draft | None, partition: bool) -> None:
    if parent is None:
        raise NotUnderstood
    parent.children.append(child)
    child.parents.append(parent)
    parent.partitioned = partition


class _Action:
    def __init__(self, words: Words, draft: Draft, drafts: Drafts, checks_rows: bool) -> None:
        self.words, self.draft, self.drafts = words, draft, drafts
        self._checks_rows = checks_rows

    def apply(self) -> None:
        words, draft, drafts = self.words, self.draft, self.drafts
        handlers: dict[str, Callable[[], None]] = {
            "ADD": self._add, "DROP": self._drop, "ALTER": self._change, "MODIFY": self._change,
            "CHANGE": self._change, "RENAME": self._rename,
        }  # fmt: skip
        if words.take(*_IDLE):
            return
        if words.take("ENABLE ROW LEVEL SECURITY", "ROW LEVEL SECURITY", "ADD ROW ACCESS POLICY"):
            draft.filtered = True
        elif words.take("ADD PARTITION", "PARTITION BY"):
            partitions.forget_bounds(draft)
            partitions.read_partitioning(words, draft, drafts)
        elif verb := words.take(*handlers):
            handlers[verb]()
        elif words.take("VALIDATE CONSTRAINT", "CHECK CONSTRAINT"):
            name = drafts.stored(words.name())
            for rule in draft.rules:
                named = words.peek(-1) == "ALL" or drafts.same(rule.name, name)
                rule.valid |= named and (self._checks_rows or words.peek(-3) == "VALIDATE")
        elif words.take("NOCHECK CONSTRAINT", "DISABLE CONSTRAINT"):
            for rule in self._named(_CONSTRAINTS) if words.peek() != "ALL" else draft.rules:
                rule.valid &= rule.kind is RuleKind.NOT_NULL
        elif words.take("DISABLE TRIGGER"):
            # PostgreSQL enforces foreign keys by triggers on both tables.
            for other in drafts if words.peek() == "ALL" else ():
                for rule in other.rules:
                    rule.valid &= not (rule.parent and draft in (other, rule.parent))
        elif words.take("ATTACH PARTITION"):
            if child := drafts.meant(words.dotted()):
                inherit(child, draft, partition=True)
                partitions.read_bounds(words, child, draft)
        elif words.take("DETACH PARTITION"):
            self._detach(drafts.meant(words.dotted()) if draft.children else None)
        elif words.take("INHERIT"):
            inherit(draft, drafts.meant(words.dotted()), partition=False)
        elif words.take("SET SCHEMA"):
            drafts.move(draft, draft.place._replace(namespace=drafts.stored(words.name())))
        else:
            self._set_options()

    def _detach(self, child: Draft | None) -> None:
        if child and child in self.draft.children:
            if child.withdrawn:
                self.drafts.withdraw([self.draft], f"the rows of {child.place.name} are not known")
            self.draft.children.remove(child)
            child.parents.remove(self.draft)
            partitions.forget_bounds(child)

    def _set_options(self) -> None:
        words, draft = self.words, self.draft
        converts = words.take("CONVERT TO")
        while words:
            if words.take("SET", "DEFAULT", *_IDLE) or (words.take("=") and words.next()):
                continue
            if not definitions.read_table_option(words, draft, self.drafts):
                raise NotUnderstood
            if draft.filtered:
                break
        for column in draft.columns if converts else ():
            definitions.collate(column, draft.collation)

    def _each(self) -> list[Words]:
        """Several definitions or names may stand in parentheses."""
        words = self.words
        return words.group().split() if words.peek() == "(" else [words]

    def _named(self, kinds: Collection[RuleKind]) -> list[Rule]:
        self.words.take("IF EXISTS")
        name = self.drafts.stored(self.words.name())
        return rules_named(name, self.draft, self.drafts, kinds)

    def _add(self) -> None:
        draft, drafts = self.draft, self.drafts
        is_column = self.words.take("COLUMNS", "COLUMN")
        optional = self.words.take("IF NOT EXISTS")
        for words in self._each():
            if not is_column and words.has("FOR") and "DEFAULT" in (words.peek(), words.peek(2)):
                self._add_default(words)
            elif not is_column and definitions.is_constraint(words, drafts):
                self._rename_used_index(copy(words))
                definitions.read_constraints(words, draft, drafts)
            elif not drafts.column(draft, copy(words).name()):
                definitions.read_column(words, draft, drafts)
            elif not optional:
                raise NotUnderstood

    def _rename_used_index(self, words: Words) -> None:
        """With `CONSTRAINT name UNIQUE USING INDEX`, the index becomes that constraint."""
        stored = self.drafts.stored
        if words.has("USING INDEX") and words.take("CONSTRAINT"):
            name = stored(words.name())
            if words.take("UNIQUE USING INDEX", "PRIMARY KEY USING INDEX"):
                rename_rule(stored(words.name()), name, self.draft, self.drafts)

    def _add_default(self, words: Words) -> None:
        """SQL Server's `ADD CONSTRAINT name DEFAULT value FOR column`."""
        if words.take("CONSTRAINT"):
            self.draft.rules.append(Rule(RuleKind.INDEX, self.drafts.stored(words.name())))
        value = Words(words.items[words.at + 1 :], words.script)
        while not words.take("FOR"):
            words.next()
        definitions.set_default(self.drafts.known_column(self.draft, words.name()), value)

    def _drop(self) -> None:
        words, draft, drafts = self.words, self.draft, self.drafts
        if phrase := words.take(*_DROPPED):
            kinds = _DROPPED[phrase]
            by_columns = words.peek() == "("
            dropped = (
                [r for r in draft.rules if r.kind in kinds] if by_columns else self._named(kinds)
            )
        elif phrase := words.take("PRIMARY KEY", "UNIQUE"):
            kind = RuleKind.UNIQUE if phrase == "UNIQUE" else RuleKind.PRIMARY
            dropped = [rule for rule in draft.rules if rule.kind is kind]
        elif words.take(*drafts.rules.index_words):
            dropped = self._named(KEYS)
        else:
            words.take("COLUMNS", "COLUMN")
            optional = words.take("IF EXISTS")
            for each in self._each():
                column = drafts.column(draft, each.name())
                each.take("CASCADE CONSTRAINTS", "CASCADE", "RESTRICT")
                if each or not (column or optional):
                    raise NotUnderstood
                if column:
                    _forget_conditions(column, draft)
                    drafts.drop_rules(draft, [r for r in draft.rules if column in r.columns])
                    draft.columns.remove(column)
            return
        for table in draft.family():
            drafts.drop_rules(table, dropped)

    def _rename(self) -> None:
        words, draft, drafts = self.words, self.draft, self.drafts
        if words.take("CONSTRAINT", *drafts.rules.index_words):
            old, _, new = words.name(), words.next(), words.name()
            rename_rule(drafts.stored(old), drafts.stored(new), draft, drafts)
        elif words.take("COLUMN") or words.peek(1) == "TO":
            words.take("IF EXISTS")
            column, _ = drafts.known_column(draft, words.name()), words.next()
            rename_column(column, drafts.stored(words.name()), draft, drafts)
        else:
            words.take("TO", "AS")
            drafts.rename(draft, words.dotted())

    def _change(self) -> None:
        draft, drafts = self.draft, self.drafts
        renames = self.words.peek(-1) == "CHANGE" and drafts.rules.mysql_scripts
        self.words.take("COLUMN")
        self.words.take("IF EXISTS")
        for words in self._each():
            words.take("COLUMN")
            column = drafts.known_column(draft, words.name())
            if renames:
                rename_column(column, drafts.stored(words.name()), draft, drafts)
            self._change_column(column, words)

    def _change_column(self, column: DraftColumn, words: Words) -> None:
        draft, drafts = self.draft, self.drafts
        if words.take(*_IDLE_ON_COLUMN):
            return
        if words.take("DROP NOT NULL"):
            self._allow_null(column)
        elif words.take("SET DEFAULT"):
            definitions.set_default(column, words)
        elif words.take("DROP DEFAULT"):
            column.default = ""
        elif words.take("SET DATA TYPE", "TYPE"):
            definitions.read_type(column, words, draft, drafts)
            column.collation = definitions.read_collation(words, drafts) or column.collation
            column.conversion = words.rest() if words.take("USING") else ""
        elif words.peek() in ("SET", "ADD", "COMMENT"):
            words.take("SET", "ADD")
            if words.peek() not in ("NOT", "OPTIONS", "COMMENT", "GENERATED", "MASK", "MASKING"):
                raise NotUnderstood
            definitions.read_constraints(words, draft, drafts, column)
        elif words.peek() in ("DROP", "REMOVE", ""):
            raise NotUnderstood
        else:
            self._allow_null(column)
            column.default = column.formula = ""
            definitions.define(column, words, draft, drafts)

    def _allow_null(self, column: DraftColumn) -> None:
        rules = self.draft.rules
        own = [r for r in rules if r.kind is RuleKind.NOT_NULL and column in r.columns]
        self.draft.rules = [rule for rule in rules if rule not in own]
