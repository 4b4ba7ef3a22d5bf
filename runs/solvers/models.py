from typing import Any

from django.db import models
from django.db.models import Exists, Q
from django.dispatch import receiver

from judges.library.models import find_endpoint_users
from judges.library.versioned import Head, Version


class Solver(Head):
    """What writes outputs: a model behind a prompt, or an application behind a URL.

    An `ad_hoc` one was made when a run named a model, which may have been mistyped.
    """

    current = models.ForeignKey("SolverVersion", models.SET_NULL, null=True, related_name="+")
    ad_hoc = models.BooleanField(default=False, db_default=False, editable=False)

    @classmethod
    def listed(cls) -> "models.QuerySet[Solver]":
        """Those to show people: all but the ad hoc ones whose model has never replied."""
        replied = SolverVersion.objects.filter(
            head=models.OuterRef("pk"), runs__tally__solver__has_key="calls"
        )
        return cls.objects.filter(Q(ad_hoc=False) | Exists(replied))


class SolverVersion(Version):
    head = models.ForeignKey(Solver, models.CASCADE, related_name="versions")
    spec = models.JSONField()


@receiver(find_endpoint_users)
def _solvers_using(name: str, **_: Any) -> list[str]:
    solvers = Solver.listed().filter(archived=False, current__spec__model=name)
    return [f"The solver {solver}" for solver in solvers]
