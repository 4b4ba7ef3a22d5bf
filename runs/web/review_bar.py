"""What review/bar.html shows beside a result: the controls that decide it, and its history."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from secrets import token_hex

from runs.results.models import Result
from runs.review import history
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
    """A `blind` one holds nothing that a judge or a person said."""

    result: Result
    blind: bool = False
    targets: Sequence[Target] = ()
    lines: Sequence[Line] = ()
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
    return [
        Bar(result, blind, targets[result.pk], _lines(targets[result.pk], entries))
        for result in results
    ]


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
