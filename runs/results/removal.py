"""Deleting a run's rows, a stretch at a time, so that other writers are not kept waiting."""

from collections.abc import Iterable

from django.db import connection
from django.db.models import Exists, OuterRef

from runs.results.models import Allowance, Answer, Judgement, OutputPair, Result, Run, Trail
from runs.results.writing import writing
from runs.suites import bulk

PAGES_AT_ONCE = 5000
CHECKPOINT_MS = 500


def remove(run: Run) -> None:
    """Delete a run, but for the answers and trails that another run shares."""
    while _remove_some(run):
        pass
    with writing():
        Run.with_preferences.filter(pk=run.pk).delete()
        Allowance.objects.filter(pk=run.allowance_id, runs=None).delete()
    shrink_file()


def drop_unused_trails(trails: Iterable[int]) -> None:
    used = Exists(Judgement.objects.filter(trail=OuterRef("pk")))
    Trail.objects.filter(~used, pk__in=bulk.among(trails)).delete()


@writing()
def _remove_some(run: Run) -> bool:
    rows = dict(run.results.values_list("pk", "answer")[: bulk.BATCH])
    judgements = Judgement.objects.filter(result__in=rows)
    trails = list(judgements.values_list("trail", flat=True))
    judgements.delete()
    OutputPair.objects.filter(result__in=rows).delete()
    Result.objects.filter(pk__in=rows).delete()
    drop_unused_trails(trails)
    used = Exists(Result.objects.filter(answer=OuterRef("pk")))
    Answer.objects.filter(~used, pk__in=list(filter(None, rows.values()))).delete()
    return bool(rows)


def shrink_file() -> None:
    """Give SQLite's free pages back to the disk. PostgreSQL's autovacuum reuses its own."""
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        return
    with connection.cursor() as cursor:
        free = cursor.execute("PRAGMA freelist_count").fetchone()[0]
        for _ in range(0, free, PAGES_AT_ONCE):
            cursor.executescript(f"PRAGMA incremental_vacuum({PAGES_AT_ONCE})")
        # Emptying the log holds up writers while it waits for readers, so it waits only briefly.
        patience = cursor.execute("PRAGMA busy_timeout").fetchone()[0]
        cursor.execute(f"PRAGMA busy_timeout={CHECKPOINT_MS}")
        try:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            cursor.execute(f"PRAGMA busy_timeout={patience}")
