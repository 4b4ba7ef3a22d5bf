"""How many pairs of queries the prover proves, with every proof checked by other means.

Run as `python -m benchmarks.proofs FOLDER`, where the folder holds `spider/`, `sql-pairs/`,
`calcite/` and `bird/`.
"""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.counterexamples import opened, search
from benchmarks.public_data import Case, bird, spider
from judges.core.attempt import SqlTarget
from judges.core.sql.compare.results import Match
from judges.core.sql.compare.settings import Comparison
from judges.core.sql.engines.database import Database
from judges.core.sql.engines.session import Session
from judges.core.sql.prove import prove
from judges.core.sql.ties.relating import contrast


class Pair(NamedTuple):
    database: Database
    gold: str
    output: str


def answered(systems: Iterator[tuple[str, list[Case]]]) -> Iterator[Pair]:
    return (Pair(opened(c.target), c.gold, c.output) for _, cases in systems for c in cases)


def listed(folder: Path, dialect: str) -> Iterator[Pair]:
    """The pairs of a folder that holds one schema and `pairs.jsonl`."""
    database = opened(SqlTarget(schema=str(next(folder.glob("*.sql"))), dialect=dialect))
    for case in map(json.loads, (folder / "pairs.jsonl").read_text().splitlines()):
        yield Pair(database, case["expected"], case["output"])


def is_proven(pair: Pair) -> bool:
    return prove(pair.gold, pair.output, pair.database.schema, pair.database.dialect).proven


def differs_on_real_rows(pair: Pair) -> bool:
    """A tie that the two queries happen to break differently is no difference."""
    if not pair.database.has_rows:
        return False
    session, queries = Session(pair.database), (pair.gold, pair.output)
    match = contrast(
        session, *queries, session.run(pair.gold), session.run(pair.output), Comparison()
    ).match
    return match not in (Match.SAME, Match.TIE)


def outcome(pair: Pair, refute: bool) -> str:
    if is_proven(pair):
        return "FALSE PROOF" if differs_on_real_rows(pair) or search(*pair).evidence else "proven"
    return "refuted" if refute and search(*pair).evidence else "unknown"


def main(folder: Path) -> None:
    for name, pairs, refute in (
        ("sql-pairs", listed(folder / "sql-pairs", "sqlite"), True),
        ("calcite", listed(folder / "calcite", "mysql"), True),
        ("spider", answered(spider(folder)), False),
        ("bird", answered(bird(folder)), False),
    ):
        totals = Counter[str]()
        for pair, repeats in Counter(pairs).items():
            totals[outcome(pair, refute)] += repeats
        print(name, totals.total(), dict(totals), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
