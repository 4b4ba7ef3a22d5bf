from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import MinValueValidator
from django.db import models
from django.db.models.signals import pre_delete
from django.dispatch import Signal, receiver

from judges.core.errors import BadInput
from judges.core.llm.host import Route
from judges.core.llm.scripted import checked_script, is_scripted
from judges.core.llm.secrets import checked_url, checked_variable
from judges.library.definitions import PREFERENCE, models_named
from judges.library.versioned import Head, Version


class Judge(Head):
    """`shipped` is a built-in judge's definition in this release, whether or not it is in use.

    An `ad_hoc` judge came with a run, from a file or from code; the next such run may change it.
    `file` is a hash of the path of the file that it came from, if that file gave it no name.
    People's decisions are then kept under `identity`, as other files may have the same name.
    """

    current = models.ForeignKey("JudgeVersion", models.SET_NULL, null=True, related_name="+")
    shipped = models.JSONField(null=True, editable=False)
    ad_hoc = models.BooleanField(default=False, editable=False)
    file = models.CharField(max_length=32, db_default="", editable=False)
    identity = models.CharField(max_length=200, db_default="", editable=False)

    class Meta:
        ordering = ["name"]

    @property
    def latest(self) -> "JudgeVersion":
        """`current`, which is null only while a judge is being created."""
        assert self.current
        return self.current

    @classmethod
    def scoring(cls) -> "models.QuerySet[Judge]":
        """Those that can score a run, which preference judges cannot."""
        return cls.objects.exclude(current=None).exclude(current__spec__kind=PREFERENCE)

    @property
    def origin(self) -> str:
        if self.shipped is None:
            return "From a run" if self.ad_hoc else "Your own"
        return "Built in" if self.latest.definition == self.shipped else "Built in, edited"


class JudgeVersion(Version):
    """`definition` is as written, naming other judges; `spec` holds them as they were then."""

    head = models.ForeignKey(Judge, models.CASCADE, related_name="versions")
    definition = models.JSONField(default=dict)
    spec = models.JSONField()


class Draft(models.Model):
    """An unsaved judge. `started_from` is the number of the version edited, or 0 for a new one."""

    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    definition = models.JSONField()
    started_from = models.PositiveIntegerField()


def plain_address(url: str) -> None:
    _validate(checked_url, url)
    if urlsplit(url).query:
        raise ValidationError("Leave out the query: a key or password in it would be stored.")


def variable_name(name: str) -> None:
    _validate(checked_variable, name)


def _validate(check: Callable[[str], str], value: str) -> None:
    try:
        check(value)
    except ValueError as error:
        raise ValidationError(str(error)) from None


# Sent with an endpoint's `name`. Each receiver returns descriptions of what it has that uses it.
find_endpoint_users = Signal()


class Endpoint(models.Model):
    """A model behind a name, with its prices (US dollars per million tokens) and limits."""

    name = models.CharField(
        max_length=200, unique=True, help_text="Use this name wherever a model is asked for."
    )
    model = models.CharField(
        max_length=200,
        help_text="A litellm id. For any server that speaks OpenAI's format, openai/MODEL.",
    )
    base_url = models.CharField(
        "base URL",
        max_length=500,
        blank=True,
        validators=[plain_address],
        help_text="Empty uses the provider's own address.",
    )
    key_variable = models.CharField(
        max_length=200,
        blank=True,
        validators=[variable_name],
        help_text=(
            "The name of the workers' environment variable that holds the key. Empty uses the "
            "provider's usual variable or, with a base URL, no key."
        ),
    )
    parameters = models.JSONField(default=dict, db_default={}, blank=True)
    input_price = models.FloatField(
        null=True,
        blank=True,
        validators=[MinValueValidator(0)],
        help_text="US dollars per million tokens. Empty uses litellm's price, if it has one.",
    )
    output_price = models.FloatField(null=True, blank=True, validators=[MinValueValidator(0)])
    concurrency = models.PositiveIntegerField(
        null=True,
        blank=True,
        validators=[MinValueValidator(1)],
        help_text="The most calls in flight, over all runs and workers.",
    )
    requests_per_minute = models.PositiveIntegerField(
        null=True, blank=True, validators=[MinValueValidator(1)]
    )

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def route(self) -> Route:
        prices = (self.input_price, self.output_price)
        reached = (self.model, self.base_url, self.key_variable)
        return Route(*reached, *prices, self.name, parameters=self.parameters)

    def users(self) -> list[str]:
        """What would lose its model if this were deleted."""
        judges = Judge.objects.filter(archived=False).values_list("name", "current__spec")
        found = [f"The judge {name}" for name, spec in judges if self.name in models_named(spec)]
        if self.name == settings.GRADER:
            found.append("The default grader (EVALSITE_GRADER)")
        answers = find_endpoint_users.send(Endpoint, name=self.name)
        return found + [user for _, users in answers for user in users or ()]

    def clean(self) -> None:
        if (self.input_price is None) != (self.output_price is None):
            raise ValidationError("Give both prices, or neither.")
        if is_scripted(self.model):
            try:
                self.model = checked_script(self.model)
            except BadInput as error:
                raise ValidationError({"model": str(error)}) from None


class DeletedEndpoint(models.Model):
    """A name that old runs, archived judges and scripts may still use for an endpoint.

    Without this record litellm would take it for a hosted model's id, and send their cases there.
    """

    name = models.CharField(max_length=200, unique=True)


@receiver(pre_delete, sender=Endpoint)
def _before_deleting_endpoint(instance: Endpoint, **_: Any) -> None:
    if users := instance.users():
        raise models.ProtectedError(f"{instance} is in use: {'; '.join(users)}.", {instance})
    if instance.model != instance.name or instance.base_url or instance.key_variable:
        DeletedEndpoint.objects.get_or_create(name=instance.name)
    else:
        DeletedEndpoint.objects.filter(name=instance.name).delete()
