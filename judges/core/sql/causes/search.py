"""Finds the fewest and finest edits that a check confirms."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import combinations, islice
from typing import NamedTuple

from judges.core.outcome import CauseKind
from judges.core.sql.causes.differences import Candidates
from judges.core.sql.causes.edits import Edit, Grain, edited, together
from judges.core.sql.causes.parts import Node
from judges.core.sql.causes.text import Text

MOST_EDITS = 3
# How many sets of one, two and three edits are tried at each grain, before any is known to help.
BLIND_TRIES = (40, 12, 4)
GUIDED_TRIES = 6
MOST_TRIES = 250
# Sets are made of only this many of the smallest edits.
LARGEST_POOL = (40, 16, 10)
# Queries that differ in more places than this are not compared edit by edit.
MOST_DIFFERENCES = 40
# A repair that is not fine keeps at least this share of the output's tokens.
LEAST_KEPT = 1 / 3

Edits = tuple[Edit, ...]


class Exhausted(Exception):
    """The search has used up its tries or its time."""


class Repair(NamedTuple):
    sql: str
    edits: Edits


class Search:
    """The same candidates and answers always give the same repair."""

    def __init__(
        self,
        text: Text,
        candidates: Candidates,
        confirms: Callable[[str], bool],
        is_sound: Callable[[str], bool] | None = None,
    ) -> None:
        """`is_sound` is for a check that a wrong query could pass. It chooses among equals."""
        self._text, self._confirms, self._is_sound = text, confirms, is_sound
        self._whole, self._width = candidates.whole, candidates.width
        self._pool = sorted(candidates.whole, key=_size) + sorted(candidates.spare, key=_size)
        self._answers: dict[str | None, bool] = {None: False, text.sql: False}
        self._texts: dict[Edits, str | None] = {}
        self._needed: Edits | None = None

    def repair(self) -> Repair | None:
        """Raises `Exhausted` if it is cut short."""
        for grain in Grain:
            for count in range(1, MOST_EDITS + 1):
                sets = self._sets(grain, count)
                if found := next(filter(self._works, sets), None):
                    edits = self._trimmed(self._soundest(found, sets))
                    return Repair(self._sql(edits) or "", edits)
        return None

    def _sets(self, grain: Grain, count: int) -> Iterator[Edits]:
        """The sets of this many edits whose coarsest is of this grain, likeliest first."""
        pool = [edit for edit in self._pool if edit.grain <= grain]
        sets = combinations(pool[: LARGEST_POOL[count - 1]], count)
        blind = self._valid(sorted(sets, key=_total_size), grain)
        if grain is Grain.FINE:
            yield from islice(blind, BLIND_TRIES[count - 1])
            if next(blind, None) is None and len(pool) <= LARGEST_POOL[count - 1]:
                return
        needed = self._needed_edits()
        wanted = _atoms(needed)
        useful = [edit for edit in pool if wanted & _atoms([edit])]
        covering = (s for s in combinations(useful[:24], count) if wanted <= _atoms(s))
        yield from islice(self._valid(sorted(covering, key=_total_size), grain), GUIDED_TRIES)
        if grain is not Grain.FINE:
            yield from islice(blind, BLIND_TRIES[count - 1] // 3)

    def _valid(self, sets: Iterable[Edits], grain: Grain) -> Iterator[Edits]:
        most_taken = (1 - LEAST_KEPT) * len(self._text.tokens)
        for edits in sets:
            if (
                max(edit.grain for edit in edits) is grain
                and (
                    grain is Grain.FINE
                    or sum(edit.taken for edit in edits) <= most_taken
                    or _is_one_formula(edits)
                )
                and self._sql(edits)
            ):
                yield edits

    def _needed_edits(self) -> Edits:
        """The differences from the gold that matter, or none if all of them do not mend it."""
        if self._needed is None:
            whole = tuple(self._whole)
            usable = len(whole) <= MOST_DIFFERENCES and self._works(whole)
            self._needed = self._without_needless(whole) if usable else ()
        return self._needed

    def _without_needless(self, edits: Edits) -> Edits:
        for edit in sorted(edits, key=_size, reverse=True):
            if self._works(rest := tuple(other for other in edits if other is not edit)):
                # Another edit may have been there only for this one's sake.
                edits = rest
        return edits

    def _trimmed(self, edits: Edits) -> Edits:
        """Without any edit, or any place of one, that the repair can do without."""
        parts = tuple(part for edit in edits for part in edit.parts or (edit,))
        while len(fewer := self._without_needless(parts)) < len(parts):
            parts = fewer
        kept = ([part for part in edit.parts or (edit,) if part in parts] for edit in edits)
        return tuple(together(each) for each in kept if each)

    def _soundest(self, found: Edits, rivals: Iterator[Edits]) -> Edits:
        """Where a match could be luck, prefer one that also holds on other rows."""
        # A value that the gold does not have is a slip whatever else is.
        sure = set(found) == set(self._whole) or all(e.kind is CauseKind.VALUE for e in found)
        if (is_sound := self._is_sound) and not sure:
            with suppress(Exhausted):
                matches = [found, *islice(filter(self._works, rivals), 3)]
                sound = (edits for edits in matches if is_sound(self._sql(edits) or ""))
                return next(sound, found) if len(matches) > 1 else found
        return found

    def _sql(self, edits: Edits) -> str | None:
        if edits not in self._texts:
            fits = self._width in (None, sum(edit.width for edit in edits))
            self._texts[edits] = edited(self._text, edits) if fits and edits else None
        return self._texts[edits]

    def _works(self, edits: Edits) -> bool:
        sql = self._sql(edits)
        if sql is not None and sql not in self._answers:
            if len(self._answers) > MOST_TRIES:
                raise Exhausted
            self._answers[sql] = self._confirms(sql)
        return self._answers[sql]


def _is_one_formula(edits: Edits) -> bool:
    """Such an edit may be most of a short query, and still leaves its structure as it is."""
    old, new = edits[0].old, edits[0].new
    if len(edits) > 1 or edits[0].role != "show":
        return False
    return all(isinstance(n, Node) and not n.holds_query for n in (old, new))


def _size(edit: Edit) -> int:
    return edit.size


def _total_size(edits: Edits) -> int:
    return sum(map(_size, edits))


def _atoms(edits: Sequence[Edit]) -> set[Edit]:
    """The single edits that these make."""
    return {a for e in edits for a in (_atoms(e.parts or e.covers) if e.parts or e.covers else [e])}
