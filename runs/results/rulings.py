"""How an outcome and a decision make a judge's verdict, and judges' verdicts make a case's."""

from collections.abc import Sequence
from typing import NamedTuple

from judges.core.outcome import NO_JUDGE, Basis, Outcome, Verdict
from judges.core.text import storable
from runs.results.causes import diagnosis
from runs.results.models import Attention, Decision, join_flags


class VerdictValues(NamedTuple):
    """The columns that a result and a judgement have in common."""

    verdict: str
    basis: str
    score: float | None
    machine_verdict: str
    machine_basis: str
    machine_score: float | None
    step: str
    flags: str
    attention: int
    retryable: bool
    cause: str | None = None
    pattern: str | None = None


class Judged(NamedTuple):
    judge: int
    required: bool
    ruling: VerdictValues


def machine_ruling(outcome: Outcome) -> VerdictValues:
    said = (outcome.verdict.value, str(outcome.basis or ""), outcome.score)
    retryable = bool(outcome.fault and outcome.fault.retryable)
    attention = Attention.NONE if retryable else _attention(outcome)
    ruling = VerdictValues(
        *said, *said, outcome.step, join_flags(outcome.flags), attention.value, retryable
    )
    if not (diagnosed := diagnosis(outcome)):
        return ruling
    first = diagnosed.causes[0]
    # A pattern must come back unchanged through an address and a form.
    pattern = " ".join(storable(first.pattern).split())[:200].rstrip()
    return ruling._replace(cause=str(first.kind), pattern=pattern or None)


def _attention(outcome: Outcome) -> Attention:
    if outcome.step == NO_JUDGE:
        return Attention.UNLABELLED
    if not outcome.decided:
        return Attention.DISPUTED if "disputed" in outcome.flags else Attention.INCONCLUSIVE
    if outcome.doubted:
        return Attention.DOUBTED
    if "split" in outcome.flags:
        return Attention.SPLIT
    if "near-threshold" in outcome.flags:
        return Attention.NEAR_THRESHOLD
    return Attention.NONE


def reviewed(ruling: VerdictValues, decision: Decision) -> VerdictValues:
    """A person's verdict in the machine's place.

    Without a score of their own, agreeing keeps the machine's and disagreeing gives 1 or 0.
    """
    if decision.verdict == Verdict.INCONCLUSIVE:
        return ruling._replace(verdict=decision.verdict, basis="", score=None, attention=0)
    score = decision.score
    if score is None and decision.verdict == ruling.machine_verdict:
        score = ruling.machine_score
    if score is None:
        score = float(decision.verdict == Verdict.PASS)
    return ruling._replace(
        verdict=decision.verdict, basis=Basis.HUMAN.value, score=score, attention=0
    )


_SEVERITY = {"fail": 0, "inconclusive": 1, "pass": 2}
_CERTAINTY = {"human": 0, "judged": 1, "observed": 2, "proven": 3, "": 4}
_URGENCY = Attention.values
# These say how close a verdict was, which an advisory judge's cannot say of its case.
_CLOSE_CALLS = ("near-threshold", "split")


def combine(judged: Sequence[Judged]) -> tuple[int, VerdictValues]:
    """The case's ruling, and the judge whose verdict it takes.

    A case fails if a required judge fails it and passes if all do. Among judges that agree, the
    least certain is taken: a case is proven only when each of its verdicts is. It needs no
    retry once a person has decided it, or each of its errors.
    """
    if len(judged) == 1 and not judged[0].ruling.retryable:
        only = judged[0].ruling
        return judged[0].judge, _with_cause(only, judged) if only.cause else only
    required = [each for each in judged if each.required]
    deciding = min(
        required, key=lambda j: (_SEVERITY[j.ruling.verdict], _CERTAINTY[j.ruling.basis])
    )
    rulings = [each.ruling for each in required]
    machine = min(
        rulings, key=lambda r: (_SEVERITY[r.machine_verdict], _CERTAINTY[r.machine_basis])
    )
    settled = any(r.verdict == Verdict.FAIL and not r.attention for r in rulings)
    reasons = [r.attention for r in rulings if r.attention]
    return deciding.judge, _with_cause(deciding.ruling, judged)._replace(
        machine_verdict=machine.machine_verdict,
        machine_basis=machine.machine_basis,
        machine_score=machine.machine_score,
        step=machine.step,
        flags=join_flags(flag for each in judged for flag in _flags_for_case(each)),
        attention=0 if settled else min(reasons, key=_URGENCY.index, default=0),
        retryable=deciding.ruling.basis != Basis.HUMAN
        and any(each.ruling.retryable and each.ruling.basis != Basis.HUMAN for each in judged),
    )


def _flags_for_case(judged: Judged) -> list[str]:
    flags = filter(None, judged.ruling.flags.split(","))
    return [flag for flag in flags if judged.required or flag not in _CLOSE_CALLS]


def _with_cause(case: VerdictValues, judged: Sequence[Judged]) -> VerdictValues:
    """A case that does not pass takes the cause of the first judge that agrees and has one.

    Required judges come before advisory ones.
    """
    for _, _, ruling in sorted(judged, key=lambda each: not each.required):
        if ruling.cause and ruling.verdict == case.verdict != Verdict.PASS:
            return case._replace(cause=ruling.cause, pattern=ruling.pattern)
    return case._replace(cause=None, pattern=None)
