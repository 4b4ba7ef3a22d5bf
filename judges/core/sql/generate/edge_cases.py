"""With only a schema: whether ordinary data shows a difference, and if not, what it takes."""

from dataclasses import replace

from judges.core.sql.compare.results import Match
from judges.core.sql.generate.guesses import named
from judges.core.sql.generate.ordinary import Oddity, Ordinary, ordinary_for
from judges.core.sql.generate.pair import DECISIVE
from judges.core.sql.generate.search import THOROUGH, Effort, Finding, Searcher
from judges.core.sql.syntax.lineage import Place

# For each oddity in turn, once the difference is known to need one.
BRIEF = Effort(on_sqlite=1_500, elsewhere=300, largest_group=130, enough=DECISIVE)
MOST_NAMED = 3
_NEEDS = {
    Oddity.BOUNDARY: "a value lies right on the boundary of a condition",
    Oddity.NEGATIVE: "a number is negative",
    Oddity.WHOLE: "decimals are all whole, so that they are divided as integers",
    Oddity.SHARE: "a column that is averaged into a percentage holds more than 0 and 1",
    Oddity.TEXT: "text has an unlikely form, such as other letter case or more around it",
    Oddity.EMPTY: "a table is empty, or the gold query finds nothing",
}
_HIDDEN_BY_NULL = {Match.JOINED_COLUMNS.value, Match.UNMATCHED_ROWS.value, Match.FORMAT.value}
_SEVERAL = "the data is unusual in some way, as in the example"


def with_ordinary_data(searcher: Searcher) -> Finding:
    """A difference in rows or order has `needs` unless ordinary data shows it."""
    unusual = searcher.search(THOROUGH)
    if not unusual.is_decisive:
        return unusual
    ordinary = ordinary_for(searcher.layout(), searcher.profiles)
    usual = searcher.search(THOROUGH, ordinary)
    if usual.is_decisive:
        return usual
    for oddities in _suspects(ordinary, usual):
        found = searcher.search(BRIEF, ordinary.allowing(*oddities))
        if found.is_decisive:
            if oddities[0] is Oddity.NULL:
                found = _with_fewer_nulls(searcher, ordinary.allowing(*oddities[1:]), found)
            return replace(found, flags=usual.flags, needs=_needs(oddities[0], ordinary, found))
    if usual.match:
        return replace(usual, is_ordinary=True)
    return replace(unusual, needs=_SEVERAL)


def _suspects(ordinary: Ordinary, usual: Finding) -> list[tuple[Oddity, ...]]:
    """Each oddity alone, and then each where it may leave the gold nothing to find."""
    oddities = ordinary.oddities
    if not usual.match:
        with_empty = [(each, Oddity.EMPTY) for each in oddities if each is not Oddity.EMPTY]
        return [*zip(oddities), *with_empty]
    # A lenient difference cannot be recognised in an empty result, nor some of them among NULLs.
    hiding = {Oddity.EMPTY} | ({Oddity.NULL} if _HIDDEN_BY_NULL & {*usual.flags} else set())
    return [(each,) for each in oddities if each not in hiding]


def _with_fewer_nulls(searcher: Searcher, ordinary: Ordinary, found: Finding) -> Finding:
    """An example with NULLs in just one of those columns, if there is one."""
    places = _null_places(ordinary, found)
    for place in places[:MOST_NAMED] if len(places) > 1 else ():
        narrower = searcher.search(BRIEF, replace(ordinary, filled=ordinary.filled - {place}))
        if narrower.is_decisive:
            return narrower
    return found


def _null_places(ordinary: Ordinary, found: Finding) -> list[Place]:
    return [place for place in sorted(ordinary.filled) if None in found.values[place]]


def _needs(oddity: Oddity, ordinary: Ordinary, found: Finding) -> str:
    """A clause to follow "where"."""
    held = found.values
    if oddity is Oddity.GUESS:
        return ", or ".join(guess.doubt for guess in ordinary.guesses[:MOST_NAMED])
    if oddity is Oddity.NULL:
        places = _null_places(ordinary, found)
        return f"there is a NULL in {_listed(places)}" if places else _SEVERAL
    if oddity is Oddity.REPEAT:
        keyed = sorted(ordinary.unique.union(*ordinary.loose_keys))
        places = [p for p in keyed if len(set(held[p])) < len(held[p])]
        return f"two rows have the same {_listed(places)}" if places else _SEVERAL
    if oddity is Oddity.ORPHAN:
        for column, key in ordinary.references:
            if set(map(str, held[column])) - set(map(str, held[key])):
                return f"a row has no partner: some {named(column)} is not in {named(key)}"
    return _NEEDS.get(oddity, _SEVERAL)


def _listed(places: list[Place]) -> str:
    return " or ".join(map(named, places[:MOST_NAMED]))
