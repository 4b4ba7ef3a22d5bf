"""The options with which commands read a suite."""

from argparse import ArgumentParser
from typing import Any

from runs.suites.columns import parse_mapping


def add_suite_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--database",
        metavar="X",
        default="",
        help="a SQLite or DuckDB file, a .sql script, a folder of tables or of databases, or a "
        "PostgreSQL URL",
    )
    parser.add_argument(
        "--schema", metavar="X", default="", help="DDL with no rows: a file or a folder of NAME.sql"
    )
    parser.add_argument("--dialect", metavar="D", default="", help="the queries' sqlglot dialect")
    parser.add_argument(
        "--column",
        metavar="FIELD=HEADER",
        action="append",
        default=[],
        help="the column that holds a field, such as input=text; repeatable",
    )


def suite_options(options: dict[str, Any]) -> dict[str, Any]:
    """Those options, as `open_suite` and `import_suite` take them."""
    given = {name: options[name] for name in ("database", "schema", "dialect")}
    return given | {"mapping": parse_mapping(options["column"])}
