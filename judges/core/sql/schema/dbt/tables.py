"""A project's relations as tables: alone, or as what they add to a database's own."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sqlglot import exp

from judges.core.sql.dialects import DEFAULT_DIALECT, TRAITS
from judges.core.sql.schema import NUMBERS, Column, ForeignKey, Kind, Table, kind_of
from judges.core.sql.schema.dbt.project import Calls, Project, Relation
from judges.core.sql.schema.ddl import quoted
from judges.core.sql.schema.names import TableNames

# It stands for the columns that nothing lists, so that `*` is never proven to be the others.
UNLISTED = Column("(any other columns)", "", Kind.OTHER)


def table_alone(relation: Relation, dialect: str) -> Table:
    """With its columns, but none of its tests."""
    traits = TRAITS[dialect]
    columns = [Column(each.name, each.type, kind_of(each.type)) for each in relation.columns]
    table = Table(
        relation.table,
        (*columns, *(() if relation.complete else (UNLISTED,))),
        namespace=relation.namespace,
        catalog=relation.catalog,
    )
    if not traits.has_namespaces:
        return replace(table, namespace="", catalog="")
    if dialect == DEFAULT_DIALECT:
        is_default = relation.namespace == traits.default_namespace
        return replace(table, namespace="" if is_default else relation.namespace, catalog="")
    return table


def find_tables(project: Project, tables: Sequence[Table], dialect: str) -> dict[str, Table]:
    """Each relation's table, by id.

    A database that has nothing in a relation's schema may be a copy or another target, so there a
    table of the same name will do, unless another relation could claim it.
    """
    names = TableNames(tables, TRAITS[dialect])
    default = TRAITS[dialect].default_namespace
    namespaces = {table.namespace.lower() for table in tables}
    found: dict[str, Table] = {}
    moved: dict[str, list[str]] = {}
    for key, relation in project.relations.items():
        alike = [] if relation.ephemeral else names.namesakes(relation.table)
        same = [t for t in alike if (t.namespace or default).lower() == relation.namespace.lower()]
        if len(same) > 1:
            same = [table for table in same if table.catalog.lower() == relation.catalog.lower()]
        if same:
            found[key] = next((table for table in same if table.name == relation.table), same[0])
        elif len(alike) == 1 and relation.namespace.lower() not in namespaces:
            moved.setdefault(alike[0].name, []).append(key)
    taken = {table.name for table in found.values()}
    for name, keys in moved.items():
        if len(keys) == 1 and name not in taken:
            found[keys[0]] = names.namesakes(name)[0]
    return found


def with_tests(
    key: str, project: Project, calls: Calls, tables: Mapping[str, Table], dialect: str
) -> Table:
    """The relation's table with its tests and descriptions. A test of no column is left out."""
    relation, table = project.relations[key], tables[key]
    own = {column.name.lower(): column for column in table.columns}
    keys, references, checks = list(table.keys), list(table.foreign_keys), list(table.checks)
    filled = set()
    for test in relation.tests:
        if not (column := own.get(test.column.lower())):
            continue
        if test.kind == "not_null":
            filled.add(column.name)
        elif test.kind == "unique":
            keys.append((column.name,))
        elif test.kind == "accepted_values":
            values = ", ".join(_literal(value, column.kind, dialect) for value in test.values)
            checks.append(f"{quoted(column.name, dialect)} IN ({values})")
        elif to := tables.get(test.to):
            ends = (column.name,), to.name, (test.field,)
            references.append(ForeignKey(*ends, to.namespace, to.catalog))
    described = {column.name.lower(): column.description for column in relation.columns}
    columns = (
        replace(
            column,
            not_null=column.not_null or column.name in filled,
            description=described.get(column.name.lower()) or column.description,
        )
        for column in table.columns
    )
    description = relation.description or table.description
    return replace(
        table,
        columns=tuple(columns),
        keys=tuple(dict.fromkeys(keys)),
        foreign_keys=tuple(references),
        checks=tuple(checks),
        description=f"In dbt, {calls.shortest(key).tag}. {description}".strip(),
    )


def _literal(value: str, kind: Kind, dialect: str) -> str:
    if kind in NUMBERS and re.fullmatch(r"-?\d+(\.\d+)?", value):
        return value
    if kind is Kind.BOOLEAN and value.lower() in ("true", "false"):
        return exp.Boolean(this=value.lower() == "true").sql(dialect)
    return exp.Literal.string(value).sql(dialect)
