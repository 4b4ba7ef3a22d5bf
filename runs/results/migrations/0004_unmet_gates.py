from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("results", "0003_rare_filters")]

    operations = [
        migrations.AddField(
            model_name="run",
            name="unmet_gates",
            field=models.JSONField(
                db_default=[], default=list, help_text="Gates that it was set and has not passed"
            ),
        ),
    ]
