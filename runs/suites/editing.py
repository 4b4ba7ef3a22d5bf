"""Changing cases in the dashboard. Each change is kept as a correction and makes a new version."""

from collections.abc import Collection, Iterable, Mapping
from itertools import chain
from textwrap import shorten
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from judges.core.errors import BadInput
from judges.core.expected import accepted
from judges.core.text import storable
from runs.suites.binding import Binding
from runs.suites.cases import Draft, case_from
from runs.suites.corrections import standing, unused_id
from runs.suites.databases.files import file_stamp
from runs.suites.databases.opening import problem_with_query
from runs.suites.models import Case, Suite, SuiteVersion
from runs.suites.store import DRAFT_FIELDS, apply_corrections, lock
from runs.suites.targets import SqlTargets


class CaseChanged(BadInput):
    """The case is no longer as it was when its editor opened it."""

    def __init__(self, key: str) -> None:
        super().__init__(f"Someone changed case {key} while you were editing it.")


@transaction.atomic
def edit_case(
    suite: Suite,
    key: str,
    changes: Mapping[str, Any],
    *,
    author: Any = None,
    seen: str | None = None,
) -> SuiteVersion:
    """Change some fields of a case, named as in a file. `seen` is the `Draft.stamp` of the case
    as the editor saw it; if it has changed since, the edit is refused."""
    version = _locked(suite)
    old = _as_seen(version, key, seen)
    new = case_from({**old.as_record(), **changes, "id": key}, sql=version.is_sql)
    if new == old:
        return version
    _record(suite, key, new, author)
    return apply_corrections(suite, Binding.of(version), author)


@transaction.atomic
def edit_cases(
    suite: Suite, edits: Mapping[Case, Mapping[str, Any]], *, author: Any = None
) -> SuiteVersion:
    """Change many cases of the current version in one new version, unless it is not current."""
    version = _locked(suite)
    for case, changes in edits.items():
        if case.version_id != version.pk:
            raise BadInput(f"Nothing was saved, as {suite.name} has just changed. Try again.")
        new = case_from({**draft_of(case).as_record(), **changes}, sql=version.is_sql)
        _record(suite, case.key, new, author)
    return apply_corrections(suite, Binding.of(version), author)


@transaction.atomic
def add_cases(
    suite: Suite, records: Iterable[Mapping[str, Any]], *, author: Any = None
) -> SuiteVersion:
    """Append cases. One with no id gets a number that the suite has never used."""
    version = _locked(suite)
    for record in records:
        draft = case_from(record, sql=version.is_sql, number=int(unused_id(version)))
        namesakes = Case.objects.filter(version__head=suite, key=draft.key)
        if namesakes.filter(version=version).exists():
            raise BadInput(f"The suite already has a case with the id {draft.key!r}.")
        if namesakes.exists() and not namesakes.filter(input=draft.input).exists():
            raise BadInput(f"The id {draft.key!r} belongs to a removed case. Choose another.")
        _record(suite, draft.key, draft, author)
    return apply_corrections(suite, Binding.of(version), author)


@transaction.atomic
def remove_case(
    suite: Suite, key: str, *, author: Any = None, seen: str | None = None
) -> SuiteVersion:
    version = _locked(suite)
    _as_seen(version, key, seen)
    _record(suite, key, None, author)
    return apply_corrections(suite, Binding.of(version), author)


@transaction.atomic
def discard_corrections(
    suite: Suite, keys: Collection[str] | None = None, *, author: Any = None
) -> SuiteVersion:
    """Take the cases with these ids, or else all, back to how the suite's file has them."""
    version = _locked(suite)
    chosen = suite.corrections.all()
    if keys is not None:
        # A correction that waits may have the id of another that applies.
        applying = standing(suite).filter(key__in=[*map(storable, keys)])
        idle = {*map(storable, keys)}.difference(applying.values_list("key", flat=True))
        chosen = chosen.filter(Q(pk__in=applying) | Q(key__in=idle))
        if unknown := set(keys).difference(chosen.values_list("key", flat=True)):
            raise BadInput(f"The suite {suite.name} has no correction to case {min(unknown)!r}.")
    if not chosen.delete()[0]:
        return version
    return apply_corrections(suite, Binding.of(version), author)


def check_queries(version: SuiteVersion, old: Draft | None, changes: Mapping[str, Any]) -> None:
    """Refuse changes to a case that would give it a new gold query which does not run.

    This waits for the sandbox, so call it before the transaction that stores them.
    """
    new = case_from({**(old.as_record() if old else {}), **changes}, sql=version.is_sql)
    if not (target := SqlTargets(version, file_stamp).of(new.database)):
        return
    if target.missing and not (old and old.database == new.database):
        raise BadInput(target.missing)
    known = accepted(old.expected) if old and old.database == new.database else []
    for query in accepted(new.expected):
        is_new = query.strip() not in map(str.strip, known)
        if is_new and (problem := problem_with_query(target, query)):
            raise BadInput(f"Nothing was saved, as “{shorten(query, 80)}” does not run: {problem}")


def case_as_seen(version: SuiteVersion, key: str, seen: str | None = None) -> Case:
    """The case of this id and `Draft.stamp`, from any version of the suite; else this version's."""
    namesakes = Case.objects.filter(version__head=version.head_id, key=storable(key))
    current = namesakes.filter(version=version)
    candidates = chain(current, namesakes.order_by("-version")) if seen else ()
    if case := next((c for c in candidates if draft_of(c).stamp == seen), None) or current.first():
        return case
    raise BadInput(f"The current version of {version.head} has no case with the id {key!r}.")


def draft_of(case: Case) -> Draft:
    return Draft(*(getattr(case, field) for field in DRAFT_FIELDS))


def _locked(suite: Suite) -> SuiteVersion:
    version = lock(suite)
    assert version
    suite.original = suite.original or version
    return version


def _as_seen(version: SuiteVersion, key: str, seen: str | None) -> Draft:
    case = draft_of(case_as_seen(version, key))
    if seen not in (None, case.stamp):
        raise CaseChanged(key)
    return case


def _record(suite: Suite, key: str, draft: Draft | None, author: Any) -> None:
    """Keep how the case now differs from the original of this id. No `draft` removes it."""
    assert suite.original
    case = suite.original.cases.filter(key=key).first()
    changes = draft and {
        field: getattr(draft, field)
        for field in DRAFT_FIELDS
        if field != "key" and (not case or getattr(case, field) != getattr(draft, field))
    }
    if changes or (case and not draft):
        values = {"case": case, "changes": changes, "author": author, "made": timezone.now()}
        if not standing(suite).filter(key=key).update(**values):
            suite.corrections.create(key=key, **values)
    else:
        standing(suite).filter(key=key).delete()
