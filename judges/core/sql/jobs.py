"""What the sandbox can be asked to do.

Jobs and their parts have no slots, which would make them several times slower to pickle.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

from judges.core.attempt import SqlTarget
from judges.core.expected import accepted
from judges.core.outcome import Cause, CauseKind, Grid
from judges.core.recorded import Recorded
from judges.core.sql.answer import fenced_sql, queries_in
from judges.core.sql.compare.settings import Comparison
from judges.core.sql.dialects import DEFAULT_DIALECT, dialect_named
from judges.core.sql.limits import Limits

Benchmark = Literal["spider", "bird"]


@dataclass(frozen=True)
class Pair:
    """An output, as the model wrote it, and what is expected of it."""

    target: SqlTarget
    expected: Any
    output: str
    limits: Limits
    output_rows: Recorded | None = field(default=None, kw_only=True)

    @property
    def query(self) -> str:
        """Empty if the output has no query, or several that nothing tells apart."""
        queries = queries_in(self.output)
        return queries[0] if len(queries) == 1 else ""

    @property
    def golds(self) -> list[str]:
        return [fenced_sql(answer) for answer in accepted(self.expected)]

    @property
    def dialect(self) -> str:
        """The queries' dialect, for when there is no database to ask."""
        return dialect_named(self.target.dialect) or DEFAULT_DIALECT


@dataclass(frozen=True)
class Prove(Pair):
    execute: bool = True
    any_column_order: bool = True
    ignore_added_order: bool = True


@dataclass(frozen=True)
class Execute(Pair):
    comparison: Comparison
    challenge: bool = False
    strict: bool = False
    doubt_mismatch: bool = False


@dataclass(frozen=True)
class Measure(Pair):
    benchmark: Benchmark

    @property
    def query(self) -> str:
        """A benchmark's evaluator does not look for a query among other text."""
        return fenced_sql(self.output)


@dataclass(frozen=True)
class CheckNumbers(Pair):
    """Look for the numbers of `prose` in the output's result. `asked` is the question."""

    prose: str
    asked: str


@dataclass(frozen=True)
class Explain(Pair):
    """Find the causes of the verdict that the job `asked` was given.

    `plain_cause` is all that can be said with no search. `counterexample` holds the tables of the
    one that the verdict rests on, if any.
    """

    asked: Execute | Measure | Prove
    plain_cause: Cause
    counterexample: dict[str, Grid]

    @property
    def query(self) -> str:
        return self.asked.query

    @property
    def ran(self) -> bool:
        return self.plain_cause.kind is not CauseKind.SYNTAX


@dataclass(frozen=True)
class TryQuery(Pair):
    """Fails if `output` is certain not to run. Nothing is expected of its result."""

    @property
    def query(self) -> str:
        return fenced_sql(self.output)


@dataclass(frozen=True)
class Describe:
    """With `texts`, a large schema is cut down to what matters to the queries in them."""

    target: SqlTarget
    texts: tuple[str, ...] | None = None


@dataclass(frozen=True)
class ShowTables:
    """The tables that the queries use. Rows that cost money are read only if it `may_pay`."""

    target: SqlTarget
    queries: tuple[str, ...]
    limits: Limits
    may_pay: bool


@dataclass(frozen=True)
class Open:
    """Find out whether the target can be opened and read."""

    target: SqlTarget


@dataclass(frozen=True)
class Release:
    """Let go of every user's file and server. A later job connects again."""

    target: SqlTarget = field(default_factory=SqlTarget)


@dataclass(frozen=True)
class Description:
    """`schema_text` is DDL, for a prompt. Both it and `dialect` are empty when unknown."""

    dialect: str
    schema_text: str
    tables: int


Job = Pair | Describe | ShowTables | Open | Release
