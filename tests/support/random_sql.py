"""Seeded random queries, rewrites and mutations over a small schema, and databases for it.

No query leaves the engine a choice, so two equivalent ones must return the very same rows.
"""

import re
import sqlite3
from collections import Counter
from pathlib import Path

DDL = """
CREATE TABLE p (id INTEGER PRIMARY KEY, a INTEGER, b INTEGER NOT NULL, s TEXT);
CREATE TABLE c (
    id INTEGER PRIMARY KEY, p_id INTEGER REFERENCES p (id), q_id INTEGER NOT NULL REFERENCES p (id),
    a INTEGER, s TEXT
);
CREATE TABLE u (id INTEGER UNIQUE, a INTEGER, s TEXT NOT NULL);
"""
COLUMNS = {"p": ["id", "a", "b", "s"], "c": ["id", "p_id", "q_id", "a", "s"], "u": ["id", "a", "s"]}
TEXTS = ["1", "01", "a", "A"]


def database(rng, mixed):
    """With `mixed`, INTEGER columns also hold fractions and text, as SQLite allows."""
    numbers = [0, 1, 1, 2, 3] + ([1.5, "a"] if mixed else [])

    def maybe(values):
        return rng.choice([*values, None, None])

    def ids():
        return rng.sample(range(4), rng.choice([0, 1, 2, 3, 3, 4]))

    parents = ids()
    rows = {
        "p": [(i, maybe(numbers), rng.choice(numbers), maybe(TEXTS)) for i in parents],
        "c": [
            (i, maybe(parents), rng.choice(parents), maybe(numbers), maybe(TEXTS))
            for i in (ids() if parents else [])
        ],
        "u": [(maybe([i, i]), maybe(numbers[:3]), rng.choice(TEXTS)) for i in ids()],
    }
    connection = sqlite3.connect(":memory:")
    connection.executescript(DDL)
    for table, values in rows.items():
        marks = ", ".join("?" * len(COLUMNS[table]))
        connection.executemany(f"INSERT INTO {table} VALUES ({marks})", values)
    return connection


def result(connection, sql):
    return Counter(connection.execute(sql).fetchall())


class Queries:
    """With `mixed`, text is compared with numbers. Columns are (SQL, is text) pairs."""

    def __init__(self, rng, mixed):
        self.rng, self.mixed, self.count = rng, mixed, 0

    def chance(self, share):
        return self.rng.random() < share

    def query(self, depth=2, outer=(), kinds=None):
        """SQL whose columns are named x0, x1..., and whether each is text."""
        kinds = kinds or [self.chance(0.2) for _ in range(self.rng.choice([1, 1, 2, 3]))]
        if depth and self.chance(0.15):
            operator = self.rng.choice(["UNION", "UNION ALL", "UNION ALL", "INTERSECT", "EXCEPT"])
            arms = [self.select(depth - 1, outer, kinds, arm=True) for _ in range(2)]
            return f" {operator} ".join(arms), kinds
        sql = self.select(depth, outer, kinds)
        if self.chance(0.12):
            keys = ", ".join(
                f"{i + 1}{self.rng.choice([' NULLS FIRST', ' DESC NULLS LAST'])}"
                for i in range(len(kinds))
            )
            sql += f" ORDER BY {keys} LIMIT {self.rng.choice([1, 1, 2, '1 OFFSET 1'])}"
        return sql, kinds

    def select(self, depth, outer, kinds, arm=False):
        tables, own = self.tables(depth)
        sql = f"FROM {tables}"
        if outer or self.chance(0.6):
            link = f"{self.equality(own, outer)} AND " if outer and self.chance(0.7) else ""
            sql += f" WHERE {link}{self.condition([*own, *outer], depth)}"
        if self.chance(0.3):
            keys = self.rng.sample(own, min(len(own), self.rng.choice([0, 1, 1, 1, 2])))
            totals = [(self.aggregate(own), False) for _ in range(2)]
            if keys:
                sql += f" GROUP BY {', '.join(name for name, _ in keys)}"
                sql += f" HAVING {self.condition(keys + totals, 0)}" * self.chance(0.4)
            texts = [(f"max({self.column(own, True)})", True)]
            outputs = [self.column(keys * 2 + totals + texts, text) for text in kinds]
        elif arm or self.chance(0.7):
            outputs = [self.column(own, text) for text in kinds]
        else:
            outputs = [self.value(own, text, depth) for text in kinds]
        named = ", ".join(f"{output} AS x{i}" for i, output in enumerate(outputs))
        return f"SELECT {'DISTINCT ' * self.chance(0.25)}{named} {sql}"

    def tables(self, depth):
        sql, columns = self.table(depth)
        for _ in range(self.rng.choice([0, 0, 1, 1, 2] if depth else [0, 0, 0, 1])):
            kind = self.rng.choice(["JOIN"] * 6 + ["LEFT JOIN"] * 4 + ["RIGHT JOIN", "FULL JOIN"])
            table, more = self.table(depth)
            on = self.equality(more, columns)
            on += f" AND {self.condition(columns + more, 0)}" * self.chance(0.2)
            sql, columns = f"{sql} {kind} {table} ON {on}", columns + more
        return sql, columns

    def table(self, depth):
        self.count += 1
        alias = f"t{self.count}"
        if depth and self.chance(0.35):
            sql, kinds = self.query(depth - 1)
            return f"({sql}) AS {alias}", [(f"{alias}.x{i}", k) for i, k in enumerate(kinds)]
        name = self.rng.choice("ppccu")
        return f"{name} AS {alias}", [(f"{alias}.{c}", c == "s") for c in COLUMNS[name]]

    def column(self, columns, text):
        names = [name for name, is_text in columns if is_text == text]
        keys = [name for name in names if name.endswith("id")]
        return self.rng.choice(names + keys) if names else self.literal(text)

    def literal(self, text):
        return f"'{self.rng.choice(TEXTS)}'" if text else str(self.rng.randrange(3))

    def equality(self, ours, theirs):
        text = self.chance(0.1)
        return f"{self.column(ours, text)} = {self.column(theirs, self.other_kind(text))}"

    def other_kind(self, text):
        return text != (self.mixed and self.chance(0.15))

    def aggregate(self, columns):
        arg = self.column(columns, False)
        case = f"CASE WHEN {self.condition(columns, 0)} THEN 1"
        return self.rng.choice([
            "count(*)", "count(*)", f"count({arg})", f"count(DISTINCT {arg})", f"min({arg})",
            f"max({arg})", f"sum({arg})", f"sum({arg})", f"sum({case} ELSE 0 END)",
            f"count({case} END)", f"coalesce(sum({arg}), 0)",
        ])  # fmt: skip

    def value(self, columns, text, depth):
        one, other = self.column(columns, text), self.column(columns, text)
        forms = [
            lambda: f"coalesce({one}, {other})",
            lambda: f"CASE WHEN {self.condition(columns, depth)} THEN {one} ELSE {other} END",
            lambda: self.literal(text),
        ]
        if not text:
            forms += [
                lambda: f"{one} + {self.literal(False)}",
                lambda: f"count(*) OVER (PARTITION BY {one})",
                lambda: (
                    f"CASE ({self.condition(columns, depth)}) WHEN TRUE THEN 1 "
                    "WHEN FALSE THEN 0 END"
                ),
            ]
        return self.rng.choice(forms)()

    def condition(self, columns, depth):
        text = self.chance(0.2)
        one, kind = self.column(columns, text), self.other_kind(text)
        operator = self.rng.choice(["=", "=", "=", "<>", "<", ">", "<=", ">="])
        negated = "NOT " * self.chance(0.4)
        if depth and self.chance(0.35):
            return self.subquery_test(one, kind, columns, depth - 1)
        if self.chance(0.3):
            parts = (self.condition(columns, depth) for _ in range(2))
            return f"{'NOT ' * self.chance(0.2)}({self.rng.choice([' AND ', ' OR ']).join(parts)})"
        low, high = self.literal(kind), self.literal(kind)
        return self.rng.choice([
            f"{one} {operator} {low}", f"{one} {operator} {low}", f"{one} IS {negated}NULL",
            f"{one} IS {negated}NULL", f"{one} {operator} {self.column(columns, kind)}",
            f"{one} {negated}IN ({low}, {self.rng.choice([high, high, 'NULL'])})",
            f"{one} {negated}BETWEEN {low} AND {high}",
            f"coalesce({one}, {self.literal(text)}) {operator} {low}",
            f"{one} IS {negated}DISTINCT FROM {self.column(columns, kind)}",
        ])  # fmt: skip

    def subquery_test(self, operand, text, columns, depth):
        negated = "NOT " * self.chance(0.4)
        if self.chance(0.2):
            table, own = self.table(depth)
            return f"{operand} = (SELECT max({self.column(own, text)}) FROM {table})"
        if self.chance(0.5):
            return f"{negated}EXISTS ({self.query(depth, columns)[0]})"
        outer = columns if self.chance(0.3) else ()
        return f"{operand} {negated}IN ({self.query(depth, outer, [text])[0]})"


# Some of these keep the meaning everywhere, some only under a constraint, and some never.
EDITS = [
    (r"SELECT DISTINCT", "SELECT"), (r"SELECT (?!DISTINCT)", "SELECT DISTINCT "),
    (r"LEFT JOIN", "JOIN"), (r"(?<!T |L )JOIN", "LEFT JOIN"), (r"FULL JOIN", "LEFT JOIN"),
    (r"RIGHT JOIN", "LEFT JOIN"), (r"UNION ALL", "UNION"), (r"INTERSECT", "EXCEPT"),
    (r"count\(\*\)", "count(1)"), (r"count\((DISTINCT )?\w+\.\w+\)", "count(*)"),
    (r"\(DISTINCT ", "("), (r"min\(", "max("), (r" < ", " <= "), (r" > 1", " >= 2"),
    (r" = ", " IS NOT DISTINCT FROM "), (r" AND ", " OR "), (r"NOT ", ""), (r" DESC", ""),
    (r"(\w+\.\w+) = (\w+\.\w+)", r"\2 = \1"), (r"(\w+\.\w+) < (\w+\.\w+)", r"\2 > \1"),
    (r"(\w+\.\w+) <> (\d)", r"NOT \1 = \2"), (r"\.p_id", ".q_id"), (r"\.a\b", ".id"),
    (r"(\w+\.\w+) IS NOT NULL", r"\1 = \1"), (r"\w+\.\w+ IS NOT NULL", "TRUE"),
    (r"(\w+\.\w+) BETWEEN (\S+) AND (\d)", r"(\1 >= \2 AND \1 <= \3)"),
    (r"(\w+\.\w+) IN \((\d), (\w+)\)", r"(\1 = \2 OR \1 = \3)"), (r"'1'", "1"), (r"'a'", "'A'"),
    (r"coalesce\((\w+\.\w+), [^()]+\)", r"\1"), (r"LIMIT 1", "LIMIT 2"),
    (r"\b([pcu]) AS", r"(SELECT * FROM \1) AS"),
    (r"\b([pcu]) AS", r"(SELECT DISTINCT * FROM \1) AS"),
    (r"\b([pcu]) AS", r"(SELECT * FROM \1 WHERE id IS NOT NULL) AS"),
    (r"\bc AS", "(SELECT c.* FROM c JOIN p ON p.id = c.q_id) AS"),
    (r"\bc AS", "(SELECT c.* FROM c JOIN p ON p.id = c.p_id) AS"),
    (r"\b([pu]) AS", r"(SELECT y.* FROM \1 y JOIN \1 z ON y.id = z.id) AS"),
    (r"\bp AS", "(SELECT p.* FROM p LEFT JOIN c ON c.p_id = p.id) AS"),
    (r"(FROM \w AS t\d+ WHERE )", r"\1 1 = 1 AND "), (r"^(.*)$", r"WITH w AS (\1) SELECT * FROM w"),
    (r"(JOIN \w AS (t\d+) ON )(\w+\.\w+ = \w+\.\w+) WHERE", r"\1 TRUE WHERE \3 AND"),
    (r"(\w+\.\w+) (NOT )?IN \((SELECT [^()]*)\)",
     r"\2EXISTS (SELECT 1 FROM (\3) z WHERE z.x0 = \1)"),
]  # fmt: skip


def edited(rng, sql):
    """The query after one or two rewrites or mutations."""
    for _ in range(rng.choice([1, 1, 2])):
        found = [(list(re.finditer(pattern, sql)), new) for pattern, new in EDITS]
        matches, new = rng.choice([item for item in found if item[0]])
        match = rng.choice(matches)
        sql = sql[: match.start()] + match.expand(new) + sql[match.end() :]
    return sql


def rule_examples():
    """Each rule's name, a query, an equivalent and a near miss."""
    path = Path(__file__).parents[1] / "judges/core/sql/prove/examples.txt"
    return [entry.strip().split("\n") for entry in path.read_text().split("\n\n")[1:]]
