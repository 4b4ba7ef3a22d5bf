from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('results', '0004_unmet_gates'),
    ]

    operations = [
        migrations.AddField(
            model_name='run',
            name='batch_size',
            field=models.PositiveIntegerField(db_default=32, default=32, help_text='How many results one task scores'),
        ),
        migrations.AddField(
            model_name='run',
            name='provider_settings',
            field=models.JSONField(db_default={}, default=dict, help_text="By model, hashes of the provider's variables that a worker must have too"),
        ),
        migrations.AddField(
            model_name='run',
            name='unanswered',
            field=models.PositiveIntegerField(db_default=0, default=0, help_text='Results that its solver has yet to answer'),
        ),
        migrations.RunSQL(
            """
            UPDATE results_run SET unanswered = (
                SELECT COUNT(*) FROM results_result
                WHERE run_id = results_run.id AND answer_id IS NULL
            ) WHERE state <> 'done'
            """,
            migrations.RunSQL.noop,
        ),
    ]
