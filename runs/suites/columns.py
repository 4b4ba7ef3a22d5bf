"""Which column of a file holds which field of a case."""

from collections.abc import Iterable, Mapping
from typing import Any

from judges.core.errors import BadInput
from judges.core.output import DETAIL_NAMED, DETAILS
from runs.suites.alternatives import looks_like_gold
from runs.suites.readers.values import as_text, column_key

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
    "input": ("instruction",),
    "expected": (
        "expected_answer",
        "correct_answer",
        "reference_answer",
        "ground_truth",
        "ground_truths",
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
LAST_FALLBACKS = {"expected": ("target",)}
_TIERS = (ALIASES, FALLBACKS, LAST_FALLBACKS)
HEADERS = frozenset(ALIASES).union(*(names for tier in _TIERS for names in tier.values()))
DETAIL_HEADERS = frozenset(DETAIL_NAMED)
GOLD_SQL = ("expected_sql", "gold_sql", "gold_query")
# Each of these is the expected answer, unless a column on the right is: it is then the model's.
_OUTPUT_BESIDE = {
    "answer": (
        "ground_truth", "ground_truths", "expected_answer", "correct_answer", "reference_answer",
    ),
    "sql": GOLD_SQL,
    "query": GOLD_SQL,
}  # fmt: skip

# Taking the wrong column for one of these would change verdicts, so none is guessed.
_DECISIVE = ("input", "expected", "output")


def headers_of(field: str) -> tuple[str, ...]:
    """Every header that can hold the field, the preferred ones first."""
    return field, *(name for tier in _TIERS for name in tier.get(field, ()))


def missing_column(name: str, cells: Mapping[str, Any], advice: str = "") -> BadInput:
    found = ", ".join(as_text(column)[:40] for column in list(cells)[:20])
    return BadInput(f"there is no {name} column among {found}. {advice}".strip())


def rival_columns(field: str, first: str, second: str, advice: str = "") -> BadInput:
    advice = advice or f"Choose one (in a command, with --column {field}={first})."
    return BadInput(f"both {first!r} and {second!r} could be the {field} column. {advice}")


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
    cells: Mapping[str, Any], mapping: Mapping[str, str], *, sql: bool = False, hint: str = ""
) -> dict[str, str]:
    """The column of this row that holds each field. `mapping` overrides the usual names.

    "instruction" is a column that goes before the input. `hint` says how to choose between two.
    """
    if unknown := mapping.keys() - {*ALIASES, *DETAILS}:
        fields = ", ".join([*ALIASES, *DETAILS])
        raise BadInput(f"{min(unknown)!r} is not a field. The fields are {fields}.")
    columns: dict[str, str] = {}
    for column in cells:
        key = column_key(str(column))
        if columns.setdefault(key, column) != column and key in HEADERS:
            raise BadInput(f"the column {key!r} appears twice.")
    wanted = {field: column_key(header) for field, header in mapping.items()}
    matched = {field: columns[key] for field, key in wanted.items() if key and key in columns}
    # What is left of a column that a path leads into is metadata.
    outer = {key.partition(".")[0] for key in wanted.values()} - DETAIL_HEADERS
    free = {key: column for key, column in columns.items() if key not in {*wanted.values(), *outer}}
    answers = _take_model_answers(free, columns, cells)
    for field in ALIASES:
        if field == "expected" and "input" not in matched and _query_is_the_question(free, cells):
            matched["input"] = free.pop("query")
        if field in mapping:
            continue
        found = _columns_for(field, free, cells, sql) or (answers if field == "output" else [])
        if len(found) > 1 and field in _DECISIVE:
            raise rival_columns(field, found[0], found[1], hint)
        if found:
            matched[field] = found[0]
    for field in DETAILS.keys() - mapping.keys():
        if named := [free[name] for name in (field, *DETAILS[field]) if name in free]:
            matched[field] = named[0]
    if "instruction" in free and "input" in free and "input" not in mapping:
        matched["instruction"] = free["instruction"]
    return matched


def _take_model_answers(
    free: dict[str, str], columns: Mapping[str, str], cells: Mapping[str, Any]
) -> list[str]:
    """Remove from `free` the columns that a more telling one shows not to be what is expected."""
    if "expected" in free:
        return []
    names = [n for n, golds in _OUTPUT_BESIDE.items() if n in free and columns.keys() & golds]
    if "query" in names and _query_is_the_question(free, cells):
        names.remove("query")
    answers = [free.pop(name) for name in names]
    if any(looks_like_gold(cells[free[name]]) for name in GOLD_SQL if name in free):
        # Beside a gold query, an answer is its result.
        free.pop("answer", None)
    return [column for column in answers if not isinstance(cells[column], dict)]


def _query_is_the_question(free: Mapping[str, str], cells: Mapping[str, Any]) -> bool:
    return "query" in free and not looks_like_gold(cells[free["query"]])


def _columns_for(
    field: str, free: Mapping[str, str], cells: Mapping[str, Any], sql: bool
) -> list[str]:
    if field in free:
        return [free[field]]
    tiers = ([free[name] for name in tier.get(field, ()) if name in free] for tier in _TIERS)
    found: list[str] = next(filter(None, tiers), [])
    if field == "expected" and len(found) > 1:
        # Spider keeps a parse tree under `sql`; others keep a query's result under `answer`.
        queries = [column for column in found if looks_like_gold(cells[column])]
        texts = [column for column in found if not isinstance(cells[column], dict)]
        found = (queries if sql else []) or texts or found
    return found
