"""Verdicts on a live database get the rows that they were reached on as part of their subject.

All the verdicts that share a history keep sharing it, under the rows of the run where it was last
decided. So no stored verdict changes, and a later run gets the decision if its rows are those.
"""

import hashlib
from typing import Any

import orjson
from django.db import migrations


def digest(*parts: object) -> str:
    content = orjson.dumps(parts, option=orjson.OPT_SORT_KEYS)
    return hashlib.blake2b(content, digest_size=16).hexdigest()


def on_rows(subject: str, outcome: dict[str, Any]) -> str:
    """A copy of `runs.results.subjects.on_rows`, so that a change there does not change this."""
    evidence = (step.get("evidence", {}) for step in outcome.get("trail") or [outcome])
    if not (grids := next((each["rows"] for each in evidence if "rows" in each), None)):
        return subject
    whole = {name for name, grid in grids.items() if grid["count"] == len(grid["rows"])}
    names = {"expected", "actual"} & grids.keys()
    unordered = {
        name: sorted(map(digest, grids[name]["rows"])) if name in whole else grids[name]["count"]
        for name in (names if names <= whole else grids)
    }
    return digest(subject, unordered)


def add_rows(apps: Any, editor: Any) -> None:
    judgement, entry = apps.get_model("results.Judgement"), apps.get_model("review.Entry")
    live = judgement.objects.filter(judge__run__suite_version__database__location__contains="://")
    about_live = entry.objects.filter(subject__in=live.values("subject"))
    decided_in = dict(
        about_live.filter(action="decide").order_by("pk").values_list("subject", "run")
    )
    shared = set(about_live.values_list("subject", flat=True))
    own: dict[int, tuple[str, str]] = {}
    renamed: dict[str, str] = {}
    rows = live.order_by("pk").values_list("pk", "subject", "judge__run", "trail__data")
    for pk, subject, run, data in rows.iterator():
        own[pk] = subject, on_rows(subject, orjson.loads(data))
        if subject in shared and (subject not in renamed or run == decided_in.get(subject)):
            renamed[subject] = own[pk][1]
    changed = [judgement(pk=pk, subject=renamed.get(old, new)) for pk, (old, new) in own.items()]
    judgement.objects.bulk_update(changed, ["subject"], batch_size=500)
    for name in ("results.Decision", "review.Entry", "review.Standing"):
        for old, new in renamed.items():
            apps.get_model(name).objects.filter(subject=old).update(subject=new)


class Migration(migrations.Migration):
    dependencies = [("review", "0001_initial"), ("results", "0003_rare_filters")]
    operations = [migrations.RunPython(add_rows, migrations.RunPython.noop)]
