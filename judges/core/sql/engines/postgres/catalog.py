"""What a PostgreSQL database declares, of the tables that the role may read."""

from judges.core.sql.engines.base import Engine, by_table
from judges.core.sql.schema import Column, ForeignKey, Table, kind_of

# A table's constraints say nothing of the rows that inherit from it, and row security can hide
# the row that a foreign key refers to.
OBJECTS = """
    SELECT c.oid, CASE WHEN pg_table_is_visible(c.oid) THEN '' ELSE n.nspname END, c.relname,
        CASE WHEN c.relkind IN ('v', 'm') THEN pg_get_viewdef(c.oid) ELSE '' END,
        c.relkind = 'p' OR (c.relkind = 'r' AND NOT c.relhassubclass)
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
        AND n.nspname !~ '^pg_' AND n.nspname != 'information_schema'
        AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')
    ORDER BY c.oid
"""
COLUMNS = """
    SELECT a.attrelid, a.attname, format_type(a.atttypid, a.atttypmod), a.attnotnull,
        coalesce(nullif(c.collname, 'default'), '')
    FROM pg_attribute a LEFT JOIN pg_collation c ON c.oid = a.attcollation
    WHERE a.attnum > 0 AND NOT a.attisdropped AND a.attrelid >= 16384 ORDER BY a.attnum
"""
NAMES = """ARRAY(
    SELECT a.attname::text FROM unnest({numbers}) WITH ORDINALITY AS k(number, place)
    JOIN pg_attribute a ON a.attrelid = {table} AND a.attnum = k.number ORDER BY k.place
)"""
KEYS = f"""
    SELECT indrelid, {NAMES.format(numbers="(indkey::int2[])[0:indnkeyatts - 1]", table="indrelid")}
    FROM pg_index
    WHERE indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL
    ORDER BY indisprimary DESC, indexrelid
"""
FOREIGN_KEYS = f"""
    SELECT conrelid, {NAMES.format(numbers="conkey", table="conrelid")}, p.relname,
        {NAMES.format(numbers="confkey", table="confrelid")}
    FROM pg_constraint JOIN pg_class p ON p.oid = confrelid
    WHERE contype = 'f' AND convalidated AND NOT p.relrowsecurity
        AND has_any_column_privilege(p.oid, 'SELECT')
    ORDER BY pg_constraint.oid
"""
CHECKS = """
    SELECT conrelid, pg_get_expr(conbin, conrelid) FROM pg_constraint
    WHERE contype = 'c' AND convalidated AND conrelid != 0
    UNION ALL
    SELECT adrelid, format('%I IS NOT DISTINCT FROM %s', attname, pg_get_expr(adbin, adrelid))
    FROM pg_attrdef JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum
    WHERE attgenerated != ''
    ORDER BY 1, 2
"""


def read_tables(engine: Engine) -> list[Table]:
    columns, keys, foreign_keys, checks = (
        by_table(engine, question) for question in (COLUMNS, KEYS, FOREIGN_KEYS, CHECKS)
    )
    tables = []
    for oid, namespace, name, view, enforced in engine.run(OBJECTS).rows:
        own = oid if enforced else None
        table = Table(
            name,
            tuple(
                Column(column, declared, kind_of(declared), not_null and enforced, collation)
                for column, declared, not_null, collation in columns[oid]
            ),
            keys=tuple(dict.fromkeys(tuple(key) for (key,) in keys[own])),
            foreign_keys=tuple(
                ForeignKey(tuple(a), to, tuple(b)) for a, to, b in foreign_keys[own]
            ),
            checks=tuple(check for (check,) in checks[own]),
            namespace=namespace,
            view=view.strip().removesuffix(";"),
        )
        tables.append(table)
    return tables
