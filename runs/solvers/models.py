from typing import Any

from django.db import models
from django.db.models import Exists, Q
from django.dispatch import receiver

from judges.core.errors import BadInput
from judges.library.models import find_endpoint_users
from judges.library.versioned import Head, Version
from runs.solvers.template import PromptSpec


class Prompt(Head):
    """What a model is asked. An `ad_hoc` one came with a run, and the next such may change it."""

    current = models.ForeignKey("PromptVersion", models.SET_NULL, null=True, related_name="+")
    ad_hoc = models.BooleanField(default=False, editable=False)

    class Meta:
        ordering = ["name"]

    def get_absolute_url(self) -> str:
        return f"/prompts/{self.pk}/"

    @property
    def latest(self) -> "PromptVersion":
        """`current`, which is null only while a prompt is being created."""
        assert self.current
        return self.current

    def refuse_if_archived(self) -> None:
        if self.archived:
            raise BadInput(f"The prompt {self.name} is archived. An editor can bring it back.")


class PromptVersion(Version):
    head = models.ForeignKey(Prompt, models.CASCADE, related_name="versions")
    spec = models.JSONField()

    def get_absolute_url(self) -> str:
        return f"/prompts/{self.head_id}/?version={self.number}"

    @property
    def prompt(self) -> PromptSpec:
        return PromptSpec.model_construct(**self.spec)


class Solver(Head):
    """What writes outputs: a model behind a prompt, or an application behind a URL.

    An `ad_hoc` one was made when a run named a model, which may have been mistyped. A model is
    asked with its solver's `prompt`, or else the default, unless the run chooses another.
    """

    current = models.ForeignKey("SolverVersion", models.SET_NULL, null=True, related_name="+")
    ad_hoc = models.BooleanField(default=False, db_default=False, editable=False)
    prompt = models.ForeignKey(
        Prompt, models.PROTECT, null=True, blank=True, related_name="solvers"
    )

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
