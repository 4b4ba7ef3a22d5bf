"""What a PostgreSQL database declares, of the tables that the role may read."""

import re

from judges.core.sql.engines.base import Engine, by_table
from judges.core.sql.schema import Column, ForeignKey, Table, kind_of
from judges.core.sql.schema.clauses import any_partition_check, domain_check, mentions

NAMESPACE = "CASE WHEN pg_table_is_visible({0}.oid) THEN '' ELSE {0}n.nspname END"
# Only a table's CHECKs bind the rows that inherit from it. A partition is listed only if it could
# be taken for another table.
OBJECTS = f"""
    SELECT c.oid, {NAMESPACE.format("c")}, c.relname,
        CASE WHEN c.relkind IN ('v', 'm') THEN pg_get_viewdef(c.oid) ELSE '' END,
        c.relkind = 'p' OR (c.relkind = 'r' AND NOT c.relhassubclass), c.relkind = 'm',
        coalesce(obj_description(c.oid, 'pg_class'), '')
    FROM pg_class c JOIN pg_namespace cn ON cn.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f')
        AND (NOT c.relispartition
            OR EXISTS (SELECT FROM pg_class o WHERE o.relname = c.relname AND o.oid != c.oid))
        AND cn.nspname !~ '^pg_' AND cn.nspname != 'information_schema'
        AND has_schema_privilege(cn.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')
    ORDER BY c.oid
"""
DOMAIN_CHECKS = """
    SELECT attrelid, quote_ident(attname), pg_get_expr(conbin, 0)
    FROM pg_constraint JOIN pg_attribute ON atttypid = contypid
    WHERE contype = 'c' AND convalidated AND attrelid >= 16384 ORDER BY 1, 2, 3
"""
# A view reads with its owner's rights, so it may show rows that row security hides from the role.
PAST_ROW_SECURITY = """
    WITH RECURSIVE guarded (oid) AS (
        SELECT oid FROM pg_class WHERE relrowsecurity
        UNION
        SELECT r.ev_class FROM guarded g
        JOIN pg_depend d ON d.refobjid = g.oid AND d.classid = 'pg_rewrite'::regclass
        JOIN pg_rewrite r ON r.oid = d.objid
    )
    SELECT oid FROM guarded
"""
COLUMNS = """
    SELECT a.attrelid, a.attname, format_type(a.atttypid, a.atttypmod), a.attnotnull,
        coalesce(nullif(c.collname, 'default'), ''), coalesce(d.description, '')
    FROM pg_attribute a LEFT JOIN pg_collation c ON c.oid = a.attcollation
    LEFT JOIN pg_description d ON d.classoid = 'pg_class'::regclass
        AND d.objoid = a.attrelid AND d.objsubid = a.attnum
    WHERE a.attnum > 0 AND NOT a.attisdropped AND a.attrelid >= 16384 ORDER BY a.attnum
"""
NAMES = """ARRAY(
    SELECT a.attname::text FROM unnest({numbers}) WITH ORDINALITY AS k(number, place)
    JOIN pg_attribute a ON a.attrelid = {table} AND a.attnum = k.number ORDER BY k.place
)"""
# An index that compares otherwise than its columns do is no key.
KEYS = f"""
    SELECT indrelid, {NAMES.format(numbers="(indkey::int2[])[0:indnkeyatts - 1]", table="indrelid")}
    FROM pg_index
    WHERE indisunique AND indisvalid AND indimmediate AND NOT indisexclusion
        AND indpred IS NULL AND indexprs IS NULL
        AND NOT EXISTS (
            SELECT FROM generate_series(0, indnkeyatts - 1) AS i
            JOIN pg_attribute a ON a.attrelid = indrelid AND a.attnum = indkey[i]
            JOIN pg_opclass o ON o.oid = indclass[i]
            WHERE a.attcollation != indcollation[i] OR NOT o.opcdefault
        )
    ORDER BY indisprimary DESC, indexrelid
"""
# The definition of each unique index or exclusion that is no key, from its list of columns on.
WORDINGS = """
    SELECT indrelid, substring(pg_get_indexdef(indexrelid) FROM ' USING [^(]*(.*)') FROM pg_index
    WHERE (indisunique OR indisexclusion) AND indisvalid AND indrelid >= 16384
        AND (indisexclusion OR NOT indimmediate OR indpred IS NOT NULL OR indexprs IS NOT NULL)
    ORDER BY indexrelid
"""
# Row security can hide the row that a foreign key refers to, and triggers are what enforce one.
FOREIGN_KEYS = f"""
    SELECT conrelid, {NAMES.format(numbers="conkey", table="conrelid")}, p.relname,
        {NAMES.format(numbers="confkey", table="confrelid")}, {NAMESPACE.format("p")}
    FROM pg_constraint JOIN pg_class p ON p.oid = confrelid
    JOIN pg_namespace pn ON pn.oid = p.relnamespace
    WHERE contype = 'f' AND convalidated AND NOT p.relrowsecurity
        AND has_schema_privilege(pn.oid, 'USAGE') AND has_any_column_privilege(p.oid, 'SELECT')
        AND (conparentid = 0 OR NOT p.relispartition)
        AND pg_constraint.oid NOT IN (SELECT tgconstraint FROM pg_trigger WHERE tgenabled = 'D')
    ORDER BY pg_constraint.oid
"""
CHECKS = """
    SELECT conrelid, pg_get_expr(conbin, conrelid), NOT connoinherit FROM pg_constraint
    WHERE contype = 'c' AND convalidated AND conrelid != 0
    UNION ALL
    SELECT adrelid, format('%I IS NOT DISTINCT FROM %s', attname, pg_get_expr(adbin, adrelid)),
        false
    FROM pg_attrdef JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum
    WHERE attgenerated != ''
    ORDER BY 1, 2
"""
# For each table, those that descend from it, and the bounds of each that is a last partition.
HEIRS = """
    WITH RECURSIVE tree (root, oid) AS (
        SELECT oid, oid FROM pg_class WHERE relispartition OR relhassubclass
        UNION SELECT root, inhrelid FROM tree JOIN pg_inherits ON inhparent = oid
    )
    SELECT root, oid, relispartition AND relkind != 'p', pg_get_partition_constraintdef(oid)
    FROM tree JOIN pg_class USING (oid) WHERE relkind IN ('r', 'p', 'f') ORDER BY 1, 2
"""


def read_tables(engine: Engine) -> list[Table]:
    columns, keys, wordings, foreign_keys, checks = (
        by_table(engine, question) for question in (COLUMNS, KEYS, WORDINGS, FOREIGN_KEYS, CHECKS)
    )
    guarded, domain_checks = by_table(engine, PAST_ROW_SECURITY), by_table(engine, DOMAIN_CHECKS)
    objects, heirs = engine.run(OBJECTS).rows, by_table(engine, HEIRS)
    paths = {oid: Table(name, (), namespace=namespace).path for oid, namespace, name, *_ in objects}
    tables = []
    for oid, namespace, name, view, enforced, materialized, description in objects:
        own = oid if enforced else None
        loose_keys = (
            tuple(column for column, *_ in columns[oid] if mentions(wording, column))
            for (wording,) in wordings[own]
        )
        table = Table(
            name,
            tuple(
                Column(
                    column,
                    declared,
                    kind_of(declared),
                    not_null and enforced,
                    collation,
                    description=about,
                )
                for column, declared, not_null, collation, about in columns[oid]
            ),
            keys=tuple(dict.fromkeys(tuple(key) for (key,) in keys[own])),
            foreign_keys=tuple(
                ForeignKey(tuple(a), to, tuple(b), place) for a, to, b, place in foreign_keys[own]
            ),
            checks=(
                *(check for check, is_inherited in checks[oid] if enforced or is_inherited),
                *_bounds([bounds for _, is_last, bounds in heirs[oid] if is_last]),
                *(domain_check(column, check) for column, check in domain_checks[own]),
            ),
            loose_keys=tuple(filter(None, loose_keys)),
            heirs=tuple(paths[heir] for heir, *_ in heirs[oid] if heir in paths and heir != oid),
            namespace=namespace,
            view=view.strip().removesuffix(";"),
            description=description,
            opaque=bool(view) and (materialized or oid in guarded),
        )
        tables.append(table)
    return tables


def _bounds(partitions: list[str | None]) -> list[str]:
    """The condition that one of these takes a row, unless one takes the rest or goes by a hash."""
    is_open = any(not each or re.search(r"\bNOT \(|satisfies_hash", each) for each in partitions)
    # Generated rows are first checked on SQLite, where such a cast gives a number.
    bounds = [re.sub(r"'::timestamp\S* \w+ time zone", "'", str(each))[1:-1] for each in partitions]
    return [any_partition_check(bounds)] if bounds and not is_open else []
