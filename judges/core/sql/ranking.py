"""Which neighbouring rows of an ordered result tie."""

from collections.abc import Sequence

from judges.core.sql.engines.base import Runner, attempt
from judges.core.sql.probes import Probe, probe_sql
from judges.core.sql.rows import Row, Rows
from judges.core.sql.settings import Comparison
from judges.core.sql.values import Tolerance, vectors


def ranked_rows(engine: Runner, plan: Probe, rows: int | None) -> tuple[Rows, list[int]] | None:
    """The probe's first rows without the added keys, and the rank of each. None if unknown."""
    sql = probe_sql(plan, rows)
    result = attempt(engine, sql)
    if result is None:
        return ranked_rows(engine, plan.fallback, rows) if plan.fallback else None
    places = _key_places(plan, result)
    if places is None:
        return None
    width = len(result.columns) - plan.added
    if plan.added and (distinct := plan.tree.args.get("distinct")) and not distinct.args.get("on"):
        # A key outside the select list keeps apart rows that DISTINCT would have merged.
        result = result.holding(_first_of_each(result, width))
    keys = _keys(result, places)
    if _may_collate(keys):
        classes = _classes(engine, sql, len(result.columns), places)
        keys = [(classes[key],) for key in keys] if classes.keys() >= set(keys) else keys
    return result.project(range(width)) if plan.added else result, _ranks(keys)


def _key_places(plan: Probe, result: Rows) -> list[int] | None:
    width = len(result.columns)
    keys: Sequence[int | str] = range(width) if plan.keys is None else plan.keys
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


def _classes(engine: Runner, sql: str, width: int, places: list[int]) -> dict[Row, int]:
    """A number for each key, shared by keys that the engine holds equal."""
    names = ", ".join(f"c{at}" for at in range(width))
    keys = ", ".join(f"c{at}" for at in places)
    ranking = f"SELECT {keys}, DENSE_RANK() OVER (ORDER BY {keys}) FROM probed"
    result = attempt(engine, f"WITH probed ({names}) AS ({sql}) {ranking}")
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
