from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("results", "0020_preferences"),
    ]

    operations = [
        migrations.AddField(
            model_name="answer",
            name="tokens",
            field=models.FloatField(null=True),
        ),
    ]
