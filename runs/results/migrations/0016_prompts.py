import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('results', '0015_tryouts'),
        ('solvers', '0003_prompts'),
    ]

    operations = [
        migrations.AddField(
            model_name='run',
            name='endpoint_parameters',
            field=models.JSONField(db_default={}, default=dict, help_text='By name, those of the endpoints that it calls'),
        ),
        migrations.AddField(
            model_name='run',
            name='grader_parameters',
            field=models.JSONField(db_default={}, default=dict),
        ),
        migrations.AddField(
            model_name='run',
            name='parameters',
            field=models.JSONField(db_default={}, default=dict, help_text="Its solver's, its prompt's and its own, merged"),
        ),
        migrations.AddField(
            model_name='run',
            name='prompt',
            field=models.JSONField(help_text='If a model is its solver: the prompt, in full', null=True),
        ),
        migrations.AddField(
            model_name='run',
            name='prompt_version',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='runs', to='solvers.promptversion'),
        ),
    ]
