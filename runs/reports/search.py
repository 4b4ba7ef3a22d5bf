"""The positions of a run's results whose case or answer has some text or metadata.

Joining 100,000 results to their cases and answers takes the database longer than reading the
text does, so each table is read alone.
"""

from array import array
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import reduce
from itertools import pairwise
from operator import and_
from typing import TypeVar

from runs.reports.alignment import layout
from runs.reports.breakdown import field_of
from runs.reports.fetch import cases_of, identity, remembered
from runs.reports.masks import Mask, mask_if, mask_of, positions
from runs.results.expressions import Contains, case_contains
from runs.results.filters import ResultFilter
from runs.results.models import Answer, Run, State
from runs.suites import bulk
from runs.suites.bulk import columns

# Results read to tell whether a text is common, and how many of them in a row may lack it.
SAMPLE = 500
LONGEST_GAP = 50

T = TypeVar("T")


def is_common(run: Run, text: str) -> bool:
    """Whether reading the run in order, from anywhere, soon fills a page with this text."""
    if not (step := run.total // SAMPLE):
        return True
    sample = run.results.filter(position__in=bulk.among(range(0, run.total, step)))
    found = sorted(ResultFilter(q=text).apply(sample).values_list("position", flat=True))
    return all(b - a <= LONGEST_GAP * step for a, b in pairwise([0, *found, run.total]))


def with_text(run: Run, text: str) -> Mask:
    """A finished run's is kept, for its count and its later pages."""
    return _kept_once_done("text", run, lambda: _with_text(run, text), text)


def _with_text(run: Run, text: str) -> Mask:
    version = run.suite_version
    cases = cases_of(version).filter(case_contains(text))
    if version.size > 2 * run.total:
        cases = cases.filter(position__in=bulk.among(layout(run, version)))
    return _of_cases(run, mask_of(columns(cases, "position")[0])) | _in_answer(run, text)


def with_metadata(run: Run, wanted: Mapping[str, str]) -> Mask:
    """Each name must be one of the run's `fields`."""
    masks = (field_of(run, name).cases_with(value) for name, value in wanted.items())
    return _of_cases(run, reduce(and_, masks))


def _of_cases(run: Run, cases: Mask) -> Mask:
    places = layout(run, run.suite_version)
    if isinstance(places, range):
        return cases & ((1 << len(places)) - 1)
    return _where(places, set(positions(cases)))


def _in_answer(run: Run, text: str) -> Mask:
    ids = _answers(run)
    if not (given := list(filter(None, ids))):
        return 0
    answers = Answer.objects.filter(Contains("text", text))
    # The answers of runs that were solved together are mingled.
    if max(given) - min(given) > 2 * len(given):
        answers = answers.filter(pk__in=bulk.among(sorted(given)))
    else:
        answers = answers.filter(pk__range=(min(given), max(given)))
    return _where(ids, set(columns(answers, "pk")[0]))


def _answers(run: Run) -> Sequence[int]:
    """The id of each result's answer, or 0."""

    def read() -> Sequence[int]:
        ids = array("q", [0]) * run.total
        results = run.results.filter(position__lt=run.total)
        for position, answer in zip(*columns(results, "position", "answer"), strict=True):
            ids[position] = answer or 0
        return ids

    return _kept_once_done("answers", run, read)


def _kept_once_done(name: str, run: Run, compute: Callable[[], T], *state: object) -> T:
    """For what depends on a run's answers. A finished run's change only if it is retried."""
    if run.state != State.DONE:
        return compute()
    return remembered((name, identity(run)), compute, (*state, run.finished, run.total))


def _where(values: Iterable[int], wanted: Container[int]) -> Mask:
    return mask_if(map(wanted.__contains__, values))
