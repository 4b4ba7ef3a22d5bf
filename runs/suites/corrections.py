"""Keeping the changes made in the dashboard when a suite's file is read again.

A correction belongs to a case as the file had it. It applies while the file has that case
unchanged, and otherwise waits for the case to come back. It is kept until it is discarded.
"""

import shlex
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any, TypeVar

from django.db.models import Q, QuerySet

from judges.core.errors import BadInput
from judges.core.expected import display
from runs.suites import bulk
from runs.suites.cases import Draft
from runs.suites.identity import NOWHERE, QUESTION_FIELDS, pair_cases, same_case
from runs.suites.models import Case, Correction, Suite, SuiteVersion
from runs.suites.readers.input_file import collected_notes

T = TypeVar("T")

_IDS_SHOWN = 5


def standing(suite: Suite) -> QuerySet[Correction]:
    """The corrections that the suite's current version has, oldest first."""
    applying = Q(case=None, in_file=False) | Q(case__version=suite.original_id or 0)
    return suite.corrections.filter(applying).order_by("pk")


def applied(suite: Suite, drafts: Iterable[Draft]) -> Iterator[Draft]:
    """The suite's original cases as corrected, and then the cases that were added."""
    found = list(standing(suite))
    changes = {each.key: each.changes for each in found if each.case_id}
    for draft in drafts:
        if draft.key not in changes:
            yield draft
        elif (changed := changes[draft.key]) is not None:
            yield replace(draft, **changed)
    yield from (Draft(each.key, **each.changes) for each in found if not each.case_id)


def carry_over(suite: Suite, earlier: SuiteVersion) -> bool:
    """Move the corrections to the suite's new original cases. Returns whether any applies."""
    assert suite.original
    taken: set[str] = set()
    for correction in suite.corrections.select_related("case__version").order_by("-made"):
        if (old := correction.case) is None:
            _carry_addition(correction, earlier, suite.original)
        elif (new := same_case(old, suite.original)) and new.digest == old.digest:
            if new.key in taken:
                # A later correction to the same case replaces it.
                correction.delete()
            elif _carry_change(correction, old, new):
                taken.add(new.key)
    return standing(suite).exists()


def _carry_change(correction: Correction, old: Case, new: Case) -> bool:
    """Whether any of it applies: where the file changed the output or metadata, the file wins."""
    if (changes := correction.changes) is not None:
        changes = {f: value for f, value in changes.items() if getattr(old, f) == getattr(new, f)}
        has_new_output = (old.output, old.output_details) != (new.output, new.output_details)
        if has_new_output and changes.keys() & QUESTION_FIELDS:
            # The file's new output answers the file's question, not the corrected one.
            changes["output"] = None
    if changes == {}:
        return False
    correction.case, correction.key, correction.changes = new, new.key, changes
    correction.save()
    return True


def _carry_addition(correction: Correction, earlier: SuiteVersion, original: SuiteVersion) -> None:
    """An added case gives way while the file has its question, and gives up an id that it needs."""
    asked = {field: correction.changes[field] for field in ("input", "context", "database")}
    if gained := original.cases.filter(**asked).count() - earlier.cases.filter(**asked).count():
        correction.in_file = gained > 0
    added = correction.suite.corrections.filter(case=None, in_file=False).exclude(pk=correction.pk)
    holders = (each.filter(key=correction.key).exists() for each in (original.cases, added))
    if not correction.in_file and any(holders):
        correction.key = unused_id(original)
    correction.save()


def match_corrected(
    version: SuiteVersion, read: Callable[[SuiteVersion], Mapping[int, T]], *, with_file: bool
) -> Mapping[int, T]:
    """Outputs by case, which may follow the rows of the suite's file or those of the suite.

    The two differ once cases are added or removed. `read` matches the outputs to a version.
    Outputs that fit both are the file's if they came `with_file`, and else must not be ambiguous.
    """
    suite = version.head
    differs = {
        each.key: each.action
        for each in standing(suite)
        if each.action != "edited" or each.changes.keys() & QUESTION_FIELDS
    }
    if not (differs and suite.original and version.pk == suite.current_id):
        return read(version)
    ids = list(version.ordered_cases().values_list("pk", flat=True))
    pairs = pair_cases(suite.original, version)
    places = map(pairs.place_of_output, range(suite.original.size))
    originals = suite.original.ordered_cases().values_list("pk", flat=True)
    moved = {
        pk: ids[place] for pk, place in zip(originals, places, strict=True) if place != NOWHERE
    }
    try:
        with nullcontext() if with_file else collected_notes():
            by_file = {moved[pk]: each for pk, each in read(suite.original).items() if pk in moved}
    except BadInput:
        return read(version)
    if with_file:
        return by_file
    try:
        by_suite = read(version)
    except BadInput:
        return by_file
    edited = bulk.among(key for key, action in differs.items() if action == "edited")
    reworded = set(version.cases.filter(key__in=edited).values_list("pk", flat=True))
    if any(by_suite[pk] != by_file.get(pk) for pk in by_suite.keys() - reworded):
        raise BadInput(
            f"Cases were added to {suite.name} and removed from it in the dashboard, so outputs in "
            "order could follow its rows or its file's. Give each output its case's id."
        )
    return by_suite


def unused_id(version: SuiteVersion) -> str:
    """The first number past the version's size that no case of the suite has ever had."""
    holders = (Case.objects.filter(version__head=version.head_id), version.head.corrections)
    start = version.size + 1
    while True:
        keys = [str(number) for number in range(start, start + bulk.BATCH)]
        used = {k for h in holders for k in h.filter(key__in=keys).values_list("key", flat=True)}
        if free := [key for key in keys if key not in used]:
            return free[0]
        start += bulk.BATCH


@contextmanager
def reported(suite: Suite, note: Callable[[str], None]) -> Iterator[None]:
    """After the body has stored a file, say which corrections apply and which now wait."""
    before = dict(standing(suite).values_list("pk", "key"))
    yield
    after = dict(standing(suite).values_list("pk", "key"))
    if after:
        note(
            f"the corrections made in Evalsite to {_cases(after.values())} apply. See or "
            f"discard them on the suite's Cases page, or with: evalsite corrections "
            f"{shlex.quote(suite.name)}"
        )
    if back := [key for pk, key in after.items() if pk not in before]:
        note(f"it has {_cases(back)} as before, so what was corrected there applies again.")
    if waiting := [key for pk, key in before.items() if pk not in after]:
        note(
            f"it changes {_cases(waiting)}, so what was corrected there is set aside. It is kept, "
            "and applies again if the file goes back."
        )


def _cases(keys: Collection[str]) -> str:
    more = f" and {len(keys) - _IDS_SHOWN:,} more" if len(keys) > _IDS_SHOWN else ""
    return f"case{'s' * (len(keys) > 1)} {', '.join([*keys][:_IDS_SHOWN])}{more}"


def described(suite: Suite) -> list[dict[str, Any]]:
    """All the corrections, with each changed field as text: the file's, and the corrected."""
    applying = set(standing(suite).values_list("pk", flat=True))
    return [
        {
            "id": each.key,
            "action": each.action,
            "applies": each.pk in applying,
            "input": each.case.input if each.case else each.changes["input"],
            "changes": {
                field: {
                    "file": display(getattr(each.case, field, None)),
                    "now": display(value),
                }
                for field, value in (each.changes or {}).items()
                if field != "messages" and (each.case or (value and field != "input"))
            },
            "by": each.author.username if each.author else "",
            "made": each.made,
        }
        for each in suite.corrections.select_related("case", "author").order_by("pk")
    ]
