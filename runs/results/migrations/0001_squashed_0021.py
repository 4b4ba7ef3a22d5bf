import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

from judges.library.create_tables import CreateTables


class Migration(migrations.Migration):
    replaces = [
        ("results", "0001_initial"),
        ("results", "0002_leases"),
        ("results", "0003_rare_filters"),
        ("results", "0004_unmet_gates"),
        ("results", "0005_batches"),
        ("results", "0006_reused_replies"),
        ("results", "0007_retrying"),
        ("results", "0008_output_details"),
        ("results", "0009_decided_errors"),
        ("results", "0010_gate_evidence"),
        ("results", "0011_causes_and_tags"),
        ("results", "0012_policy"),
        ("results", "0013_narrow_filter_indexes"),
        ("results", "0014_warehouses"),
        ("results", "0015_tryouts"),
        ("results", "0016_prompts"),
        ("results", "0017_solvers_prompts"),
        ("results", "0018_unlabelled"),
        ("results", "0019_archived"),
        ("results", "0020_preferences"),
        ("results", "0021_answer_tokens"),
    ]

    initial = True

    dependencies = [
        ("library", "0001_squashed_0005"),
        ("solvers", "0001_squashed_0003"),
        ("suites", "0001_squashed_0006"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        CreateTables(
            models=[
                migrations.CreateModel(
                    name="Allowance",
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
                        ("concurrency", models.PositiveIntegerField(default=16)),
                        ("budget", models.FloatField(null=True)),
                    ],
                ),
                migrations.CreateModel(
                    name="Run",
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
                        ("name", models.CharField(max_length=200)),
                        (
                            "suite_version",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="runs",
                                to="suites.suiteversion",
                            ),
                        ),
                        (
                            "solver_version",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="runs",
                                to="solvers.solverversion",
                            ),
                        ),
                        (
                            "prompt",
                            models.JSONField(
                                help_text="If a model is its solver: the prompt, in full", null=True
                            ),
                        ),
                        (
                            "prompt_version",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="runs",
                                to="solvers.promptversion",
                            ),
                        ),
                        (
                            "parameters",
                            models.JSONField(
                                db_default={},
                                default=dict,
                                help_text="Its solver's, its prompt's and its own, merged",
                            ),
                        ),
                        ("grader_parameters", models.JSONField(db_default={}, default=dict)),
                        (
                            "endpoint_parameters",
                            models.JSONField(
                                db_default={},
                                default=dict,
                                help_text="By name, those of the endpoints that it calls",
                            ),
                        ),
                        (
                            "source",
                            models.CharField(
                                blank=True, help_text="Where outputs came from", max_length=200
                            ),
                        ),
                        (
                            "rescored_from",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.SET_NULL,
                                related_name="+",
                                to="results.run",
                            ),
                        ),
                        (
                            "outputs_of",
                            models.BigIntegerField(
                                help_text="If it was re-scored: the number of the first run with its outputs",
                                null=True,
                            ),
                        ),
                        (
                            "tryout_of",
                            models.BigIntegerField(
                                help_text="If it is a tryout: the number of the run whose cases it takes",
                                null=True,
                            ),
                        ),
                        ("is_preference", models.BooleanField(db_default=False, default=False)),
                        ("grader", models.CharField(blank=True, max_length=1000)),
                        ("tags", models.JSONField(default=dict)),
                        ("trials", models.PositiveSmallIntegerField(default=1)),
                        ("use_cache", models.BooleanField(default=True)),
                        (
                            "allowance",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="runs",
                                to="results.allowance",
                            ),
                        ),
                        ("scripted_outputs", models.BooleanField(default=False)),
                        ("scripted_grader", models.BooleanField(default=False)),
                        (
                            "baseline",
                            models.BooleanField(
                                default=False, help_text="Pinned as its suite's baseline"
                            ),
                        ),
                        ("archived", models.BooleanField(db_default=False, default=False)),
                        (
                            "unmet_gates",
                            models.JSONField(
                                db_default=[],
                                default=list,
                                help_text="Gates that it was set and has not passed",
                            ),
                        ),
                        (
                            "named_baseline",
                            models.BigIntegerField(
                                help_text="The number of the run that its baseline's name was settled to mean",
                                null=True,
                            ),
                        ),
                        (
                            "database_fingerprints",
                            models.JSONField(
                                db_default={},
                                default=dict,
                                help_text="By the name that cases give, as when it started",
                            ),
                        ),
                        (
                            "grader_fingerprints",
                            models.JSONField(
                                db_default={},
                                default=dict,
                                help_text="By name, a hash of the script or the model behind it",
                            ),
                        ),
                        (
                            "policy",
                            models.JSONField(
                                db_default={},
                                default=dict,
                                help_text="By lenient flag, `accept` or `reject`",
                            ),
                        ),
                        (
                            "settling_from",
                            models.PositiveIntegerField(
                                help_text="While a new policy is being applied: the first position still to do",
                                null=True,
                            ),
                        ),
                        (
                            "author",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.SET_NULL,
                                to=settings.AUTH_USER_MODEL,
                            ),
                        ),
                        ("created", models.DateTimeField(auto_now_add=True)),
                        (
                            "state",
                            models.CharField(
                                choices=[
                                    ("running", "Running"),
                                    ("paused", "Paused"),
                                    ("cancelled", "Cancelled"),
                                    ("done", "Done"),
                                ],
                                db_index=True,
                                default="running",
                                max_length=10,
                            ),
                        ),
                        ("reason", models.TextField(blank=True, help_text="Why it is paused")),
                        ("open", models.BooleanField(default=False)),
                        (
                            "only_answered",
                            models.BooleanField(
                                db_default=False,
                                default=False,
                                help_text="Closed without the cases that got no output",
                            ),
                        ),
                        (
                            "reserved_for",
                            models.BigIntegerField(
                                help_text="The only worker that may score it", null=True
                            ),
                        ),
                        (
                            "provider_settings",
                            models.JSONField(
                                db_default={},
                                default=dict,
                                help_text="By model, hashes of the provider's variables that a worker must have too",
                            ),
                        ),
                        (
                            "batch_size",
                            models.PositiveIntegerField(
                                db_default=32,
                                default=32,
                                help_text="How many results one task scores",
                            ),
                        ),
                        (
                            "retrying",
                            models.JSONField(
                                help_text="While a stopped run redoes only its errors: those `results`, and the `state` and `reason` to go back to",
                                null=True,
                            ),
                        ),
                        ("finished", models.DateTimeField(null=True)),
                        ("total", models.PositiveIntegerField(default=0)),
                        (
                            "unanswered",
                            models.PositiveIntegerField(
                                db_default=0,
                                default=0,
                                help_text="Results that its solver has yet to answer",
                            ),
                        ),
                        ("in_order", models.BooleanField(db_default=True, default=True)),
                        ("tally", models.JSONField(default=dict)),
                        ("revision", models.PositiveIntegerField(default=0)),
                        ("calls", models.PositiveIntegerField(default=0)),
                        ("unpriced", models.PositiveIntegerField(default=0)),
                        ("spent", models.FloatField(default=0.0)),
                        ("warehouse_queries", models.PositiveIntegerField(db_default=0, default=0)),
                        ("scanned_bytes", models.PositiveBigIntegerField(db_default=0, default=0)),
                        (
                            "unmeasured_queries",
                            models.PositiveIntegerField(db_default=0, default=0),
                        ),
                    ],
                ),
                migrations.CreateModel(
                    name="RunJudge",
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
                                related_name="judges",
                                to="results.run",
                            ),
                        ),
                        (
                            "version",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="uses",
                                to="library.judgeversion",
                            ),
                        ),
                        ("name", models.CharField(max_length=200)),
                        ("required", models.BooleanField(default=True)),
                        ("spec", models.JSONField()),
                        ("digest", models.CharField(max_length=32)),
                    ],
                    options={
                        "ordering": ["pk"],
                        "constraints": [
                            models.UniqueConstraint(fields=("run", "name"), name="run_judge_once")
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="Block",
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
                        ("number", models.PositiveIntegerField()),
                        ("tally", models.JSONField()),
                        ("verdicts", models.TextField(db_default="")),
                        ("machine_verdicts", models.TextField(db_default="")),
                        ("scores", models.TextField(db_default="{}")),
                        ("patterns", models.TextField(null=True)),
                    ],
                    options={
                        "constraints": [
                            models.UniqueConstraint(fields=("run", "number"), name="block_once")
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="PatternCount",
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
                        ("cause", models.CharField(max_length=20)),
                        ("pattern", models.CharField(max_length=200)),
                        ("failures", models.PositiveIntegerField()),
                    ],
                    options={
                        "indexes": [
                            models.Index(fields=["run", "pattern"], name="pattern_named"),
                            models.Index(
                                fields=["run", "cause", "-failures", "pattern"],
                                name="pattern_commonest",
                            ),
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="Answer",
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
                        ("fault", models.CharField(db_default="", max_length=20)),
                        ("cost", models.FloatField(null=True)),
                        ("seconds", models.FloatField(null=True)),
                        ("tokens", models.FloatField(null=True)),
                        ("error", models.TextField(db_default="")),
                        ("text", models.TextField()),
                        ("details", models.TextField(null=True)),
                        ("call", models.JSONField(null=True)),
                    ],
                ),
                migrations.CreateModel(
                    name="Trail",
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
                        ("work_key", models.CharField(blank=True, max_length=32)),
                        ("data", models.TextField()),
                    ],
                    options={
                        "indexes": [
                            models.Index(
                                condition=models.Q(("work_key__gt", "")),
                                fields=["work_key"],
                                name="trail_work",
                            )
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="Result",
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
                        ("verdict", models.CharField(db_default="", max_length=12)),
                        ("basis", models.CharField(db_default="", max_length=8)),
                        ("score", models.FloatField(null=True)),
                        ("machine_verdict", models.CharField(db_default="", max_length=12)),
                        ("machine_basis", models.CharField(db_default="", max_length=8)),
                        ("machine_score", models.FloatField(null=True)),
                        ("step", models.CharField(db_default="", max_length=200)),
                        ("flags", models.TextField(db_default="")),
                        (
                            "attention",
                            models.PositiveSmallIntegerField(
                                choices=[
                                    (0, ""),
                                    (5, "The grader disputes a fail"),
                                    (1, "Nothing could decide"),
                                    (2, "The verdict is doubted"),
                                    (3, "The panel split"),
                                    (4, "The score is near the threshold"),
                                    (6, "The run has no judge"),
                                ],
                                db_default=0,
                            ),
                        ),
                        ("retryable", models.BooleanField(db_default=False)),
                        ("cause", models.CharField(max_length=20, null=True)),
                        ("pattern", models.CharField(max_length=200, null=True)),
                        (
                            "run",
                            models.ForeignKey(
                                db_index=False,
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="results",
                                to="results.run",
                            ),
                        ),
                        ("position", models.PositiveIntegerField()),
                        (
                            "case",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="+",
                                to="suites.case",
                            ),
                        ),
                        ("key", models.CharField(max_length=200)),
                        ("trial", models.PositiveSmallIntegerField(db_default=1)),
                        (
                            "answer",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="results",
                                to="results.answer",
                            ),
                        ),
                        (
                            "judge",
                            models.ForeignKey(
                                db_index=False,
                                null=True,
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="+",
                                to="results.runjudge",
                            ),
                        ),
                        ("tags", models.TextField(null=True)),
                    ],
                    options={
                        "indexes": [
                            models.Index(
                                fields=["run", "key", "trial", "verdict"], name="result_paired"
                            ),
                            models.Index(
                                fields=["run", "verdict", "position"], name="result_by_verdict"
                            ),
                            models.Index(
                                condition=models.Q(("attention__gt", 0)),
                                fields=["run", "attention", "position"],
                                name="result_queue",
                            ),
                            models.Index(
                                condition=models.Q(("flags", ""), _negated=True),
                                fields=["run", "position"],
                                name="result_flagged",
                            ),
                            models.Index(
                                condition=models.Q(("retryable", True)),
                                fields=["run", "position"],
                                name="result_retryable",
                            ),
                            models.Index(
                                condition=models.Q(
                                    ("verdict", models.F("machine_verdict")), _negated=True
                                ),
                                fields=["run", "position"],
                                name="result_changed",
                            ),
                            models.Index(
                                condition=models.Q(("tags__isnull", False)),
                                fields=["run", "position"],
                                name="result_tagged",
                            ),
                            models.Index(
                                condition=models.Q(("cause__isnull", False)),
                                fields=["run", "cause", "verdict", "position"],
                                name="result_by_cause",
                            ),
                            models.Index(
                                condition=models.Q(("pattern__isnull", False)),
                                fields=["run", "pattern", "cause", "verdict", "position"],
                                name="result_by_pattern",
                            ),
                        ],
                        "constraints": [
                            models.UniqueConstraint(
                                fields=("run", "position"), name="result_in_order"
                            )
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="Decision",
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
                        ("verdict", models.CharField(max_length=12)),
                        ("score", models.FloatField(null=True)),
                        ("reason", models.TextField(blank=True)),
                        (
                            "author",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.SET_NULL,
                                to=settings.AUTH_USER_MODEL,
                            ),
                        ),
                        ("made", models.DateTimeField(auto_now=True)),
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
                    ],
                ),
                migrations.CreateModel(
                    name="Judgement",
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
                        ("verdict", models.CharField(db_default="", max_length=12)),
                        ("basis", models.CharField(db_default="", max_length=8)),
                        ("score", models.FloatField(null=True)),
                        ("machine_verdict", models.CharField(db_default="", max_length=12)),
                        ("machine_basis", models.CharField(db_default="", max_length=8)),
                        ("machine_score", models.FloatField(null=True)),
                        ("step", models.CharField(db_default="", max_length=200)),
                        ("flags", models.TextField(db_default="")),
                        (
                            "attention",
                            models.PositiveSmallIntegerField(
                                choices=[
                                    (0, ""),
                                    (5, "The grader disputes a fail"),
                                    (1, "Nothing could decide"),
                                    (2, "The verdict is doubted"),
                                    (3, "The panel split"),
                                    (4, "The score is near the threshold"),
                                    (6, "The run has no judge"),
                                ],
                                db_default=0,
                            ),
                        ),
                        ("retryable", models.BooleanField(db_default=False)),
                        ("cause", models.CharField(max_length=20, null=True)),
                        ("pattern", models.CharField(max_length=200, null=True)),
                        (
                            "result",
                            models.ForeignKey(
                                db_index=False,
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="judgements",
                                to="results.result",
                            ),
                        ),
                        (
                            "judge",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="judgements",
                                to="results.runjudge",
                            ),
                        ),
                        ("subject", models.CharField(max_length=32)),
                        (
                            "decision",
                            models.ForeignKey(
                                db_index=False,
                                null=True,
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="judgements",
                                to="results.decision",
                            ),
                        ),
                        (
                            "machine_attention",
                            models.PositiveSmallIntegerField(
                                choices=[
                                    (0, ""),
                                    (5, "The grader disputes a fail"),
                                    (1, "Nothing could decide"),
                                    (2, "The verdict is doubted"),
                                    (3, "The panel split"),
                                    (4, "The score is near the threshold"),
                                    (6, "The run has no judge"),
                                ]
                            ),
                        ),
                        ("fault", models.CharField(blank=True, max_length=20)),
                        ("category", models.CharField(blank=True, max_length=200)),
                        (
                            "trail",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="judgements",
                                to="results.trail",
                            ),
                        ),
                        (
                            "reused_replies",
                            models.PositiveSmallIntegerField(help_text="Null if none", null=True),
                        ),
                        ("explanation", models.TextField()),
                    ],
                    options={
                        "indexes": [
                            models.Index(fields=["subject"], name="judgement_subject"),
                            models.Index(
                                condition=models.Q(("decision__isnull", False)),
                                fields=["decision", "judge", "step", "id"],
                                name="judgement_decided",
                            ),
                        ],
                        "constraints": [
                            models.UniqueConstraint(fields=("result", "judge"), name="judged_once")
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="Preference",
                    fields=[
                        (
                            "run",
                            models.OneToOneField(
                                on_delete=django.db.models.deletion.CASCADE,
                                primary_key=True,
                                related_name="+",
                                serialize=False,
                                to="results.run",
                            ),
                        ),
                        (
                            "base",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="+",
                                to="results.run",
                            ),
                        ),
                        (
                            "other",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="+",
                                to="results.run",
                            ),
                        ),
                        ("identical", models.PositiveIntegerField(default=0)),
                        ("left_out", models.PositiveIntegerField(default=0)),
                    ],
                ),
                migrations.CreateModel(
                    name="OutputPair",
                    fields=[
                        (
                            "result",
                            models.OneToOneField(
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                primary_key=True,
                                related_name="pair",
                                serialize=False,
                                to="results.result",
                            ),
                        ),
                        (
                            "preference",
                            models.ForeignKey(
                                db_index=False,
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="pairs",
                                to="results.preference",
                            ),
                        ),
                        (
                            "base",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="+",
                                to="results.result",
                            ),
                        ),
                        (
                            "other",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="+",
                                to="results.result",
                            ),
                        ),
                        ("subject", models.CharField(max_length=32, null=True)),
                        ("other_leads", models.SmallIntegerField()),
                        ("other_longer", models.SmallIntegerField()),
                    ],
                    options={
                        "indexes": [
                            models.Index(fields=["preference", "subject"], name="pair_subject")
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="Vote",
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
                        ("subject", models.CharField(max_length=32)),
                        (
                            "author",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.SET_NULL,
                                to=settings.AUTH_USER_MODEL,
                            ),
                        ),
                        ("lead", models.SmallIntegerField()),
                        ("made", models.DateTimeField(auto_now=True)),
                    ],
                    options={
                        "constraints": [
                            models.UniqueConstraint(fields=("subject", "author"), name="vote_once")
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="Tag",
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
                        ("name", models.CharField(max_length=200)),
                        ("listed", models.BooleanField(default=True)),
                        ("key", models.PositiveSmallIntegerField(null=True)),
                    ],
                    options={
                        "ordering": [models.OrderBy(models.F("key"), nulls_last=True), "pk"],
                    },
                ),
                migrations.CreateModel(
                    name="Tagging",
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
                        ("subject", models.CharField(max_length=32)),
                        (
                            "tag",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="taggings",
                                to="results.tag",
                            ),
                        ),
                        (
                            "state",
                            models.CharField(
                                choices=[
                                    ("given", "Given"),
                                    ("proposed", "Proposed"),
                                    ("removed", "Removed"),
                                ],
                                max_length=8,
                            ),
                        ),
                        ("group", models.CharField(db_index=True, max_length=32)),
                    ],
                    options={
                        "constraints": [
                            models.UniqueConstraint(fields=("subject", "tag"), name="tagged_once")
                        ],
                    },
                ),
            ],
        ),
    ]
