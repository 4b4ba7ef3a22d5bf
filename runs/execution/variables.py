"""Checking a prompt's variables against a suite: it must have them, and none may be its answers."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

from judges.core import expected as answers
from judges.core.errors import BadInput
from judges.core.nested import value_at
from runs.solvers.template import PromptSpec, variable_for
from runs.suites.columns import headers_of
from runs.suites.models import SuiteVersion
from runs.suites.readers.values import column_key

CASES_CHECKED = 1000
COLUMNS_NAMED = 20
# A file with two of these keeps the second as metadata. Others, like `target`, may be anything.
_ANSWER_HEADERS = {
    header
    for header in (*headers_of("expected"), "expected_rows")
    if header.startswith(("expected", "gold", "ground_truth")) or header.endswith("_answer")
}


def offered(version: SuiteVersion) -> list[str]:
    """The suite's variables, as a template writes them."""
    own = ["{question}", "{context}", *(["{dialect}", "{schema}"] if version.is_sql else [])]
    columns = (name for name in version.metadata_fields if column_key(name) not in _ANSWER_HEADERS)
    return [*own, *map(variable_for, columns)]


def check_variables(spec: PromptSpec, version: SuiteVersion, called: str = "The prompt") -> None:
    """Raises BadInput, in which the prompt is `called` this."""
    suite = version.head.name
    if "schema" in spec.variables(version.is_sql) and not version.is_sql:
        raise BadInput(f"{called} uses {{schema}}, but {suite} is not a SQL suite.")
    for column in spec.columns(version.is_sql):
        variable, found = variable_for(column), _values(version, column)
        if not found:
            raise BadInput(
                f"{called} uses {variable}, which no case of {suite} has. "
                f"{_advice(variable, version)} To send it as it is, write {{{variable}}}."
            )
        if column_key(column) in _ANSWER_HEADERS or _copies_the_answers(found):
            raise BadInput(
                f"{called} uses {variable}, which holds the expected answers of {suite}. "
                "A solver never sees those."
            )


def _values(version: SuiteVersion, column: str) -> list[tuple[Any, Any]]:
    """The variable's value and the expected answer, in the first cases that have its column."""
    holders = [name for name in version.metadata_fields if f"{column}.".startswith(f"{name}.")]
    if not holders:
        return []
    cases = version.ordered_cases().filter(metadata__has_any_keys=holders)[:CASES_CHECKED]
    rows = cases.values_list("metadata", "expected").iterator(100)
    pairs = ((value_at(metadata, column), expected) for metadata, expected in rows)
    return [pair for pair in pairs if pair[0] is not None]


def _advice(variable: str, version: SuiteVersion) -> str:
    known = offered(version)
    if close := get_close_matches(variable, known, 1, 0.75):
        return f"Did you mean {close[0]}?"
    more = " and more" if known[COLUMNS_NAMED:] else ""
    return f"Its variables are {', '.join(known[:COLUMNS_NAMED])}{more}."


def _copies_the_answers(found: list[tuple[Any, Any]]) -> bool:
    """Whether the value, or the same field inside it, is the answer in every case that has one."""
    places = [{*_places_of(gold, value)} for value, gold in found if gold is not None]
    return bool(places and set.intersection(*places))


def _places_of(expected: Any, value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """A list of several things is a set of choices, and is not looked into."""
    given = {text.strip().casefold() for text in answers.accepted(value)}
    right = {text.strip().casefold() for text in answers.accepted(expected)}
    if value == expected or (given and given <= right):
        yield path
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _places_of(expected, item, (*path, key))
    elif isinstance(value, list) and len(value) == 1:
        yield from _places_of(expected, value[0], path)
