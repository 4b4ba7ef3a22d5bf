"""What a judge is given."""

from dataclasses import dataclass, field
from typing import Any

from judges.core.outcome import Fault, Outcome
from judges.core.output import Output

_NOTHING = Output()


@dataclass(frozen=True)
class SqlTarget:
    """Where one case's SQL runs.

    `database` is a DuckDB or SQLite file, a `.sql` script, a folder of CSV or Parquet tables or
    a server's URL. `schema` is a file of DDL. Either or both may be absent. An empty `dialect`
    means the database's own. `fingerprint` changes when the files do. `missing` says why a
    database that the suite names could not be found, and `fault` is what its cases then get.
    """

    database: str = ""
    schema: str = ""
    dialect: str = ""
    fingerprint: str = ""
    missing: str = ""
    fault: Fault = Fault.NO_DATABASE


@dataclass(frozen=True, slots=True)
class Attempt:
    """A case and one output for it.

    `output` is the text, and `answer` the whole output, with its passages and tool calls.
    `expected` is None, text, a list of accepted answers, or a mapping with `sql`, `rows` or
    `expectations`. `earlier` holds the steps that a cascade has already run. A preference
    judge is also given a `rival`: another run's output for the case.
    """

    input: str
    output: str
    expected: Any = None
    context: str = ""
    metadata: dict[str, Any] = field(default_factory=dict)
    target: SqlTarget | None = None
    trial: int = 1
    earlier: tuple[Outcome, ...] = ()
    answer: Output = _NOTHING
    rival: Output | None = None

    def __post_init__(self) -> None:
        if self.answer.text != self.output:
            object.__setattr__(self, "answer", Output.stored(self.output, self.answer.details))

    @property
    def query(self) -> str:
        """The text in which to look for the output's SQL."""
        return self.answer.query_text
