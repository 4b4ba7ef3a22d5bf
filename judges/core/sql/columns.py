"""Which column of one result is which of another."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import count

from judges.core.sql.errors import LimitReached
from judges.core.sql.rows import Rows
from judges.core.sql.values import Vector

Pairing = tuple[int, ...]

# Values read, beyond one try of each column, before giving up on columns that all look alike.
SEARCH_BUDGET = 20_000_000


def by_name(narrow: Rows, wide: Rows) -> Pairing | None:
    """For each column of `narrow`, its namesake in `wide`. Repeated names pair in order."""
    places = defaultdict(list)
    for at, name in reversed(list(enumerate(wide.columns))):
        places[name.casefold()].append(at)
    try:
        return tuple(places[name.casefold()].pop() for name in narrow.columns)
    except IndexError:
        return None


def signature(column: Vector) -> int:
    """Equal for columns that hold the same bag of values."""
    return hash(frozenset(Counter(column).items()))


def by_content(
    narrow: list[Vector], wide: list[Vector], originals: list[Vector], ranks: Sequence[int]
) -> Iterator[Pairing]:
    """Each way to pick columns of `wide` whose rows are, rank by rank, the bag that `narrow` has.

    Each column that is paired splits the rows into finer classes, so a wrong choice shows at
    once. Columns whose `originals` are identical are tried once.
    """
    twins = defaultdict(list)
    for at, column in enumerate(originals):
        twins[column].append(at)
    alike = defaultdict(list)
    for group in twins.values():
        alike[signature(wide[group[0]])].append(group)
    options = [alike[signature(column)] for column in narrow]
    if not all(options):
        return
    order = sorted(range(len(narrow)), key=lambda at: len(options[at]))
    most_tries = len(narrow) + SEARCH_BUDGET // (len(ranks) + 50)
    tries = count()
    chosen: list[int] = []

    def choices(at: int, left: Sequence[int], right: Sequence[int]) -> Iterator[Sequence[int]]:
        classes: dict[tuple[int, object], int] = {}
        finer = list(map(classes.setdefault, zip(left, narrow[at], strict=True), count()))
        sizes = sorted(finer)
        for group in options[at]:
            free = next((place for place in group if place not in chosen), None)
            if free is None:
                continue
            if next(tries) > most_tries:
                raise LimitReached("its columns look too much alike to be paired")
            try:
                theirs = [classes[pair] for pair in zip(right, wide[free], strict=True)]
            except KeyError:
                continue
            if sorted(theirs) == sizes:
                chosen.append(free)
                if len(chosen) == len(order):
                    yield chosen
                else:
                    classes = classes if len(options[at]) > 1 else {}
                    yield from choices(order[len(chosen)], finer, theirs)
                chosen.pop()

    for picked in choices(order[0], ranks, ranks) if order else [chosen]:
        yield tuple(place for _, place in sorted(zip(order, picked, strict=True)))


def likeliest(expected: Rows, actual: Rows) -> Pairing:
    """The best guess for results of one width that differ: shared values, names, then position."""
    width = len(expected.columns)
    values = [
        [set(map(repr, column)) for column in zip(*result.rows[:200], strict=True)]
        or [set() for _ in result.columns]
        for result in (expected, actual)
    ]
    named = dict(enumerate(by_name(expected, actual) or ()))
    free = list(range(width))
    pairing = []
    for at, ours in enumerate(values[0]):
        scores = [
            (named.get(at) == place, len(ours & values[1][place]), -abs(place - at), place)
            for place in free
        ]
        pairing.append(max(scores)[-1])
        free.remove(pairing[-1])
    return tuple(pairing)
