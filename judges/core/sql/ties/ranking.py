"""Which neighbouring rows of an ordered result tie."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from sqlglot import exp

from judges.core.sql.compare.settings import Comparison
from judges.core.sql.compare.values import Tolerance, vectors
from judges.core.sql.engines.session import Session
from judges.core.sql.rows import Row, Rows
from judges.core.sql.ties.choices import Choices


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
        result = result.holding(_first_of_each(result, width))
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
    same = Tolerance.of(Comparison()).same_row
    ranks, rank = [], 0
    for at, key in enumerate(keys):
        rank += at > 0 and key != keys[at - 1] and not same(key, keys[at - 1])
        ranks.append(rank)
    return ranks
