"""What a judge is given."""

from dataclasses import dataclass, field
from typing import Any

from judges.core.outcome import Fault, Outcome


@dataclass(frozen=True, slots=True)
class Target:
    """Where one case's SQL runs.

    `database` is a DuckDB or SQLite file, a `.sql` script, a folder of CSV or Parquet tables or
    a PostgreSQL URL. `schema` is a file of DDL. Either or both may be absent. An empty `dialect`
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

    `expected` is None, text, a list of accepted answers, or a mapping with `sql`, `rows` or
    `expectations`. `earlier` holds the steps that a cascade has already run.
    """

    input: str
    output: str
    expected: Any = None
    context: str = ""
    metadata: dict[str, Any] = field(default_factory=dict)
    target: Target | None = None
    trial: int = 1
    earlier: tuple[Outcome, ...] = ()
