from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("results", "0014_warehouses")]

    operations = [
        migrations.AddField(
            model_name="run",
            name="tryout_of",
            field=models.BigIntegerField(
                help_text="If it is a tryout: the number of the run whose cases it takes", null=True
            ),
        ),
    ]
