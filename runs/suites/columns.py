"""Which column of a file holds which field of a case."""

from collections.abc import Iterable, Mapping
from typing import Any

from judges.core.errors import BadInput
from runs.suites.alternatives import looks_like_query
from runs.suites.readers.values import column_key

ALIASES = {
    "id": ("question_id", "sid"),
    "input": ("question", "problem", "prompt", "task_input", "evaluated_model_input"),
    "expected": (
        "gold",
        "answer",
        "ideal",
        "query",
        "sql",
        "expected_output",
        "gold_answer",
        "evaluated_model_gold_answer",
    ),
    "output": ("prediction", "response", "actual_output", "task_output", "evaluated_model_output"),
    "database": ("db_id", "db_name"),
    "context": ("evidence", "instructions", "task_context", "evaluated_model_retrieved_context"),
}
# These count only in a file with none of the names above, so they are metadata beside one.
FALLBACKS = {
    "expected": (
        "expected_answer",
        "correct_answer",
        "reference_answer",
        "ground_truth",
        "answers",
        "expected_sql",
        "gold_sql",
        "gold_query",
    ),
    "output": (
        "model_output",
        "model_answer",
        "predicted_answer",
        "predicted_sql",
        "generated_sql",
    ),
}
HEADERS = frozenset(ALIASES).union(*ALIASES.values(), *FALLBACKS.values())

# Taking the wrong column for one of these would change verdicts, so none is guessed.
_DECISIVE = ("input", "expected", "output")


def parse_mapping(options: Iterable[str]) -> dict[str, str]:
    """A mapping from `FIELD=HEADER` options. An empty header leaves the field unset."""
    mapping = {}
    for option in options:
        field, equals, header = option.partition("=")
        if not equals:
            raise BadInput(f"--column takes FIELD=HEADER, such as input=text, not {option!r}.")
        mapping[column_key(field)] = header
    return mapping


def match_columns(
    cells: Mapping[str, Any], mapping: Mapping[str, str], *, sql: bool = False
) -> dict[str, str]:
    """The column of this row that holds each field. `mapping` overrides the usual names."""
    if unknown := mapping.keys() - ALIASES.keys():
        raise BadInput(f"{min(unknown)!r} is not a field. The fields are {', '.join(ALIASES)}.")
    columns: dict[str, str] = {}
    for column in cells:
        key = column_key(str(column))
        if columns.setdefault(key, column) != column and key in HEADERS:
            raise BadInput(f"the column {key!r} appears twice.")
    wanted = {field: column_key(header) for field, header in mapping.items()}
    matched = {field: columns[key] for field, key in wanted.items() if key and key in columns}
    free = {key: column for key, column in columns.items() if key not in wanted.values()}
    for field in ALIASES:
        if field == "expected" and "input" not in matched and _query_is_the_question(free, cells):
            matched["input"] = free.pop("query")
        if field not in mapping and (found := _column_for(field, free, cells, sql)):
            matched[field] = found
    return matched


def _query_is_the_question(free: Mapping[str, str], cells: Mapping[str, Any]) -> bool:
    return "query" in free and not looks_like_query(cells[free["query"]])


def _column_for(field: str, free: Mapping[str, str], cells: Mapping[str, Any], sql: bool) -> str:
    if field in free:
        return free[field]
    found = [free[alias] for alias in ALIASES[field] if alias in free]
    found = found or [free[alias] for alias in FALLBACKS.get(field, ()) if alias in free]
    if field == "expected" and len(found) > 1:
        # Spider keeps a parse tree under `sql`; others keep a query's result under `answer`.
        queries = [column for column in found if looks_like_query(cells[column])]
        texts = [column for column in found if not isinstance(cells[column], dict)]
        found = (queries if sql else []) or texts or found
    if len(found) > 1 and field in _DECISIVE:
        raise BadInput(
            f"both {found[0]!r} and {found[1]!r} could be the {field} column. "
            f"Choose one (in a command, with --column {field}={found[0]})."
        )
    return found[0] if found else ""
