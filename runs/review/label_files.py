"""Reading a table of people's verdicts."""

import unicodedata
from collections.abc import Mapping
from typing import Any, NamedTuple

from judges.core.errors import BadInput
from judges.core.outcome import Verdict
from runs.review.submission import clean_reason
from runs.suites.columns import headers_of, missing_column, rival_columns
from runs.suites.keys import ID_HEADERS, KEY_HEADERS, CaseKeys, key_cells
from runs.suites.models import SuiteVersion
from runs.suites.readers import Headers, Row, Table
from runs.suites.readers.values import as_text, column_key, is_blank

# The headers that can hold each field but the id, the preferred one first.
COLUMNS = {
    "verdict": ("verdict", "label"),
    "reason": ("reason", "note"),
    "judge": ("judge",),
    "trial": ("trial",),
}
WORDS = {
    **dict.fromkeys(("pass", "passed", "true", "yes", "y", "correct", "1", "1.0"), Verdict.PASS),
    **dict.fromkeys(("fail", "failed", "false", "no", "n", "incorrect", "0", "0.0"), Verdict.FAIL),
    # Pages say "undecided", and exports "inconclusive".
    **dict.fromkeys(("inconclusive", "undecided"), Verdict.INCONCLUSIVE),
}


class LabelRow(NamedTuple):
    """One row. With no verdict, it is a note."""

    line: int
    key: str
    verdict: Verdict | None
    reason: str
    judge: str
    trial: int | None


def read_labels(table: Table, version: SuiteVersion, mapping: Mapping[str, str]) -> list[LabelRow]:
    """Each row as a label on one of the version's cases. `mapping` gives a field's header."""
    if unknown := mapping.keys() - {"id", *COLUMNS}:
        raise BadInput(f"{min(unknown)!r} is not a field. The fields are id, {', '.join(COLUMNS)}.")
    source = table.source
    chosen = {field: column_key(header) for field, header in mapping.items() if header}
    known = frozenset(ID_HEADERS).union(KEY_HEADERS, chosen.values(), *COLUMNS.values())
    main = (chosen["verdict"],) if "verdict" in chosen else COLUMNS["verdict"]
    rows, labels = [], []
    only_machine = "verdict" not in chosen
    for line, cells in table.expecting(Headers(known, main, by_id=True)):
        cells = {column_key(str(header)): cell for header, cell in cells.items()}
        with source.errors_at(line):
            labels.append(_label(line, _fields(cells, mapping)))
        only_machine = only_machine and _is_as_exported(cells)
        keys = {"id": cells[chosen["id"]]} if "id" in chosen else key_cells(cells)
        question = next((cells[name] for name in headers_of("input") if name in cells), None)
        rows.append(Row(line, keys | {"input": question}))
    if only_machine:
        raise source.refusal(
            "this is an export of results, and its verdict column holds the judges' verdicts. "
            "Choose the column that holds people's (in a command, with --column verdict=HEADER)."
        )
    if not (ids := CaseKeys(version, source).of(rows, by_position=False)):
        raise source.refusal("there is no id column, to say which case each label is for.")
    labels = [label._replace(key=key) for label, key in zip(labels, ids, strict=True)]
    lines: dict[tuple[str, str, int | None], int] = {}
    for label in labels:
        if (place := (label.key, label.judge, label.trial)) in lines:
            raise source.repeated(label.key, lines[place], label.line)
        lines[place] = label.line
    return labels


def _fields(cells: Mapping[str, Any], mapping: Mapping[str, str]) -> dict[str, str]:
    fields = {}
    for field, header in mapping.items():
        if header and column_key(header) not in cells:
            raise missing_column(header, cells)
        if header:
            fields[field] = as_text(cells[column_key(header)]).strip()
    for field in COLUMNS.keys() - mapping.keys():
        found = [header for header in COLUMNS[field] if header in cells]
        if field == "verdict" and len(found) > 1:
            raise rival_columns(field, found[1], found[0])
        if found:
            fields[field] = as_text(cells[found[0]]).strip()
    if "verdict" not in fields:
        advice = "Choose one (in a command, with --column verdict=HEADER)."
        raise missing_column("verdict", cells, advice)
    return fields


def _label(line: int, fields: Mapping[str, str]) -> LabelRow:
    word, trial = fields["verdict"], fields.get("trial", "").removesuffix(".0")
    verdict = WORDS.get(unicodedata.normalize("NFKC", word).lower().removesuffix("."))
    if word and not verdict:
        raise BadInput(f"the verdict must be pass, fail or inconclusive, not {word[:40]!r}.")
    if trial and not (trial.isdecimal() and len(trial) < 6):
        raise BadInput(f"the trial must be a whole number from 1, not {trial[:40]!r}.")
    reason, judge = clean_reason(fields.get("reason", "")), fields.get("judge", "")
    return LabelRow(line, "", verdict, reason, judge, int(trial) if trial else None)


def _is_as_exported(cells: Mapping[str, Any]) -> bool:
    """Whether this is a row of exported results whose verdict nobody has changed in the file."""
    if not cells.keys() >= {"verdict", "machine_verdict"}:
        return False
    was_reviewed = not all(is_blank(cells.get(name)) for name in ("override_by", "override_reason"))
    return was_reviewed or cells["verdict"] == cells["machine_verdict"]
