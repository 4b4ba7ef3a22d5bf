"""Mark the stored decisions that were about a whole case, so that they measure any judge."""

from collections import defaultdict
from typing import Any

from django.db import migrations
from django.db.models import OuterRef, Subquery, Value
from django.db.models.functions import Coalesce


def name_judges(apps: Any, editor: Any) -> None:
    stored, kept = (
        Subquery(apps.get_model(model).objects.filter(subject=OuterRef("subject")).values(name)[:1])
        for model, name in (("results.Judgement", "judge__name"), ("review.KeptVerdict", "judge"))
    )
    apps.get_model("review.Implication").objects.update(judge=Coalesce(stored, kept, Value("")))


def mark_whole_cases(apps: Any, editor: Any) -> None:
    """One was if it implied other judges' verdicts, or was given to every required judge.

    Of those that were given together, the first stands for the case.
    """
    decisions = apps.get_model("review.Entry").objects.filter(
        action="decide", verdict__in=["pass", "fail"]
    )
    names = ("pk", "subject", "run", "key", "token", "verdict", "judge")
    if not (entries := list(decisions.order_by("pk").values_list(*names, named=True))):
        return
    from runs.review import whole_cases

    implying = set(apps.get_model("review.Implication").objects.values_list("entry", flat=True))
    together, required, places = defaultdict(list), defaultdict(set), defaultdict(list)
    for entry in entries:
        together[entry.token, entry.key, entry.verdict].append(entry.judge)
    uses = apps.get_model("results.RunJudge").objects.filter(required=True)
    for run, name in uses.values_list("run", "name"):
        required[run].add(name)
    verdicts = apps.get_model("results.Judgement").objects.filter(
        subject__in=decisions.values("subject")
    )
    for subject, *place in verdicts.values_list("subject", "result__run", "result"):
        places[subject].append(place)
    whole = defaultdict(list)
    for entry in entries:
        if places[entry.subject]:
            _, run, result = min((run != entry.run, run, pk) for run, pk in places[entry.subject])
            decided = together[entry.token, entry.key, entry.verdict]
            first = next((judge for judge in decided if judge in required[run]), None)
            if entry.pk in implying or (entry.judge == first and required[run] <= {*decided}):
                whole[result, entry.subject].append(entry.pk)
    whole_cases.add(whole)


class Migration(migrations.Migration):
    dependencies = [("review", "0006_whole_cases"), ("results", "0018_unlabelled")]
    operations = [
        migrations.RunPython(step, migrations.RunPython.noop)
        for step in (name_judges, mark_whole_cases)
    ]
