from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('results', '0018_unlabelled'),
    ]

    operations = [
        migrations.AddField(
            model_name='run',
            name='archived',
            field=models.BooleanField(db_default=False, default=False),
        ),
    ]
