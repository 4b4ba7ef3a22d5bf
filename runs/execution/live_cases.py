"""The suite version of an open run whose outputs bring their own cases.

Such a version belongs to one run and only ever grows, so no other run's cases change. On a suite
of fixed cases, the run moves to a copy when the first new case arrives, and the suite's current
version stays as it was. A suite of traffic has none: each open run starts its next version.
"""

from collections.abc import Sequence
from typing import Any

from django.db.models import F, Max, OuterRef, Subquery

from judges.core.errors import BadInput
from judges.core.text import storable
from runs.results.models import Run
from runs.suites import bulk, limits
from runs.suites.binding import Binding
from runs.suites.cases import Draft
from runs.suites.models import Suite, SuiteVersion
from runs.suites.staging import staged
from runs.suites.store import drafts_of, rebind

# In place of a hash of its content, which changes, a version has this and its run's number.
_GROWING = "live "


def starting_version(name: str, binding: Binding, author: Any) -> SuiteVersion:
    """Where an open run on the suite of this name starts. Pass the run to `adopt`."""
    name = storable(name).strip()
    if not 0 < len(name) <= limits.NAME_CHARACTERS:
        raise BadInput(
            f"An open run needs a suite's name, of {limits.NAME_CHARACTERS} characters at most."
        )
    suite, _ = Suite.objects.select_for_update().get_or_create(name=name)
    suite.refuse_if_archived()
    if suite.current and not suite.current.digest.startswith(_GROWING):
        return rebind(suite.current, binding, author)
    if suite.current:
        binding = binding.over(Binding.of(suite.current))
    suite.current, suite.original = _empty_version(suite, binding, author), None
    suite.save()
    return suite.current


def adopt(run: Run) -> None:
    """If the run's version was made for it, let it grow that version."""
    if run.suite_version.digest == _GROWING:
        run.suite_version.digest = _mark(run)
        run.suite_version.save(update_fields=["digest"])


def add(run: Run, drafts: Sequence[Draft]) -> None:
    """Give the run's version these new cases. The caller holds the run's lock."""
    if run.suite_version.digest != _mark(run):
        _move_to_a_copy(run)
    version = run.suite_version
    with staged(drafts) as cases:
        cases.insert(version)
    added = version.cases.filter(key__in=bulk.among(draft.key for draft in drafts))
    added.update(position=F("position") + version.size)
    version.size += cases.size
    fields = dict.fromkeys(version.metadata_fields) | cases.metadata_fields
    version.metadata_fields = list(fields)[: limits.COLUMNS]
    version.save(update_fields=["size", "metadata_fields"])


def _mark(run: Run) -> str:
    return f"{_GROWING}{run.pk}"


def _empty_version(suite: Suite, binding: Binding, author: Any) -> SuiteVersion:
    return suite.versions.create(
        number=(suite.versions.aggregate(last=Max("number"))["last"] or 0) + 1,
        digest=_GROWING,
        author=author,
        database=binding.database,
        schema=binding.schema,
        dialect=binding.dialect,
        is_sql=binding.is_sql,
    )


def _move_to_a_copy(run: Run) -> None:
    old = run.suite_version
    suite = Suite.objects.select_for_update().get(pk=old.head_id)
    copy = _empty_version(suite, Binding.of(old), run.author)
    with staged(drafts_of(old)) as cases:
        cases.insert(copy)
    copy.digest, copy.size, copy.metadata_fields = _mark(run), old.size, old.metadata_fields
    copy.has_outputs = old.has_outputs
    copy.save()
    run.results.update(case=Subquery(copy.cases.filter(key=OuterRef("key")).values("pk")))
    run.suite_version = copy
    run.save(update_fields=["suite_version"])
