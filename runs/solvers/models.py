from django.db import models

from judges.library.versioned import Head, Version


class Solver(Head):
    """What writes outputs: a model behind a prompt, or an application behind a URL."""

    current = models.ForeignKey("SolverVersion", models.SET_NULL, null=True, related_name="+")


class SolverVersion(Version):
    head = models.ForeignKey(Solver, models.CASCADE, related_name="versions")
    spec = models.JSONField()
