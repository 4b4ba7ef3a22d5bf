from django.db import migrations, models

CHOICES = [
    (0, ""),
    (5, "The grader disputes a fail"),
    (1, "Nothing could decide"),
    (2, "The verdict is doubted"),
    (3, "The panel split"),
    (4, "The score is near the threshold"),
    (6, "The run has no judge"),
]


class Migration(migrations.Migration):
    dependencies = [("results", "0017_solvers_prompts")]

    operations = [
        migrations.AlterField(model, name, models.PositiveSmallIntegerField(choices=CHOICES, **more))
        for model, name, more in (
            ("judgement", "attention", {"db_default": 0}),
            ("judgement", "machine_attention", {}),
            ("result", "attention", {"db_default": 0}),
        )
    ]
