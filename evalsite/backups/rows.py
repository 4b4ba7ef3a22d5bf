"""A table's rows as lines of JSON that mean the same to SQLite and PostgreSQL."""

from base64 import b64encode
from collections.abc import Iterable, Iterator
from typing import Any

import orjson
from django.db import connection, models
from django.db.models.functions import Cast

from runs.suites import bulk

# A row can hold several cells of the longest kind, so few are held at once.
ROWS_AT_ONCE = 100

_PLAIN = (
    models.BooleanField, models.CharField, models.FloatField, models.ForeignKey,
    models.IntegerField, models.JSONField, models.TextField,
)  # fmt: skip


def columns_of(model: type[models.Model]) -> dict[str, "models.Field[Any, Any]"]:
    return {str(field.column): field for field in model._meta.local_concrete_fields}


def dump(model: type[models.Model]) -> Iterator[bytes]:
    """JSON columns go as their text, which keeps large numbers exact and null apart from NULL."""
    columns = [
        Cast(field.attname, models.TextField())
        if isinstance(field, models.JSONField)
        else models.F(field.attname)
        for field in columns_of(model).values()
    ]
    for row in model._base_manager.order_by("pk").values_list(*columns).iterator(ROWS_AT_ONCE):
        yield orjson.dumps(row, default=_as_text, option=orjson.OPT_APPEND_NEWLINE)


def load(model: type[models.Model], columns: list[str], lines: Iterable[bytes]) -> int:
    """Insert what `dump` gave, and return how many rows there were."""
    quote = connection.ops.quote_name
    target = f"{quote(model._meta.db_table)} ({', '.join(map(quote, columns))})"
    rows, count = _decoded(model, columns, lines), 0
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            with cursor.cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
                    count += 1
        else:
            insert = f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(columns))})"
            for batch in bulk.batches(rows, ROWS_AT_ONCE):
                cursor.executemany(insert, batch)
                count += len(batch)
    return count


def _decoded(
    model: type[models.Model], columns: list[str], lines: Iterable[bytes]
) -> Iterator[list[Any]]:
    known = columns_of(model)
    fields = enumerate(known[column] for column in columns)
    typed = [(place, field) for place, field in fields if not isinstance(field, _PLAIN)]
    for line in lines:
        row = orjson.loads(line)
        for place, field in typed:
            row[place] = field.get_db_prep_save(field.to_python(row[place]), connection)
        yield row


def _as_text(value: object) -> str:
    """In the form that a field's `to_python` reads."""
    return b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)
