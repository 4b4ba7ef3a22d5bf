from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("suites", "0003_earlier_corrections"),
    ]

    operations = [
        migrations.AddField(
            model_name="case",
            name="output_details",
            field=models.JSONField(null=True),
        ),
    ]
