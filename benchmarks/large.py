"""Large things: a DuckDB database of ten million rows, long results and long outputs."""

import json
from collections.abc import Iterable, Iterator, Mapping

import duckdb

from benchmarks.harness import Figure, command, installed, prose
from tests.support.installation import Installation

SALES = """
CREATE TABLE sales AS
SELECT i AS id, (hash(i) % 50000)::INT AS customer, 'region ' || hash(i, 1) % 40 AS region,
       (hash(i, 2) % 100000) / 100 AS amount, DATE '2020-01-01' + (i % 1500)::INT AS day
FROM range(10000000) AS numbers(i)
"""


def measure() -> Iterator[Figure]:
    with installed() as installation:
        with duckdb.connect(installation.folder / "sales.duckdb") as database:
            database.execute(SALES)
        sql = ["--database", "sales.duckdb", "--judge", "sql-observed"]
        yield _run(installation, "100 aggregates over ten million rows", _totals(100), 50, *sql)
        for rows in (10_000, 100_000):
            yield _run(installation, f"10 results of {rows:,} rows", _listings(10, rows), 5, *sql)
        for count in (100, 1_000):
            work = f"{count:,} outputs of 100 kB"
            yield _run(installation, work, _essays(count), count, "--judge", "contains")


def _run(
    installation: Installation,
    work: str,
    cases: Iterable[Mapping[str, str]],
    passes: int,
    *options: str,
) -> Figure:
    suite = installation.write(f"{work}.jsonl", cases)
    timing = command(installation, "run", suite, *options, "--json")
    counts = json.loads(timing.output)["runs"][0]["counts"]
    assert (counts["pass"], counts["inconclusive"]) == (passes, 0), counts
    return Figure(work, timing.seconds, "s", note=f"largest process {timing.megabytes:.0f} MB")


def _totals(count: int) -> Iterator[dict[str, str]]:
    """No pair can be proven, and every other output is wrong."""
    total = "SELECT region, sum(amount) FROM sales WHERE {} GROUP BY region"
    for number in range(count):
        least = 400 * number + 1
        yield {
            "input": f"Sales by region, for customers from {least}",
            "expected": total.format(f"customer >= {least}"),
            "output": total.format(f"abs(customer) >= {least + number % 2}"),
        }


def _listings(count: int, rows: int) -> Iterator[dict[str, str]]:
    for number in range(count):
        span = f"id >= {number * rows} AND id < {(number + 1) * rows}"
        yield {
            "input": f"Page {number} of the sales",
            "expected": f"SELECT id, region, amount, day FROM sales WHERE {span}",
            "output": f"SELECT day, abs(id), amount + {number % 2}, region FROM sales WHERE {span}",
        }


def _essays(count: int) -> Iterator[dict[str, str]]:
    text = prose()
    for _ in range(count):
        answer = text(3)
        yield {"input": text(20), "expected": answer, "output": f"{text(15_000)} {answer}"}
