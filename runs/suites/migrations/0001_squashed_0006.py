import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

from judges.library.create_tables import CreateTables


class Migration(migrations.Migration):
    replaces = [
        ("suites", "0001_initial"),
        ("suites", "0002_corrections"),
        ("suites", "0003_earlier_corrections"),
        ("suites", "0004_output_details"),
        ("suites", "0005_correction_in_file"),
        ("suites", "0006_policy"),
    ]

    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        CreateTables(
            models=[
                migrations.CreateModel(
                    name="Database",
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
                        ("name", models.CharField(max_length=200, unique=True)),
                        ("location", models.TextField(blank=True)),
                        ("password", models.TextField(blank=True)),
                        ("files", models.JSONField(default=dict)),
                        ("main", models.TextField(blank=True)),
                        ("digest", models.CharField(db_index=True, max_length=32)),
                        ("created", models.DateTimeField(auto_now_add=True)),
                    ],
                    options={
                        "ordering": ["name"],
                    },
                ),
                migrations.CreateModel(
                    name="Chunk",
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
                        ("name", models.CharField(max_length=255)),
                        ("number", models.PositiveIntegerField()),
                        ("data", models.BinaryField()),
                    ],
                    options={
                        "constraints": [
                            models.UniqueConstraint(fields=("name", "number"), name="chunk_once")
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="Suite",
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
                        ("name", models.CharField(max_length=200, unique=True)),
                        ("archived", models.BooleanField(default=False)),
                        ("created", models.DateTimeField(auto_now_add=True)),
                        (
                            "current",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.SET_NULL,
                                related_name="+",
                                to="suites.suiteversion",
                            ),
                        ),
                        (
                            "original",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.SET_NULL,
                                related_name="+",
                                to="suites.suiteversion",
                            ),
                        ),
                        ("source", models.TextField(blank=True)),
                    ],
                ),
                migrations.CreateModel(
                    name="SuiteVersion",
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
                        ("number", models.PositiveIntegerField()),
                        ("digest", models.CharField(max_length=32)),
                        (
                            "author",
                            models.ForeignKey(
                                blank=True,
                                null=True,
                                on_delete=django.db.models.deletion.SET_NULL,
                                related_name="+",
                                to=settings.AUTH_USER_MODEL,
                            ),
                        ),
                        ("created", models.DateTimeField(auto_now_add=True)),
                        (
                            "head",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="versions",
                                to="suites.suite",
                            ),
                        ),
                        ("questions", models.CharField(blank=True, db_index=True, max_length=32)),
                        (
                            "database",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="+",
                                to="suites.database",
                            ),
                        ),
                        (
                            "schema",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="+",
                                to="suites.database",
                            ),
                        ),
                        ("is_sql", models.BooleanField(default=False)),
                        ("dialect", models.CharField(blank=True, max_length=40)),
                        ("size", models.PositiveIntegerField(default=0)),
                        ("has_outputs", models.BooleanField(default=False)),
                        ("metadata_fields", models.JSONField(default=list)),
                    ],
                    options={
                        "constraints": [
                            models.UniqueConstraint(
                                fields=("head", "number"), name="suiteversion_numbered_once"
                            )
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="Case",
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
                            "version",
                            models.ForeignKey(
                                db_index=False,
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="cases",
                                to="suites.suiteversion",
                            ),
                        ),
                        ("position", models.PositiveIntegerField()),
                        ("key", models.CharField(max_length=200)),
                        ("digest", models.CharField(max_length=32)),
                        ("database", models.CharField(blank=True, max_length=200)),
                        ("metadata", models.JSONField(default=dict)),
                        ("input", models.TextField()),
                        ("messages", models.JSONField(null=True)),
                        ("expected", models.JSONField(null=True)),
                        ("context", models.TextField(blank=True)),
                        ("output", models.TextField(null=True)),
                        ("output_details", models.JSONField(null=True)),
                    ],
                    options={
                        "indexes": [
                            models.Index(fields=["version", "position"], name="case_in_order")
                        ],
                        "constraints": [
                            models.UniqueConstraint(fields=("version", "key"), name="case_key_once")
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="Correction",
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
                            "suite",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="corrections",
                                to="suites.suite",
                            ),
                        ),
                        (
                            "case",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="+",
                                to="suites.case",
                            ),
                        ),
                        ("key", models.CharField(max_length=200)),
                        ("changes", models.JSONField(null=True)),
                        (
                            "in_file",
                            models.BooleanField(
                                db_default=False,
                                default=False,
                                help_text="An added case whose question the file has too",
                            ),
                        ),
                        (
                            "author",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.SET_NULL,
                                related_name="+",
                                to=settings.AUTH_USER_MODEL,
                            ),
                        ),
                        ("made", models.DateTimeField()),
                    ],
                ),
                migrations.CreateModel(
                    name="PolicyChoice",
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
                            "suite",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="policy_choices",
                                to="suites.suite",
                            ),
                        ),
                        ("flag", models.CharField(max_length=40)),
                        ("choice", models.CharField(max_length=10)),
                        (
                            "author",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.SET_NULL,
                                related_name="+",
                                to=settings.AUTH_USER_MODEL,
                            ),
                        ),
                        ("made", models.DateTimeField(auto_now_add=True)),
                    ],
                ),
            ],
        ),
    ]
