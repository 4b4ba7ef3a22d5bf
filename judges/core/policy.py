"""A suite's policy on lenient differences, and what it makes of an outcome that has one."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from enum import StrEnum

from judges.core.errors import BadInput
from judges.core.outcome import Basis, Outcome, decide
from judges.core.sql.numbers import with_numbers
from judges.core.stored import dump_outcome, load_outcome

LENIENT_FLAGS = (
    "duplicates", "extra-columns", "missing-columns", "tie", "rounding", "scale", "format",
    "joined-columns", "unmatched-rows", "column-names", "edge-case",
)  # fmt: skip
# With one of these flags, the difference is not all that leaves a case undecided.
_OTHER_DOUBTS = frozenset({"suspect-gold", "unsure-translation"})
STEP = "policy"


class Choice(StrEnum):
    ACCEPT = "accept"
    REJECT = "reject"
    ASK = "ask"


# `accept` or `reject`, by flag. A flag that is absent is asked about.
Policy = Mapping[str, str]


def read_choices(choices: Iterable[tuple[str, str]]) -> dict[str, Choice]:
    """Pairs of a flag and its choice, checked."""
    found: dict[str, Choice] = {}
    for flag, choice in choices:
        if flag not in LENIENT_FLAGS:
            raise BadInput(
                f"{str(flag)[:60]!r} is not a lenient difference. "
                f"They are {', '.join(LENIENT_FLAGS)}."
            )
        if choice not in list(Choice):
            raise BadInput(f"The choice for {flag} must be accept, reject or ask.")
        if found.setdefault(flag, Choice(choice)) != choice:
            raise BadInput(f"Give one choice for {flag}, not both {found[flag]} and {choice}.")
    return found


def with_choices(policy: Policy, choices: Mapping[str, str]) -> dict[str, str]:
    merged = {**policy, **choices}
    return {f: str(merged[f]) for f in LENIENT_FLAGS if merged.get(f, Choice.ASK) != Choice.ASK}


def in_words(policy: Policy) -> str:
    """As a predicate, such as "accepts tie and rejects duplicates, scale"."""
    parts = [
        f"{choice}s {', '.join(flags)}"
        for choice in (Choice.ACCEPT, Choice.REJECT)
        if (flags := [flag for flag in LENIENT_FLAGS if policy.get(flag) == choice])
    ]
    return " and ".join(parts) or "asks about every lenient difference"


def is_policy_step(step: Outcome) -> bool:
    return step.step == STEP and "policy" in step.evidence


def settled(outcome: Outcome, policy: Policy, comparing: Collection[str]) -> Outcome:
    """The outcome under this policy, whichever it was scored under. Unchanged, it is returned.

    `comparing` names the steps whose differences a policy settles. The policy's verdict is one more
    step, which keeps the conclusion that it replaces, so that a choice can be taken back.
    """
    steps = outcome.trail
    earlier = steps[-1] if steps and is_policy_step(steps[-1]) else None
    ruling = None
    for place, step in enumerate(steps):
        if step.step in comparing and (ruling := _ruling(step, policy)):
            steps = steps[: place + 1]
            break
    if (ruling and ruling.evidence["policy"]) == (earlier and earlier.evidence["policy"]):
        return outcome
    if earlier:
        outcome = _without_policy(outcome)
    if ruling is None:
        return with_numbers(outcome)
    if len(steps) < len(outcome.trail):
        replaced = dump_outcome(replace(outcome, trail=(), evidence={}, call=None))
        ruling = replace(ruling, evidence=ruling.evidence | {"replaced": replaced})
    compared, passed = steps[-1], bool(ruling.score)
    ruled = replace(
        ruling,
        explanation=f"{compared.explanation} {ruling.explanation}",
        flags=_flags_of([*steps, ruling]),
        causes=() if passed else compared.causes,
        repair=None if passed else compared.repair,
        reusable=outcome.reusable,
        seconds=outcome.seconds,
        evidence={},
        trail=(*outcome.trail, ruling),
    )
    return with_numbers(ruled)


def with_other_golds(undecided: Sequence[Outcome]) -> Outcome:
    """One of the undecided comparisons with a case's golds, with the others' flags for a policy."""
    shown, *others = sorted(undecided, key=lambda each: not _difference(each.flags))
    if not others:
        return shown
    flags = [list(other.flags) for other in others]
    return replace(shown, evidence=shown.evidence | {"other_golds": flags})


def _difference(flags: Sequence[str]) -> list[str]:
    """The flags that a policy may settle."""
    return [f for f in flags if f in LENIENT_FLAGS] if _OTHER_DOUBTS.isdisjoint(flags) else []


def _ruling(step: Outcome, policy: Policy) -> Outcome | None:
    """The policy's verdict on a step, if it has one.

    Where a case has several golds, the step's `other_golds` holds the flags of its difference from
    each of the rest. One accepted difference passes it, and all must be rejected to fail it.
    """
    if step.decided or step.fault or not policy or not _difference(step.flags):
        return None
    differences = list(map(_difference, (step.flags, *step.evidence.get("other_golds", ()))))
    for flags in differences:
        if flags and all(policy.get(flag) == Choice.ACCEPT for flag in flags):
            return _step(Choice.ACCEPT, flags, step)
    rejected = [[f for f in flags if policy.get(f) == Choice.REJECT] for flags in differences]
    return _step(Choice.REJECT, rejected[0], step) if all(rejected) else None


def _step(choice: Choice, flags: Sequence[str], compared: Outcome) -> Outcome:
    applied = dict.fromkeys(flags, choice.value)
    return decide(
        choice is Choice.ACCEPT,
        Basis.OBSERVED,
        f"The suite's policy {in_words(applied)}.",
        flags=tuple(flag for flag in flags if flag not in compared.flags),
        evidence={"policy": applied},
        step=STEP,
    )


def _without_policy(outcome: Outcome) -> Outcome:
    *steps, ruling = outcome.trail
    replaced = ruling.evidence.get("replaced")
    conclusion = load_outcome(replaced) if replaced else replace(steps[-1], evidence={})
    return replace(
        conclusion, flags=_flags_of(steps), reusable=outcome.reusable, trail=tuple(steps)
    )


def _flags_of(steps: Iterable[Outcome]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(flag for step in steps for flag in step.flags))
