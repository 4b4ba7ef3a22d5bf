"""What review/bar.html shows beside a result: the controls that decide it, and its history."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from secrets import token_hex

from runs.results.models import Result
from runs.review import history, opinions
from runs.review.models import Action, Entry
from runs.review.targets import Target, targets_of

MOST_LINES = 50


@dataclass(frozen=True, slots=True)
class Line:
    """`carried` marks what was said about the same output elsewhere."""

    entry: Entry
    stands: bool
    carried: bool


@dataclass(frozen=True, slots=True)
class Bar:
    """A `blind` one holds nothing that a judge or a person said.

    `dissent` holds the second opinions that differ and wait for an admin.
    """

    result: Result
    blind: bool = False
    targets: Sequence[Target] = ()
    lines: Sequence[Line] = ()
    dissent: Sequence[Entry] = ()
    token: str = field(default_factory=lambda: token_hex(16))

    @property
    def seen(self) -> int:
        return self.lines[0].entry.pk if self.lines else 0

    @property
    def decided(self) -> bool:
        return any(line.stands for line in self.lines)

    @property
    def shown(self) -> list[Line]:
        return [line for n, line in enumerate(self.lines) if n < MOST_LINES or line.stands]


def bars(results: Sequence[Result], blind: bool = False) -> list[Bar]:
    if blind:
        return [Bar(result, blind) for result in results]
    targets = targets_of(result.pk for result in results)
    entries = defaultdict(list)
    for entry in history.of_subjects(t.subject for each in targets.values() for t in each):
        entries[entry.subject].append(entry)
    checked = [s for s, its in entries.items() if any(e.action == Action.SECOND for e in its)]
    dissent = [each.second for each in opinions.disagreements(opinions.about(checked))]
    return [
        Bar(result, blind, its, _lines(its, entries), _about(its, dissent))
        for result in results
        for its in [targets[result.pk]]
    ]


def _about(targets: Sequence[Target], entries: Sequence[Entry]) -> list[Entry]:
    subjects = {target.subject for target in targets}
    return [entry for entry in entries if entry.subject in subjects]


def _lines(targets: Sequence[Target], entries: dict[str, list[Entry]]) -> list[Line]:
    lines = []
    for target in targets:
        standing = _standing(entries[target.subject])
        lines += [
            Line(each, each.pk == standing, (each.run_id, each.key) != (target.run, target.key))
            for each in entries[target.subject]
        ]
    return sorted(lines, key=lambda line: -line.entry.pk)


def _standing(newest_first: Sequence[Entry]) -> int | None:
    for entry in newest_first:
        if entry.action in (Action.DECIDE, Action.UNDO):
            return entry.pk if entry.action == Action.DECIDE else entry.previous_id
    return None
