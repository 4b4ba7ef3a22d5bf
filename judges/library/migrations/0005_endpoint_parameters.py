from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('library', '0004_deleted_endpoints'),
    ]

    operations = [
        migrations.AddField(
            model_name='endpoint',
            name='parameters',
            field=models.JSONField(blank=True, db_default={}, default=dict),
        ),
    ]
