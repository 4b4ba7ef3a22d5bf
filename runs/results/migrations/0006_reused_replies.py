from collections import Counter

import django.db.models.deletion
from django.db import migrations, models

BLOCK = 512
CACHED = '"cached":true'


def count_reused_replies(apps, schema_editor):
    """Earlier runs have the count only in their trails."""
    judgements, runs, blocks = (
        apps.get_model("results", name).objects for name in ("Judgement", "Run", "Block")
    )
    by_count, by_run, by_block = {}, Counter(), Counter()
    reusing = judgements.filter(trail__data__contains=CACHED)
    rows = reusing.values_list("pk", "result__run", "result__position", "trail__data")
    for pk, run, position, data in rows.iterator():
        count = data.count(CACHED)
        by_count.setdefault(count, []).append(pk)
        by_run[run] += count
        by_block[run, position // BLOCK] += count
    for count, ids in by_count.items():
        for start in range(0, len(ids), BLOCK):
            judgements.filter(pk__in=ids[start : start + BLOCK]).update(reused_replies=count)
    for run, count in by_run.items():
        add_to_tally(runs.filter(pk=run), count)
    for (run, number), count in by_block.items():
        add_to_tally(blocks.filter(run=run, number=number), count)


def mark_ad_hoc_solvers(apps, schema_editor):
    """Those that a run made for a model, and that nobody has edited."""
    solvers = apps.get_model("solvers", "Solver").objects
    tried = solvers.filter(current__number=1, current__runs__isnull=False)
    for pk, name, spec in list(tried.values_list("pk", "name", "current__spec")):
        if spec.get("model") == name:
            solvers.filter(pk=pk).update(ad_hoc=True)


def add_to_tally(rows, count):
    for tally in rows.values_list("tally", flat=True):
        rows.update(tally=tally | {"reused_replies": count})


class Migration(migrations.Migration):

    dependencies = [
        ('results', '0005_batches'),
        ('solvers', '0002_ad_hoc'),
    ]

    operations = [
        migrations.AddField(
            model_name='judgement',
            name='reused_replies',
            field=models.PositiveSmallIntegerField(help_text='Null if none', null=True),
        ),
        migrations.AlterField(
            model_name='run',
            name='solver_version',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='runs', to='solvers.solverversion'),
        ),
        migrations.RunPython(mark_ad_hoc_solvers, migrations.RunPython.noop),
        migrations.RunPython(count_reused_replies, migrations.RunPython.noop),
    ]
