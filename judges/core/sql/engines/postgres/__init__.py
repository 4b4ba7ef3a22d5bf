"""PostgreSQL servers."""

from judges.core.sql.engines.base import Capabilities, Constraint

CAPABILITIES = Capabilities(
    label="PostgreSQL",
    dialect="postgres",
    quote_mark='"',
    enforces=Constraint.ALL,
    rows_can_change=True,
    queries_cost_money=False,
)
quote = CAPABILITIES.quote
URL_PREFIXES = ("postgres://", "postgresql://")
