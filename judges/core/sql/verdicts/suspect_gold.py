"""The verdict on a mismatch that a slip in the gold explains."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from judges.core.outcome import Outcome, abstain
from judges.core.sql.compare.results import Match
from judges.core.sql.compare.settings import Comparison
from judges.core.sql.engines.session import Session
from judges.core.sql.rows import Rows
from judges.core.sql.slips.in_data import absent_values, numbers_as_text
from judges.core.sql.slips.in_text import Slip, lone_aggregate, loose_joins
from judges.core.sql.ties.choices import Choices, choices_of
from judges.core.sql.ties.relating import contrast

MOST_TRIED = 8


def suspect_gold(
    session: Session,
    gold: str,
    output: str,
    evidence: dict[str, Any],
    relate_mended: Callable[[str], Match],
) -> Outcome | None:
    """`relate_mended` says how a mended gold and the output relate."""
    ours, theirs = (choices_of(sql, session.database) for sql in (gold, output))
    tried = set()
    for slip in islice(_slips(session, gold, ours, theirs), MOST_TRIED) if ours else ():
        if slip.mended in tried:
            continue
        tried.add(slip.mended)
        match = relate_mended(slip.mended)
        if match is Match.SAME or match.lenient:
            nearly = "" if match is Match.SAME else ", apart from a lenient difference"
            explanation = (
                f"The gold query may be wrong: it {slip.clause}. "
                f"With that mended, it agrees with the output{nearly}."
            )
            evidence = evidence | {"suspect_gold": gold, "mended_gold": slip.mended}
            return abstain(explanation, flags=("suspect-gold",), evidence=evidence)
    return None


def _slips(
    session: Session, sql: str, gold: list[Choices], output: list[Choices]
) -> Iterator[Slip]:
    """What may be slips. Each is one only if its mended query explains the mismatch."""
    for query in gold:
        yield from lone_aggregate(query, output)
        yield from loose_joins(session, sql, query, output)
    if session.database.has_rows:
        yield from absent_values(session, sql, gold[0], output)
    yield from numbers_as_text(session, gold, output)


def relate_on_rows(
    session: Session, output: str, actual: Rows, settings: Comparison, mended: str
) -> Match:
    rows = session.attempt(mended)
    if rows is None:
        return Match.ROWS
    return contrast(session, mended, output, rows, actual, settings).match
