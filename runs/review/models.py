"""What people said, and when. It is kept by subject, so it outlives retries and deleted runs."""

from typing import Any

from django.conf import settings
from django.db import models

from judges.library.models import JudgeVersion
from runs.accounts.models import User
from runs.results.models import Run
from runs.suites.models import Suite

COMMAND_LINE = "The command line"


class Action(models.TextChoices):
    """`SECOND` gives a second opinion, and `RETRACT` takes one back.

    The reason of a `TAG` or an `UNTAG` is the tag's name at the time.
    """

    DECIDE = "decide"
    UNDO = "undo"
    NOTE = "note"
    SECOND = "second"
    RETRACT = "retract"
    TAG = "tag"
    UNTAG = "untag"


class Origin(models.TextChoices):
    """The page or interface through which a person acted. It says what they could see."""

    PAGE = "page", ""
    BULK = "bulk", "in bulk"
    DISPUTE = "dispute", "settling a disagreement"
    AUDIT = "audit", "in a blind audit"
    FILE = "file", "from a file"
    API = "api", "through the API"

    @property
    def shows_the_verdict(self) -> bool:
        """Whoever reverses a verdict here has seen it, and so must say why."""
        return self in (Origin.PAGE, Origin.BULK, Origin.DISPUTE)

    @property
    def gives_labels(self) -> bool:
        """Whether an audit may count what is decided here."""
        return self in (Origin.AUDIT, Origin.FILE)


class Entry(models.Model):
    """One line of a subject's history. Lines are added and never changed.

    `before` and `verdict` are the judge's verdict before and after. `previous` is the decision
    that a decision replaced, an undo brought back, or a second opinion is about. Entries that were
    submitted together share a `token`. `sitting` names the open Review page that sent it, if any.
    """

    subject = models.CharField(max_length=32, db_index=True)
    action = models.CharField(max_length=8, choices=Action)
    source = models.CharField(max_length=8, choices=Origin)
    before = models.CharField(max_length=12)
    before_score = models.FloatField(null=True)
    verdict = models.CharField(max_length=12, blank=True)
    score = models.FloatField(null=True)
    previous = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")

    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    author_name = models.CharField(max_length=150, blank=True)
    made = models.DateTimeField()
    token = models.CharField(max_length=32, db_index=True)
    sitting = models.CharField(max_length=32, blank=True)

    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    run_name = models.CharField(max_length=200)
    key = models.CharField(max_length=200)
    judge = models.CharField(max_length=200)
    reason = models.TextField(blank=True)

    @property
    def who(self) -> str:
        return self.author_name or COMMAND_LINE

    @property
    def settles(self) -> bool:
        """Whether an admin made it to end a disagreement."""
        return self.source == Origin.DISPUTE

    def is_by(self, person: User | None) -> bool:
        """None stands for the command line, and not for someone whose account is deleted."""
        return self.author_id == person.pk if person else not self.author_name


class Standing(models.Model):
    """The entry behind the decision that stands on a subject."""

    subject = models.CharField(max_length=32, unique=True)
    entry = models.OneToOneField(Entry, models.PROTECT, related_name="standing")


class Label(models.Model):
    """An entry that was made blind and is not undone. An audit counts a subject's latest."""

    subject = models.CharField(max_length=32, db_index=True)
    entry = models.OneToOneField(Entry, models.PROTECT, related_name="+")


class CaseVerdict(models.Model):
    """Marks an entry that passed or failed a whole case, and not only one judge of several.

    `key` stands for the case's content and the output. `case`, `database` and `judge` are the
    parts of the entry's subject, and `answer` is the id that the output was stored under. `random`
    is set when the run is deleted, if nobody chose the case for labelling.
    """

    entry = models.OneToOneField(Entry, models.PROTECT, related_name="whole_case")
    key = models.CharField(max_length=32, db_index=True)
    case = models.CharField(max_length=32, db_index=True)
    database = models.TextField(blank=True)
    judge = models.CharField(max_length=200)
    answer = models.BigIntegerField()
    random = models.BooleanField(db_default=False)


class Implication(models.Model):
    """Another judge's subject for a case and output that `entry` passed or failed as a whole.

    Its verdict is not overridden, but the judge is measured against the entry while that stands.
    """

    subject = models.CharField(max_length=32, db_index=True)
    judge = models.CharField(max_length=200, db_default="")
    entry = models.ForeignKey(Entry, models.PROTECT, related_name="+")

    class Meta:
        # A judge's labels, without reading the table.
        indexes = [models.Index(fields=["judge", "entry", "subject"], name="implied_for_judge")]


class Drafting(models.Model):
    """One round in which a grader drafts a criteria judge from a suite's labels, or improves one.

    `questions` are the inputs of all the cases that this round and those before it drafted from.
    `criteria`, `steps` and `show` are the draft. `tried` has its verdicts on labelled cases, as
    `runs.review.drafting.Tried`, and is null until the round is done. `cost` is in US dollars.
    """

    suite = models.ForeignKey(Suite, models.CASCADE, related_name="+")
    previous = models.ForeignKey("self", models.CASCADE, null=True, related_name="+")
    grader = models.CharField(max_length=1000)
    questions = models.JSONField(default=list)
    criteria = models.TextField(blank=True)
    steps = models.JSONField(default=list)
    show = models.JSONField(default=list)
    tried = models.JSONField(null=True)
    cost = models.FloatField(null=True)
    published = models.ForeignKey(JudgeVersion, models.SET_NULL, null=True, related_name="+")
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    created = models.DateTimeField(auto_now_add=True)

    def get_absolute_url(self) -> str:
        return f"/judges/drafts/{self.pk}/"

    @property
    def definition(self) -> dict[str, Any]:
        return {
            "kind": "criteria",
            "criteria": self.criteria,
            "steps": self.steps,
            "show": self.show,
        }


class Opinion(models.Model):
    """A second person's verdict on a decision, given without seeing it.

    `replaced_by` is their later opinion, whose undoing brings this one back.
    """

    first = models.ForeignKey(Entry, models.PROTECT, related_name="opinions")
    second = models.OneToOneField(Entry, models.PROTECT, related_name="+")
    agreed = models.BooleanField()
    replaced_by = models.ForeignKey(Entry, models.PROTECT, null=True, related_name="+")
    settled_by = models.ForeignKey(Entry, models.PROTECT, null=True, related_name="+")


class KeptVerdict(models.Model):
    """A judge's verdict on a labelled case of a deleted run, kept for the judge's figures.

    `random` says that nobody chose the case for labelling.
    """

    subject = models.CharField(max_length=32, db_index=True)
    version = models.ForeignKey(JudgeVersion, models.CASCADE, related_name="+")
    judge = models.CharField(max_length=200)
    grader = models.CharField(max_length=1000, blank=True)
    scripted_grader = models.BooleanField()
    step = models.CharField(max_length=200, blank=True)
    machine_verdict = models.CharField(max_length=12)
    machine_basis = models.CharField(max_length=8, blank=True)
    machine_score = models.FloatField(null=True)
    random = models.BooleanField()
    explanation = models.TextField()
    input = models.TextField()
    output = models.TextField()


class Reservation(models.Model):
    """Keeps a subject out of other people's queues for a short while."""

    subject = models.CharField(max_length=32, unique=True)
    holder = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    sitting = models.CharField(max_length=32)
    result = models.BigIntegerField()
    expires = models.DateTimeField()


class Audit(models.Model):
    """A random sample of a run: `results` holds their ids as drawn. A run's latest one counts."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="audits")
    seed = models.BigIntegerField()
    results = models.JSONField()
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    created = models.DateTimeField(auto_now_add=True)

    @property
    def size(self) -> int:
        return len(self.results)
