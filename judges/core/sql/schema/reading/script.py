"""Follows a script statement by statement.

A statement that is not understood withdraws every table that it names.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from copy import copy

from judges.core.sql.errors import Unparsable
from judges.core.sql.schema import Table
from judges.core.sql.schema.clauses import mentions
from judges.core.sql.schema.migrations import Script
from judges.core.sql.schema.names import Name
from judges.core.sql.schema.reading import alterations, creations
from judges.core.sql.schema.reading.drafts import (
    KEYS,
    Draft,
    Drafts,
    Place,
    Scope,
    words_in,
)
from judges.core.sql.schema.reading.statements import NotUnderstood, Words, statements
from judges.core.sql.schema.reading.tables import Tables

ROW_VERBS = {"INSERT", "UPDATE", "DELETE", "TRUNCATE", "COPY", "MERGE", "REPLACE", "LOAD", "WITH"}
_IDLE_VERBS = ROW_VERBS | {
    "GRANT", "REVOKE", "DENY", "LOCK", "UNLOCK", "ANALYZE", "VACUUM", "CLUSTER", "REINDEX", "PRINT",
    "OPTIMIZE", "SHOW", "DESCRIBE", "REFRESH", "SECURITY", "SAVEPOINT", "RELEASE", "END", "MSCK",
}  # fmt: skip
# DDL in a block or a string: the verb, and the table's name if it is spelled out.
_INNER_DDL = re.compile(
    r"\b(create|alter|drop|rename)\s+(?:\w+\s+){0,3}?(?:table|view)\s+"
    r"(?:if\s+(?:not\s+)?exists\s+|only\s+)*([\w.`\"\[\]]*)",
    re.IGNORECASE,
)
_GOES_ON = re.compile(r"%|'+\s*(\|\||\+|,)")
_PLAIN_BLOCK = re.compile(
    r"\s*begin\s(.*?;)\s*(?:exception\s+when\s+duplicate_object\s+then\s+null\s*;\s*)?end[\s;]*",
    re.IGNORECASE | re.DOTALL,
)


def read_tables(scripts: Iterable[Script], dialect: str) -> list[Table]:
    """Raises `Unparsable` if the scripts cannot be split into statements, or none is understood."""
    reader = Reader(dialect)
    for _ in reader.follow(scripts):
        pass
    return reader.tables()


class Reader:
    def __init__(self, dialect: str) -> None:
        self.drafts = Drafts(dialect)
        self._file = ""
        self._routines: dict[str, str] = {}
        self._uncommitted: set[Draft] = set()
        self._unread: list[Words] = []
        # The session's scope, while SET LOCAL gives it another.
        self._lasting_scope: Scope | None = None

    def follow(self, scripts: Iterable[Script]) -> Iterator[Words]:
        """Yields each statement once it has taken effect."""
        for self._file, text in scripts:
            self._end_local_scope()
            try:
                for statement in statements(text, self.drafts.dialect):
                    self.drafts.touched.clear()
                    try:
                        self._apply(copy(statement))
                    except NotUnderstood:
                        self._give_up(statement, copy(statement).rest())
                    self.drafts.bind_references()
                    self._uncommitted.update(self.drafts.touched)
                    yield statement
            except Unparsable as error:
                raise Unparsable(f"{self._file}, {error}".removeprefix(", ")) from error

    def routines_called_in(self, text: str) -> str:
        """The text of each function or procedure, defined so far, that this one names."""
        return " ".join(self._routines.get(word, "") for word in words_in(text))

    def where(self, statement: Words) -> str:
        return f"{self._file}, line {statement.line}".removeprefix(", ")

    def tables(self) -> list[Table]:
        tables = Tables(self.drafts).all()
        if self._unread and not any(table.columns for table in tables):
            start = " ".join(self._unread[0].rest()[:60].split())
            raise Unparsable(f"{self.where(self._unread[0])} is not understood: {start}")
        return tables

    def _apply(self, words: Words) -> None:
        verb = words.next().word
        handlers: dict[str, Callable[[Words], None]] = {
            "CREATE": self._create, "ALTER": self._alter, "DROP": self._drop, "USE": self._use,
            "RENAME": self._rename, "COMMENT": self._comment, "SET": self._set,
            "SELECT": self._select, "DO": self._do,
            "EXEC": self._execute, "EXECUTE": self._execute,
        }  # fmt: skip
        if verb in handlers:
            handlers[verb](words)
        elif verb == "ROLLBACK":
            reason = f"{self.where(words)} may undo its definition"
            for draft in self._uncommitted:
                if not self.drafts.at(draft.place):
                    self.drafts.add(draft)
                self.drafts.withdraw([draft], reason)
        elif verb in ("BEGIN", "START", "COMMIT") and not (words.strings() or words.has("(")):
            self._uncommitted.clear()
            self._end_local_scope()
        elif verb in ("RESET", "DISCARD"):
            if words.take("ALL", "SEARCH_PATH"):
                self._search([])
        elif verb == "IF" and self.drafts.rules.guards_statements:
            # The guard lets a script run twice. What it guards is read as a statement of its own.
            if words.has("DROP") or any(map(_INNER_DDL.search, words.strings())):
                raise NotUnderstood
        elif verb not in _IDLE_VERBS:
            raise NotUnderstood

    def _give_up(self, statement: Words, text: str) -> None:
        drafts = self.drafts
        self._unread += [] if self._unread else [statement]
        text += self.routines_called_in(text)
        own = drafts.touched[:1] if statement.peek() == "CREATE" else []
        named = own or [*drafts.touched, *drafts.mentioned(text)]
        if re.search(r"(?i)\b(alter|drop|undrop)\s+(schema|database)\b", text):
            named += [d for d in drafts if any(p and mentions(text, p) for p in d.place[:2])]
        inner = [(verb.lower(), name) for verb, name in _INNER_DDL.findall(text)]
        for verb, name in () if own else inner:
            parts = [Name(part.strip('`"[]'), not part.isidentifier()) for part in name.split(".")]
            if verb == "create" and parts[-1].text and len(parts) < 4 and not drafts.find(parts):
                named.append(drafts.add(Draft(drafts.place(parts))))
        for found in () if own else _INNER_DDL.finditer(text):
            start = found[2].rpartition(".")[2].strip('`"[').lower()
            if found[1].lower() != "create" and (not start or _GOES_ON.match(text, found.end())):
                # The table's name is computed, so it may be any that starts so.
                named += [d for d in drafts if d.place.name.lower().startswith(start)]
        if named:
            drafts.withdraw(named, f"{self.where(statement)} of the schema is not understood")

    def _do(self, words: Words) -> None:
        """A block is followed only if it runs plain DDL, perhaps ignoring that it has before."""
        block = _PLAIN_BLOCK.fullmatch(" ".join(words.strings()))
        inner = list(statements(block[1], self.drafts.dialect)) if block else []
        if not inner or any(each.peek() not in ("CREATE", "ALTER", "DROP") for each in inner):
            raise NotUnderstood
        for each in inner:
            self._apply(each)

    def _create(self, words: Words) -> None:
        if routine := creations.create(words, self.drafts):
            self._routines[routine.lower()] = words.rest()

    def _alter(self, words: Words) -> None:
        drafts = self.drafts
        _, kind = creations.kind_of_object(words)
        if kind in ("TABLE", "VIEW"):
            optional, only = words.take("IF EXISTS"), words.take("ONLY")
            parts = words.dotted()
            if words.has("OWNER TO") and not words.has(","):
                return
            if draft := drafts.meant(parts):
                alterations.alter(words, draft, drafts, bool(only))
            elif not optional:
                drafts.add(Draft(drafts.place(parts)))
                raise NotUnderstood
        elif kind == "INDEX":
            if words.has("RENAME TO"):
                self._rename_index(words)
            elif not (words.has("ATTACH PARTITION") or words.has("SET")):
                self._drop_index(words)
        elif kind in ("TYPE", "DOMAIN"):
            creations.alter_type(words, drafts)
        elif kind in creations.CONTAINERS:
            if words.has("RENAME") or words.has("SWAP") or words.has("TRANSFER"):
                raise NotUnderstood
            creations.read_container(words, drafts)

    def _drop(self, words: Words) -> None:
        drafts = self.drafts
        _, kind = creations.kind_of_object(words)
        words.take("CONCURRENTLY")
        words.take("IF EXISTS")
        cascades = words.has("CASCADE")
        for each in words.split():
            if kind in ("TABLE", "VIEW"):
                self._drop_tables(filter(None, [drafts.find(each.dotted())]), cascades)
            elif kind == "INDEX":
                self._drop_index(each)
            elif kind in creations.CONTAINERS:
                self._drop_tables(creations.contents(kind, each.dotted(), drafts), cascades)
            elif kind in ("TYPE", "DOMAIN", "COLLATION") and cascades:
                name = each.dotted()[-1].text
                users = (
                    d
                    for d in drafts
                    for c in d.columns
                    if mentions(f"{c.type} {c.collation}", name)
                )
                drafts.withdraw(users, f"{self.where(words)} drops one of its columns")

    def _drop_tables(self, drafts: Iterable[Draft], cascades: bool) -> None:
        for draft in [each for dropped in drafts for each in dropped.family()]:
            if cascades:
                readers = self.drafts.readers(draft)
                self.drafts.withdraw(readers, f"it may have been dropped with {draft.place.name}")
            self.drafts.remove(draft)

    def _rename_index(self, words: Words) -> None:
        """One that cannot be told from others is dropped."""
        drafts, whole = self.drafts, copy(words)
        words.take("IF EXISTS")
        old, _, new = words.dotted()[-1], words.take("RENAME TO"), words.dotted()[-1]
        owners = [draft for draft in drafts if drafts.has_rule(draft, drafts.stored(old))]
        drafts.new_names.add(drafts.stored(new))
        if len(owners) == 1:
            alterations.rename_rule(drafts.stored(old), drafts.stored(new), owners[0], drafts)
        else:
            self._drop_index(whole)

    def _drop_index(self, words: Words) -> None:
        """Also for an index that is disabled."""
        drafts = self.drafts
        words.take("IF EXISTS")
        name = drafts.stored(words.dotted()[-1])
        owners = [d for d in drafts if drafts.has_rule(d, name)]
        if words.take("ON"):
            owners = list(filter(None, [drafts.meant(words.dotted())]))
        elif not owners:
            # An index without a name of its own gets one that starts with its table's.
            owners = [d for d in drafts if name.lower().startswith(d.place.name[:20].lower())]
            owners = owners or list(drafts)
            for draft in owners:
                drafts.drop_rules(draft, [r for r in draft.rules if r.is_index and not r.name])
            return
        for draft in owners:
            keys = [r for r in draft.rules if r.kind in KEYS]
            named = alterations.rules_named(name, draft, drafts, KEYS)
            drafts.drop_rules(draft, keys if name.upper() == "ALL" else named)

    def _rename(self, words: Words) -> None:
        words.take("TABLES", "TABLE")
        for each in words.split():
            draft = self.drafts.meant(each.dotted())
            if not draft or not each.take("TO"):
                raise NotUnderstood
            self.drafts.rename(draft, each.dotted())

    def _comment(self, words: Words) -> None:
        kind = words.take("ON COLUMN", "ON TABLE", "ON VIEW", "ON MATERIALIZED VIEW")
        with suppress(NotUnderstood):
            parts = words.dotted() if kind else []
            column = parts.pop() if kind == "ON COLUMN" else None
            self._describe(parts, column, "".join(words.strings()))

    def _describe(self, parts: list[Name], column: Name | None, text: str) -> None:
        if parts and (draft := self.drafts.meant(parts)):
            if column is None:
                draft.description = text
            elif found := self.drafts.column(draft, column):
                found.description = text

    def _use(self, words: Words) -> None:
        kind = words.take("SCHEMA", "DATABASE", "CATALOG", "ROLE", "WAREHOUSE", "SECONDARY")
        if kind in ("", *creations.CONTAINERS):
            creations.enter(kind or "DATABASE", words.dotted(), self.drafts)

    def _set(self, words: Words) -> None:
        if words.take("LOCAL", "SESSION") == "LOCAL":
            self._lasting_scope = self._lasting_scope or self.drafts.scope
        if words.take("SEARCH_PATH", "SCHEMA", "CURRENT_SCHEMA"):
            words.take("TO", "=")
            items = [item for item in words.items[words.at :] if item.word != ","]
            self._search([Name(item.text, item.word in "'\"") for item in items])
        elif any(map(_INNER_DDL.search, words.strings())):
            self._give_up(words, " ".join(words.strings()))

    def _end_local_scope(self) -> None:
        self.drafts.scope, self._lasting_scope = self._lasting_scope or self.drafts.scope, None

    def _search(self, names: list[Name]) -> None:
        path = tuple(self.drafts.stored(name) for name in names)
        kept = (n for n in path if n.lower() not in ("", "$user", "pg_catalog", "default"))
        self.drafts.scope = Scope(self.drafts.scope.catalog, tuple(kept))

    def _select(self, words: Words) -> None:
        """A function that is given a table's name may change it, as AddGeometryColumn does."""
        strings = words.strings()
        if words.has("SET_CONFIG") and strings[:1] == ["search_path"] and strings[1:]:
            parts = (part.strip() for part in strings[1].split(","))
            self._search([Name(part.strip('"'), '"' in part) for part in parts])
        elif words.has("INTO"):
            while not words.take("INTO"):
                words.next()
            words.take("TABLE")
            draft = self.drafts.add(Draft(self.drafts.place(words.dotted())))
            self.drafts.withdraw([draft], "its columns are not declared")
        elif not words.has("SETVAL"):
            called = [item.text for item in words.items if item.text.lower() in self._routines]
            self._give_up(words, " ".join([*strings, *called]))

    def _execute(self, words: Words) -> None:
        """SQL Server describes and renames things through procedures."""
        procedure, given = words.dotted()[-1].text.lower(), words.strings()
        if procedure == "sp_addextendedproperty":
            if given[:1] == ["MS_Description"] and (len(given) == 6 or given[6:7] == ["COLUMN"]):
                column = Name(given[7]) if given[7:] else None
                self._describe([Name(given[3]), Name(given[5])], column, given[1])
        elif procedure == "sp_rename" and len(given) > 1:
            *parts, last = (Name(part.strip("[]")) for part in given[0].split("."))
            if not given[2:] and (draft := self.drafts.meant([*parts, last])):
                self.drafts.move(draft, Place(*draft.place[:2], given[1]))
            elif parts and (draft := self.drafts.meant(parts)):
                renamed = self.drafts.known_column(draft, last)
                alterations.rename_column(renamed, given[1], draft, self.drafts)
            else:
                raise NotUnderstood
        else:
            raise NotUnderstood
