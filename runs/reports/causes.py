"""Why a run fails: its failures by first cause and by tag, as its tally counts them."""

from collections.abc import Iterable
from typing import Any, NamedTuple
from urllib.parse import urlencode

from judges.core.outcome import NO_JUDGE, Outcome, Verdict
from judges.core.text import printable
from runs.results.causes import recurring, suspicion
from runs.results.index.filters import NO_CAUSE, condition
from runs.results.models import Run
from runs.results.models.tag import split_tags

MOST_IN_A_LINE = 5


class Reason(NamedTuple):
    """A kind of cause or a tag, as the parameter and the value of the filter that finds it."""

    parameter: str
    value: str

    @property
    def name(self) -> str:
        return condition(*self).words if self.parameter == "cause" else self.value

    @property
    def words(self) -> str:
        return f"{self.name} (a model's proposal)" if self.parameter == "proposed" else self.name

    @property
    def is_unexplained(self) -> bool:
        return self == UNEXPLAINED

    @property
    def query(self) -> str:
        return urlencode([self])


UNEXPLAINED = Reason("cause", NO_CAUSE)
# For each parameter: its part of a tally, and its field in JSON.
PARTS = {
    "cause": ("causes", "causes"),
    "tag": ("tags", "failure_tags"),
    "proposed": ("proposed", "proposed_tags"),
}


def reasons(run: Run) -> dict[Reason, int]:
    """Causes, people's tags and a model's, each with the commonest first, and then the rest."""
    found = {
        Reason(parameter, value): count
        for parameter, (part, _) in PARTS.items()
        for value, count in sorted(run.tally.get(part, {}).items(), key=lambda n: (-n[1], n[0]))
    }
    rest = condition(*UNEXPLAINED).count(run.tally)
    return found | {UNEXPLAINED: rest} if rest else found


def by_field(values: Iterable[tuple[Reason, object]]) -> dict[str, dict[str, object]]:
    """A value for each cause and tag, as the fields of a JSON answer."""
    fields: dict[str, dict[str, object]] = {field: {} for _, field in PARTS.values()}
    for reason, value in values:
        if reason != UNEXPLAINED:
            fields[PARTS[reason.parameter][1]][reason.value] = value
    return fields


def reason_lines(run: Run) -> list[str]:
    """For a summary. A run with no cause and no tag has none."""
    found = reasons(run)
    if not found.keys() - {UNEXPLAINED}:
        return []
    lines = ["Why it fails: " + ", ".join(f"{each.words} {n:,}" for each, n in found.items())]
    by_kind = recurring(run, run.tally.get("causes", {}), MOST_IN_A_LINE)
    patterns = sorted((-n, text, kind) for kind, own in by_kind.items() for text, n in own)
    if listed := [f"{text} ({kind}): {-n:,}" for n, text, kind in patterns[:MOST_IN_A_LINE]]:
        # A pattern quotes outputs, and this goes to a terminal.
        lines.append(printable(f"What recurs: {'; '.join(listed)}"))
    return lines


def cause_sentences(diagnosed: Outcome, verdict: str) -> str:
    """Until the case is failed, a slip in the gold takes the place of the output's causes."""
    if verdict != Verdict.FAIL and (suspect := suspicion(diagnosed)):
        return suspect.explanation
    return " ".join(cause.text for cause in diagnosed.causes)


def cause_lines(diagnosed: Outcome, verdict: str) -> list[str]:
    """A line for each cause, one for the repair, and one for a suspect gold's mended query."""
    suspect, lines = suspicion(diagnosed), []
    if verdict == Verdict.FAIL or not suspect:
        lines = [f"Cause ({cause.kind}): {cause.text}" for cause in diagnosed.causes]
        lines += [f"Repair: {diagnosed.repair}"] if diagnosed.repair else []
    return [*lines, f"Mended gold: {suspect.evidence['mended_gold']}"] if suspect else lines


def after_review(result: Any, explanation: str) -> str:
    """The deciding judge's explanation, or that a person decided in its place."""
    if result.step == NO_JUDGE:
        unlabelled = explanation or "Nobody has labelled this."
        return unlabelled if result.attention else "A reviewer labelled this."
    if result.verdict != result.machine_verdict:
        return f"A reviewer decided this. The judge had said: {explanation}"
    return explanation


def tag_lines(stored: str | None) -> list[str]:
    """A line for the people's tags in a result's `tags`, or for a model's."""
    named = zip(("Tags", "Tags that a model proposed"), split_tags(stored), strict=True)
    return [f"{label}: {', '.join(names)}" for label, names in named if names]
