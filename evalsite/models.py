from django.db import models


class Release(models.Model):
    """Stands for the migrations and built-in judges that the database was last brought up to."""

    digest = models.CharField(max_length=32)
