"""Which labels a judge may be drafted from, and which are held out to measure it.

The split goes by a case's question alone. So it is the same in every round, however many labels
are added, and every output of a question is on one side, whatever its suite, version or gold.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Q

from judges.core.digest import digest
from judges.core.errors import BadInput
from judges.core.outcome import Verdict
from judges.library import catalog, definitions
from judges.library.models import Judge, JudgeVersion
from runs.accounts.models import User
from runs.results.models import Result, Run
from runs.review.labelled import labelled_results
from runs.review.models import Action, Drafting, Entry
from runs.suites import bulk
from runs.suites.models import Suite

# On each side of the split: the labels that a round needs, and those that it tries its draft on.
FEWEST, MOST_TRIED = 5, 200


class LabelledCase(NamedTuple):
    """A result that a person passed or failed as a whole, in this entry of the history."""

    result: int
    entry: int
    human: str
    held_out: bool


class Tried(NamedTuple):
    """A draft's verdict on a labelled case. Its reason is kept only if the case is not held out."""

    result: int
    entry: int
    human: str
    held_out: bool
    machine: str
    reason: str

    @property
    def is_wrong(self) -> bool:
        return self.machine not in (self.human, Verdict.INCONCLUSIVE)


class Split(NamedTuple):
    """A suite's labels, in an order that is as good as random and does not change."""

    drafting: list[LabelledCase]
    held_out: list[LabelledCase]

    @property
    def to_try(self) -> list[LabelledCase]:
        return self.drafting[:MOST_TRIED] + self.held_out[:MOST_TRIED]

    @property
    def shortfall(self) -> str:
        """Why no judge can be drafted from these yet. Empty if one can."""
        counts = len(self.drafting), len(self.held_out)
        if min(counts) < FEWEST:
            return (
                f"There are too few labels: {counts[0]} to draft from and {counts[1]} held out, "
                f"and each side needs {FEWEST}. About half of the questions are held out, so label "
                f"about {2 * (FEWEST - min(counts)) + 2} more cases with different questions."
            )
        if len(said := {case.human for case in self.drafting}) == 1:
            return (
                f"Every label to draft from is a {said.pop()}, which shows no standard. "
                "Label more cases, so that there are both passes and fails."
            )
        return ""


def is_held_out(question: str) -> bool:
    return int(digest("held out", question.casefold().split()), 16) % 2 == 0


def split_of(suite: Suite) -> Split:
    """The labels on whole cases in all of the suite's stored runs."""
    labelled = labelled_results(Run.objects.filter(suite_version__head=suite))
    cases = []
    for batch in bulk.batches(labelled):
        results = Result.objects.filter(pk__in=bulk.among(each.result for each in batch))
        asked = dict(results.values_list("pk", "case__input"))
        cases += [
            (digest(question), LabelledCase(result, entry, verdict, is_held_out(question)))
            for entry, _, verdict, result, _ in batch
            if (question := asked.get(result)) is not None
        ]
    cases.sort()
    return Split(*([case for _, case in cases if case.held_out == side] for side in (False, True)))


def reasons_for(cases: Sequence[LabelledCase | Tried]) -> dict[int, str]:
    """By entry, the reason given with each label, or else the latest note on its case."""
    entries = Entry.objects.filter(pk__in=bulk.among(case.entry for case in cases))
    notes = Entry.objects.filter(action=Action.NOTE, subject__in=entries.values("subject"))
    noted = dict(notes.order_by("pk").values_list("subject", "reason"))
    rows = entries.values_list("pk", "subject", "reason")
    return {pk: reason or noted.get(subject, "") for pk, subject, reason in rows}


def tried_in(round_: Drafting) -> list[Tried]:
    return [Tried(*row) for row in round_.tried or ()]


def to_mend(round_: Drafting) -> list[Tried]:
    """The draft's disagreements with the labels that are not held out."""
    return [case for case in tried_in(round_) if case.is_wrong and not case.held_out]


def rounds_up_to(last: Drafting) -> list[Drafting]:
    """The round and those that it improved on, the first first."""
    return [*(rounds_up_to(last.previous) if last.previous else ()), last]


def drafted_from(spec: dict[str, Any]) -> set[str]:
    """The questions that this judge, or one inside it, was drafted from.

    A drafted judge is known by its name through any edit, and by its criteria under any name.
    """
    parts = list(definitions.parts(spec))
    rounds = Drafting.objects.filter(
        Q(published__head__name__in=[part.get("name", "") for part in parts])
        | Q(
            criteria__in=[
                part["criteria"] for part in parts if isinstance(part.get("criteria"), str)
            ]
        )
    )
    return {question for each in rounds.values_list("questions", flat=True) for question in each}


def published_name(rounds: Sequence[Drafting]) -> str:
    """The name that the latest of these rounds to be published has."""
    return next((each.published.head.name for each in reversed(rounds) if each.published), "")


@transaction.atomic
def publish(round_: Drafting, name: str, author: User) -> JudgeVersion:
    """Add the draft to the library. It may replace only a judge that is still as it was drafted."""
    if round_.tried is None:
        raise BadInput("This draft is not finished.")
    if round_.published and round_.published.head.name != name:
        # A round is tied to one judge, which is how that judge's figures leave out its questions.
        raise BadInput(f"This draft is already published as {round_.published.head.name}.")
    if name == catalog.NONE:
        raise BadInput(f"The name {name} stands for a run with no judge. Choose another.")
    taken = Judge.objects.select_for_update().filter(name=name).first()
    if (
        taken
        and not Drafting.objects.filter(suite=round_.suite_id, published=taken.latest).exists()
    ):
        raise BadInput(f"The library has another judge named {name}. Choose another name.")
    description = f"Drafted from people's labels on {round_.suite.name}."
    named = {"name": name, "description": description}
    round_.published = catalog.save(round_.definition | named, author)
    round_.save(update_fields=["published"])
    return round_.published
