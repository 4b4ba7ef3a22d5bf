import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('library', '0005_endpoint_parameters'),
        ('review', '0005_tag_actions'),
        ('suites', '0006_policy'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='CaseVerdict',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(db_index=True, max_length=32)),
                ('case', models.CharField(db_index=True, max_length=32)),
                ('database', models.TextField(blank=True)),
                ('judge', models.CharField(max_length=200)),
                ('answer', models.BigIntegerField()),
                ('random', models.BooleanField(db_default=False)),
            ],
        ),
        migrations.CreateModel(
            name='Drafting',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('grader', models.CharField(max_length=1000)),
                ('questions', models.JSONField(default=list)),
                ('criteria', models.TextField(blank=True)),
                ('steps', models.JSONField(default=list)),
                ('show', models.JSONField(default=list)),
                ('tried', models.JSONField(null=True)),
                ('cost', models.FloatField(null=True)),
                ('created', models.DateTimeField(auto_now_add=True)),
            ],
        ),
        migrations.AddField(
            model_name='implication',
            name='judge',
            field=models.CharField(db_default='', max_length=200),
        ),
        migrations.AlterField(
            model_name='implication',
            name='subject',
            field=models.CharField(db_index=True, max_length=32),
        ),
        migrations.AddIndex(
            model_name='implication',
            index=models.Index(fields=['judge', 'entry', 'subject'], name='implied_for_judge'),
        ),
        migrations.AddField(
            model_name='caseverdict',
            name='entry',
            field=models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, related_name='whole_case', to='review.entry'),
        ),
        migrations.AddField(
            model_name='drafting',
            name='author',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL),
        ),
        migrations.AddField(
            model_name='drafting',
            name='previous',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='review.drafting'),
        ),
        migrations.AddField(
            model_name='drafting',
            name='published',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='library.judgeversion'),
        ),
        migrations.AddField(
            model_name='drafting',
            name='suite',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='suites.suite'),
        ),
    ]
