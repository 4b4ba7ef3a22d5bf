"""From the rows of a table to checked cases."""

import ast
import re
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import orjson

from judges.core.digest import digest
from judges.core.errors import BadInput
from runs.suites import limits
from runs.suites.alternatives import accepted_queries
from runs.suites.columns import HEADERS, match_columns
from runs.suites.readers import Table, read_table
from runs.suites.readers.flat import JSON_CELLS
from runs.suites.readers.values import TOO_LONG, as_plain, as_text, column_key, is_blank

T = TypeVar("T")

_SHAPED = re.compile(r'\s*\{\s*"(?:kind|rows|schema|expectations)"\s*:')
_LISTED = re.compile(r"""\[\s*["'].*["']\s*\]""", re.DOTALL)
_NOT_A_NAME = re.compile(r"[/\\:\x00-\x1f]|^[.~]")


@dataclass(slots=True)
class Draft:
    """A case before it is stored. `output` is None where the file gives none."""

    key: str
    input: str
    expected: Any = None
    output: str | None = None
    database: str = ""
    context: str = ""
    messages: list[dict[str, str]] | None = None
    metadata: dict[str, Any] = field(default_factory=dict)

    @property
    def stamp(self) -> str:
        """Changes when any field does."""
        return digest(self.as_record())

    def as_record(self) -> dict[str, Any]:
        """The case as a file gives it."""
        return {
            "id": self.key,
            "input": self.messages or self.input,
            "expected": self.expected,
            "output": self.output,
            "database": self.database,
            "context": self.context,
            "metadata": self.metadata,
        }


def open_cases(path: str | Path, mapping: Mapping[str, str] | None = None) -> Table:
    return read_table(path, HEADERS.union(filter(None, (mapping or {}).values())))


def read_cases(
    table: Table, mapping: Mapping[str, str] | None = None, *, sql: bool = False
) -> Iterator[Draft]:
    """Each row as a case. An error names the file, the line and the cause."""
    mapping = mapping or {}
    layouts: dict[tuple[str, ...], dict[str, str]] = {}
    lines: dict[str, int] = {}
    listed = has_lists = False
    for number, (line, cells) in enumerate(table, 1):
        try:
            if (layout := layouts.get(columns := tuple(cells))) is None:
                layout = layouts[columns] = _layout(cells, mapping, sql)
            draft = _draft(number, cells, layout, sql)
        except BadInput as error:
            raise table.source.refusal(str(error), line) from None
        if draft.key in lines:
            raise table.source.repeated(draft.key, lines[draft.key], line)
        lines[draft.key] = line
        listed = listed or bool(isinstance(draft.expected, str) and _LISTED.match(draft.expected))
        has_lists = has_lists or isinstance(draft.expected, list)
        yield draft
    for name, header in mapping.items():
        if header and not any(name in layout for layout in layouts.values()):
            raise table.source.refusal(f"there is no column {header!r} to take the {name} from.")
    if listed and not has_lists and table.source.suffix in (".csv", ".tsv", ".xlsx"):
        table.source.note(
            "an expected answer looks like a list, but was read as text. For a list of accepted "
            f"answers, add a column {JSON_CELLS} that holds the name of that column."
        )


def case_from(record: Mapping[str, Any], *, sql: bool, number: int = 1) -> Draft:
    """One record as a case. `number` is its id if it has none."""
    try:
        return _draft(number, dict(record), _layout(record, {}, sql), sql)
    except BadInput as error:
        raise BadInput(f"The case cannot be saved: {error}") from None


def case_key(value: Any) -> str:
    """An id in the form in which it is stored and matched."""
    return unicodedata.normalize("NFC", as_text(value).strip())


def _layout(cells: Mapping[str, Any], mapping: Mapping[str, str], sql: bool) -> dict[str, str]:
    if len(cells) > limits.COLUMNS:
        raise BadInput(f"there are more than {limits.COLUMNS:,} columns.")
    layout = match_columns(cells, mapping, sql=sql)
    if "input" not in layout:
        found = ", ".join(as_text(column)[:40] for column in list(cells)[:20])
        raise BadInput(
            f"there is no {mapping.get('input') or 'input'} column among {found}. Name the "
            "column of questions input, or choose it (in a command, with --column input=HEADER)."
        )
    return layout


def _draft(number: int, cells: dict[str, Any], layout: Mapping[str, str], sql: bool) -> Draft:
    given = {name: cells.pop(column) for name, column in layout.items()}
    messages = _messages(given["input"])
    text = transcript(messages) if messages else as_text(given["input"])
    if not text.strip():
        raise BadInput("the input is empty.")
    output = as_plain(given.get("output"))
    queries = sql or column_key(layout.get("expected", "")) in ("query", "sql")
    return Draft(
        key=_short(case_key(given.get("id")), "id") or str(number),
        input=text,
        expected=_expected(given.get("expected"), queries),
        output=None if output is None else as_text(given["output"]),
        database=_database_name(given.get("database")),
        context=_context(given.get("context")),
        messages=messages,
        metadata=_metadata(cells),
    )


def transcript(messages: list[dict[str, str]]) -> str:
    """Chat messages as the text that pages and judges see."""
    if len(messages) == 1:
        return messages[0]["content"]
    turns = (f"{turn.get('name') or turn['role']}: {turn['content']}" for turn in messages)
    return as_text("\n\n".join(turns))


def _messages(value: Any) -> list[dict[str, str]] | None:
    if not isinstance(value, list) or not value:
        return None
    if not all(isinstance(turn, Mapping) and "role" in turn for turn in value):
        return None
    return [
        {"role": as_text(turn["role"]), "content": message_text(turn.get("content"))}
        | ({"name": as_text(turn["name"])} if turn.get("name") else {})
        for turn in value
    ]


def message_text(content: Any) -> str:
    """A message's content, which may be a list of parts. A part that is not text is named."""
    if not isinstance(content, list):
        return as_text(content)
    parts = (
        part.get("text", f"[{part.get('type', 'attachment')}]") if isinstance(part, dict) else part
        for part in content
    )
    return as_text("\n".join(map(as_text, parts)))


def _expected(value: Any, queries: bool) -> Any:
    if isinstance(value, str) and _SHAPED.match(value):
        with suppress(orjson.JSONDecodeError):
            value = shaped if _is_shaped(shaped := orjson.loads(value)) else value
    if isinstance(value, list | tuple) or getattr(value, "ndim", None):
        answers = [as_text(answer) for answer in value if answer is not None]
        return _sized(answers) or None
    if isinstance(value, Mapping) and _is_shaped(value):
        # Parquet gives every row the keys of all rows.
        return _sized({key: item for key, item in as_plain(value).items() if item is not None})
    text = as_text(value)
    return None if not text.strip() else accepted_queries(text) if queries else text


def _is_shaped(value: Mapping[str, Any]) -> bool:
    if value.get("kind") == "gold_query" or value.keys() == {"sql"}:
        if not isinstance(value.get("sql"), str):
            raise BadInput('a gold query needs its text under "sql".')
        return True
    return any(isinstance(value.get(key), list) for key in ("rows", "expectations"))


def _database_name(value: Any) -> str:
    name = _short(case_key(value), "database name")
    if _NOT_A_NAME.search(name):
        # The value is not repeated: it could be a URL with a password.
        raise BadInput(
            "a case's database is a plain name, not a path or a URL. "
            "Give the place where the databases are with --database."
        )
    return name


def _context(value: Any) -> str:
    if isinstance(value, list):
        value = "\n\n".join(map(as_text, value))
    return as_text(value)


def _metadata(cells: dict[str, Any]) -> dict[str, Any]:
    """The remaining cells, with those of a `metadata` column among them. Blanks are left out."""
    if (nested := _mapping(cells.get("metadata"))) is not None:
        del cells["metadata"]
        cells = {**nested, **{key: cell for key, cell in cells.items() if not is_blank(cell)}}
    metadata = as_plain(cells)
    return _sized({key: value for key, value in metadata.items() if not is_blank(value)})


def _mapping(cell: Any) -> Mapping[str, Any] | None:
    """A mapping, or one that is written as JSON or (as in SimpleQA) as a Python literal."""
    if not isinstance(cell, str):
        return cell if isinstance(cell, Mapping) else None
    if not cell.startswith("{") or len(cell) > limits.CELL_CHARACTERS:
        return None
    simple = '"' not in cell and "\\" not in cell
    with suppress(orjson.JSONDecodeError):
        return dict(orjson.loads(cell.replace("'", '"') if simple else cell))
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return literal if isinstance(literal := ast.literal_eval(cell), dict) else None
    return None


def _short(name: str, what: str) -> str:
    if len(name) > limits.NAME_CHARACTERS:
        raise BadInput(f"the {what} is longer than {limits.NAME_CHARACTERS} characters.")
    return name


def _sized(value: T) -> T:
    if len(orjson.dumps(value)) > 4 * limits.CELL_CHARACTERS:
        raise BadInput(TOO_LONG)
    return value
