"""How often a second reviewer agreed with the first."""

from collections import defaultdict
from typing import NamedTuple

from runs.reports.agreement.kappa import AgreementTable
from runs.review import opinions
from runs.review.models import COMMAND_LINE


class Pair(NamedTuple):
    one: str
    other: str
    table: AgreementTable


class BetweenReviewers(NamedTuple):
    overall: AgreementTable
    pairs: list[Pair]


def between_reviewers() -> BetweenReviewers:
    """Over all second opinions, and for each two people, whichever of them went first."""
    rows = list(
        opinions.current().values_list(
            "first__author_name", "first__verdict", "second__author_name", "second__verdict"
        )
    )
    # An admin's label on their own settlement is not a second person's.
    rows = [row for row in rows if row[0] != row[2]]
    by_pair = defaultdict(list)
    for row in rows:
        (one, said), (other, answered) = sorted([row[:2], row[2:]])
        by_pair[one or COMMAND_LINE, other].append((said, answered))
    pairs = [
        Pair(*names, AgreementTable.of(verdicts)) for names, verdicts in sorted(by_pair.items())
    ]
    return BetweenReviewers(AgreementTable.of((row[1], row[3]) for row in rows), pairs)
