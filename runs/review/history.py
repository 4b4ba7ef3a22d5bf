"""Reading what people said about a subject."""

from collections import defaultdict
from collections.abc import Iterable

from django.db.models import Max

from runs.review.models import Entry, Label, Standing
from runs.suites import bulk


def of_subjects(subjects: Iterable[str]) -> list[Entry]:
    """Newest first."""
    return list(Entry.objects.filter(subject__in=bulk.among(subjects)).order_by("-pk"))


def standing(subjects: Iterable[str]) -> dict[str, Entry]:
    """The decision that stands on each of these subjects that has one."""
    found = Standing.objects.filter(subject__in=bulk.among(subjects)).select_related("entry")
    return {each.subject: each.entry for each in found}


def labels(subjects: Iterable[str]) -> defaultdict[str, list[Entry]]:
    """The labels given blind on each of these subjects, oldest first, without undone ones."""
    found = defaultdict(list)
    rows = Label.objects.filter(subject__in=bulk.among(subjects)).select_related("entry")
    for label in rows.order_by("entry_id"):
        found[label.subject].append(label.entry)
    return found


def latest() -> int:
    """The newest entry's id, which a form carries as `seen`. Read it before the verdicts."""
    return int(Entry.objects.aggregate(latest=Max("pk"))["latest"] or 0)
