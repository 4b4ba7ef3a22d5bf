"""Which case of a suite version each of a run's results is about."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, OuterRef

from runs.reports.fetch import cases_of, columns, identity, remembered
from runs.reports.masks import Mask, mask_of
from runs.results.models import Run
from runs.suites import bulk
from runs.suites.models import SuiteVersion

NOWHERE = -1
_COMPARED = ("position", "key", "digest")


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
    # An edit leaves most cases as and where they were, and the database sees that sooner.
    twins = cases_of(frame).filter(**{name: OuterRef(name) for name in _COMPARED})
    positions, keys, digests = columns(cases_of(version).filter(~Exists(twins)), *_COMPARED)
    places = list(range(version.size))
    for position in positions:
        places[position] = NOWHERE
    others = cases_of(frame)
    if len(spare := sorted(set(range(frame.size)).difference(places))) <= bulk.BATCH:
        others = others.filter(position__in=spare)
    targets, frame_keys, frame_digests = columns(others, *_COMPARED)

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
    in_frame = align(run.suite_version, frame).places
    if run.in_order and run.trials == 1:
        return in_frame[: run.total]
    key = ("layout", identity(run), identity(frame))
    return remembered(key, lambda: _layout(run, in_frame), run.total)


def _layout(run: Run, in_frame: Sequence[int]) -> Sequence[int]:
    if run.in_order:
        return array("i", (in_frame[position // run.trials] for position in range(run.total)))
    results = run.results.filter(position__lt=run.total)
    places = [NOWHERE] * run.total
    for position, case in zip(*columns(results, "position", "case__position"), strict=True):
        places[position] = in_frame[case]
    return _compact(places)


def _compact(places: list[int]) -> Sequence[int]:
    in_order = range(len(places))
    return in_order if places == list(in_order) else array("i", places)
