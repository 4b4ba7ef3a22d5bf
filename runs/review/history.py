"""Reading what people said about a subject."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from django.db.models import Max

from judges.core.text import counted
from runs.review.models import Entry, Origin, Standing
from runs.suites import bulk


def of_subjects(subjects: Iterable[str]) -> list[Entry]:
    """Newest first."""
    return list(Entry.objects.filter(subject__in=bulk.among(subjects)).order_by("-pk"))


def standing(subjects: Iterable[str]) -> dict[str, Entry]:
    """The decision that stands on each of these subjects that has one."""
    found = Standing.objects.filter(subject__in=bulk.among(subjects)).select_related("entry")
    return {each.subject: each.entry for each in found}


def imported(subjects: Iterable[str]) -> defaultdict[str, dict[str, Entry]]:
    """For each subject, each author's latest label from a file, even if it was undone."""
    found: defaultdict[str, dict[str, Entry]] = defaultdict(dict)
    rows = Entry.objects.filter(subject__in=bulk.among(subjects), source=Origin.FILE)
    for label in rows.exclude(verdict="").order_by("pk"):
        found[label.subject][label.author_name] = label
    return found


def decisions_in(entries: Iterable[Entry]) -> str:
    """How many decisions these are, in words. One on a whole case can have an entry a judge."""
    by_judge = Counter((entry.token, entry.key, entry.judge) for entry in entries)
    count = len(
        {(token, key, n) for (token, key, _), trials in by_judge.items() for n in range(trials)}
    )
    return counted(count, "decision")


def latest() -> int:
    """The newest entry's id, which a form carries as `seen`. Read it before the verdicts."""
    return int(Entry.objects.aggregate(latest=Max("pk"))["latest"] or 0)
