"""Changing cases. Each change makes a new version; runs keep the one that they scored."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

from django.db import transaction

from judges.core.errors import BadInput
from judges.core.text import storable
from runs.suites.binding import Binding
from runs.suites.cases import Draft, case_from
from runs.suites.models import Suite, SuiteVersion
from runs.suites.staging import staged
from runs.suites.store import DRAFT_FIELDS, add_version, drafts_of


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
    old = find_case(version, key)
    if seen is not None and seen != old.stamp:
        raise BadInput(f"Someone changed case {key} while you were editing it. Open it again.")
    new = case_from({**old.as_record(), **changes, "id": key}, sql=version.is_sql)
    return _publish(version, (new if d.key == key else d for d in drafts_of(version)), author)


@transaction.atomic
def add_cases(
    suite: Suite, records: Iterable[Mapping[str, Any]], *, author: Any = None
) -> SuiteVersion:
    """Append cases. One with no id gets the next number that is free."""
    version = _locked(suite)
    taken = set(version.cases.values_list("key", flat=True))
    number = version.size
    added = []
    for record in records:
        while str(number := number + 1) in taken:
            pass
        draft = case_from(record, sql=version.is_sql, number=number)
        if draft.key in taken:
            raise BadInput(f"The suite already has a case with the id {draft.key!r}.")
        taken.add(draft.key)
        added.append(draft)
    return _publish(version, chain(drafts_of(version), added), author)


@transaction.atomic
def remove_case(suite: Suite, key: str, *, author: Any = None) -> SuiteVersion:
    version = _locked(suite)
    find_case(version, key)
    if version.size == 1:
        raise BadInput("A suite needs at least one case.")
    return _publish(version, (draft for draft in drafts_of(version) if draft.key != key), author)


def find_case(version: SuiteVersion, key: str) -> Draft:
    if row := version.cases.filter(key=storable(key)).values_list(*DRAFT_FIELDS).first():
        return Draft(*row)
    raise BadInput(f"The current version of {version.head} has no case with the id {key!r}.")


def _locked(suite: Suite) -> SuiteVersion:
    """The current version, which no other edit can replace before this one is stored."""
    version = Suite.objects.select_for_update().get(pk=suite.pk).current
    assert version
    return version


def _publish(version: SuiteVersion, drafts: Iterable[Draft], author: Any) -> SuiteVersion:
    with staged(drafts) as cases:
        return add_version(version.head, cases, Binding.of(version), author)
