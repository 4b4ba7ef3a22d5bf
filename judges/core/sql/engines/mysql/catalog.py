"""What a MySQL database declares, of the tables that the account may read."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

from judges.core.sql.engines.base import Engine, by_first_column, by_table
from judges.core.sql.engines.mysql import quote
from judges.core.sql.errors import Rejected
from judges.core.sql.rows import Row
from judges.core.sql.schema import Column, ForeignKey, Kind, Table, kind_of
from judges.core.sql.schema.clauses import mysql_partitions_check

OBJECTS = """
    SELECT table_name, table_type = 'VIEW', coalesce(engine, ''), table_comment
    FROM information_schema.tables WHERE table_schema = database() ORDER BY 1
"""
# `*` leaves out an invisible column.
COLUMNS = """
    SELECT table_name, column_name, column_type, data_type, is_nullable = 'NO',
        coalesce(collation_name, ''), coalesce(generation_expression, ''), column_comment
    FROM information_schema.columns
    WHERE table_schema = database() AND extra NOT LIKE '%invisible%' ORDER BY ordinal_position
"""
# A part of a key that is an expression has no name.
KEYS = """
    SELECT table_name, index_name, column_name, sub_part IS NULL
    FROM information_schema.statistics WHERE table_schema = database() AND non_unique = 0
    ORDER BY index_name != 'PRIMARY', index_name, seq_in_index
"""
FOREIGN_KEYS = """
    SELECT table_name, constraint_name, column_name, referenced_table_name, referenced_column_name
    FROM information_schema.key_column_usage
    WHERE table_schema = database() AND referenced_table_schema = database()
    ORDER BY constraint_name, ordinal_position
"""
MARIADB_CHECKS = """
    SELECT table_name, check_clause FROM information_schema.check_constraints
    WHERE constraint_schema = database() ORDER BY 2
"""
MYSQL_CHECKS = r"""
    SELECT table_name, replace(check_clause, '\\''', '''')
    FROM information_schema.check_constraints
    JOIN information_schema.table_constraints USING (constraint_schema, constraint_name)
    WHERE constraint_schema = database() AND constraint_type = 'CHECK' ORDER BY 2
"""
PARTITIONS = """
    SELECT table_name, partition_method, partition_expression, coalesce(partition_description, '')
    FROM information_schema.partitions
    WHERE table_schema = database() AND left(partition_method, 4) IN ('RANG', 'LIST')
    ORDER BY partition_ordinal_position
"""
# A definition is empty without the SHOW VIEW privilege.
VIEWS = """
    SELECT table_name, view_definition FROM information_schema.views WHERE table_schema = database()
"""
# Any other gathers rows from elsewhere, and does not hold them to its own keys.
ENFORCING_ENGINES = {"aria", "innodb", "memory", "myisam", "ndbcluster", "rocksdb"}
KINDS = {"enum": Kind.TEXT, "set": Kind.TEXT, "year": Kind.INTEGER}


def read_tables(engine: Engine, database: str, *, mariadb: bool) -> list[Table]:
    columns, keys, foreign_keys, views, partitions = (
        by_table(engine, question) for question in (COLUMNS, KEYS, FOREIGN_KEYS, VIEWS, PARTITIONS)
    )
    checks: dict[object, list[Row]] = {}
    # MySQL before 8.0.16 has no CHECKs, and no table of them.
    with suppress(Rejected):
        checks = by_table(engine, MARIADB_CHECKS if mariadb else MYSQL_CHECKS)
    usual = _usual_collation(row[4] for rows in columns.values() for row in rows)
    tables = []
    for name, is_view, storage, comment in engine.run(OBJECTS).rows:
        enforced = storage.lower() in ENFORCING_ENGINES
        own = tuple(_column(row, usual, enforced) for row in columns[name])
        names = {column.name for column in own}
        indexes = (zip(*key, strict=True) for key in by_first_column(keys[name]).values())
        # For each key's columns, whether some index takes them whole, and not just a prefix.
        unique: dict[tuple[str, ...], bool] = {}
        for key, whole in indexes:
            if enforced and names.issuperset(key):
                unique[key] = unique.get(key) or all(whole)
        referring = by_first_column(foreign_keys[name]).values()
        references = (tuple(zip(*key, strict=True)) for key in referring)
        stated = [check for (check,) in checks.get(name, ())]
        if partitions[name]:
            methods, expressions, bounds = zip(*partitions[name], strict=True)
            stated += filter(None, [mysql_partitions_check(methods[0], expressions[0], bounds)])
        table = Table(
            name,
            own,
            keys=tuple(key for key in unique if unique[key]),
            loose_keys=tuple(key for key in unique if not unique[key]),
            foreign_keys=tuple(ForeignKey(a, to[0], b) for a, to, b in references),
            checks=() if is_view else (*stated, *_implied_checks(columns[name])),
            view=_unqualified(views[name][0][0] or "", database) if views[name] else "",
            description="" if is_view else comment,
            exact_names=True,
        )
        tables += [table] if own else []
    return tables


def _column(row: Row, usual_collation: str, enforced: bool) -> Column:
    name, declared, family, not_null, collation, _, comment = row
    return Column(
        name,
        declared,
        KINDS.get(family) or kind_of(family),
        not_null=bool(not_null and enforced),
        collation="" if collation == usual_collation else collation,
        description=comment,
    )


def _usual_collation(collations: Iterable[str]) -> str:
    """The one to leave unnamed. A column with no collation is taken to ignore letter case."""
    counts = Counter(name for name in collations if name.endswith("_ci"))
    return max(sorted(counts), key=counts.__getitem__, default="")


def _implied_checks(columns: list[Row]) -> Iterable[str]:
    """What types and generated columns say of the values, for generated rows to keep to."""
    for name, declared, family, _, _, formula, _ in columns:
        if family == "enum":
            yield f"{quote(name)} IN {declared.removeprefix('enum')}"
        elif "unsigned" in declared:
            yield f"{quote(name)} >= 0"
        if formula:
            yield f"{quote(name)} <=> ({formula})"


def _unqualified(definition: str, database: str) -> str:
    """The server puts the database's name before that of every table, and of most columns."""
    name = r"`(?:[^`]|``)*+`"
    lexemes = rf"(?P<source>(?:from|join) \(*)?(?P<path>{name}(?:\.{name})*)|'(?:[^'\\]|\\.)*+'"

    def shortened(found: re.Match[str]) -> str:
        parts = re.findall(name, found["path"] or "")
        if len(parts) == (2 if found["source"] else 3) and parts[0] == quote(database):
            return (found["source"] or "") + ".".join(parts[1:])
        return found[0]

    return re.sub(lexemes, shortened, definition)
