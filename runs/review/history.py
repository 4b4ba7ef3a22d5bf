"""Reading what people said about a subject."""

from collections.abc import Iterable

from django.db.models import Max

from runs.review.models import Entry, Standing
from runs.suites import bulk


def of_subjects(subjects: Iterable[str]) -> list[Entry]:
    """Newest first."""
    return list(Entry.objects.filter(subject__in=bulk.among(subjects)).order_by("-pk"))


def standing(subjects: Iterable[str]) -> dict[str, Entry]:
    """The decision that stands on each of these subjects that has one."""
    found = Standing.objects.filter(subject__in=bulk.among(subjects)).select_related("entry")
    return {each.subject: each.entry for each in found}


def latest() -> int:
    """A mark of the present. A form made now carries it as `seen`; read it before the verdicts."""
    return int(Entry.objects.aggregate(latest=Max("pk"))["latest"] or 0)
