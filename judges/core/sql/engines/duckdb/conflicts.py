"""ON CONFLICT, ON DUPLICATE KEY and INSERT IGNORE, on loaded tables, which have no keys."""

from collections.abc import Callable

from sqlglot import exp

from judges.core.sql.engines.duckdb import quote
from judges.core.sql.errors import Untranslatable
from judges.core.sql.rows import Row
from judges.core.sql.schema.reading.drafts import KEYS, Draft


def take_conflict_clause(insert: exp.Insert) -> bool | None:
    """Remove it. True if it skips a row whose key is taken, False if it updates, None if absent."""
    conflict, ignores = insert.args.pop("conflict", None), insert.args.pop("ignore", None)
    if conflict:
        return not conflict.expressions
    return True if ignores else None


def drop_repeated_keys(
    draft: Draft, table: str, execute: Callable[[str], list[Row]], *, may_skip: bool
) -> None:
    """Delete each row whose key an earlier row has. Unless `may_skip`, such a row is refused."""
    keys = [rule for rule in draft.rules if rule.kind in KEYS]
    if not all(key.plain and not key.wording for key in keys):
        raise Untranslatable(f"{draft.place.name} has a partial key, or one on an expression")

    def repeats(names: list[str]) -> frozenset[int]:
        known = " AND ".join(f"{name} IS NOT NULL" for name in names)
        later = f"row_number() OVER (PARTITION BY {', '.join(names)} ORDER BY rowid) > 1"
        rows = execute(f"SELECT rowid FROM {table} WHERE {known} QUALIFY {later}")
        return frozenset(row[0] for row in rows)

    columns = [[quote(column.name) for column in key.columns] for key in keys]
    while found := set(filter(None, map(repeats, columns))):
        if not may_skip:
            raise Untranslatable("a row's key is already taken. Give each row once")
        # A row that one key turns away takes no place under another.
        rows = found.pop() if len(found) == 1 else [min(map(min, found))]
        execute(f"DELETE FROM {table} WHERE rowid IN ({', '.join(map(str, rows))})")
