"""What the judges that are made of other judges have in common."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic import Field, field_serializer, field_validator

from judges.core import registry
from judges.core.errors import BadInput
from judges.core.judge import Judge
from judges.core.outcome import Outcome
from judges.core.scorers.function import as_judge


class Combination(Judge):
    judges: tuple[Judge, ...] = Field(min_length=1, description="The judges to ask, in order.")

    @field_validator("judges", mode="before")
    @classmethod
    def _build_members(cls, members: Any) -> Any:
        return [_member(m) for m in members] if isinstance(members, list | tuple) else members

    @field_serializer("judges")
    def _member_specs(self, members: tuple[Judge, ...]) -> list[dict[str, Any]]:
        return [registry.spec_of(member) for member in members]

    def most_calls(self) -> Counter[str]:
        return sum((member.most_calls() for member in self.judges), Counter())


def _member(member: Any) -> Judge:
    if isinstance(member, str):
        raise BadInput(f"{member!r} is not the definition of a judge.")
    return registry.build(member) if isinstance(member, dict) else as_judge(member)


def combined(result: Outcome, outcomes: Sequence[Outcome]) -> Outcome:
    """The result, with the flags and trails of all the outcomes that led to it."""
    return replace(
        result,
        flags=tuple(dict.fromkeys(flag for outcome in outcomes for flag in outcome.flags)),
        reusable=all(outcome.reusable for outcome in outcomes),
        trail=tuple(step for outcome in outcomes for step in outcome.trail),
        evidence={},
        call=None,
    )
