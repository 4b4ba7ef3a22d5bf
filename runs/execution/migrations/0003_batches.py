import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('execution', '0002_leases'),
        ('results', '0005_batches'),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name='lease',
            name='lease_once',
        ),
        migrations.AddField(
            model_name='worker',
            name='broker_trouble',
            field=models.TextField(default='', help_text='Why it cannot use the broker'),
        ),
        migrations.AddField(
            model_name='worker',
            name='unable_runs',
            field=models.JSONField(default=list, help_text='They need other provider settings'),
        ),
        migrations.AlterField(
            model_name='lease',
            name='run',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='results.run'),
        ),
    ]
