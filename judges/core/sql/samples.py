"""The tables that some queries use, with their keys and first rows, for a person to look at."""

from dataclasses import replace
from typing import Any

from judges.core.outcome import Grid
from judges.core.sql.engines.database import Database
from judges.core.sql.errors import SqlError, Unavailable
from judges.core.sql.jobs import ShowTables
from judges.core.sql.limits import Limits
from judges.core.sql.rows import SHOWN_COLUMNS, excerpt, grid
from judges.core.sql.schema import Table
from judges.core.sql.schema.selection import tables_used

SAMPLE_ROWS = 5
SAMPLE_SECONDS = 3.0
MOST_TABLES = 12
MOST_NAMED = 100


def tables_shown(job: ShowTables, database: Database) -> dict[str, Any]:
    """`others` names the first of the `other_count` tables that are not shown."""
    used = tables_used(job.queries, database.declared, database.dialect)[:MOST_TABLES]
    shown = set(map(id, used))
    others = [table for table in database.declared if id(table) not in shown]
    paid = database.capabilities.queries_cost_money
    sampled = database.has_rows and (job.may_pay or not paid)
    limits = job.limits if paid else replace(job.limits, seconds=SAMPLE_SECONDS)
    return {
        "tables": [
            _described(table, _sample(table, database, limits) if sampled else None)
            for table in used
        ],
        "others": [excerpt(table.path) for table in others[:MOST_NAMED]],
        "other_count": len(others),
        "has_rows": database.has_rows,
        "sampled": sampled,
    }


def _described(table: Table, sample: Grid | None) -> dict[str, Any]:
    return {
        "name": excerpt(table.path),
        "is_view": bool(table.view),
        "columns": [
            {
                "name": excerpt(column.name),
                "type": excerpt(column.type),
                "is_key": any(column.name in key for key in table.keys),
            }
            for column in table.columns[:SHOWN_COLUMNS]
        ],
        "more_columns": [excerpt(column.name) for column in table.columns[SHOWN_COLUMNS:]],
        "keys": [excerpt(", ".join(key)) for key in table.keys],
        "references": [
            excerpt(f"{', '.join(key.columns)} → {key.table} ({', '.join(key.references)})")
            for key in table.foreign_keys
        ],
        "rows": sample["rows"] if sample else None,
    }


def _sample(table: Table, database: Database, limits: Limits) -> Grid | None:
    engine = database.capabilities
    columns = ", ".join(engine.quote(column.name) for column in table.columns[:SHOWN_COLUMNS])
    sql = f"SELECT {columns} FROM {engine.qualified(table)} LIMIT {SAMPLE_ROWS}"
    try:
        return grid(database.engine.run(sql, replace(limits, rows=SAMPLE_ROWS)))
    except Unavailable:
        raise
    except SqlError:
        return None
