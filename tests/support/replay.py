"""Checks a counterexample with nothing but its SQL, the schema's DDL and a real SQLite."""

import random
import sqlite3
from collections import Counter
from contextlib import closing


def rows_of(script):
    """The rows that a script builds, as dictionaries by table."""
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(script)
        db.row_factory = sqlite3.Row
        return {
            t: [dict(r) for r in db.execute(f"SELECT * FROM {_quoted(t)}")] for t in _tables(db)
        }


def load(ddl, tables):
    """A database of the schema with these rows, or None if they break one of its constraints."""
    db = sqlite3.connect(":memory:")
    db.executescript(ddl)
    try:
        for table, rows in tables.items():
            stored = [row[1] for row in db.execute(f"PRAGMA table_info({_quoted(table)})")]
            for row in rows:
                names = ", ".join(map(_quoted, stored))
                marks = ", ".join("?" * len(stored))
                values = [row[name] for name in stored]
                db.execute(f"INSERT INTO {_quoted(table)} ({names}) VALUES ({marks})", values)
    except sqlite3.IntegrityError:
        return None
    return None if any(_orphans(db, table) for table in tables) else db


def bag(db, sql):
    """A result with the order of its rows and columns, and the noise of its floats, left out."""
    rounded = (
        sorted(repr(round(v + 0.0, 8) + 0.0 if isinstance(v, int | float) else v) for v in row)
        for row in db.execute(sql)
    )
    return Counter(map(tuple, rounded))


def differ(db, gold, output, ordered=False):
    if ordered:
        return db.execute(gold).fetchall() != db.execute(output).fetchall()
    return bag(db, gold) != bag(db, output)


def assert_replays(ddl, gold, output, finding):
    """The rows are valid, give the results shown, and differ in whatever order they are stored."""
    evidence, ordered = finding.evidence, finding.match == "order"
    tables = rows_of(evidence["sql"])
    assert {name: len(rows) for name, rows in tables.items()} == {
        name: grid["count"] for name, grid in evidence["tables"].items()
    }
    db = load(ddl, tables)
    assert db is not None, "the rows break a constraint"
    assert differ(db, gold, output, ordered)
    assert len(db.execute(gold).fetchall()) == evidence["expected"]["count"]
    assert len(db.execute(output).fetchall()) == evidence["actual"]["count"]
    shuffle = random.Random(0)
    for turn in range(0 if ordered else 4):
        db = load(ddl, {name: shuffle.sample(rows, len(rows)) for name, rows in tables.items()})
        db.execute(f"PRAGMA reverse_unordered_selects = {turn % 2}")
        assert differ(db, gold, output)


def removable_rows(ddl, gold, output, finding):
    """The rows without which the database is still valid and the queries still differ."""
    tables = rows_of(finding.evidence["sql"])
    return [
        (name, row)
        for name, rows in tables.items()
        for at, row in enumerate(rows)
        if (db := load(ddl, tables | {name: rows[:at] + rows[at + 1 :]}))
        and differ(db, gold, output, finding.match == "order")
    ]


def _quoted(name):
    return '"' + name.replace('"', '""') + '"'


def _tables(db):
    return [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]


def _orphans(db, table):
    try:
        return db.execute(f"PRAGMA foreign_key_check({_quoted(table)})").fetchall()
    except sqlite3.OperationalError:
        return []  # SQLite cannot check a reference to columns that are no key.
