"""What each SQL dialect does, in one table. Importing this does not import sqlglot."""

from dataclasses import dataclass, replace
from string import ascii_lowercase, ascii_uppercase
from typing import Literal

from judges.core.errors import BadInput

# Queries and scripts that have no engine of their own are read as this dialect, or run on it.
DEFAULT_DIALECT = "duckdb"
SPELLINGS = {"postgresql": "postgres", "mariadb": "mysql", "mssql": "tsql"}
# dbt's adapters that are not named as their dialect is.
_ADAPTERS = {"sqlserver": "tsql", "synapse": "tsql", "glue": "spark", "alloydb": "postgres"}

_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)
_ORDER = frozenset({"order"})
_LATE = _ORDER | {"group", "having"}
_ANY = _LATE | {"select", "where"}
_COMMON_WORDS = frozenset({
    "=", "not", "avg", "cast", "coalesce", "count", "date", "integer", "max", "min", "natural",
    "offset", "sum",
})  # fmt: skip
_MYSQL_WORDS = _COMMON_WORDS | {"if", "ifnull", "limit", "substr", "substring"}
_POSTGRES_WORDS = _COMMON_WORDS | {
    "::", "bigint", "decimal", "double precision", "fetch", "filter", "first", "float", "int",
    "limit", "next", "numeric", "only", "row", "rows", "substr", "substring", "text", "varchar",
}  # fmt: skip


@dataclass(frozen=True, slots=True, eq=False)
class Traits:
    """One dialect's rules. `name` is sqlglot's name for it."""

    name: str
    # False if its NULLs, joins or operators may not be standard, so the prover rewrites nothing.
    modelled: bool = True

    # Quoted names keep their case, and others fold as this says. If empty, case never counts.
    folds_to: Literal["", "lower", "upper", "never"] = ""
    # A schema has its names as the server stores them, already folded.
    stored_names: bool = False
    exact_table_names: bool = False
    has_namespaces: bool = True
    default_namespace: str = "public"
    # A word in double quotes is a string if it names no column.
    quoted_strings: bool = False
    # A table's name stands for its whole row, even if one of its columns has that name.
    rows_before_columns: bool = False
    # A CTE can name a later one of its WITH, even without RECURSIVE.
    ctes_see_later: bool = False
    # The clauses in which an output's alias can stand for it, beyond a whole ORDER BY key.
    alias_clauses: frozenset[str] = _ANY
    # Of GROUP BY, HAVING and ORDER BY, those in which a column is sure to outrank an alias.
    column_clauses: frozenset[str] = frozenset()

    # Values carry their types, columns have affinities, and dates are text.
    dynamic: bool = False
    numeric_booleans: bool = False
    # Equal strings are the same string: no padding and no folding of case.
    exact_text: bool = True
    usually_ignores_case: bool = False
    usually_ignores_accents: bool = False
    like_ignores_case: bool = False
    # Text usually sorts by a language's rules, and not by its characters' numbers.
    locale_order: bool = False
    # The empty string is NULL.
    empty_is_null: bool = False
    # A string without N before it loses the letters that the database's code page lacks.
    narrow_strings: bool = False
    # A quotient or average of exact numbers is cut to a few places when it is shown or stored.
    rounds_quotients: bool = False
    # Dividing by zero gives NULL or infinity, and no error.
    divides_by_zero: bool = False
    # The number that DAYOFWEEK gives Sunday.
    sunday: int = 0
    # IS NULL is also true of the date 0000-00-00, in a column that cannot hold NULL.
    zero_dates: bool = False
    # Of a value with fields, IS NULL and IS NOT NULL each ask about all of the fields.
    composite_nulls: bool = False
    # False where NaN is neither less than, equal to nor greater than a number.
    total_order: bool = True
    # False where SUM(x) / 2 depends on how wide an integer x is.
    one_integer: bool = False
    # A DECIMAL with no stated scale holds fractions.
    free_decimals: bool = False
    empty_array: str = "[]"

    # Words and functions that every engine of the dialect accepts.
    sure_words: frozenset[str] = _COMMON_WORDS
    # `x ISNULL` and `x NOTNULL` are tests. Elsewhere the word is an alias, or an error.
    one_word_null_tests: bool = False
    # `--` starts a comment only before a space.
    spaced_comments: bool = False
    # `*` leaves the columns of USING where they were, instead of putting them first.
    using_keeps_place: bool = False
    # Variables and temporary functions can be declared before a query.
    declares_before_query: bool = False
    groups_by_all: bool = False
    groups_by_alias: bool = True
    # Grouping by a table's primary key lets the query use its other columns.
    groups_by_key: bool = False

    # A grouped query may show a column that it neither groups by nor aggregates.
    bare_columns: bool = False
    # Beside a lone MIN or MAX, such a column comes from a row that holds the extreme.
    bare_at_extreme: bool = False
    # A scalar subquery with several rows gives its first.
    scalar_takes_first: bool = False
    # SELECT DISTINCT may sort by something that it does not show.
    distinct_hides_keys: bool = False

    # CREATE TABLE takes keys and CHECKs, and enforces them.
    declares_constraints: bool = False
    # Scripts are as pg_dump writes them: with COPY, user-defined types and quoted collations.
    pg_scripts: bool = False

    def fold(self, name: str, quoted: bool = False) -> str:
        """The form in which two spellings of one name are equal."""
        if self.folds_to == "never" or (quoted and self.folds_to):
            return name
        if self.folds_to == "upper":
            return name.upper() if name.isascii() else name
        return name.lower() if name.isascii() else name.translate(_LOWER)


_UNSTUDIED = (
    "dax", "doris", "dremio", "drill", "druid", "dune", "exasol", "materialize",
    "prql", "risingwave", "solr", "spark2", "starrocks", "tableau",
)  # fmt: skip
_TABLE = (
    Traits(
        "sqlite",
        has_namespaces=False,
        default_namespace="main",
        quoted_strings=True,
        ctes_see_later=True,
        alias_clauses=_LATE | {"where"},
        column_clauses=_LATE,
        dynamic=True,
        numeric_booleans=True,
        like_ignores_case=True,
        divides_by_zero=True,
        one_integer=True,
        free_decimals=True,
        one_word_null_tests=True,
        using_keeps_place=True,
        bare_columns=True,
        bare_at_extreme=True,
        scalar_takes_first=True,
        distinct_hides_keys=True,
        declares_constraints=True,
    ),
    Traits(
        "duckdb",
        default_namespace="main",
        column_clauses=frozenset({"group"}),
        divides_by_zero=True,
        one_integer=True,
        sure_words=_POSTGRES_WORDS | {"double", "if", "ifnull", "qualify"},
        one_word_null_tests=True,
        using_keeps_place=True,
        groups_by_all=True,
        distinct_hides_keys=True,
        declares_constraints=True,
    ),
    Traits(
        "postgres",
        folds_to="lower",
        stored_names=True,
        alias_clauses=frozenset(),
        column_clauses=_LATE,
        free_decimals=True,
        empty_array="{}",
        composite_nulls=True,
        locale_order=True,
        sure_words=_POSTGRES_WORDS,
        one_word_null_tests=True,
        groups_by_key=True,
        declares_constraints=True,
        pg_scripts=True,
    ),
    Traits(
        "mysql",
        exact_table_names=True,
        alias_clauses=_LATE,
        numeric_booleans=True,
        exact_text=False,
        usually_ignores_case=True,
        usually_ignores_accents=True,
        locale_order=True,
        rounds_quotients=True,
        divides_by_zero=True,
        sunday=1,
        zero_dates=True,
        like_ignores_case=True,
        one_integer=True,
        sure_words=_MYSQL_WORDS,
        spaced_comments=True,
        groups_by_key=True,
        bare_columns=True,
        declares_constraints=True,
    ),
    Traits(
        "snowflake",
        folds_to="upper",
        one_integer=True,
        sure_words=_POSTGRES_WORDS - {"filter"} | {"iff", "ifnull", "nvl", "qualify"},
    ),
    Traits(
        "bigquery",
        exact_table_names=True,
        rows_before_columns=True,
        declares_before_query=True,
        alias_clauses=_LATE,
        total_order=False,
        sunday=1,
        one_integer=True,
        free_decimals=True,
        sure_words=_MYSQL_WORDS | {"qualify"},
    ),
    Traits("redshift", exact_text=False),
    *(
        Traits(name, default_namespace="default", alias_clauses=_LATE | {"select"}, sunday=1)
        for name in ("databricks", "spark")
    ),
    *(
        Traits(n, total_order=False, alias_clauses=_ORDER, groups_by_alias=False)
        for n in ("trino", "presto", "athena")
    ),
    Traits(
        "tsql",
        modelled=False,
        default_namespace="dbo",
        exact_text=False,
        usually_ignores_case=True,
        like_ignores_case=True,
        locale_order=True,
        narrow_strings=True,
        declares_before_query=True,
        groups_by_alias=False,
    ),
    Traits("oracle", modelled=False, folds_to="upper", empty_is_null=True, groups_by_alias=False),
    *(Traits(name, modelled=False) for name in ("hive", "teradata")),
    *(
        Traits(name, modelled=False, folds_to="never", usually_ignores_case=True)
        for name in ("fabric", "singlestore")
    ),
    Traits("clickhouse", modelled=False, folds_to="never", default_namespace="default"),
    *(Traits(name, modelled=False, folds_to="never") for name in _UNSTUDIED),
)
TRAITS = {traits.name: traits for traits in _TABLE}


# Words that a dialect's manual gives as other spellings, each with the one that stands for them.
# An empty one has a form without a word, as GET_PATH has `:`.
SYNONYMS = {
    "snowflake": {
        "STRING": "VARCHAR", "TEXT": "VARCHAR", "FLOAT": "DOUBLE", "INTEGER": "INT",
        "NUMBER": "DECIMAL", "NUMERIC": "DECIMAL", "TIMESTAMP_NTZ": "TIMESTAMPNTZ",
        "EXTRACT": "DATE_PART", "SUBSTR": "SUBSTRING", "NVL": "COALESCE", "IFNULL": "COALESCE",
        "TO_VARCHAR": "TO_CHAR", "GET_PATH": "",
    },
    "bigquery": {"SUBSTR": "SUBSTRING", "IFNULL": "COALESCE", "POW": "POWER", "INTEGER": "INT64"},
}  # fmt: skip


@dataclass(frozen=True, slots=True)
class DdlRules:
    """How one dialect's DDL is written, and what it brings about."""

    # No row can break a primary key, a unique key or a foreign key.
    enforces_keys: bool = False
    # A primary key says how rows are sorted, and not that they differ.
    keys_only_sort: bool = False
    # A column holds no NULL unless its type says that it may.
    nullable_types: bool = False
    bit_is_boolean: bool = False
    # Rows are numbered on from the highest number that a row was given.
    numbers_follow_highest: bool = False
    # The name that a script may give to having no collation.
    plain_collation: str = ""
    # The words with which an index begins in a table's list of columns.
    index_words: tuple[str, ...] = ()
    # One ADD or DROP in ALTER TABLE can have a list of columns.
    lists_after_verb: bool = True

    # A line that holds only this ends a batch of statements.
    batch_end: str = ""
    # IF can come before a statement, outside any routine.
    guards_statements: bool = False
    # Scripts are as mysqldump writes them: with DELIMITER, engines and character sets.
    mysql_scripts: bool = False

    # One pair of quotes can hold all the parts of a table's name.
    dotted_names: bool = False
    # Otherwise a database is a namespace.
    databases_hold_schemas: bool = False
    # Creating a database or schema makes it the session's.
    creating_enters: bool = False
    # A view or a foreign key looks for a table in its own namespace before the session's.
    own_namespace_first: bool = False
    # A table that is renamed to a bare name moves to the session's namespace.
    renaming_moves: bool = False


_SQL_SERVER = DdlRules(
    enforces_keys=True,
    bit_is_boolean=True,
    numbers_follow_highest=True,
    index_words=("INDEX",),
    batch_end="GO",
    guards_statements=True,
    databases_hold_schemas=True,
    own_namespace_first=True,
)
_MYSQL = DdlRules(
    enforces_keys=True,
    index_words=("KEY", "INDEX", "FULLTEXT", "SPATIAL"),
    lists_after_verb=False,
    mysql_scripts=True,
    numbers_follow_highest=True,
    renaming_moves=True,
)
_DDL_RULES = {
    "postgres": DdlRules(enforces_keys=True, lists_after_verb=False, databases_hold_schemas=True),
    "duckdb": DdlRules(enforces_keys=True, own_namespace_first=True),
    "oracle": DdlRules(enforces_keys=True, batch_end="/", own_namespace_first=True),
    "tsql": _SQL_SERVER,
    "fabric": replace(_SQL_SERVER, enforces_keys=False),
    "mysql": _MYSQL,
    **dict.fromkeys(("singlestore", "starrocks", "doris"), replace(_MYSQL, enforces_keys=False)),
    "snowflake": DdlRules(
        databases_hold_schemas=True,
        creating_enters=True,
        own_namespace_first=True,
        renaming_moves=True,
    ),
    "redshift": DdlRules(databases_hold_schemas=True),
    "bigquery": DdlRules(dotted_names=True),
    **dict.fromkeys(("databricks", "spark"), DdlRules(plain_collation="utf8_binary")),
    "clickhouse": DdlRules(
        keys_only_sort=True,
        nullable_types=True,
        index_words=("INDEX", "PROJECTION"),
        renaming_moves=True,
    ),
}


def ddl_rules(dialect: str) -> DdlRules:
    return _DDL_RULES.get(dialect) or DdlRules()


def dialect_names() -> list[str]:
    return sorted(TRAITS)


def dialect_of_adapter(adapter: str) -> str:
    """The dialect of a dbt adapter. Empty if it is not known."""
    name = (SPELLINGS | _ADAPTERS).get(adapter, adapter)
    return name if name in TRAITS else ""


def dialect_named(given: str) -> str:
    """sqlglot's name for a dialect, or an empty one for none. Raises `BadInput` if unknown."""
    name = given.strip().lower()
    name = SPELLINGS.get(name, name)
    if name and name not in TRAITS:
        choices = ", ".join(dialect_names())
        raise BadInput(f"There is no SQL dialect {given!r}. Choose from {choices}.")
    return name
