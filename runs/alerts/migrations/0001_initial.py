import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('results', '0019_archived'),
        ('suites', '0006_policy'),
    ]

    operations = [
        migrations.CreateModel(
            name='Webhook',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('address', models.CharField(max_length=2000)),
                ('on_regression', models.BooleanField(default=True)),
                ('on_pause', models.BooleanField(default=True)),
                ('suite', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='webhook', to='suites.suite')),
            ],
        ),
        migrations.CreateModel(
            name='Delivery',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('event', models.CharField(choices=[('regression', 'Regression'), ('pause', 'Pause'), ('test', 'Test')], max_length=12)),
                ('text', models.TextField(blank=True)),
                ('path', models.CharField(help_text='The page that it links to', max_length=200)),
                ('created', models.DateTimeField(auto_now_add=True)),
                ('progress', models.CharField(choices=[('waiting', 'Waiting'), ('delivered', 'Delivered'), ('failed', 'Failed')], default='waiting', max_length=10)),
                ('due', models.DateTimeField(default=django.utils.timezone.now)),
                ('tries', models.PositiveSmallIntegerField(default=0)),
                ('answer', models.CharField(blank=True, help_text='What the last try came to', max_length=300)),
                ('baseline', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='results.run')),
                ('run', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='results.run')),
                ('webhook', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='deliveries', to='alerts.webhook')),
            ],
            options={
                'indexes': [models.Index(condition=models.Q(('progress', 'waiting')), fields=['due'], name='delivery_due')],
                'constraints': [models.UniqueConstraint(condition=models.Q(('event', 'regression')), fields=('run',), name='regression_once')],
            },
        ),
    ]
