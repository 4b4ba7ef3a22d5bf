"""Whether two results are the same, and if not, in what way."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from functools import partial

from judges.core.sql.compare.columns import by_content, by_name, in_place, namesakes, same_bag
from judges.core.sql.compare.settings import Comparison
from judges.core.sql.compare.tolerance import Tolerance, clusters_of, same_row, tolerances
from judges.core.sql.compare.values import Vector, canonical_rows, comparable, vectors
from judges.core.sql.errors import LimitReached
from judges.core.sql.rows import Row, Rows

# The most rows, all within tolerance of a neighbour, that are paired off one against another.
LARGEST_GROUP = 300


class Match(StrEnum):
    SAME = "same"
    DUPLICATES = "duplicates"
    EXTRA_COLUMNS = "extra-columns"
    MISSING_COLUMNS = "missing-columns"
    TIE = "tie"
    ROUNDING = "rounding"
    SCALE = "scale"
    FORMAT = "format"
    JOINED_COLUMNS = "joined-columns"
    UNMATCHED_ROWS = "unmatched-rows"
    COLUMN_NAMES = "column-names"
    ORDER = "order"
    ROWS = "rows"

    @property
    def lenient(self) -> bool:
        """Whether people often accept an answer that differs so. The value is then its flag."""
        return self not in (Match.SAME, Match.ORDER, Match.ROWS)


def compare(
    expected: Rows, actual: Rows, settings: Comparison, ranks: Sequence[int] | None = None
) -> Match:
    """Takes values as they are: `lenient.explain` also looks for other ways to read them.

    `ranks` numbers the expected rows, alike where they tie; with None, order does not count.
    """
    if settings.nulls == "distinct" and any(None in row for row in expected.rows):
        return Match.ROWS
    expected, actual = comparable(expected, actual)
    if settings.duplicates == "ignore":
        (expected, ranks), (actual, _) = _distinct(expected, ranks), _distinct(actual)
    surplus = len(actual.columns) - len(expected.columns)
    wide, narrow = (expected, actual) if surplus < 0 else (actual, expected)
    bound = namesakes(narrow, wide) if settings.columns == "content" else {}
    if contains(wide, narrow, settings, ranks, bound):
        if not surplus:
            return Match.SAME
        return Match.EXTRA_COLUMNS if surplus > 0 else Match.MISSING_COLUMNS
    if surplus:
        return Match.ROWS
    if ranks is not None and contains(actual, expected, settings, None, bound):
        return Match.ORDER
    if bound and contains(actual, expected, settings, ranks):
        return Match.COLUMN_NAMES
    (fewer, ranks), (others, _) = _distinct(expected, ranks), _distinct(actual)
    repeats = len(fewer.rows) + len(others.rows) < len(expected.rows) + len(actual.rows)
    same = repeats and contains(others, fewer, settings, ranks, bound)
    return Match.DUPLICATES if same else Match.ROWS


def contains(
    wide: Rows,
    narrow: Rows,
    settings: Comparison,
    ranks: Sequence[int] | None = None,
    bound: Mapping[int, int] | None = None,
) -> bool:
    """Whether some of the columns of `wide` hold just the rows of `narrow`.

    `bound` gives the place in `wide` that a column of `narrow` must have.
    """
    if len(wide.rows) != len(narrow.rows):
        return False
    if settings.columns != "name" and in_place(bound or {}) and wide.rows == narrow.rows:
        return True
    fixed = by_name(narrow, wide) if settings.columns == "name" else range(len(narrow.columns))
    if fixed is None:
        return False
    ours, theirs = vectors(narrow), vectors(wide)
    ranked = [0] * len(narrow.rows) if ranks is None else ranks

    def pairings(left: list[Vector], right: list[Vector]) -> Iterator[Sequence[int]]:
        if settings.columns == "content":
            return by_content(left, right, theirs, ranked, bound or {})
        return iter([fixed] if same_bag(left, [right[at] for at in fixed], ranked) else [])

    if next(pairings(ours, theirs), None) is not None:
        return True
    clusters = clusters_of(settings, (narrow, wide), (*ours, *theirs))
    rough, their_rough = clusters.snap(ours), clusters.snap(theirs)
    for pairing in pairings(rough, their_rough) if clusters.anchors else ():
        if clusters.tight:
            return True
        allowed = tolerances(settings, narrow, wide, pairing)
        left = _groups(ours, rough, ranked)
        right = _groups([theirs[at] for at in pairing], [their_rough[at] for at in pairing], ranked)
        if all(_pair_off(group, right[key], allowed) for key, group in left.items()):
            return True
    return False


def _distinct(
    result: Rows, ranks: Sequence[int] | None = None
) -> tuple[Rows, Sequence[int] | None]:
    first: dict[Row, int] = {}
    for at, row in enumerate(canonical_rows(result)):
        first.setdefault(row, at)
    if len(first) == len(result.rows):
        return result, ranks
    kept = first.values()
    rows = result.with_rows([result.rows[at] for at in kept])
    return rows, None if ranks is None else [ranks[at] for at in kept]


def _groups(exact: list[Vector], rough: list[Vector], ranks: Sequence[int]) -> dict[Row, list[Row]]:
    """The rows, grouped by what they look like once near numbers are merged."""
    groups = defaultdict(list)
    for key, row in zip(zip(ranks, *rough, strict=True), zip(*exact, strict=True), strict=True):
        groups[key].append(row)
    return groups


def _pair_off(left: list[Row], right: list[Row], allowed: list[Tolerance]) -> bool:
    """Whether each row has a partner of its own within tolerance. They differ only in numbers."""
    same = partial(same_row, allowed)
    if left == right or all(map(same, sorted(left), sorted(right))):
        return True
    varying = [at for at in range(len(left[0])) if len({row[at] for row in left + right}) > 1]
    for at in varying:
        ours, theirs = (sorted(rows, key=lambda row: row[at]) for rows in (left, right))
        if not all(allowed[at].same(a[at], b[at]) for a, b in zip(ours, theirs, strict=True)):
            return False
        if all(map(same, ours, theirs)):
            return True
    if len(left) > LARGEST_GROUP:
        raise LimitReached("too many of its rows lie within the tolerance of one another")
    near = [[at for at, other in enumerate(right) if same(row, other)] for row in left]
    partner: dict[int, int] = {}

    def place(row: int, tried: set[int]) -> bool:
        for other in near[row]:
            if other not in tried:
                tried.add(other)
                if other not in partner or place(partner[other], tried):
                    partner[other] = row
                    return True
        return False

    return all(place(row, set()) for row in range(len(left)))
