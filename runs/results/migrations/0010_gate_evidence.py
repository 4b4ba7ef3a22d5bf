from typing import Any

from django.db import migrations, models


def find_first_runs(apps: Any, schema_editor: Any) -> None:
    runs = apps.get_model("results", "Run").objects
    first: dict[int, int] = {}
    copies = runs.exclude(rescored_from=None).order_by("pk").values_list("pk", "rescored_from")
    for pk, source in list(copies):
        first[pk] = first.get(source, source)
        runs.filter(pk=pk).update(outputs_of=first[pk])


class Migration(migrations.Migration):
    dependencies = [
        ("results", "0009_decided_errors"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="database_fingerprints",
            field=models.JSONField(
                db_default={},
                default=dict,
                help_text="By the name that cases give, as when it started",
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="grader_fingerprints",
            field=models.JSONField(
                db_default={},
                default=dict,
                help_text="By name, a hash of the script or the model behind it",
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="named_baseline",
            field=models.BigIntegerField(
                help_text="The number of the run that its baseline's name was settled to mean",
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="only_answered",
            field=models.BooleanField(
                db_default=False,
                default=False,
                help_text="Closed without the cases that got no output",
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="outputs_of",
            field=models.BigIntegerField(
                help_text="If it was re-scored: the number of the first run with its outputs",
                null=True,
            ),
        ),
        migrations.RunPython(find_first_runs, migrations.RunPython.noop),
    ]
