"""Which rows of an ordered result tie, and which others its LIMIT could have kept instead."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from sqlglot import exp

from judges.core.sql.compare.alignments import Alignment, alignments
from judges.core.sql.compare.lenient import TIED, Contrast
from judges.core.sql.compare.origins import with_origins
from judges.core.sql.compare.settings import Comparison
from judges.core.sql.compare.tolerance import Tolerance, clusters_of
from judges.core.sql.compare.values import Vector, vectors
from judges.core.sql.engines.session import Session
from judges.core.sql.rows import Row, Rows
from judges.core.sql.ties.choices import Choices

LONGEST_TIE = 10_000


@dataclass(frozen=True, slots=True)
class TiedRows:
    """A result holds every `certain` row, and is filled up to `size` from the `tied` ones.

    `endless` means that the tie runs on past the rows that were read.
    """

    certain: Rows
    tied: Rows
    size: int
    endless: bool = False


def tie_ranks(session: Session, query: Choices, result: Rows) -> list[int] | None:
    """A number for each row of the result, shared by rows that tie. None if that is unknown."""
    if session.database.capabilities.queries_cost_money:
        places = shown_keys(query, result)
        return None if places is None else _ranks(_keys(result, places))
    if not query.kept or not (ranked := ranked_rows(session, query, query.kept[1])):
        return None
    ranks = ranked[1][query.kept[0] :][: len(result.rows)]
    return ranks if len(ranks) == len(result.rows) else None


def shown_keys(query: Choices, result: Rows) -> list[int] | None:
    """Where the query's sort keys are in its own result. None unless every one is there."""
    places = []
    for term in (ordered.this for ordered in query.order):
        if query.query.is_star and not term.is_int:
            places.append(result.position(term.name) if isinstance(term, exp.Column) else None)
        else:
            places.append(query.position(term))
    found = [at for at in places if at is not None and 0 <= at < len(result.columns)]
    return found if len(found) == len(places) else None


def cut_tie(session: Session, query: Choices, size: int | None = None) -> TiedRows | None:
    """The choice left by an outermost LIMIT or OFFSET that falls among tied rows which differ.

    `size` is the number of rows in its result, which stands in for a LIMIT that is no number.
    """
    kept = query.kept or ((0, size) if size and not query.has("offset") else None)
    if not (kept and query.cuts_rows):
        return None
    start, stop = kept
    ranked = ranked_rows(session, query, None if stop is None else stop + 1)
    if ranked and stop is not None and _splits(ranked[1], stop):
        ranked = ranked_rows(session, query, stop + LONGEST_TIE)
    if not ranked:
        return None
    result, ranks = with_origins(ranked[0], query.lineage), ranked[1]
    cut = {ranks[edge] for edge in (start, stop or 0) if _splits(ranks, edge)}
    pairs = list(zip(result.rows, ranks, strict=True))
    window = pairs[start:stop]
    tied = result.with_rows([row for row, rank in pairs if rank in cut])
    kinds = zip((rank for rank in ranks if rank in cut), *vectors(tied), strict=True)
    endless = stop is not None and len(ranks) == stop + LONGEST_TIE and ranks[-1] in cut
    if not window or (len(set(kinds)) == len(cut) and not endless):
        return None
    certain = result.with_rows([row for row, rank in window if rank not in cut])
    return TiedRows(certain, tied, len(window), endless)


def no_choice(result: Rows) -> TiedRows:
    return TiedRows(result, result.with_rows([]), len(result.rows))


def shared_tie(
    gold: TiedRows, output: TiedRows, settings: Comparison, *, unread: bool = False
) -> Contrast | None:
    """If the two pick from the same tie, that and whatever else they differ in.

    With `unread`, the rest of an endless tie is taken to hold any row.
    """
    pools = [side.certain.with_rows(side.certain.rows + side.tied.rows) for side in (gold, output)]
    for aligned in alignments(pools[0], pools[1], settings, overlap=True):
        if _could_agree(gold, output, aligned, settings, unread):
            return Contrast.of([*aligned.notes, TIED])
    return None


def _could_agree(
    gold: TiedRows, output: TiedRows, aligned: Alignment, settings: Comparison, unread: bool
) -> bool:
    """Whether one has other rows of the other's tie, or all of it against a part."""
    sides = aligned.expected, aligned.actual
    ours, theirs = map(vectors, sides)
    clusters = clusters_of(settings, sides, (*ours, *theirs))
    (must, may), (their_must, their_may) = (
        (_bag([column[: len(side.certain.rows)] for column in columns]), _bag(columns))
        for side, columns in ((gold, clusters.snap(ours)), (output, clusters.snap(theirs)))
    )
    if unread and (gold.endless or output.endless):
        fits = (gold.endless or their_must <= may) and (output.endless or must <= their_may)
        return fits and (must <= their_may or their_must <= may)
    if gold.size != output.size:
        return may == their_may and may.total() in (gold.size, output.size)
    needed, shared = must | their_must, may & their_may
    return needed <= shared and needed.total() <= gold.size <= shared.total()


def _bag(columns: list[Vector]) -> Counter[Row]:
    return Counter(zip(*columns, strict=True))


def _splits(ranks: list[int], edge: int) -> bool:
    return 0 < edge < len(ranks) and ranks[edge - 1] == ranks[edge]


class _Keyed(NamedTuple):
    """A query with `added` sort keys as its last columns.

    A key is a column's position or name. `keys` is None when every column is one.
    """

    sql: str
    keys: list[int | str] | None
    added: int


def ranked_rows(
    session: Session, query: Choices, rows: int | None
) -> tuple[Rows, list[int]] | None:
    """So many rows of the query without its limits, and the rank of each. None if unknown."""
    keyed = _keyed(query, rows)
    result = keyed and session.attempt(keyed.sql)
    if not keyed or not result or (places := _key_places(keyed, result)) is None:
        return None
    width = len(result.columns) - keyed.added
    if keyed.added and query.has("distinct") and not query.distinct_on:
        # A key outside the select list keeps apart rows that DISTINCT would have merged.
        result = result.with_rows(_first_of_each(result, width))
    keys = _keys(result, places)
    if _may_collate(keys):
        classes = _classes(session, keyed.sql, len(result.columns), places)
        keys = [(classes[key],) for key in keys] if classes.keys() >= set(keys) else keys
    return result.project(range(width)) if keyed.added else result, _ranks(keys)


@lru_cache(maxsize=2_048)
def _keyed(query: Choices, rows: int | None) -> _Keyed | None:
    added: list[str] = []
    keys: list[int | str] = []
    terms = [t.this.unnest() if isinstance(t.this, exp.Paren) else t.this for t in query.order]
    by_all = any(isinstance(term, exp.Var) and term.name.upper() == "ALL" for term in terms)
    for term in () if by_all else terms:
        if isinstance(term, exp.Collate) and term.this.is_int:
            return None
        if isinstance(query.query, exp.Select) and not term.is_int:
            added.insert(0, f"{query.sql(term)} AS sort_key_{len(added)}")
            keys.append(-len(added))
        else:
            # Only the result knows for sure where a star's columns are.
            position = query.position(term) if term.is_int or not query.query.is_star else None
            keys.append(term.name if position is None else position)
    tree = query.unlimited(added)
    tree = tree if rows is None else tree.limit(rows, copy=False)
    return _Keyed(tree.sql(query.dialect, copy=False), None if by_all else keys, len(added))


def _key_places(keyed: _Keyed, result: Rows) -> list[int] | None:
    width = len(result.columns)
    keys: Sequence[int | str] = range(width) if keyed.keys is None else keyed.keys
    found = [result.position(key) if isinstance(key, str) else key for key in keys]
    places = [at % width for at in found if at is not None and -width <= at < width]
    return places if len(places) == len(found) else None


def _first_of_each(result: Rows, width: int) -> list[Row]:
    first: dict[Row, Row] = {}
    for shown, row in zip(_keys(result, range(width)), result.rows, strict=True):
        first.setdefault(shown, row)
    return list(first.values())


def _keys(result: Rows, places: Sequence[int]) -> list[Row]:
    if not places:
        return [()] * len(result.rows)
    return list(zip(*vectors(result.project(places)), strict=True))


def _may_collate(keys: list[Row]) -> bool:
    """Whether two keys differ only as a collation may overlook: in letter case or end spaces."""
    texts = {value for key in keys for value in key if isinstance(value, str)}
    return len({text.casefold().rstrip() for text in texts}) < len(texts)


def _classes(session: Session, sql: str, width: int, places: list[int]) -> dict[Row, int]:
    """A number for each key, shared by keys that the engine holds equal."""
    names = ", ".join(f"c{at}" for at in range(width))
    keys = ", ".join(f"c{at}" for at in places)
    ranking = f"SELECT {keys}, DENSE_RANK() OVER (ORDER BY {keys}) FROM probed"
    result = session.attempt(f"WITH probed ({names}) AS ({sql}) {ranking}")
    if result is None:
        return {}
    return dict(zip(_keys(result, range(len(places))), (r[-1] for r in result.rows), strict=True))


def _ranks(keys: list[Row]) -> list[int]:
    same = Tolerance.of(Comparison()).same
    ranks, rank = [], 0
    for at, key in enumerate(keys):
        rank += at > 0 and key != keys[at - 1] and not all(map(same, key, keys[at - 1]))
        ranks.append(rank)
    return ranks
