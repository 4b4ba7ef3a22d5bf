"""Choosing which of a suite's cases a run takes."""

import heapq

from judges.core.digest import digest
from runs.suites.models import SuiteVersion


def choose(
    version: SuiteVersion,
    limit: int | None = None,
    sample: int | None = None,
    seed: int | None = None,
) -> list[int]:
    """Primary keys, in the suite's order: the first `limit` cases, then `sample` of those.

    Whether a case is drawn depends only on the seed and its id. So a larger sample contains a
    smaller one, and a new version of the suite keeps the cases that were drawn before.
    """
    cases = version.ordered_cases()[: min(limit or 2**31, 2**31)]
    if sample is None:
        return list(cases.values_list("pk", flat=True).iterator())
    ranked = (
        (digest(str(seed or 0), key), position, pk)
        for key, position, pk in cases.values_list("key", "position", "pk").iterator()
    )
    return [pk for *_, pk in sorted(heapq.nsmallest(sample, ranked), key=lambda each: each[1])]
