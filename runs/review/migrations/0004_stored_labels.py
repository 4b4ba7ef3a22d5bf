"""Fill the tables of labels and implications from the history, and close past disagreements."""

from collections import defaultdict
from typing import Any

from django.db import migrations
from django.db.models import F


def add_labels(apps: Any, editor: Any) -> None:
    """A label counted if it was the standing decision, or one that this had replaced."""
    entry, label = apps.get_model("review.Entry"), apps.get_model("review.Label")
    rows = entry.objects.filter(action="decide").values_list("pk", "subject", "source", "previous")
    decisions = {row[0]: row[1:] for row in rows}
    labels = []
    for pk in apps.get_model("review.Standing").objects.values_list("entry", flat=True):
        while pk:
            subject, source, previous = decisions[pk]
            if source in ("audit", "file"):
                labels.append(label(subject=subject, entry_id=pk))
            pk = previous
    label.objects.bulk_create(labels, batch_size=500)


def add_implications(apps: Any, editor: Any) -> None:
    """A blind fail overrode one required judge, and left no record on the others.

    An audit's was always about the whole case. A file's was if the file labelled the others too.
    """
    entry, implication = apps.get_model("review.Entry"), apps.get_model("review.Implication")
    required = apps.get_model("results.Judgement").objects.filter(judge__required=True)
    labels = entry.objects.filter(action="decide", source__in=["audit", "file"])
    labelled_together = set(labels.values_list("token", "judge"))
    fails = labels.filter(verdict="fail", standing__isnull=False)
    by_subject = {each.subject: each for each in fails}
    cases = defaultdict(list)
    failed = required.filter(subject__in=fails.values("subject")).values("result")
    rows = required.filter(result__in=failed).values_list(
        "result", "judge__run", "judge__name", "subject"
    )
    for result, *verdict in rows:
        cases[result].append(verdict)
    implied = {
        (other, fail.pk)
        for verdicts in cases.values()
        for run, _, subject in verdicts
        if (fail := by_subject.get(subject)) and fail.run_id == run
        for _, judge, other in verdicts
        if other != subject and (fail.source == "audit" or (fail.token, judge) in labelled_together)
    }
    implication.objects.bulk_create(
        (implication(subject=subject, entry_id=pk) for subject, pk in implied), batch_size=500
    )


def close_disagreements(apps: Any, editor: Any) -> None:
    """Any later decision or undoing used to settle one."""
    opinions = apps.get_model("review.Opinion").objects
    opinions.filter(agreed=False, first__standing=None).update(settled_by=F("second"))


class Migration(migrations.Migration):
    dependencies = [("review", "0003_labels_and_opinions")]
    operations = [
        migrations.RunPython(step, migrations.RunPython.noop)
        for step in (add_labels, add_implications, close_disagreements)
    ]
