import django.db.models.deletion
from django.db import migrations, models

from judges.library.create_tables import CreateTables


class Migration(migrations.Migration):
    replaces = [
        ("execution", "0001_initial"),
        ("execution", "0002_leases"),
        ("execution", "0003_batches"),
        ("execution", "0004_warehouses"),
        ("execution", "0005_traces"),
    ]

    initial = True

    dependencies = [
        ("results", "0001_squashed_0021"),
    ]

    operations = [
        CreateTables(
            models=[
                migrations.CreateModel(
                    name="Worker",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True,
                                primary_key=True,
                                serialize=False,
                                verbose_name="ID",
                            ),
                        ),
                        ("host", models.CharField(max_length=300)),
                        ("pid", models.PositiveIntegerField()),
                        (
                            "born",
                            models.FloatField(
                                help_text="When the process began; ids of processes are reused"
                            ),
                        ),
                        ("private", models.BooleanField(default=False)),
                        ("started", models.DateTimeField(auto_now_add=True)),
                        ("seen", models.DateTimeField()),
                        ("release", models.CharField(max_length=40)),
                        (
                            "missing_keys",
                            models.JSONField(
                                default=list, help_text="Endpoints' variables that it lacks"
                            ),
                        ),
                        (
                            "unable_runs",
                            models.JSONField(
                                default=list, help_text="They need other provider settings"
                            ),
                        ),
                        (
                            "warehouses",
                            models.JSONField(
                                db_default={},
                                default=dict,
                                help_text="By kind, whether it has the driver and credentials",
                            ),
                        ),
                        (
                            "broker_trouble",
                            models.TextField(default="", help_text="Why it cannot use the broker"),
                        ),
                    ],
                ),
                migrations.CreateModel(
                    name="Lease",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True,
                                primary_key=True,
                                serialize=False,
                                verbose_name="ID",
                            ),
                        ),
                        (
                            "run",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="+",
                                to="results.run",
                            ),
                        ),
                        ("worker", models.BigIntegerField()),
                        ("results", models.JSONField()),
                    ],
                ),
                migrations.CreateModel(
                    name="Share",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True,
                                primary_key=True,
                                serialize=False,
                                verbose_name="ID",
                            ),
                        ),
                        ("pool", models.CharField(max_length=250)),
                        (
                            "worker",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="+",
                                to="execution.worker",
                            ),
                        ),
                        ("slots", models.PositiveIntegerField()),
                    ],
                    options={
                        "constraints": [
                            models.UniqueConstraint(fields=("pool", "worker"), name="share_once")
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="Pace",
                    fields=[
                        (
                            "endpoint",
                            models.CharField(max_length=200, primary_key=True, serialize=False),
                        ),
                        ("next_call", models.FloatField(default=0.0)),
                    ],
                ),
                migrations.CreateModel(
                    name="Reply",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True,
                                primary_key=True,
                                serialize=False,
                                verbose_name="ID",
                            ),
                        ),
                        ("key", models.CharField(max_length=64)),
                        (
                            "run",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="+",
                                to="results.run",
                            ),
                        ),
                        ("data", models.TextField()),
                    ],
                    options={
                        "indexes": [models.Index(fields=["key"], name="reply_key")],
                    },
                ),
                migrations.CreateModel(
                    name="Job",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True,
                                primary_key=True,
                                serialize=False,
                                verbose_name="ID",
                            ),
                        ),
                        ("kind", models.CharField(max_length=20)),
                        ("request", models.JSONField()),
                        ("response", models.JSONField(null=True)),
                        ("error", models.TextField(blank=True)),
                        (
                            "worker",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.SET_NULL,
                                related_name="+",
                                to="execution.worker",
                            ),
                        ),
                        ("created", models.DateTimeField(auto_now_add=True)),
                    ],
                ),
                migrations.CreateModel(
                    name="Trace",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True,
                                primary_key=True,
                                serialize=False,
                                verbose_name="ID",
                            ),
                        ),
                        (
                            "run",
                            models.ForeignKey(
                                db_index=False,
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="+",
                                to="results.run",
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
                            models.BigIntegerField(
                                default=0, help_text="Characters in all of its spans"
                            ),
                        ),
                        ("seen", models.JSONField(default=list)),
                    ],
                    options={
                        "indexes": [
                            models.Index(
                                condition=models.Q(("due__isnull", False)),
                                fields=["due"],
                                name="trace_due",
                            )
                        ],
                        "constraints": [
                            models.UniqueConstraint(fields=("run", "key"), name="trace_once")
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="Span",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True,
                                primary_key=True,
                                serialize=False,
                                verbose_name="ID",
                            ),
                        ),
                        (
                            "run",
                            models.ForeignKey(
                                db_index=False,
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="+",
                                to="results.run",
                            ),
                        ),
                        ("trace", models.CharField(max_length=200)),
                        ("key", models.CharField(max_length=200)),
                        ("step", models.TextField()),
                    ],
                    options={
                        "constraints": [
                            models.UniqueConstraint(
                                fields=("run", "trace", "key"), name="span_once"
                            )
                        ],
                    },
                ),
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
            ],
        ),
    ]
