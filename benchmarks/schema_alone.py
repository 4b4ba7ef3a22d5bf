"""How verdicts with only a schema compare with verdicts on the real rows.

Run as `python -m benchmarks.schema_alone FOLDER`, where the folder holds `spider/` and `bird/`.
"""

import json
import logging
import sqlite3
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.public_data import bird, bird_schema, spider
from judges.core.attempt import SqlTarget
from judges.core.outcome import Outcome, Verdict
from judges.core.sql.compare.settings import Comparison
from judges.core.sql.jobs import Execute, Prove
from judges.core.sql.limits import DEFAULT_LIMITS
from judges.core.sql.sandbox.replies import reply_to
from judges.core.stored import load_outcome

# A group of answers, and the outcome of one of them with only a schema.
Scored = tuple[str, Outcome]


@cache
def judged(target: SqlTarget, gold: str, output: str) -> Outcome:
    """As `sql` with no grader judges it, in this process and without the causes."""
    pair = target, gold, output, DEFAULT_LIMITS
    for job in (Prove(*pair), Execute(*pair, Comparison(), challenge=True)):
        outcome = load_outcome(json.loads(reply_to(job))["outcome"])
        if outcome.decided or outcome.fault:
            break
    return outcome


def schema_of(target: SqlTarget, scratch: Path) -> SqlTarget:
    """The schema of a SQLite database, in a file in `scratch`."""
    if not (path := scratch / f"{Path(target.database).stem}.sql").exists():
        with closing(sqlite3.connect(f"file:{target.database}?mode=ro", uri=True)) as database:
            found = database.execute("SELECT sql FROM sqlite_master WHERE name NOT LIKE 'sqlite_%'")
            path.write_text("".join(f"{sql};\n" for (sql,) in found))
    return SqlTarget(schema=str(path), dialect="sqlite")


def spider_without_rows(folder: Path, scratch: Path) -> Iterator[Scored]:
    for _, cases in spider(folder):
        for case in cases:
            alone = judged(schema_of(case.target, scratch), case.gold, case.output)
            yield f"Spider, {judged(*case).verdict} on the real rows", alone


def flex(folder: Path) -> Iterator[Scored]:
    for case in map(json.loads, (folder / "bird/flex-experts.jsonl").read_text().splitlines()):
        group = "BIRD, real rows match" if case["rows_match"] else "BIRD, real rows differ"
        yield group, judged(bird_schema(folder, case["db_id"]), case["gold"], case["output"])


def report(scored: Iterable[Scored]) -> None:
    groups: dict[str, Counter[str]] = {}
    for group, outcome in scored:
        counts = groups.setdefault(group, Counter())
        counts.update([outcome.verdict, *{"edge-case"}.intersection(outcome.flags)])
    for group, counts in sorted(groups.items()):
        total, failed = sum(counts[verdict] for verdict in Verdict), counts[Verdict.FAIL]
        print(
            f"{group}: {total:,} answers. With only a schema {counts[Verdict.PASS]:,} are proven, "
            f"{failed:,} fail ({failed / total:.1%}) and {counts[Verdict.INCONCLUSIVE]:,} are "
            f"inconclusive, {counts['edge-case']:,} of them as edge cases.",
            flush=True,
        )


def main(folder: Path) -> None:
    logging.disable()
    with TemporaryDirectory() as scratch:
        report(spider_without_rows(folder, Path(scratch)))
    report(flex(folder))
    report((name, judged(*case)) for name, cases in bird(folder) for case in cases)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
