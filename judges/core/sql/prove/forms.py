"""One query's canonical forms, each computed when it is first needed."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache
from typing import NamedTuple

from judges.core.sql.dialects import TRAITS
from judges.core.sql.engines.sqlite.scratch import shared_scratch
from judges.core.sql.errors import SqlError
from judges.core.sql.prove.canonical import Shape, shape_of
from judges.core.sql.prove.reading.queries import read_sql
from judges.core.sql.prove.relations import Block
from judges.core.sql.prove.rewrite import rewrite
from judges.core.sql.prove.work import Abstain, Work
from judges.core.sql.schema import Schema

_NO_TABLES = Schema(())


class Form(NamedTuple):
    """`sorts` is false if the order of the rows is open, or there cannot be two."""

    shape: Shape
    sorts: bool
    rules: frozenset[str]


@contextmanager
def _abstaining() -> Iterator[None]:
    try:
        yield
    except RecursionError as error:
        raise Abstain("is nested too deeply to analyse") from error
    except SqlError as error:
        raise Abstain(f"cannot be read: {error}") from error


class Analysis:
    def __init__(self, sql: str, schema: Schema | None, dialect: str) -> None:
        self.sql, self.schema, self.traits = sql, schema, TRAITS[dialect]
        with _abstaining():
            self.reading = read_sql(sql, schema, self.traits)
        self._forms: dict[tuple[bool, bool], Form] = {}

    def form(self, *, rewritten: bool, ordered: bool) -> Form:
        """Without `ordered`, an outermost ORDER BY counts only for what a LIMIT keeps."""
        key = rewritten and not self.reading.verbatim, ordered and self.reading.ordered
        if key not in self._forms:
            with _abstaining():
                self._forms[key] = self._form(*key)
        return self._forms[key]

    def _form(self, rewritten: bool, ordered: bool) -> Form:
        reading, work = self.reading, Work(self.traits, self.reading.ids)
        query = reading.query
        if not ordered and isinstance(query, Block) and query.order and not query.is_cut:
            work.rules.add("added-order")
            query = query._replace(order=())
        if rewritten:
            query = rewrite(query, work, sequenced=reading.sequenced)
        sorts = isinstance(query, Block) and bool(query.order) and query.limit != 1
        shape = shape_of(query, work, verbatim=not rewritten)
        return Form(shape, sorts, reading.rules | work.rules)

    @cached_property
    def refusal(self) -> str:
        """Why SQLite itself, which is stricter than the parser, would not compile the query."""
        if not self.traits.dynamic:
            return ""
        try:
            scratch = shared_scratch(self.schema or _NO_TABLES, self.traits.name)
            scratch.run(f"EXPLAIN QUERY PLAN {self.sql}")
        except (SqlError, UnicodeError) as error:
            return "" if not self.schema and "no such table" in str(error) else str(error)
        return ""


analyse = lru_cache(maxsize=4_096)(Analysis)
