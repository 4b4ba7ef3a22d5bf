"""Matching outputs that have no key to cases by position, and noticing another order."""

from collections.abc import Iterator, Sequence

from runs.suites.keys import GOLD, ID_HEADERS, KEY_HEADERS, USE_IDS, CaseKeys
from runs.suites.models import SuiteVersion
from runs.suites.questions import question_hashes
from runs.suites.readers import (
    INDEX,
    InputFile,
    Row,
)
from runs.suites.readers.values import as_text, case_key


def in_order(
    rows: Sequence[Row], source: InputFile, version: SuiteVersion, keys: CaseKeys
) -> list[str]:
    """Rows with no key are in the suite's order, which their other cells must bear out."""
    if misplaced := next(_misplaced(rows, version), None):
        place, part = misplaced
        cause = f"this row's {part} is not that of the suite's case {place + 1}. {USE_IDS}"
        raise source.refusal(cause, rows[place].line)
    lacking = {*ID_HEADERS, *KEY_HEADERS} - rows[0].cells.keys()
    if keyed := next((row for row in rows if not lacking.isdisjoint(row.cells)), None):
        raise source.refusal("this row has an id, but the first has none.", keyed.line)
    if len(rows) != len(keys.ids):
        raise source.refusal(
            f"it has {len(rows):,} rows and no id column, but the suite has {len(keys.ids):,} "
            f"cases, so they cannot be matched by position. {USE_IDS}"
        )
    return keys.ids


def _misplaced(rows: Sequence[Row], version: SuiteVersion) -> Iterator[tuple[int, str]]:
    """The place of each row that is not about the case in that place, and the part that shows it.

    A column of any name holds questions if most of its cells are the suite's.
    """
    cases, first = version.ordered_cases(), rows[0].cells
    names = [
        name
        for name, cell in first.items()
        if name not in (INDEX, GOLD) and isinstance(cell, (list, str) if name == "input" else str)
    ]
    own = []
    if names or any("input" in row.cells for row in rows):
        inputs = cases.values_list("messages", "input").iterator(200)
        for place, (messages, text) in enumerate(inputs):
            own.append(question_hashes(messages or text)[0])
            question = rows[place].cells.get("input") if place < len(rows) else None
            if isinstance(question, str) and _words(text) not in _words(question):
                yield place, "question"
    if "db_id" in first:
        databases = list(cases.values_list("database", flat=True))
        given = [case_key(row.cells.get("db_id")) for row in rows]
        yield from ((place, "database") for place in of_other_cases(given, databases))
    if GOLD in first:
        golds = cases.values_list("expected", flat=True).iterator(200)
        given = [as_text(row.cells.get(GOLD)).strip() for row in rows]
        own_golds = [gold.strip() if isinstance(gold, str) else "" for gold in golds]
        yield from ((place, "gold") for place in of_other_cases(given, own_golds))
    for name in names:
        asked = [question_hashes(row.cells.get(name))[0] for row in rows]
        yield from ((place, "question") for place in of_other_cases(asked, own))


def _words(text: str) -> str:
    """Its words between spaces, without their case or the marks that end a sentence."""
    return f" {' '.join(word.strip('.?!') for word in text.casefold().split())} "


def of_other_cases(given: Sequence[object], own: Sequence[object]) -> list[int]:
    """The places at which `given` has another case's value, if most of its values are cases'."""
    known = set(own) - {""}
    fitting = [place for place, value in enumerate(given[: len(own)]) if value in known]
    is_telling = 2 * len(fitting) > min(len(given), len(own))
    return [place for place in fitting if is_telling and given[place] != own[place]]
