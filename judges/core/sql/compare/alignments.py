"""The ways to line up two results column by column, each with the differences that it overlooks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, islice
from typing import Any, NamedTuple

from judges.core.sql.compare.columns import by_name, namesakes, signature
from judges.core.sql.compare.joined import joined_like
from judges.core.sql.compare.readings import Column, Fit, Kinds, Reading, readings
from judges.core.sql.compare.results import Match
from judges.core.sql.compare.settings import Comparison
from judges.core.sql.compare.tolerance import typed_origin
from judges.core.sql.compare.values import comparable, is_number, vectors
from judges.core.sql.rows import Rows, excerpt, mentioned, series

# Past this many pairs of columns, one is read leniently only beside its place or its namesake.
MOST_PAIRS = 400
# Two columns that share all of so many different values are paired with no others.
MANY_VALUES = 100
MOST_ALIGNMENTS = 100
MOST_STEPS = 5_000
EXAMPLE_ROWS = 10_000
# The values that may be read in trying alignments after the first few.
BUDGET = 2_000_000
# Wider results than this are not searched for joined columns.
WIDEST_JOINED = 30
HOW = {
    Match.ROUNDING: "rounding",
    Match.SCALE: "a fraction against a percentage",
    Match.FORMAT: "written another way",
    Match.TIE: "a list in no stated order",
}


class Note(NamedTuple):
    """Lenient differences, and a clause that shows them."""

    kinds: Kinds
    clause: str


class _Pair(NamedTuple):
    """A column of the expected result, one of the actual result, and how they are read."""

    ours: int
    theirs: int
    reading: Reading


@dataclass
class Alignment:
    """`expected` and `actual` have the paired columns, as they are read, and all of their rows.

    `whole` holds the two results that they were taken from.
    """

    whole: tuple[Rows, Rows]
    pairs: Sequence[_Pair]
    columns: tuple[list[Column], list[Column]]
    shape: list[Note]

    @cached_property
    def kinds(self) -> set[Match]:
        read = {kind for pair in self.pairs for kind in pair.reading.kinds}
        return read.union(*(note.kinds for note in self.shape))

    @cached_property
    def expected(self) -> Rows:
        return self._read(0)

    @cached_property
    def actual(self) -> Rows:
        return self._read(1)

    @property
    def notes(self) -> list[Note]:
        """With one example of each sort of reading."""
        first = {frozenset(pair.reading.kinds): pair for pair in reversed(self.pairs)}
        shown = [self._example(pair) for pair in reversed(first.values()) if pair.reading.kinds]
        return [*shown, *self.shape]

    def _read(self, side: int) -> Rows:
        places = [pair.theirs if side else pair.ours for pair in self.pairs]
        meanings = [pair.reading.theirs if side else pair.reading.ours for pair in self.pairs]
        values = [self.columns[side][at].values for at in places]
        read = [map(m.get, v, v) if m else v for m, v in zip(meanings, values, strict=True)]
        return self.whole[side].with_rows([]).project(places).with_rows([*zip(*read, strict=True)])

    def _example(self, pair: _Pair) -> Note:
        """Shows two values that are read alike, from the same row if one can be found."""
        at = self.pairs.index(pair)
        ours, theirs = self.columns[0][pair.ours].values, self.columns[1][pair.theirs].values
        by_row = dict(zip(self.expected.rows, ours, strict=True))
        first = zip(self.expected.rows[:EXAMPLE_ROWS], ours, strict=False)
        by_value = {_rough(row[at]): value for row, value in first}
        partners = (
            (by_row[row] if row in by_row else by_value.get(_rough(row[at]), value), value)
            for row, value in zip(self.actual.rows, theirs, strict=True)
        )
        wanted, given = next(((a, b) for a, b in partners if a != b), (ours[0], theirs[0]))
        if isinstance(wanted, tuple | frozenset):
            wanted = self.whole[0].rows[ours.index(wanted)][pair.ours]
        if isinstance(given, tuple | frozenset):
            given = self.whole[1].rows[theirs.index(given)][pair.theirs]
        how = ", ".join(words for kind, words in HOW.items() if kind in pair.reading.kinds)
        name = _names([self.whole[1].columns[pair.theirs]])
        clause = f"{name} is {mentioned(given)} where {mentioned(wanted)} was expected ({how})"
        return Note(pair.reading.kinds, clause)


def alignments(
    expected: Rows, actual: Rows, settings: Comparison, *, overlap: bool = False
) -> Iterator[Alignment]:
    """Those that overlook least come first. The caller has yet to compare their rows.

    Of two paired columns, one has all of the other's values, or with `overlap`, any of them.
    """
    expected, actual = comparable(expected, actual)
    found = list(_alignments(expected, actual, settings, overlap, []))
    if joined := _joined(expected, actual):
        found += _alignments(joined[0], joined[1], settings, overlap, joined[2])
    found.sort(key=lambda each: len(each.kinds))
    size = sum(len(result.rows) * len(result.columns) for result in (expected, actual))
    for each in found[: 3 + BUDGET // (size + 1)]:
        yield replace(each)  # A copy, so that the rows which it reads are not kept.


def _alignments(
    expected: Rows, actual: Rows, settings: Comparison, overlap: bool, notes: list[Note]
) -> Iterator[Alignment]:
    ours, theirs = (
        [Column(values, typed_origin(result, at)) for at, values in enumerate(vectors(result))]
        for result in (expected, actual)
    )
    flipped = len(theirs) < len(ours)
    narrow, wide = (actual, expected) if flipped else (expected, actual)
    named = by_name(narrow, wide)
    if settings.columns == "name" and named is None:
        return
    bound = namesakes(expected, actual) if settings.columns == "content" else {}
    bags = [[signature(column.values) for column in side] for side in (ours, theirs)]
    few = len(ours) * len(theirs) <= MOST_PAIRS

    sets = [[signature(tuple(column.different)) for column in side] for side in (ours, theirs)]
    varied = (len(column.different) > MANY_VALUES for column in ours)
    settled = set(compress(sets[0], varied)).intersection(sets[1])

    def options_for(at: int) -> list[_Pair]:
        own = named[at] if named and settings.columns != "position" else at
        ranked = []
        for place in range(len(wide.columns)) if settings.columns == "content" else [own]:
            a, b = (place, at) if flipped else (at, place)
            if not (few or place in (at, own) or bags[0][a] == bags[1][b]):
                continue
            if sets[0][a] != sets[1][b] and not settled.isdisjoint((sets[0][a], sets[1][b])):
                continue
            worst = (Fit.APART if place == own else Fit.OVERLAPPING) if overlap else Fit.CONTAINED
            for reading in readings(ours[a], theirs[b], settings):
                if reading.fit <= worst:
                    rank = reading.fit, len(reading.kinds), bound.get(a) != b
                    likeness = bags[0][a] != bags[1][b], place != own, abs(place - at)
                    ranked.append((rank + likeness, _Pair(a, b, reading)))
        return [pair for _, pair in sorted(ranked, key=lambda item: item[0])]

    options = []
    for at in range(len(narrow.columns)):
        options.append(options_for(at))
        if not options[-1]:
            return
    for pairs in islice(_choices(options), MOST_ALIGNMENTS) if options else ():
        shape = [*notes, *_shape(expected, actual, pairs, bound)]
        yield Alignment((expected, actual), pairs, (ours, theirs), shape)


def _choices(options: list[list[_Pair]]) -> Iterator[list[_Pair]]:
    """Each way to take one pair from each list with no column taken twice, within a budget."""
    chosen: list[_Pair] = []
    remaining = [iter(options[0])]
    for _ in range(MOST_STEPS):
        ours, theirs = {pair.ours for pair in chosen}, {pair.theirs for pair in chosen}
        free = (
            pair for pair in remaining[-1] if pair.ours not in ours and pair.theirs not in theirs
        )
        if (pair := next(free, None)) is None:
            if not chosen:
                return
            del remaining[-1], chosen[-1]
        elif len(chosen) + 1 == len(options):
            yield [*chosen, pair]
        else:
            chosen.append(pair)
            remaining.append(iter(options[len(chosen)]))


def _shape(
    expected: Rows, actual: Rows, pairs: list[_Pair], bound: dict[int, int]
) -> Iterator[Note]:
    """The columns that a pairing leaves out, and the labels that it goes against."""
    paired = {pair.ours: pair.theirs for pair in pairs}
    taken = set(paired.values())
    if extra := [name for at, name in enumerate(actual.columns) if at not in taken]:
        yield Note((Match.EXTRA_COLUMNS,), f"the output also has {_names(extra)}")
    if missing := [name for at, name in enumerate(expected.columns) if at not in paired]:
        yield Note((Match.MISSING_COLUMNS,), f"the output lacks {_names(missing)}")
    claimed = {place: at for at, place in bound.items()}
    for at, place in paired.items():
        if bound.get(at, place) != place or claimed.get(place, at) != at:
            given, wanted = _names([actual.columns[place]]), _names([expected.columns[at]])
            example = f", such as {mentioned(actual.rows[0][place])}" if actual.rows else ""
            clause = f"the output's {given} holds the values of the expected {wanted}{example}"
            yield Note((Match.COLUMN_NAMES,), clause)
            return


def _joined(expected: Rows, actual: Rows) -> tuple[Rows, Rows, list[Note]] | None:
    """Both results, once each has joined those of its columns that the other has as one text."""
    sides, notes = [expected, actual], []
    if max(len(expected.columns), len(actual.columns)) > WIDEST_JOINED:
        return None
    for side, who in ((1, "the output joins"), (0, "the expected result joins")):
        whole = sides[side]
        for at in range(len(whole.columns)):
            parted = sides[1 - side]
            if len(parted.columns) > 1 and (joining := joined_like(parted, whole, at)):
                sides[1 - side] = joining.result
                clause = (
                    f"{who} {_names(joining.parts)} into one text, {mentioned(joining.example)}"
                )
                notes.append(Note((Match.JOINED_COLUMNS,), clause))
    return (sides[0], sides[1], notes[:1]) if notes else None


def _names(names: list[str]) -> str:
    shown = [excerpt(name, 60) for name in names[:4]]
    shown += [f"{len(names) - 4:,} more"] if len(names) > 4 else []
    return f"column {shown[0]}" if len(names) == 1 else f"columns {series(shown)}"


def _rough(value: Any) -> object:
    """Alike for numbers that differ only by the error of scaling them."""
    return f"{float(value):.9g}" if is_number(value) else value
