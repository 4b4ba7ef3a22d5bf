"""Edits of a SELECT's list of columns that concern their order, their aliases and their uses."""

from collections.abc import Iterator

from judges.core.outcome import CauseKind
from judges.core.sql.causes.edits import Edit
from judges.core.sql.causes.parts import Node, Select
from judges.core.sql.causes.text import NUMBER, Splice


def has_positions(select: Select) -> bool:
    """Whether it groups or sorts by the position of an entry."""
    return any(map(_is_position, select.nodes))


def spelled_out(entry: Node) -> tuple[Splice, ...]:
    """Keeps the meaning of the aliases and positions that taking this entry away would upset."""
    return tuple(
        Splice(use.start, use.end, use.entry.bare.written)
        for use in entry.select.nodes
        if use.entry
        and entry in entry.select.entries
        and (use.entry is entry or (_is_position(use) and use.entry.end > entry.end))
    )


def rearrangements(pairs: list[tuple[Node, Node]]) -> Iterator[Edit]:
    """For judges that heed the order or the names of columns. `pairs` are in the output's order."""
    ours = [own for own, _ in pairs]
    wanted = [own for own, _ in sorted(pairs, key=lambda pair: pair[1].start)]
    if wanted != ours:
        moves = tuple(
            Splice(old.start, old.end, new.written)
            for old, new in zip(ours, wanted, strict=True)
            if old is not new
        )
        pattern = "columns in another order"
        renames = spelled_out(ours[0]) if has_positions(ours[0].select) else ()
        yield Edit(CauseKind.COLUMN, "show", ours, wanted, moves, renames=renames, pattern=pattern)
    labels = {_label(gold).lower() for _, gold in pairs}
    misnamed = [(own, gold) for own, gold in pairs if _label(own).lower() != _label(gold).lower()]
    swapped = [(own, gold) for own, gold in misnamed if own.name and own.name.lower() in labels]
    for group in (swapped, misnamed) if swapped != misnamed else (swapped,):
        if group and all(_label(gold) for _, gold in group):
            old, new = (", ".join(_label(pair[at]) or "?" for pair in group) for at in (0, 1))
            changes = tuple(_relabelled(*pair) for pair in group)
            renames = tuple(rename for own, _ in group for rename in spelled_out(own))
            yield Edit(CauseKind.COLUMN, "label", old, new, changes, renames=renames)


def _label(entry: Node) -> str:
    return entry.name or (entry.bare.name if entry.bare.source else "")


def _relabelled(ours: Node, theirs: Node) -> Splice:
    name = theirs.last_token
    if ours.name:
        return Splice(ours.end - 1, ours.end, name)
    return Splice(ours.end, ours.end, f" {ours.text.keyword('AS')} {name}")


def _is_position(node: Node) -> bool:
    return node.entry is not None and node.text.words[node.start] == NUMBER
