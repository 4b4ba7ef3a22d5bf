from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("suites", "0004_output_details"),
    ]

    operations = [
        migrations.AddField(
            model_name="correction",
            name="in_file",
            field=models.BooleanField(
                db_default=False,
                default=False,
                help_text="An added case whose question the file has too",
            ),
        ),
    ]
