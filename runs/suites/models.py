"""Suites, their versions and cases, and the databases that they run on."""

from itertools import count
from operator import attrgetter
from typing import Any

from django.conf import settings
from django.db import models

from judges.core.errors import BadInput
from judges.core.expected import tool_calls
from judges.core.text import storable
from judges.library.versioned import Head, Version
from runs.suites import limits

SAMPLED_CASES = 1_000
# In place of a hash of its content, a version that an open run adds to has this and the run's id.
GROWING = "live "


class Database(models.Model):
    """Databases or schemas that suites run on.

    Either `location` is a path on the server or a PostgreSQL URL, with the URL's `password` kept
    apart so that nothing shows it; or `files` gives the SHA-256 of each stored file by its
    relative path, and `main` names the file that is the database, unless they are a folder.
    """

    name = models.CharField(max_length=200, unique=True)
    location = models.TextField(blank=True)
    password = models.TextField(blank=True)
    files = models.JSONField(default=dict)
    main = models.TextField(blank=True)
    digest = models.CharField(max_length=32, db_index=True)
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Chunk(models.Model):
    """A piece of a file that `DatabaseStorage` holds."""

    name = models.CharField(max_length=255)
    number = models.PositiveIntegerField()
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["name", "number"], name="chunk_once")]


class Suite(Head):
    """`source` is the path of the file that it was last read from by a command.

    `original` holds the cases as they were last given, and `current` those cases with the
    suite's corrections. A suite that was never corrected may have no `original`.
    """

    current = models.ForeignKey("SuiteVersion", models.SET_NULL, null=True, related_name="+")
    original = models.ForeignKey("SuiteVersion", models.SET_NULL, null=True, related_name="+")
    source = models.TextField(blank=True)

    def refuse_if_archived(self) -> None:
        if self.archived:
            raise BadInput(f"The suite {self.name} is archived. An admin can bring it back.")


class SuiteVersion(Version):
    """`questions` stands for the cases' ids and what they ask, whatever their outputs."""

    head = models.ForeignKey(Suite, models.CASCADE, related_name="versions")
    questions = models.CharField(max_length=32, blank=True, db_index=True)
    database = models.ForeignKey(Database, models.PROTECT, null=True, related_name="+")
    schema = models.ForeignKey(Database, models.PROTECT, null=True, related_name="+")
    is_sql = models.BooleanField(default=False)
    dialect = models.CharField(max_length=40, blank=True)
    size = models.PositiveIntegerField(default=0)
    has_outputs = models.BooleanField(default=False)
    metadata_fields = models.JSONField(default=list)

    @property
    def default_judge(self) -> str:
        """The judge for what its first cases expect."""
        if self.is_sql:
            return "sql"
        first = self.cases.filter(position__lt=SAMPLED_CASES, expected__isnull=False)
        calls = [tool_calls(each) is not None for each in first.values_list("expected", flat=True)]
        return "answer" if not any(calls) else "tool-calls" if all(calls) else "calls-or-answer"

    @property
    def is_growing(self) -> bool:
        return self.digest.startswith(GROWING)

    def asks_the_same(self, other: "SuiteVersion") -> bool:
        """Whether the two differ in nothing but their cases' outputs and metadata."""
        parts = attrgetter("questions", "database_id", "schema_id", "dialect", "is_sql")
        return bool(self.questions) and parts(self) == parts(other)

    def ordered_cases(self) -> "models.QuerySet[Case]":
        return self.cases.order_by("position")


class Case(models.Model):
    """`key` is the case's id, which it keeps across versions.

    `digest` stands for what is asked: the input, expected answer, context and database name.
    Where the input is a chat, `messages` holds it and `input` is its transcript.
    `output` and `output_details` are the text and the rest of the case's own output.
    """

    version = models.ForeignKey(SuiteVersion, models.CASCADE, related_name="cases", db_index=False)
    position = models.PositiveIntegerField()
    key = models.CharField(max_length=200)
    digest = models.CharField(max_length=32)
    database = models.CharField(max_length=200, blank=True)
    metadata = models.JSONField(default=dict)
    input = models.TextField()
    messages = models.JSONField(null=True)
    expected = models.JSONField(null=True)
    context = models.TextField(blank=True)
    output = models.TextField(null=True)  # noqa: DJ001 - an empty output is an output
    output_details = models.JSONField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["version", "key"], name="case_key_once")]
        # A version's cases in order.
        indexes = [models.Index(fields=["version", "position"], name="case_in_order")]

    @property
    def question(self) -> str:
        return question_of(self.input, self.messages)


class Correction(models.Model):
    """A change made in the dashboard to one `case` of a file. An added case has no `case`.

    `changes` holds the new values by field. It is null if the case was removed.
    """

    suite = models.ForeignKey(Suite, models.CASCADE, related_name="corrections")
    case = models.ForeignKey(Case, models.CASCADE, null=True, related_name="+")
    key = models.CharField(max_length=200)
    changes = models.JSONField(null=True)
    in_file = models.BooleanField(
        default=False, db_default=False, help_text="An added case whose question the file has too"
    )
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    made = models.DateTimeField()

    @property
    def action(self) -> str:
        return "removed" if self.changes is None else "edited" if self.case_id else "added"


class PolicyChoice(models.Model):
    """Someone's choice for one lenient difference. A flag's latest is the suite's policy on it."""

    suite = models.ForeignKey(Suite, models.CASCADE, related_name="policy_choices")
    flag = models.CharField(max_length=40)
    choice = models.CharField(max_length=10)
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    made = models.DateTimeField(auto_now_add=True)


def question_of(text: str, messages: list[dict[str, str]] | None) -> str:
    """What lists show of an input. Chats often open alike, so it is their last message."""
    return messages[-1]["content"] if messages else text


def unused_name(model: Any, *candidates: str) -> str:
    """The first candidate that no row of the model has as its name, or else the first, numbered."""
    names = [
        storable(text).strip()[: limits.NAME_CHARACTERS - 10] or "unnamed" for text in candidates
    ]
    taken = set(model.objects.filter(name__in=names).values_list("name", flat=True))
    if free := [name for name in names if name not in taken]:
        return free[0]
    taken = set(model.objects.filter(name__startswith=names[0]).values_list("name", flat=True))
    return next(name for number in count(2) if (name := f"{names[0]}-{number}") not in taken)
