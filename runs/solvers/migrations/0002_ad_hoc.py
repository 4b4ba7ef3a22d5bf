from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('solvers', '0001_initial'),
    ]

    operations = [
        migrations.AddField(
            model_name='solver',
            name='ad_hoc',
            field=models.BooleanField(db_default=False, default=False, editable=False),
        ),
    ]
