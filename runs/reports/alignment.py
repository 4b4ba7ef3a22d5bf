"""Which case of a suite version each of a run's results is about."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import BigIntegerField, F, Max, Min, QuerySet
from django.db.models.functions import Cast

from runs.reports.fetch import columns, identity, remembered
from runs.reports.masks import Mask, mask_of
from runs.results.models import Run
from runs.suites.models import SuiteVersion

NOWHERE = -1


@dataclass(frozen=True, slots=True)
class Alignment:
    """For each case of one version, its position in another; and those whose content differs."""

    places: Sequence[int]
    edited: Mask


def align(version: SuiteVersion, frame: SuiteVersion) -> Alignment:
    """Find a version's cases in the frame.

    Cases match by id and content, then by content alone, since ids that are row numbers shift
    when a row is added. Within one suite, what is left matches by id alone and counts as edited.
    """
    if version.pk == frame.pk:
        return Alignment(range(version.size), 0)
    return remembered(("align", identity(version), identity(frame)), lambda: _align(version, frame))


def _align(version: SuiteVersion, frame: SuiteVersion) -> Alignment:
    positions, keys, digests = columns(version.cases.all(), "position", "key", "digest")
    targets, frame_keys, frame_digests = columns(frame.cases.all(), "position", "key", "digest")
    places = [NOWHERE] * version.size

    def match(ours: list[Any], theirs: list[Any]) -> list[int]:
        taken = set(places)
        free = {name: at for name, at in zip(theirs, targets, strict=True) if at not in taken}
        matched = []
        for position, name in zip(positions, ours, strict=True):
            if places[position] == NOWHERE and name in free:
                places[position] = free.pop(name)
                matched.append(places[position])
        return matched

    match(list(map(str.__add__, digests, keys)), list(map(str.__add__, frame_digests, frame_keys)))
    match(digests, frame_digests)
    edited = match(keys, frame_keys) if version.head_id == frame.head_id else []
    return Alignment(_compact(places), mask_of(edited))


def layout(run: Run, frame: SuiteVersion) -> Sequence[int]:
    """For each of the run's results in order, the position of its case in the frame."""
    key = ("layout", identity(run), identity(frame))
    return remembered(key, lambda: _layout(run, frame), run.total)


def _layout(run: Run, frame: SuiteVersion) -> Sequence[int]:
    results = run.results.filter(position__lt=run.total)
    version = run.suite_version
    in_frame = align(version, frame).places
    # Most runs take the cases in the order in which they were stored, which needs no join to see.
    first = remembered(("first", identity(version)), lambda: _first_id(version.cases.all(), "pk"))
    if first is not None and first == _first_id(results, "case"):
        return in_frame[: run.total]
    places = [NOWHERE] * run.total
    for position, case in zip(*columns(results, "position", "case__position"), strict=True):
        places[position] = in_frame[case]
    return _compact(places)


def _first_id(rows: QuerySet[Any], column: str) -> int | None:
    """The id at position 0, if the ids in this column rise by one with each position."""
    gap = Cast(column, BigIntegerField()) - F("position")
    least, most = rows.aggregate(least=Min(gap), most=Max(gap)).values()
    return int(least) if least is not None and least == most else None


def _compact(places: list[int]) -> Sequence[int]:
    in_order = range(len(places))
    return in_order if places == list(in_order) else array("i", places)
