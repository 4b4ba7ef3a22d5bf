import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

from judges.library.create_tables import CreateTables


class Migration(migrations.Migration):
    replaces = [
        ("review", "0001_initial"),
        ("review", "0002_live_rows"),
        ("review", "0003_labels_and_opinions"),
        ("review", "0004_stored_labels"),
        ("review", "0005_tag_actions"),
        ("review", "0006_whole_cases"),
        ("review", "0007_earlier_whole_cases"),
    ]

    initial = True

    dependencies = [
        ("library", "0001_squashed_0005"),
        ("results", "0001_squashed_0021"),
        ("suites", "0001_squashed_0006"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        CreateTables(
            models=[
                migrations.CreateModel(
                    name="Entry",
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
                        ("subject", models.CharField(db_index=True, max_length=32)),
                        (
                            "action",
                            models.CharField(
                                choices=[
                                    ("decide", "Decide"),
                                    ("undo", "Undo"),
                                    ("note", "Note"),
                                    ("second", "Second"),
                                    ("retract", "Retract"),
                                    ("tag", "Tag"),
                                    ("untag", "Untag"),
                                ],
                                max_length=8,
                            ),
                        ),
                        (
                            "source",
                            models.CharField(
                                choices=[
                                    ("page", ""),
                                    ("bulk", "in bulk"),
                                    ("dispute", "settling a disagreement"),
                                    ("audit", "in a blind audit"),
                                    ("file", "from a file"),
                                    ("api", "through the API"),
                                ],
                                max_length=8,
                            ),
                        ),
                        ("before", models.CharField(max_length=12)),
                        ("before_score", models.FloatField(null=True)),
                        ("verdict", models.CharField(blank=True, max_length=12)),
                        ("score", models.FloatField(null=True)),
                        (
                            "previous",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="+",
                                to="review.entry",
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
                        ("author_name", models.CharField(blank=True, max_length=150)),
                        ("made", models.DateTimeField()),
                        ("token", models.CharField(db_index=True, max_length=32)),
                        ("sitting", models.CharField(blank=True, max_length=32)),
                        (
                            "run",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.SET_NULL,
                                related_name="+",
                                to="results.run",
                            ),
                        ),
                        ("run_name", models.CharField(max_length=200)),
                        ("key", models.CharField(max_length=200)),
                        ("judge", models.CharField(max_length=200)),
                        ("reason", models.TextField(blank=True)),
                    ],
                ),
                migrations.CreateModel(
                    name="Standing",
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
                        ("subject", models.CharField(max_length=32, unique=True)),
                        (
                            "entry",
                            models.OneToOneField(
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="standing",
                                to="review.entry",
                            ),
                        ),
                    ],
                ),
                migrations.CreateModel(
                    name="Label",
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
                        ("subject", models.CharField(db_index=True, max_length=32)),
                        (
                            "entry",
                            models.OneToOneField(
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="+",
                                to="review.entry",
                            ),
                        ),
                    ],
                ),
                migrations.CreateModel(
                    name="CaseVerdict",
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
                            "entry",
                            models.OneToOneField(
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="whole_case",
                                to="review.entry",
                            ),
                        ),
                        ("key", models.CharField(db_index=True, max_length=32)),
                        ("case", models.CharField(db_index=True, max_length=32)),
                        ("database", models.TextField(blank=True)),
                        ("judge", models.CharField(max_length=200)),
                        ("answer", models.BigIntegerField()),
                        ("random", models.BooleanField(db_default=False)),
                    ],
                ),
                migrations.CreateModel(
                    name="Implication",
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
                        ("subject", models.CharField(db_index=True, max_length=32)),
                        ("judge", models.CharField(db_default="", max_length=200)),
                        (
                            "entry",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="+",
                                to="review.entry",
                            ),
                        ),
                    ],
                    options={
                        "indexes": [
                            models.Index(
                                fields=["judge", "entry", "subject"], name="implied_for_judge"
                            )
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="Drafting",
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
                                related_name="+",
                                to="suites.suite",
                            ),
                        ),
                        (
                            "previous",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="+",
                                to="review.drafting",
                            ),
                        ),
                        ("grader", models.CharField(max_length=1000)),
                        ("questions", models.JSONField(default=list)),
                        ("criteria", models.TextField(blank=True)),
                        ("steps", models.JSONField(default=list)),
                        ("show", models.JSONField(default=list)),
                        ("tried", models.JSONField(null=True)),
                        ("cost", models.FloatField(null=True)),
                        (
                            "published",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.SET_NULL,
                                related_name="+",
                                to="library.judgeversion",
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
                        ("created", models.DateTimeField(auto_now_add=True)),
                    ],
                ),
                migrations.CreateModel(
                    name="Opinion",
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
                            "first",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="opinions",
                                to="review.entry",
                            ),
                        ),
                        (
                            "second",
                            models.OneToOneField(
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="+",
                                to="review.entry",
                            ),
                        ),
                        ("agreed", models.BooleanField()),
                        (
                            "replaced_by",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="+",
                                to="review.entry",
                            ),
                        ),
                        (
                            "settled_by",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="+",
                                to="review.entry",
                            ),
                        ),
                    ],
                ),
                migrations.CreateModel(
                    name="KeptVerdict",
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
                        ("subject", models.CharField(db_index=True, max_length=32)),
                        (
                            "version",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="+",
                                to="library.judgeversion",
                            ),
                        ),
                        ("judge", models.CharField(max_length=200)),
                        ("grader", models.CharField(blank=True, max_length=1000)),
                        ("scripted_grader", models.BooleanField()),
                        ("step", models.CharField(blank=True, max_length=200)),
                        ("machine_verdict", models.CharField(max_length=12)),
                        ("machine_basis", models.CharField(blank=True, max_length=8)),
                        ("machine_score", models.FloatField(null=True)),
                        ("random", models.BooleanField()),
                        ("explanation", models.TextField()),
                        ("input", models.TextField()),
                        ("output", models.TextField()),
                    ],
                ),
                migrations.CreateModel(
                    name="Reservation",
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
                        ("subject", models.CharField(max_length=32, unique=True)),
                        (
                            "holder",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="+",
                                to=settings.AUTH_USER_MODEL,
                            ),
                        ),
                        ("sitting", models.CharField(max_length=32)),
                        ("result", models.BigIntegerField()),
                        ("expires", models.DateTimeField()),
                    ],
                ),
                migrations.CreateModel(
                    name="Audit",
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
                                related_name="audits",
                                to="results.run",
                            ),
                        ),
                        ("seed", models.BigIntegerField()),
                        ("results", models.JSONField()),
                        (
                            "author",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.SET_NULL,
                                related_name="+",
                                to=settings.AUTH_USER_MODEL,
                            ),
                        ),
                        ("created", models.DateTimeField(auto_now_add=True)),
                    ],
                ),
            ],
        ),
    ]
