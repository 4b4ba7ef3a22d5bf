import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("library", "0002_judges_of_files"),
        ("review", "0002_live_rows"),
    ]

    operations = [
        migrations.RemoveField(
            model_name="entry",
            name="label",
        ),
        migrations.RemoveField(
            model_name="entry",
            name="labelled",
        ),
        migrations.AddField(
            model_name="opinion",
            name="replaced_by",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="review.entry",
            ),
        ),
        migrations.AddField(
            model_name="opinion",
            name="settled_by",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="review.entry",
            ),
        ),
        migrations.AlterField(
            model_name="opinion",
            name="first",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="opinions",
                to="review.entry",
            ),
        ),
        migrations.CreateModel(
            name="Implication",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("subject", models.CharField(max_length=32)),
                (
                    "entry",
                    models.ForeignKey(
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
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("subject", models.CharField(db_index=True, max_length=32)),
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
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="library.judgeversion",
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
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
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
    ]
