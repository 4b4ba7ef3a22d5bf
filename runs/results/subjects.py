"""What a person's decision is about. Verdicts with the same subject share their decision."""

from collections.abc import Mapping
from typing import Any

from judges.core.digest import digest
from judges.core.outcome import Outcome
from judges.core.output import Output


def subject_of(case_digest: str, database: str, judge: str, output: Output) -> str:
    """`database` is the fingerprint of the case's, if it has one; `judge`, the judge's identity."""
    return digest(case_digest, database, judge, output.identity)


def on_rows(subject: str, outcome: Outcome) -> str:
    """The subject of a verdict on a live database, whose fingerprint is only its address.

    The rows that the queries returned are part of it, so a decision ends when they change.
    """
    steps = outcome.trail or (outcome,)
    rows = next((step.evidence["rows"] for step in steps if "rows" in step.evidence), None)
    return digest(subject, _unordered(rows)) if rows else subject


def _unordered(evidence: Mapping[str, Any]) -> dict[str, object]:
    """The evidence without the order of its rows, which a server is free to vary.

    Which rows of a long result are shown depends on that order too. Such results are known by
    their sizes and by the rows in which they differ.
    """
    whole = {name for name, grid in evidence.items() if grid["count"] == len(grid["rows"])}
    names = {"expected", "actual"} & evidence.keys()
    return {
        name: sorted(map(digest, evidence[name]["rows"]))
        if name in whole
        else evidence[name]["count"]
        for name in (names if names <= whole else evidence)
    }
