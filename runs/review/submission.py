"""One thing that a person sent: made safe to send twice, and refused if it is out of date."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from secrets import token_hex
from typing import Any

from django.utils import timezone

from judges.core.digest import digest
from judges.core.errors import BadInput
from judges.core.outcome import verdict_word
from judges.core.text import storable
from runs.accounts.models import User
from runs.review.models import Action, Entry, Origin
from runs.review.targets import Target
from runs.suites import bulk

REASON_CHARACTERS = 10_000


class Conflict(BadInput):
    """Someone changed the verdict after this person last saw it. `entry` is what they did."""

    def __init__(self, entry: Entry, sender: User | None) -> None:
        self.entry = entry
        if entry.action == Action.UNDO:
            did = f"undid a decision on case {entry.key}"
        else:
            did = f"decided case {entry.key} as {verdict_word(entry.verdict)}"
        why = f" (“{entry.reason[:300]}”)" if entry.reason else ""
        who = "you" if entry.is_by(sender) else entry.who
        super().__init__(f"Not saved: meanwhile, {who} {did}{why}.")


@dataclass(frozen=True, slots=True)
class FormState:
    """What a form carries besides the verdict, to be stored once and refused when out of date.

    The same content with the same `token` is stored once. `seen` is `history.latest()` from when
    the person was shown the verdict, and a decision since then is a conflict. `sitting` names an
    open Review page, whose own decisions are no conflict for it. With `ask_first`, the form is
    refused if it would take away other people's decisions.
    """

    source: Origin = Origin.API
    token: str = ""
    seen: int | None = None
    sitting: str = ""
    ask_first: bool = False


@dataclass
class Submission:
    """One sending of a form, which makes the history's entries. Use it inside `writing()`.

    `content` is what was sent: the same form with other content is another submission.
    """

    author: User | None
    form: FormState
    content: object = None
    made: datetime = field(default_factory=timezone.now)

    @cached_property
    def token(self) -> str:
        if not self.form.token:
            return token_hex(16)
        return digest(storable(self.form.token), self.author and self.author.pk, self.content)

    def stored(self) -> list[Entry]:
        """What it added when it was sent before, if it was."""
        return list(Entry.objects.filter(token=self.token)) if self.form.token else []

    def check_fresh(self, targets: Iterable[Target], verdict: str = "") -> None:
        """Raise `Conflict` if these verdicts changed unseen, unless to `verdict` by the author."""
        if self.form.seen is None:
            return
        since = Entry.objects.filter(pk__gt=self.form.seen, action__in=[Action.DECIDE, Action.UNDO])
        if self.form.sitting:
            since = since.exclude(sitting=self.form.sitting, author=self.author)
        since = since.filter(subject__in=bulk.among(t.subject for t in targets))
        for entry in sorted(since, key=lambda entry: -entry.pk):
            own = entry.action == Action.DECIDE and entry.is_by(self.author)
            if not (own and entry.verdict == verdict):
                raise Conflict(entry, self.author)

    def entry(self, action: Action, target: Target, **fields: Any) -> Entry:
        """An unsaved line of the target's history."""
        return Entry(
            subject=target.subject,
            action=action,
            source=self.form.source,
            before=target.verdict,
            before_score=target.score,
            author_id=self.author.pk if self.author else None,
            author_name=self.author.get_username() if self.author else "",
            made=self.made,
            token=self.token,
            sitting=self.form.sitting,
            run_id=target.run,
            run_name=target.run_name,
            key=target.key,
            judge=target.judge,
            **fields,
        )


def clean_reason(text: str) -> str:
    if len(text) > REASON_CHARACTERS:
        raise BadInput(f"A reason or note may have at most {REASON_CHARACTERS:,} characters.")
    return storable(text).replace("\r\n", "\n").strip()
