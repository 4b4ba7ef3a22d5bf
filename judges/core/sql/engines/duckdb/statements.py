"""Which statements DuckDB may be given. A read-only transaction guards the rows; this guards the
session, which later cases share."""

import re
from collections.abc import Iterator
from typing import Any

import duckdb
import orjson

from judges.core.sql.engines.base import literal
from judges.core.sql.schema.clauses import LEXEME

QUERY_STARTS = {"(", "from", "pivot", "pivot_wider", "select", "with"}
# Some table functions change the session even in a read-only transaction, and `query` can call
# any of them by a computed name.
STATEFUL = re.compile(
    r"(en|dis)able_\w+|\w+_grammar_extension|\w+_external_resource\w*|truncate_duckdb_logs"
    r"|\w*checkpoint|query|json_execute_serialized_sql|\w+_scan\w*|python_map_function"
)
SUSPECT = re.compile(
    r"able_|_grammar_|_external_|truncate_|checkpoint|query|json_execute|_scan|python_|u&"
)


def only_reads(connection: duckdb.DuckDBPyConnection, sql: str) -> bool:
    kinds = [statement.type.name for statement in connection.extract_statements(sql)]
    # A PIVOT that has to find its own columns counts as several statements in one.
    if kinds != ["SELECT"] and not (kinds == ["MULTI"] and _first_word(sql) in QUERY_STARTS):
        return False
    text = sql.lower()
    if not SUSPECT.search(text):
        return True
    [(described,)] = connection.execute(f"SELECT json_serialize_sql({literal(sql)})").fetchall()
    tree = orjson.loads(described)
    if tree["error"]:
        return "u&" not in text and not any(map(STATEFUL.fullmatch, re.findall(r"\w+", text)))
    return not any(map(STATEFUL.fullmatch, _table_functions(tree)))


def _first_word(sql: str) -> str:
    lexemes = (match[0].lower() for match in LEXEME.finditer(sql))
    return next((lexeme for lexeme in lexemes if not lexeme.startswith(("--", "/*"))), "")


def _table_functions(tree: Any) -> Iterator[str]:
    pending = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, list):
            pending += node
        elif isinstance(node, dict):
            if node.get("type") == "TABLE_FUNCTION":
                yield node["function"]["function_name"].lower()
            pending += node.values()
