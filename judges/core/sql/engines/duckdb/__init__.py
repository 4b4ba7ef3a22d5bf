"""DuckDB files, folders of CSV or Parquet tables, and scripts in any dialect but SQLite's."""

from judges.core.sql.engines.base import Capabilities, Constraint

CAPABILITIES = Capabilities(
    label="DuckDB",
    dialect="duckdb",
    quote_mark='"',
    enforces=Constraint.ALL,
    rows_can_change=False,
    queries_cost_money=False,
)
quote = CAPABILITIES.quote
