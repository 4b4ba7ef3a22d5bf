import django.core.validators
import django.db.models.deletion
import judges.library.models
from django.conf import settings
from django.db import migrations, models

from judges.library.create_tables import CreateTables


class Migration(migrations.Migration):
    replaces = [
        ("library", "0001_initial"),
        ("library", "0002_judges_of_files"),
        ("library", "0003_drafts"),
        ("library", "0004_deleted_endpoints"),
        ("library", "0005_endpoint_parameters"),
    ]

    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        CreateTables(
            models=[
                migrations.CreateModel(
                    name="Judge",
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
                                to="library.judgeversion",
                            ),
                        ),
                        ("shipped", models.JSONField(editable=False, null=True)),
                        ("ad_hoc", models.BooleanField(default=False, editable=False)),
                        ("file", models.CharField(db_default="", editable=False, max_length=32)),
                        (
                            "identity",
                            models.CharField(db_default="", editable=False, max_length=200),
                        ),
                    ],
                    options={
                        "ordering": ["name"],
                    },
                ),
                migrations.CreateModel(
                    name="JudgeVersion",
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
                                to="library.judge",
                            ),
                        ),
                        ("definition", models.JSONField(default=dict)),
                        ("spec", models.JSONField()),
                    ],
                    options={
                        "constraints": [
                            models.UniqueConstraint(
                                fields=("head", "number"), name="judgeversion_numbered_once"
                            )
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="Draft",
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
                            "author",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="+",
                                to=settings.AUTH_USER_MODEL,
                            ),
                        ),
                        ("definition", models.JSONField()),
                        ("started_from", models.PositiveIntegerField()),
                    ],
                ),
                migrations.CreateModel(
                    name="Endpoint",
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
                            "name",
                            models.CharField(
                                help_text="Use this name wherever a model is asked for.",
                                max_length=200,
                                unique=True,
                            ),
                        ),
                        (
                            "model",
                            models.CharField(
                                help_text="A litellm id. For any server that speaks OpenAI's format, openai/MODEL.",
                                max_length=200,
                            ),
                        ),
                        (
                            "base_url",
                            models.CharField(
                                blank=True,
                                help_text="Empty uses the provider's own address.",
                                max_length=500,
                                validators=[judges.library.models.plain_address],
                                verbose_name="base URL",
                            ),
                        ),
                        (
                            "key_variable",
                            models.CharField(
                                blank=True,
                                help_text="The name of the workers' environment variable that holds the key. Empty uses the provider's usual variable or, with a base URL, no key.",
                                max_length=200,
                                validators=[judges.library.models.variable_name],
                            ),
                        ),
                        ("parameters", models.JSONField(blank=True, db_default={}, default=dict)),
                        (
                            "input_price",
                            models.FloatField(
                                blank=True,
                                help_text="US dollars per million tokens. Empty uses litellm's price, if it has one.",
                                null=True,
                                validators=[django.core.validators.MinValueValidator(0)],
                            ),
                        ),
                        (
                            "output_price",
                            models.FloatField(
                                blank=True,
                                null=True,
                                validators=[django.core.validators.MinValueValidator(0)],
                            ),
                        ),
                        (
                            "concurrency",
                            models.PositiveIntegerField(
                                blank=True,
                                help_text="The most calls in flight, over all runs and workers.",
                                null=True,
                                validators=[django.core.validators.MinValueValidator(1)],
                            ),
                        ),
                        (
                            "requests_per_minute",
                            models.PositiveIntegerField(
                                blank=True,
                                null=True,
                                validators=[django.core.validators.MinValueValidator(1)],
                            ),
                        ),
                    ],
                    options={
                        "ordering": ["name"],
                    },
                ),
                migrations.CreateModel(
                    name="DeletedEndpoint",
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
                    ],
                ),
            ],
        ),
    ]
