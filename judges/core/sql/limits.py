"""How much one query may cost."""

from dataclasses import dataclass

from judges.core.sql.errors import LimitReached, TooManyRows

MAX_LENGTH = 50_000
MAX_NESTING = 64
MAX_DEPTH = 1_000
VALUES_PER_ROW = 5
MEMORY_MB = 2_048
LOAD_SECONDS = 120.0
REASONING_SECONDS = 10.0
# For everything in one job but running its queries and loading its database.
JOB_SECONDS = 60.0


@dataclass(frozen=True, slots=True)
class Limits:
    """The limits that a judge can set."""

    seconds: float = 10.0
    rows: int = 1_000_000

    def most_rows(self, width: int) -> int:
        """The row limit for a result this wide: it is memory that the limit protects."""
        return min(self.rows, max(self.rows, Limits().rows) * VALUES_PER_ROW // max(width, 1))

    def too_slow(self) -> LimitReached:
        return LimitReached(f"it ran past the time limit of {self.seconds:g} s")

    def too_many(self, width: int) -> TooManyRows:
        return TooManyRows(f"it returns more than the limit of {self.most_rows(width):,} rows")


DEFAULT_LIMITS = Limits()
LOAD_LIMITS = Limits(seconds=LOAD_SECONDS)


def out_of_memory() -> LimitReached:
    return LimitReached("it needs more than the memory limit")


def check_length(sql: str) -> None:
    if len(sql) > MAX_LENGTH:
        raise LimitReached(f"it is longer than the limit of {MAX_LENGTH:,} characters")
