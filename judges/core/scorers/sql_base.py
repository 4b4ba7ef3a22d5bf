"""What the judges that use the SQL sandbox share."""

from pydantic import Field

from judges.core.attempt import Attempt, Target
from judges.core.judge import Judge
from judges.core.sql.limits import DEFAULT_LIMITS, Limits

NOWHERE = Target()


class SqlJudge(Judge):
    timeout: float = Field(
        default=DEFAULT_LIMITS.seconds, gt=0, le=600, description="Seconds that one query may run."
    )
    max_rows: int = Field(
        default=DEFAULT_LIMITS.rows,
        ge=1,
        le=100_000_000,
        description="The longest result that is compared. A longer one never passes.",
    )

    def _pair(self, attempt: Attempt) -> tuple[Target, object, str, Limits]:
        limits = Limits(self.timeout, self.max_rows)
        return attempt.target or NOWHERE, attempt.expected, attempt.query, limits
