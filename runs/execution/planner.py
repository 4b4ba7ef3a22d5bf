"""Keeping PostgreSQL's statistics in step with tables that grow in bursts.

Autovacuum may be minutes behind a large run, or switched off. Planned for the tables as they were,
a page can take seconds.
"""

from django.db import connection, transaction

# A table is sampled again when it has grown by a quarter and by this many pages.
LEAST_PAGES = 50

_OUTGROWN = """
    SELECT oid::regclass::text FROM pg_class
    WHERE CASE WHEN relname = ANY(%s) AND pg_table_is_visible(oid)
        AND pg_has_role(relowner, 'USAGE')
        THEN pg_relation_size(oid) / current_setting('block_size')::int > relpages * 1.25 + %s END
    ORDER BY relpages LIMIT 1
"""


def analyze_one() -> bool:
    """Sample one table that has outgrown its statistics, if any has."""
    if connection.vendor != "postgresql":
        return False
    with connection.cursor() as cursor:
        cursor.execute(_OUTGROWN, [connection.introspection.django_table_names(), LEAST_PAGES])
        if found := cursor.fetchone():
            with transaction.atomic():
                cursor.execute("SET LOCAL default_statistics_target = 30")
                cursor.execute(f"ANALYZE (SKIP_LOCKED) {found[0]}")
    return bool(found)
