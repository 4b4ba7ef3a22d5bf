"""A CSV or TSV file, as people save it, as a DuckDB table whose numbers are numbers."""

import csv
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from duckdb import DuckDBPyConnection as Connection

from judges.core.errors import BadInput
from judges.core.grid import BadRow, Grid, split_text
from judges.core.sql.engines.base import literal
from judges.core.sql.engines.duckdb import quote
from judges.core.text import UNKNOWN_ENCODING, open_text, unfenced

# Tidying is slow, so a larger file goes to DuckDB as it is.
LARGEST_TIDIED = 50_000_000
# These are gaps among numbers, dates or truth values. Among text, NA may well be Namibia.
GAPS = (
    "", "NA", "N/A", "n/a", "na", "NaN", "nan", "NaT", "<NA>", "NULL", "null", "None", "\\N", "-",
    "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?",
)  # fmt: skip

_GAPS = f"[{', '.join(map(literal, GAPS))}]"
# DuckDB's usual choices but for DOUBLE, which would take the German 1.200 for 1.2.
_TYPES = "['BOOLEAN', 'BIGINT', 'TIME', 'DATE', 'TIMESTAMP', 'TIMESTAMPTZ', 'VARCHAR']"
# What a column's values must be like to keep the type that DuckDB finds, since it takes 0x1A
# for a number and a lone F for false.
_CONFIRMS = {
    "BIGINT": "bool_and(NOT regexp_matches({raw}, '[+_]|^ *-?0[0-9a-zA-Z]'))",
    "BOOLEAN": "bool_and(lower({v}) IN ('true', 'false')) OR count(DISTINCT {v}::BOOLEAN) = 2",
}
_TOTAL = re.compile(r"\s*(grand )?totals?:?\s*", re.IGNORECASE)
_SPACES = "\u00a0\u202f"


class _TextColumn(NamedTuple):
    """A column that DuckDB left as text, and the decimal marks under which all of it is numbers."""

    name: str
    marks: str
    example: str

    @property
    def has_comma(self) -> bool:
        return "," in self.example


def copy_csv(connection: Connection, path: Path) -> None:
    """Create the table that is named after the file. Raises `BadInput` for an unclear file."""
    if path.stat().st_size > LARGEST_TIDIED:
        options = ", delim = '\t'" if path.suffix.lower() == ".tsv" else ""
        separator = _load(connection, path.stem, path, options)
    else:
        with tempfile.TemporaryDirectory(prefix="evalsite-") as folder:
            tidy = Path(folder, "table.csv")
            separator = _tidy(path, tidy)
            _load(
                connection, path.stem, tidy, ", delim = ',', quote = '\"', escape = '\"', skip = 0"
            )
    _convert_numbers(connection, quote(path.stem), separator)


def file_literal(path: Path) -> str:
    """The path as an argument of DuckDB's readers, which would expand `*`, `?` and `[`."""
    return literal(re.sub(r"([*?\[])", r"[\1]", str(path)))


def _tidy(path: Path, tidy: Path) -> str:
    """Write the header and rows as plain CSV in UTF-8. Returns the separator that the file had."""
    usual = "\t" if path.suffix.lower() == ".tsv" else ","
    try:
        with open_text(path.open("rb"), newline="") as file:
            separator, grid = split_text(unfenced(file, newline=""), usual, lambda cell: False)
            if not grid.header:
                raise BadInput("the file is empty.")
            with tidy.open("w", encoding="utf-8", newline="") as copy:
                csv.writer(copy).writerows(_rows(grid))
    except UnicodeError:
        raise BadInput(UNKNOWN_ENCODING) from None
    return separator


def _rows(grid: Grid) -> Iterator[list[str]]:
    if len(grid.header) == 1:
        # In a table of one column, an empty line above the last value is a gap.
        below = list(grid.below)
        values = dict(grid._replace(header=[""], below=below).rows())
        last = max(values, default=0)
        yield grid.header
        yield from (values.get(line, [""])[:1] for line, _ in below if line <= last)
        return
    # A separator at the end of each line makes no column.
    size = max(place for place, name in enumerate(grid.header, 1) if name.strip())
    grid = grid._replace(header=grid.header[:size])
    yield grid.header
    above = ""
    for line, cells in grid.rows(size):
        if above.isdecimal() and _TOTAL.fullmatch(cells[0]):
            raise BadRow("this row is a total, which queries would count twice. Remove it.", line)
        above = cells[0]
        yield cells[:size]


def _load(connection: Connection, name: str, path: Path, options: str) -> str:
    """Create the table with every type but DOUBLE. Returns the file's separator."""
    file = f"{file_literal(path)}, header = true, comment = ''"
    [(separator, mark, escape, skip, columns, dates, times)] = connection.execute(
        "SELECT Delimiter, Quote, Escape, SkipRows, Columns, DateFormat, TimestampFormat "
        f"FROM sniff_csv({file}{options}, sample_size = -1, nullstr = {_GAPS}, "
        f"auto_type_candidates = {_TYPES})"
    ).fetchall()
    types = {column["name"]: column["type"] for column in columns}
    forms = {"DATE": dates, "TIMESTAMP": times}
    marks = {"delim": separator, "quote": mark, "escape": escape}
    settings = [f"{key} = {literal(value)}" for key, value in marks.items() if value != "(empty)"]
    texts = ", ".join(f"{literal(column)}: 'VARCHAR'" for column in types)
    rows = (
        f"read_csv({file}, auto_detect = false, skip = {skip}, columns = {{{texts}}}, "
        f"{', '.join(settings)})"
    )
    doubted = {column: _CONFIRMS[kind] for column, kind in types.items() if kind in _CONFIRMS}
    if tests := {c: test.format(raw=quote(c), v=_value(c)) for c, test in doubted.items()}:
        [found] = connection.execute(f"SELECT {', '.join(tests.values())} FROM {rows}").fetchall()
        types |= {column: "VARCHAR" for column, kept in zip(tests, found, strict=True) if not kept}
    cells = (f"{_typed(c, kind, forms.get(kind))} AS {quote(c)}" for c, kind in types.items())
    connection.execute(f"CREATE TABLE {quote(name)} AS SELECT {', '.join(cells)} FROM {rows}")
    for kind, form in forms.items():
        if (form or "").startswith(("%d", "%m", "%y")):
            _check_dates(connection, name, [c for c in types if types[c] == kind], form)
    return str(separator)


def _typed(column: str, kind: str, form: str | None) -> str:
    """SQL for the column's text as this type. `form` is the format of its dates."""
    if kind == "VARCHAR":
        return quote(column)
    value = _value(column)
    # An ISO format stands for all of its kind, such as times with and without fractions.
    is_plain = not form or form.startswith("%Y-%m-%d")
    return f"({value if is_plain else f'strptime({value}, {literal(form)})'})::{kind}"


def _check_dates(connection: Connection, table: str, columns: list[str], form: str) -> None:
    """Refuse dates such as 01/02/2024 and 13/01/24 where none shows which part is first."""
    if not columns:
        return
    year_first = form.startswith("%y")
    [(highest, example)] = connection.execute(
        "SELECT max(day(d)), strftime(min(d) FILTER (day(d) <> month(d) OR $2), $1) "
        f"FROM (SELECT unnest([{', '.join(map(quote, columns))}]) AS d FROM {quote(table)})",
        [form, year_first],
    ).fetchall()
    if example and (year_first or highest <= 12):
        other = "year" if year_first else "month"
        raise BadInput(
            f"in dates such as {example}, either the day or the {other} could be first. "
            "Write them as YYYY-MM-DD."
        )


def _convert_numbers(connection: Connection, table: str, separator: str) -> None:
    described = connection.execute(f"DESCRIBE {table}").fetchall()
    columns = [_examine(connection, table, n) for n, kind, *_ in described if kind == "VARCHAR"]
    shown = {c.marks for c in columns if c.marks == "." or (c.marks == "," and c.has_comma)}
    for column in columns:
        if mark := _decimal_mark(column, shown, separator):
            groups = {".": ",", ",": "."}[mark] + _SPACES
            plain = f"translate({_value(column.name)}, '{mark}{groups}', '.')"
            if kind := _number_type(connection, table, plain):
                connection.execute(
                    f"ALTER TABLE {table} ALTER {quote(column.name)} TYPE {kind} USING {plain}"
                )


def _number_type(connection: Connection, table: str, number: str) -> str:
    """The type for a column of numbers, or nothing for phone numbers or ones too long for any."""
    [(are_whole, digits, are_phones)] = connection.execute(
        "SELECT bool_and(regexp_full_match(v, '[+-]?\\d+')), max(length(ltrim(v, '+-'))), "
        "bool_and(regexp_full_match(v, '\\+?\\d{7,15}')) AND bool_or(v[1] = '+') "
        f"FROM (SELECT {number} AS v FROM {table})"
    ).fetchall()
    if are_phones:
        return ""
    if not are_whole:
        return "DOUBLE"
    return "BIGINT" if digits <= 18 else "HUGEINT" if digits <= 38 else ""


def _examine(connection: Connection, table: str, name: str) -> _TextColumn:
    values = f"(FROM (SELECT {_value(name)} AS v FROM {table}) WHERE v IS NOT NULL)"
    marks = "".join(
        mark
        for mark, group in (".,", ",.")
        if not connection.execute(
            f"FROM {values} WHERE NOT regexp_full_match(v, ?) LIMIT 1", [_number(mark, group)]
        ).fetchall()
    )
    # A value with a comma comes first, and then one with a point.
    order = "contains(v, ',') DESC, contains(v, '.') DESC"
    first = marks and connection.execute(f"FROM {values} ORDER BY {order} LIMIT 1").fetchall()
    return _TextColumn(name, marks, first[0][0]) if first else _TextColumn(name, "", "")


def _value(column: str) -> str:
    """SQL for the column's text without spaces around it, or NULL for a gap."""
    text = f"trim({quote(column)})"
    return f"(CASE WHEN NOT list_contains({_GAPS}, {text}) THEN {text} END)"


def _number(mark: str, group: str) -> str:
    """The pattern of a number. One with a leading zero is a code, which stays text."""
    whole = rf"0|[1-9]\d*|[1-9]\d{{0,2}}([{group}{_SPACES}]\d{{3}})+"
    return rf"[+-]?((({whole})([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?|(?i:inf|infinity))"


def _decimal_mark(column: _TextColumn, shown: set[str], separator: str) -> str:
    """The column's decimal mark, or nothing if it is text. `shown` holds the marks that the
    table's columns leave no doubt about."""
    commas = shown == {","} or (separator == ";" and "." not in shown)
    if column.marks == ",":
        # Otherwise 1,2 is a list beside decimal points, and 10.100.200.250 is an address.
        is_number = commas or (column.has_comma and separator != ",")
        return "," if is_number else ""
    if len(column.marks) < 2:
        return column.marks
    if len(shown) == 1:
        return min(shown)
    if separator == "," or not (column.has_comma or "." in column.example):
        return "."
    if (separator == ";") == column.has_comma:
        return "," if column.has_comma else "."
    raise BadInput(
        f"{column.example} in the column {column.name} could have decimals or thousands. "
        "Save the file with commas between cells, decimal points and no marks for thousands."
    )
