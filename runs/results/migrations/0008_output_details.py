from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("results", "0007_retrying"),
    ]

    operations = [
        migrations.AddField(
            model_name="answer",
            name="details",
            field=models.TextField(null=True),
        ),
    ]
