"""The results of a run that a filter lets through, found without reading the whole run.

Blocks' tallies say where not to look, and `runs.reports.search` finds rare text and metadata.
"""

from dataclasses import replace
from functools import reduce
from operator import and_

import orjson
from django.db.models import F, QuerySet, TextField
from django.db.models.functions import Cast

from judges.core.outcome import Basis, Verdict
from runs.reports import search
from runs.reports.breakdown import fields
from runs.reports.masks import Mask, mask_of, positions
from runs.results import tally
from runs.results.filters import ResultFilter
from runs.results.models import Block, Result, Run
from runs.results.tally import Tally
from runs.suites import bulk
from runs.suites.bulk import columns


def matching(run: Run, chosen: ResultFilter) -> QuerySet[Result]:
    if chosen.verdict and not chosen.category and _is_only_judge(run, chosen.judge):
        chosen = replace(chosen, judge="")
    results = _in_likely_blocks(run, chosen)
    mask = _with_metadata(run, chosen)
    if chosen.q and not search.is_common(run, chosen.q):
        found = search.with_text(run, chosen.q) & (-1 if mask is None else mask)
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
        masks, rest = [*masks, search.with_text(run, chosen.q)], replace(rest, q="")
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
    return next(iter(_counts(run.tally, chosen)), None)


def _counts(counted: Tally, chosen: ResultFilter) -> list[int]:
    """For each of the filter's conditions that a tally counts, how many meet it."""
    paths = [("counts", chosen.verdict), ("machine_counts", chosen.machine)]
    if chosen.judge or chosen.category:
        if chosen.state == "pending":
            return []
        judges = [t for name, t in counted.get("judges", {}).items() if chosen.judge in ("", name)]
        paths.append(("categories", chosen.category))
        return [sum(t.get(kind, {}).get(name, 0) for t in judges) for kind, name in paths if name]
    paths += [
        ("bases", chosen.basis),
        ("bases", Basis.HUMAN.value if chosen.reviewed == "yes" else ""),
        ("flags", "" if "," in chosen.flag else chosen.flag),
    ]
    found = [counted.get(kind, {}).get(name, 0) for kind, name in paths if name]
    if chosen.step:
        by_verdict = counted.get("steps", {}).get(chosen.step, {})
        found.append(by_verdict.get(Verdict.PASS, 0) + by_verdict.get(Verdict.FAIL, 0))
    if chosen.reviewed == "awaiting":
        found.append(sum(counted.get("attention", {}).values()))
    if chosen.state == "error":
        found.append(counted.get("errors", 0))
    return found


def _is_only_judge(run: Run, name: str) -> bool:
    """If so, its verdicts are the cases' own."""
    return bool(name) and [judge.name for judge in run.judges.all()] == [name]


def _in_likely_blocks(run: Run, chosen: ResultFilter) -> QuerySet[Result]:
    results = Result.objects.filter(run=run)
    # Indexes find these conditions on a case.
    unindexed = replace(chosen, verdict="", flag="", state="")
    if not _counts({}, chosen if chosen.judge or chosen.category else unindexed):
        return results
    blocks = Block.objects.filter(run=run).values_list("number", Cast("tally", TextField()))
    likely = [number for number, text in blocks if all(_counts(orjson.loads(text), chosen))]
    if len(likely) * tally.BLOCK >= run.total:
        return results
    return results.alias(block=F("position") / tally.BLOCK).filter(block__in=likely)


def _at(results: QuerySet[Result], mask: Mask) -> QuerySet[Result]:
    return results.filter(position__in=bulk.among(positions(mask)))


def _mask(results: QuerySet[Result]) -> Mask:
    return mask_of(columns(results, "position")[0])


def _with_metadata(run: Run, chosen: ResultFilter) -> Mask | None:
    known = chosen.metadata and chosen.metadata.keys() <= set(fields(run))
    return search.with_metadata(run, chosen.metadata) if known else None
