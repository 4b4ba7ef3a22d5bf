from urllib.parse import urlsplit

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import MinValueValidator, RegexValidator
from django.db import models

from judges.core.errors import BadInput
from judges.core.llm.host import Route
from judges.core.llm.scripted import checked_script, is_scripted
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
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise ValidationError("Give an address such as http://127.0.0.1:8080/v1.")
    if parts.username or parts.password or parts.query:
        raise ValidationError("Leave out any user name, password or query: they would be stored.")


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
        validators=[
            RegexValidator(
                r"^[A-Z_][A-Z0-9_]*\Z",
                "Give the name of an environment variable, such as OPENAI_API_KEY, not the key.",
            )
        ],
        help_text=(
            "The name of the workers' environment variable that holds the key. Empty uses the "
            "provider's usual variable or, with a base URL, no key."
        ),
    )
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
        return Route(self.model, self.base_url, self.key_variable, *prices, self.name)

    def clean(self) -> None:
        if (self.input_price is None) != (self.output_price is None):
            raise ValidationError("Give both prices, or neither.")
        if is_scripted(self.model):
            try:
                self.model = checked_script(self.model)
            except BadInput as error:
                raise ValidationError({"model": str(error)}) from None
