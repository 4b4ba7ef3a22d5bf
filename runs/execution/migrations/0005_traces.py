import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("execution", "0004_warehouses"),
        ("results", "0020_preferences"),
    ]

    operations = [
        migrations.CreateModel(
            name="TraceCounts",
            fields=[
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="trace_counts",
                        serialize=False,
                        to="results.run",
                    ),
                ),
                ("waiting", models.PositiveIntegerField(default=0)),
                ("taken", models.PositiveIntegerField(default=0)),
                ("no_question", models.PositiveIntegerField(default=0)),
                ("refused", models.PositiveIntegerField(default=0)),
                ("late_spans", models.PositiveIntegerField(default=0)),
                ("last_refusal", models.TextField(default="")),
            ],
        ),
        migrations.CreateModel(
            name="Span",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("trace", models.CharField(max_length=200)),
                ("key", models.CharField(max_length=200)),
                ("step", models.TextField()),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="results.run",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("run", "trace", "key"), name="span_once")
                ],
            },
        ),
        migrations.CreateModel(
            name="Trace",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=200)),
                (
                    "due",
                    models.DateTimeField(
                        help_text="When to look at it, unless more spans come", null=True
                    ),
                ),
                (
                    "is_overdue",
                    models.BooleanField(
                        default=False, help_text="It was incomplete at the last look"
                    ),
                ),
                (
                    "size",
                    models.BigIntegerField(default=0, help_text="Characters in all of its spans"),
                ),
                ("seen", models.JSONField(default=list)),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="results.run",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("due__isnull", False)), fields=["due"], name="trace_due"
                    )
                ],
                "constraints": [models.UniqueConstraint(fields=("run", "key"), name="trace_once")],
            },
        ),
    ]
