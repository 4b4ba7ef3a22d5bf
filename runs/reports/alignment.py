"""Which case of a suite version each of a run's results is about."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass

from runs.reports.fetch import identity, remembered
from runs.reports.masks import Mask, mask_of
from runs.results.models import Run
from runs.suites.bulk import columns
from runs.suites.identity import NOWHERE, compact, pair_cases
from runs.suites.models import SuiteVersion


@dataclass(frozen=True, slots=True)
class Alignment:
    """For each case of one version, its position in another; and those whose content differs."""

    places: Sequence[int]
    edited: Mask


def align(version: SuiteVersion, frame: SuiteVersion) -> Alignment:
    """`pair_cases`, with the edited cases as a mask of the frame's positions."""
    pairs = pair_cases(version, frame)
    return Alignment(pairs.places, mask_of([pairs.places[at] for at in pairs.edited]))


def layout(run: Run, frame: SuiteVersion) -> Sequence[int]:
    """For each of the run's results in order, the position of its case in the frame."""
    in_frame = pair_cases(run.suite_version, frame).places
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
    return compact(places)
