"""Writing many rows at once, without the cost of a model instance for each."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

import orjson
from django.db import connection, models

BATCH = 500

T = TypeVar("T")


def batches(items: Iterable[T], size: int = BATCH) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def as_json(value: object) -> str:
    """The form in which `insert` and `update` take the value of a JSON column."""
    return orjson.dumps(value).decode()


def insert(
    model: type[models.Model], columns: Sequence[str], rows: Iterable[Sequence[Any]]
) -> list[int]:
    """Add rows of database values and return their ids. Other columns get their `db_default`."""
    quote = connection.ops.quote_name
    head = f"INSERT INTO {quote(model._meta.db_table)} ({', '.join(map(quote, columns))}) VALUES "
    slot = f"({','.join(['%s'] * len(columns))})"
    ids: list[int] = []
    with connection.cursor() as cursor:
        for batch in batches(rows):
            values = [value for row in batch for value in row]
            cursor.execute(f"{head}{','.join([slot] * len(batch))} RETURNING id", values)
            ids += sorted(row[0] for row in cursor.fetchall())
    return ids


def update(
    model: type[models.Model], columns: Sequence[str], rows: Sequence[Sequence[Any]]
) -> None:
    """Set these columns; each row holds their values and then the id."""
    quote = connection.ops.quote_name
    assignments = ", ".join(f"{quote(column)} = %s" for column in columns)
    with connection.cursor() as cursor:
        cursor.executemany(
            f"UPDATE {quote(model._meta.db_table)} SET {assignments} WHERE id = %s", rows
        )
