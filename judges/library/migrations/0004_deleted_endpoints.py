import judges.library.models
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('library', '0003_drafts'),
    ]

    operations = [
        migrations.CreateModel(
            name='DeletedEndpoint',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200, unique=True)),
            ],
        ),
        migrations.AlterField(
            model_name='endpoint',
            name='key_variable',
            field=models.CharField(blank=True, help_text="The name of the workers' environment variable that holds the key. Empty uses the provider's usual variable or, with a base URL, no key.", max_length=200, validators=[judges.library.models.variable_name]),
        ),
    ]
