"""The sets of cases that a reader of a report can narrow it to."""

from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from django.http import QueryDict

from runs.reports.compare.findings import names
from runs.results.index.cases import case_positions, field_of
from runs.results.index.filters import ResultFilter
from runs.results.index.masks import Mask, mask_of, positions
from runs.results.index.search import matching
from runs.results.models import Run
from runs.suites import bulk

MOST_FILTERS = 200


class Filters:
    """The tabs, and one more for each link of the site's pages that leads to a list of cases.

    `places` are the positions of the report's cases. `selections` and `by` are as on Compare.
    """

    def __init__(
        self, runs: Sequence[Run], places: Sequence[int], selections: Mapping[str, Mask], by: str
    ) -> None:
        self._runs = {run.get_absolute_url(): run for run in runs}
        self._names = dict(zip(runs, names(runs), strict=True))
        self._base, self._selections, self._by = runs[0], selections, by
        self._index, self._held = {place: n for n, place in enumerate(places)}, mask_of(places)
        self._numbers: dict[str, int] = {}
        self._results: dict[Run, dict[int, int]] = {}
        self.listed: list[dict[str, Any]] = []

    def add(self, label: str, cases: Mask, *, tab: bool = False) -> int:
        if label not in self._numbers:
            self._numbers[label] = len(self.listed)
            held = sorted(self._index[place] for place in positions(cases & self._held))
            self.listed.append({"label": label, "tab": tab, "cases": held})
        return self._numbers[label]

    def address(self, link: str) -> str | None:
        """The address within the report that does what this link does on the site, if any."""
        parts = urlsplit(link)
        found = self._cases(parts.path, QueryDict(parts.query))
        return f"#only={self.add(*found)}" if found and found[1] & self._held else None

    def _cases(self, path: str, query: QueryDict) -> tuple[str, Mask] | None:
        if len(self.listed) >= MOST_FILTERS:
            return None
        if not path and (show := query.get("show", "")) in self._selections:
            return selection_label(show), self._selections[show]
        if not path and self._by and (value := query.get("value")) is not None:
            cases = field_of(self._base, self._by).cases_with(value)
            return f"{self._by}: {value[:80] or 'none'}", cases
        if (run := self._runs.get(path)) and query.keys() - {"judge"}:
            chosen, held = ResultFilter.parse(query), self._results_of(run)
            found = matching(run, chosen).filter(position__in=bulk.among(held))
            whose = f"{self._names[run]}: " if len(self._runs) > 1 else ""
            places = map(held.__getitem__, found.values_list("position", flat=True))
            return whose + chosen.describe(), mask_of(places)
        return None

    def _results_of(self, run: Run) -> dict[int, int]:
        """For each of the run's results that the report holds, the position of its case."""
        if run not in self._results:
            laid = enumerate(case_positions(run, self._base.suite_version))
            self._results[run] = {at: place for at, place in laid if place in self._index}
        return self._results[run]


def selection_label(name: str) -> str:
    """For a tab of Compare, or a cell of its table of changes such as `pass-fail`."""
    words = name.replace("inconclusive", "undecided")
    return words.replace("-", " " if name == "all-fail" else " to ").capitalize()
