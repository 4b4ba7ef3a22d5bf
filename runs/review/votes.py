"""People's blind votes between two outputs."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from enum import StrEnum

from django.db.models import Exists, OuterRef, QuerySet

from judges.core.digest import digest
from judges.core.errors import BadInput
from runs.accounts.models import User
from runs.results.models import OutputPair, Preference, Vote
from runs.suites import bulk


class Side(StrEnum):
    """What a voter can choose."""

    LEFT = "left"
    RIGHT = "right"
    TIE = "tie"


def other_is_left(pair: OutputPair, voter: User) -> bool:
    """Where this person sees the other run's output. It follows from hashes, not from the runs."""
    return _left_lead(pair.subject or "", voter) == pair.other_leads


def cast(preference: Preference, subject: str, voter: User, side: Side | None) -> None:
    """Store or change a person's vote. With no side, take it back."""
    if not preference.pairs.filter(subject=subject).exists():
        raise BadInput("These runs have no such pair of outputs.")
    if side is None:
        Vote.objects.filter(subject=subject, author=voter).delete()
    else:
        for_left = {Side.LEFT: 1, Side.RIGHT: -1, Side.TIE: 0}[side]
        _store(voter, {subject: for_left * _left_lead(subject, voter)})


def cast_by_case(preference: Preference, voter: User, gains: Mapping[str, int]) -> None:
    """Store votes made elsewhere. By a case's id: 1 for the other run, -1 for the base, or 0."""
    pairs = preference.pairs.filter(
        result__run=preference.pk, result__key__in=bulk.among(gains)
    ).values_list("result__key", "subject", "other_leads")
    if unknown := gains.keys() - {key for key, *_ in pairs}:
        raise BadInput(f"This preference has no case {min(unknown)!r}. No vote was stored.")
    _store(voter, {subject: gains[key] * first for key, subject, first in pairs if subject})


def unvoted(
    preference: Preference, voter: User, count: int, held: Collection[str] = (), after: str = ""
) -> list[OutputPair]:
    """The next pairs after the subject `after` that nobody has voted on, but for those `held`.

    The order is that of their hashes, so the votes so far are a random sample. Each person starts
    at another place in it, which keeps two voters apart.
    """
    after = after or digest(voter.pk)
    is_voted = Exists(Vote.objects.filter(subject=OuterRef("subject")))
    left = preference.pairs.filter(~is_voted).exclude(subject__in=held).order_by("subject")
    found = list(left.filter(subject__gt=after)[:count])
    found += left.filter(subject__lte=after)[: count - len(found)]
    # A case that repeats, with the same outputs, is one subject.
    return list({pair.subject: pair for pair in found}.values())


def leads(pairs: QuerySet[OutputPair]) -> dict[str, int]:
    """By subject, the output that more people chose: 1 for its first, -1 for its second, or 0."""
    sums: defaultdict[str, int] = defaultdict(int)
    cast_on = Vote.objects.filter(Exists(pairs.filter(subject=OuterRef("subject"))))
    for subject, lead in cast_on.values_list("subject", "lead"):
        sums[subject] += lead
    return {subject: (total > 0) - (total < 0) for subject, total in sums.items()}


def _store(voter: User, chosen: Mapping[str, int]) -> None:
    Vote.objects.bulk_create(
        (Vote(subject=subject, author=voter, lead=lead) for subject, lead in chosen.items()),
        update_conflicts=True,
        unique_fields=["subject", "author"],
        update_fields=["lead", "made"],
    )


def _left_lead(subject: str, voter: User) -> int:
    """1 if this person sees the subject's first output on the left, and else -1."""
    return 1 if int(digest(subject, voter.pk), 16) % 2 else -1
