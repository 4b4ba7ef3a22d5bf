"""Which of a case's verdicts, one for each judge, a decision or a note applies to."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from judges.core.errors import BadInput
from judges.core.outcome import Verdict
from runs.results.models import Judgement
from runs.suites import bulk


class Target(NamedTuple):
    """One judge's verdict on one result, as it stands.

    `use` is the id of its `RunJudge`, and `shown_use` that of the one that the case shows.
    """

    result: int
    key: str
    run: int
    run_name: str
    case_verdict: str
    shown_use: int | None
    use: int
    judge: str
    required: bool
    subject: str
    verdict: str
    score: float | None
    machine_verdict: str
    machine_score: float | None
    attention: int
    decision: int | None

    @property
    def is_shown(self) -> bool:
        """Whether this is the verdict that the case shows."""
        return self.use == self.shown_use


_COLUMNS = (
    "result", "result__key", "result__run", "result__run__name", "result__verdict",
    "result__judge", "judge", "judge__name", "judge__required", "subject", "verdict", "score",
    "machine_verdict", "machine_score", "attention", "decision",
)  # fmt: skip


def targets_of(results: Iterable[int]) -> dict[int, list[Target]]:
    """Each result's verdicts, in the order of its judges. One that is being scored has none."""
    found: dict[int, list[Target]] = defaultdict(list)
    stored = Judgement.objects.filter(result__in=bulk.among(results))
    rows = stored.filter(judge__run__is_preference=False).values_list(*_COLUMNS)
    for target in sorted(map(Target._make, rows), key=lambda target: target.use):
        if target.case_verdict:
            found[target.result].append(target)
    return found


def shown_verdict(targets: Sequence[Target]) -> Target:
    """The one of a case's verdicts that lists and headings show as the case's own."""
    return next(target for target in _scored(targets) if target.is_shown)


def named(targets: Sequence[Target], judge: str) -> list[Target]:
    """The verdict of the judge with this name, or with no name, all of them."""
    found = [target for target in _scored(targets) if judge in ("", target.judge)]
    if not found:
        names = ", ".join(target.judge for target in targets)
        raise BadInput(f"The run has no judge named {judge[:200]!r}. It has {names}.")
    return found


def noted_on(targets: Sequence[Target], judge: str) -> Target:
    """The verdict whose history takes a note about this judge or, with no name, the case."""
    return named(targets, judge)[0] if judge else shown_verdict(targets)


def deciding(targets: Sequence[Target], verdict: Verdict, *, blind: bool) -> list[Target]:
    """The fewest verdicts to override so that the case has this one and needs nobody.

    Passing a case passes each required judge that had not, or was in doubt. Failing it fails one
    judge, the likeliest cause, as it says nothing of the others. Someone who saw no verdicts and
    passes a case has passed them all.
    """
    required = [target for target in _scored(targets) if target.required]
    if verdict is Verdict.PASS:
        unsettled = [each for each in required if each.verdict != verdict or each.attention]
        return required if blind else unsettled or [shown_verdict(targets)]
    if verdict is Verdict.FAIL:
        return [min(required, key=_likeliest_cause)]
    return [
        each for each in required if each.verdict == Verdict.FAIL or each.attention or each.is_shown
    ]


def _likeliest_cause(target: Target) -> tuple[bool, ...]:
    return (
        target.verdict != Verdict.FAIL,
        target.verdict != Verdict.INCONCLUSIVE,
        not target.attention,
        not target.is_shown,
    )


def _scored(targets: Sequence[Target]) -> Sequence[Target]:
    if not targets:
        raise BadInput("This case has no verdict to review: it is being scored, or was deleted.")
    return targets
