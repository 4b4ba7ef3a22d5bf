"""Differences that would take more queries to explain, on a warehouse where none may be sent."""

from dataclasses import replace

from judges.core.sql.compare.lenient import Contrast
from judges.core.sql.compare.results import Match, compare
from judges.core.sql.compare.settings import Comparison
from judges.core.sql.compare.values import vectors
from judges.core.sql.engines.session import Session
from judges.core.sql.rows import Rows
from judges.core.sql.ties.choices import Choices, choices_of, with_limited_views
from judges.core.sql.ties.tied_rows import shown_keys
from judges.core.sql.verdicts.gold import Gold

CLOCK = "The results differ, but the gold query reads the clock, and is run only once."
TIE = (
    "The results differ in a way that tied rows could explain. To find out would take more "
    "queries, which extra_queries=true in the warehouse's URL allows."
)


def open_question(
    session: Session, gold: Gold, output: str, actual: Rows, found: Contrast, settings: Comparison
) -> str:
    """Why the difference that was `found` settles nothing, or else nothing.

    It gets no `tie` flag, since a policy may accept those and nobody has seen this tie.
    """
    database, expected = session.database, gold.result
    if found.match is Match.SAME or expected is None or not database.engine.is_warehouse:
        return ""
    if "clock" in gold.flags:
        return CLOCK
    if not database.capabilities.queries_cost_money:
        return ""
    ours, theirs = (
        choices_of(with_limited_views(q, database), database) for q in (gold.sql, output)
    )
    if found.match is not Match.ROWS:
        by_order = Match.TIE.value in found.flags and ours and ours[0].order
        return TIE if by_order and shown_keys(ours[0], expected) is None else ""
    return TIE if may_tie(ours, theirs, expected, actual, settings) else ""


def may_tie(
    ours: list[Choices], theirs: list[Choices], expected: Rows, actual: Rows, settings: Comparison
) -> bool:
    """Whether a tie in the gold's queries or in the output's could explain different rows."""
    same_width = len(expected.columns) == len(actual.columns)
    same_shape = same_width and len(expected.rows) == len(actual.rows)
    return bool(
        (same_width and any(inner.has("limit", "offset") for inner in (*ours[1:], *theirs[1:])))
        or (same_shape and any(map(_picks_by_position, (*ours, *theirs))))
        or (ours and _may_cut_a_tie(ours[0], expected, actual, settings))
        or (same_width and theirs and _may_keep_part_of_a_tie(theirs[0], expected, actual))
    )


def _picks_by_position(query: Choices) -> bool:
    windows = any(map(query.goes_by_position, query.windows))
    return windows or any(pick.key or pick.by_frequency for pick in query.picks)


def _may_cut_a_tie(query: Choices, expected: Rows, actual: Rows, settings: Comparison) -> bool:
    """Another pick from a tie has at least as many rows, and the same values of each sort key."""
    if not query.cuts_rows or not 0 < len(expected.rows) <= len(actual.rows):
        return False
    start, stop = query.kept or (0, None)
    if not start and stop is not None and len(expected.rows) < stop:
        return False
    as_sets = replace(settings, duplicates="ignore", columns="position", key=())
    keys = shown_keys(query, expected) or []
    return len(actual.columns) < len(expected.columns) or all(
        any(
            compare(expected.project([key]), actual.project([at]), as_sets) is Match.SAME
            for at in range(len(actual.columns))
        )
        for key in keys
    )


def _may_keep_part_of_a_tie(query: Choices, expected: Rows, actual: Rows) -> bool:
    """Whether the output's ordered LIMIT kept only values that the gold's result has too."""
    if not (query.order and query.cuts_rows and 0 < len(actual.rows) < len(expected.rows)):
        return False
    theirs = list(map(set, vectors(expected)))
    return all(any(map(set(column).issubset, theirs)) for column in vectors(actual))
