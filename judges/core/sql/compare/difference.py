"""The rows in which two results differ, as evidence and as a sentence."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

from judges.core.outcome import RowEvidence
from judges.core.sql.compare.columns import by_name, likeliest
from judges.core.sql.compare.lenient import SHOWN_VALUES
from judges.core.sql.compare.results import Match
from judges.core.sql.compare.settings import Comparison
from judges.core.sql.compare.tolerance import clusters_of, tolerances
from judges.core.sql.compare.values import canonical_rows, comparable, vectors
from judges.core.sql.rows import Row, Rows, grid, mentioned, shown
from judges.core.text import counted

# Guessing which columns belong together weighs every pair of them.
WIDEST_GUESS = 300
CHANGE_COLUMNS = ("key", "column", "expected", "actual")


def row_evidence(expected: Rows, actual: Rows, match: Match, settings: Comparison) -> RowEvidence:
    evidence: RowEvidence = {"expected": grid(expected), "actual": grid(actual)}
    same_rows = match in (Match.SAME, Match.ORDER, Match.COLUMN_NAMES)
    if same_rows or len(expected.columns) != len(actual.columns):
        return evidence
    if list(pairing := likely_pairing(expected, actual, settings)) != sorted(pairing):
        actual = actual.project(pairing)
    expected, actual = comparable(expected, actual)
    missing, extra = _unmatched(expected, actual, settings)
    if changed := _changed(missing, extra, settings):
        missing, extra, evidence["changed"] = changed[0], changed[1], grid(changed[2])
    if missing.rows:
        evidence["missing"] = grid(missing)
    if extra.rows:
        evidence["extra"] = grid(extra)
    return evidence


def likely_pairing(expected: Rows, actual: Rows, settings: Comparison) -> Sequence[int]:
    """For each expected column, its likely place in `actual`, which is as wide."""
    if settings.columns == "content" and len(expected.columns) <= WIDEST_GUESS:
        return likeliest(expected, actual)
    named = settings.columns != "position" and by_name(expected, actual)
    return named or range(len(expected.columns))


def summary(match: Match, evidence: RowEvidence) -> str:
    """One sentence on how the results differ."""
    expected, actual = evidence["expected"], evidence["actual"]
    sizes = f"{counted(actual['count'], 'row')} where {expected['count']:,} "
    sizes += "was expected" if expected["count"] == 1 else "were expected"
    given, wanted = (", ".join(side["columns"]) for side in (actual, expected))
    if match is Match.DUPLICATES:
        return f"The results are the same but for duplicate rows: the output has {sizes}."
    if match is Match.EXTRA_COLUMNS:
        return f"The output has the expected result plus extra columns: ({given}) for ({wanted})."
    if match is Match.MISSING_COLUMNS:
        return f"The output has the expected rows but lacks some columns: ({given}) for ({wanted})."
    if match is Match.TIE:
        shown = [
            f"{verb} ({', '.join(map(mentioned, found['rows'][0][:SHOWN_VALUES]))})"
            for found, verb in ((evidence.get("extra"), "has"), (evidence.get("missing"), "lacks"))
            if found and found["rows"]
        ]
        example = f": the output {' and '.join(shown)}" if shown else ""
        return f"The results differ in a choice among tied rows that is left open{example}."
    if match is Match.ORDER:
        return "The output has the expected rows in another order."
    counts = [
        f"{counted(found['count'], noun)} {state}"
        for found, noun, state in (
            (evidence.get("missing"), "row", "missing"),
            (evidence.get("extra"), "row", "unexpected"),
            (evidence.get("changed"), "value", "changed"),
        )
        if found
    ]
    if counts:
        return f"The rows differ: {', '.join(counts)}."
    rows = "" if actual["count"] == expected["count"] else f" It has {sizes}."
    return f"The results differ: the output has the columns ({given}) instead of ({wanted}).{rows}"


def _unmatched(expected: Rows, actual: Rows, settings: Comparison) -> tuple[Rows, Rows]:
    ours, theirs = vectors(expected), vectors(actual)
    clusters = clusters_of(settings, (expected, actual), (*ours, *theirs))
    left, right = (list(zip(*clusters.snap(side), strict=True)) for side in (ours, theirs))
    if not clusters.tight and dict(Counter(left)) == dict(Counter(right)):
        left, right = (list(zip(*side, strict=True)) for side in (ours, theirs))
    return _surplus(expected, left, right, settings), _surplus(actual, right, left, settings)


def _surplus(result: Rows, keys: list[Row], others: list[Row], settings: Comparison) -> Rows:
    available = Counter(others)
    used = int(settings.duplicates == "count")
    rows = []
    for row, key in zip(result.rows, keys, strict=True):
        if available.get(key) and (settings.nulls == "equal" or None not in key):
            available[key] -= used
        else:
            rows.append(row)
    return result.with_rows(rows)


def _changed(missing: Rows, extra: Rows, settings: Comparison) -> tuple[Rows, Rows, Rows] | None:
    """Pairs unmatched rows by the key: what is still missing, still extra, and each change."""
    places = [at for at in map(missing.position, settings.key) if at is not None]
    if not places or len(places) < len(settings.key):
        return None
    ours, theirs = (list(canonical_rows(side)) for side in (missing, extra))
    unpaired: dict[Row, list[int]] = {}
    for at, row in enumerate(theirs):
        unpaired.setdefault(tuple(row[place] for place in places), []).append(at)
    allowed = tolerances(settings, missing, extra, range(len(missing.columns)))
    absent, changes = [], []
    for row, values in zip(missing.rows, ours, strict=True):
        partners = unpaired.get(tuple(values[place] for place in places))
        if not partners:
            absent.append(row)
            continue
        other = partners.pop()
        key = ", ".join(str(shown(row[place])) for place in places)
        changes += [
            (key, name, row[at], extra.rows[other][at])
            for at, name in enumerate(missing.columns)
            if not allowed[at].same(values[at], theirs[other][at])
        ]
    left_over = [extra.rows[at] for at in sorted(chain(*unpaired.values()))]
    found = missing.with_rows(absent), extra.with_rows(left_over), Rows(CHANGE_COLUMNS, changes)
    return found if changes else None
