"""Differences between two results that people often accept, alone or together."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, compress, pairwise

from judges.core.sql.compare.alignments import Alignment, Note, alignments
from judges.core.sql.compare.results import Match, compare
from judges.core.sql.compare.settings import Comparison
from judges.core.sql.compare.values import canonical_rows, is_number
from judges.core.sql.rows import Rows, Step, mentioned, series
from judges.core.text import counted

TIED = Note((Match.TIE,), "the queries choose among tied rows")
CLAUSES = {
    Match.DUPLICATES: "rows repeat",
    Match.EXTRA_COLUMNS: "the output has more columns",
    Match.MISSING_COLUMNS: "the output lacks some columns",
    Match.COLUMN_NAMES: "their columns have each other's names",
}
SHOWN_VALUES = 6


@dataclass(frozen=True, slots=True)
class Contrast:
    """How two results relate. If `match` is lenient, `notes` hold every difference that is needed
    to explain them, and `match` is a tie if one of those is, or else the first.
    """

    match: Match
    notes: tuple[Note, ...] = ()

    @classmethod
    def of(cls, notes: Sequence[Note]) -> "Contrast":
        kinds = [kind for note in notes for kind in note.kinds]
        first = Match.TIE if Match.TIE in kinds else next(iter(kinds), Match.SAME)
        return cls(first, tuple(dict.fromkeys(notes)))

    @property
    def flags(self) -> tuple[str, ...]:
        kinds = {kind for note in self.notes for kind in note.kinds}
        return tuple(kind.value for kind in Match if kind in kinds) if kinds else ()

    @property
    def sentence(self) -> str:
        """Empty unless the difference is lenient."""
        clauses = [note.clause for note in self.notes]
        return f"The results agree, except that {series(clauses, ', and ')}." if clauses else ""


def explain(
    expected: Rows, actual: Rows, settings: Comparison, ranks: Sequence[int] | None = None
) -> Contrast:
    """As `compare`, but it looks for the fewest lenient differences that explain a mismatch."""
    match = compare(expected, actual, settings, ranks)
    if match in (Match.SAME, Match.ORDER):
        return Contrast(match)
    alone = Contrast(match, (Note((match,), CLAUSES[match]),) if match.lenient else ())
    nulls_differ = settings.nulls == "distinct" and any(None in row for row in expected.rows)
    if match not in (Match.ROWS, Match.COLUMN_NAMES) or nulls_differ:
        return alone
    found: list[Contrast] = []
    for aligned in alignments(expected, actual, settings) if expected.rows and actual.rows else ():
        if any(len(each.flags) <= len(aligned.kinds) for each in found):
            break
        if (notes := _row_differences(aligned, settings, ranks)) is not None:
            found.append(Contrast.of([*aligned.notes, *notes]))
    # Among many columns that look alike, only `compare` is sure to find the pairing.
    found += [alone] if match.lenient else []
    return min((each for each in found if each.notes), key=lambda c: len(c.flags), default=alone)


def _row_differences(
    aligned: Alignment, settings: Comparison, ranks: Sequence[int] | None
) -> list[Note] | None:
    """What else it takes for the aligned rows to agree. None if nothing lenient is enough."""
    by_position = replace(settings, columns="position")
    found = []
    for expected, actual, kept, notes in _row_choices(aligned, _rounded_ranks(aligned, ranks)):
        match = compare(expected, actual, by_position, kept)
        if match is Match.SAME:
            return notes
        if match is Match.DUPLICATES and not _merges_rows(aligned):
            sizes = f"{counted(len(actual.rows), 'row')} for {len(expected.rows):,}"
            found.append([*notes, Note((match,), f"rows repeat (the output has {sizes})")])
    return found[0] if found else None


def _rounded_ranks(aligned: Alignment, ranks: Sequence[int] | None) -> Sequence[int] | None:
    """Rows that are sorted by a number tie once it is rounded to the same value."""
    for at, pair in enumerate(aligned.pairs):
        if ranks and Match.ROUNDING in pair.reading.kinds and pair.reading.ours:
            exact = [row[pair.ours] for row in aligned.whole[0].rows]
            numbers = list(filter(is_number, exact))
            if sorted(numbers) in (numbers, numbers[::-1]):
                rows = zip(ranks, exact, (row[at] for row in aligned.expected.rows), strict=True)
                steps = (a[0] != b[0] and (a[1] == b[1] or a[2] != b[2]) for a, b in pairwise(rows))
                return list(accumulate(steps, initial=0))
    return ranks


def _merges_rows(aligned: Alignment) -> bool:
    """Whether rows that differ only in an unpaired column would be taken for duplicates."""
    return any(
        len(whole.columns) > len(part.columns)
        and len(set(canonical_rows(whole))) > len(set(canonical_rows(part)))
        for whole, part in zip(aligned.whole, (aligned.expected, aligned.actual), strict=True)
    )


def _row_choices(
    aligned: Alignment, ranks: Sequence[int] | None
) -> Iterator[tuple[Rows, Rows, Sequence[int] | None, list[Note]]]:
    """All of the rows, and then all but those of one side that have no partner."""
    sides = aligned.expected, aligned.actual
    yield *sides, ranks, []
    for side, has in ((0, "lacks"), (1, "also has")):
        longer, shorter, whole = sides[side], sides[1 - side], aligned.whole[side]
        kept = _with_partners(longer, shorter, whole, aligned.whole[1 - side])
        if kept is None:
            continue
        example = whole.rows[kept.index(False)]
        values = ", ".join(map(mentioned, example[:SHOWN_VALUES]))
        rows = counted(kept.count(False), "row")
        clause = f"the output {has} {rows} with no partner, such as ({values})"
        fewer = longer.with_rows(list(compress(longer.rows, kept)))
        notes = [Note((Match.UNMATCHED_ROWS,), clause)]
        if side:
            yield shorter, fewer, ranks, notes
        else:
            yield fewer, shorter, ranks and list(compress(ranks, kept)), notes


def _with_partners(longer: Rows, shorter: Rows, whole: Rows, other: Rows) -> list[bool] | None:
    """Which rows of `longer` remain once those go that only an outer join kept. None if none go.

    `whole` and `other` are the two results with all of their columns.
    """
    groups = _partner_columns(whole, other)
    if not groups:
        return None
    available = Counter(shorter.rows)
    empty = [
        any(all(row[at] in (None, 0) for at in group) for group in groups) for row in whole.rows
    ]
    kept = []
    for row, is_empty in zip(longer.rows, empty, strict=True):
        kept.append(not is_empty or available[row] > 0)
        if is_empty:
            available[row] -= 1
    # A query that has the same outer join and keeps some such rows has lost the others elsewhere.
    keeps_some = any(map(bool.__and__, kept, empty)) and _partners(other) >= _partners(whole) > 0
    return kept if any(kept) and not all(kept) and not keeps_some else None


def _partner_columns(whole: Rows, other: Rows) -> list[list[int]]:
    """For each outer join, the columns that it leaves empty in a row with no partner."""
    origins = list(map(whole.origin, range(len(whole.columns))))
    if any(Step.READS in origin.steps for origin in origins):
        partners = {partner for origin in origins for partner in origin.partners}
        return [[at for at, o in enumerate(origins) if each in o.partners] for each in partners]
    # Rows that were written out have no query, so any column that is empty in those rows will do.
    steps = [origin.steps for origin in other.origins if Step.READS in origin.steps]
    if len(origins) < 2 or (steps and not any(s & (Step.JOINS | Step.TOTALS) for s in steps)):
        return []
    theirs = set(canonical_rows(other))
    rows = canonical_rows(whole)
    lost = [row for row in rows if row not in theirs and (None in row or 0 in row)]
    empty = [at for at in range(len(origins)) if all(row[at] in (None, 0) for row in lost)]
    return [empty] if lost and empty else []


def _partners(result: Rows) -> int:
    return len({partner for origin in result.origins for partner in origin.partners})
