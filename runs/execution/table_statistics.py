"""Keeping PostgreSQL's statistics in step with tables that grow in bursts.

Autovacuum may be minutes behind a large run, or switched off. Planned for the tables as they were,
a page can take seconds.
"""

from django.db import connection, transaction

# A table is sampled again when it has grown by a quarter and by this many rows.
LEAST_ROWS = 500

# Growth is counted in the rows that this transaction can see, never in pages. Sampled while another
# is filling it, a table would be taken for an empty one, and joins on it would take minutes.
_OUTGROWN = """
    SELECT oid::regclass::text FROM pg_class
    WHERE CASE WHEN relname = ANY(%s) AND pg_table_is_visible(oid)
        AND pg_has_role(relowner, 'USAGE')
        THEN pg_stat_get_live_tuples(oid) + pg_stat_get_xact_tuples_inserted(oid)
            > reltuples * 1.25 + %s END
    ORDER BY reltuples LIMIT %s
"""


def refresh(most: int | None = None) -> list[str]:
    """Sample tables that have outgrown their statistics, the smallest first, and name them."""
    if connection.vendor != "postgresql":
        return []
    with connection.cursor() as cursor:
        tables = connection.introspection.django_table_names()
        cursor.execute(_OUTGROWN, [tables, LEAST_ROWS, most])
        if outgrown := [table for (table,) in cursor.fetchall()]:
            with transaction.atomic():
                cursor.execute("SET LOCAL default_statistics_target = 30")
                cursor.execute(f"ANALYZE (SKIP_LOCKED) {', '.join(outgrown)}")
    return outgrown
