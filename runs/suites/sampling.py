"""Choosing which of a suite's cases a run takes."""

import heapq

from judges.core.digest import digest
from judges.core.errors import BadInput
from runs.suites.models import SuiteVersion


def choose(
    version: SuiteVersion,
    limit: int | None = None,
    sample: int | None = None,
    seed: int | None = None,
) -> list[int]:
    """Primary keys, in the suite's order: the first `limit` cases, then `sample` of those.

    A case's lot depends only on the seed and its id. So a larger sample contains a smaller one,
    and a new version of the suite keeps the cases that were drawn before.
    """
    for name, count in (("limit", limit), ("sample", sample)):
        if count is not None and count < 1:
            raise BadInput(f"The {name} must be at least 1.")
    cases = list(version.ordered_cases().values_list("pk", "key")[: min(limit or 2**31, 2**31)])
    if sample is not None:
        drawn = set(
            heapq.nsmallest(sample, cases, key=lambda case: digest(str(seed or 0), case[1]))
        )
        cases = [case for case in cases if case in drawn]
    return [pk for pk, _ in cases]
