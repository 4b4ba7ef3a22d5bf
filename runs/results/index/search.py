"""The results of a run that a filter lets through, found without reading the whole run.

Blocks' tallies say where not to look. Rare text and metadata are looked for in the cases and the
answers alone, as joining 100,000 results to those takes longer than reading the text does.
"""

from array import array
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import replace
from functools import reduce
from itertools import pairwise
from operator import and_
from typing import TypeVar

import orjson
from django.db.models import F, QuerySet, TextField
from django.db.models.functions import Cast

from runs.results import tally
from runs.results.index.cache import cached, identity
from runs.results.index.cases import case_positions, cases_of, field_of, fields
from runs.results.index.expressions import Contains, case_contains
from runs.results.index.filters import ResultFilter
from runs.results.index.masks import Mask, mask_if, mask_of, positions
from runs.results.models import Answer, Block, Result, Run, State
from runs.suites import bulk
from runs.suites.bulk import columns

# Results read to tell whether a text is common, and how many of them in a row may lack it.
SAMPLE = 500
LONGEST_GAP = 50

T = TypeVar("T")


def matching(run: Run, chosen: ResultFilter) -> QuerySet[Result]:
    if chosen.verdict and not chosen.category and _is_only_judge(run, chosen.judge):
        chosen = replace(chosen, judge="")
    results = _in_likely_blocks(run, chosen)
    mask = _with_metadata(run, chosen)
    if chosen.q and not _is_common(run, chosen.q):
        found = with_text(run, chosen.q) & (-1 if mask is None else mask)
        return replace(chosen, q="").apply(_at(results, found))
    if mask is None:
        return chosen.apply(results)
    if mask.bit_count() <= bulk.BATCH:
        return chosen.apply(_at(results, mask))
    first, last = next(positions(mask)), mask.bit_length() - 1
    return chosen.apply(results.filter(position__range=(first, last)))


def count(run: Run, chosen: ResultFilter) -> int:
    if (known := tallied(run, chosen)) is not None:
        return known
    masks, rest = [], chosen
    if (mask := _with_metadata(run, chosen)) is not None:
        masks, rest = [mask], replace(rest, metadata={})
    if chosen.q:
        masks, rest = [*masks, with_text(run, chosen.q)], replace(rest, q="")
    if not masks:
        return matching(run, chosen).count()
    if rest:
        masks.append(_mask(matching(run, rest)))
    return reduce(and_, masks).bit_count()


def tallied(run: Run, chosen: ResultFilter) -> int | None:
    """How many results match, if the run's counts say."""
    if not chosen:
        return run.total
    conditions = chosen.parameters().keys() - {"judge"}
    if not conditions:
        return sum(run.tally.get("judges", {}).get(chosen.judge, {}).get("counts", {}).values())
    # Without a judge's name, a result could be counted once for each of them.
    if len(conditions) > 1 or (chosen.category and not chosen.judge):
        return None
    return next(iter(chosen.counts(run.tally)), None)


def _is_only_judge(run: Run, name: str) -> bool:
    """Whether this is the run's only judge, whose verdicts are then the cases' own."""
    return bool(name) and [judge.name for judge in run.judges.all()] == [name]


def _in_likely_blocks(run: Run, chosen: ResultFilter) -> QuerySet[Result]:
    results = Result.objects.filter(run=run)
    helpful = any(each.tallied and not each.indexed for each in chosen.conditions().values())
    if not (chosen.counts({}) if chosen.on_judgements else helpful):
        return results
    blocks = Block.objects.filter(run=run).values_list("number", Cast("tally", TextField()))
    likely = [number for number, text in blocks if all(chosen.counts(orjson.loads(text)))]
    if len(likely) * tally.BLOCK >= run.total:
        return results
    return results.alias(block=F("position") / tally.BLOCK).filter(block__in=likely)


def _at(results: QuerySet[Result], mask: Mask) -> QuerySet[Result]:
    return results.filter(position__in=bulk.among(positions(mask)))


def _mask(results: QuerySet[Result]) -> Mask:
    return mask_of(columns(results, "position")[0])


def _is_common(run: Run, text: str) -> bool:
    """Whether reading the run in order, from anywhere, soon fills a page with this text."""
    if not (step := run.total // SAMPLE):
        return True
    sample = run.results.filter(position__in=bulk.among(range(0, run.total, step)))
    found = sorted(ResultFilter(q=text).apply(sample).values_list("position", flat=True))
    return all(b - a <= LONGEST_GAP * step for a, b in pairwise([0, *found, run.total]))


def with_text(run: Run, text: str) -> Mask:
    """The positions of the results that `q` finds. Cached for the count and the later pages."""
    return _cached_once_done("text", run, lambda: _with_text(run, text), text)


def _with_text(run: Run, text: str) -> Mask:
    version = run.suite_version
    cases = cases_of(version).filter(case_contains(text))
    if version.size > 2 * run.total:
        cases = cases.filter(position__in=bulk.among(case_positions(run, version)))
    return _of_cases(run, mask_of(columns(cases, "position")[0])) | _in_answer(run, text)


def _with_metadata(run: Run, chosen: ResultFilter) -> Mask | None:
    """None unless the filter names some metadata fields, and only ones that the suite has."""
    if not (chosen.metadata and chosen.metadata.keys() <= set(fields(run))):
        return None
    masks = (field_of(run, name).cases_with(value) for name, value in chosen.metadata.items())
    return _of_cases(run, reduce(and_, masks))


def _of_cases(run: Run, cases: Mask) -> Mask:
    places = case_positions(run, run.suite_version)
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

    return _cached_once_done("answers", run, read)


def _cached_once_done(name: str, run: Run, compute: Callable[[], T], *state: object) -> T:
    """For what depends on a run's answers. A finished run's change only if it is retried."""
    if run.state != State.DONE:
        return compute()
    return cached((name, identity(run)), compute, (*state, run.finished, run.total))


def _where(values: Iterable[int], wanted: Container[int]) -> Mask:
    return mask_if(map(wanted.__contains__, values))
