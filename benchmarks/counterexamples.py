"""How often the counterexample search refutes pairs of queries, given only a schema.

Run as `python -m benchmarks.counterexamples FOLDER`, where the folder holds `sql-pairs/`,
`calcite/`, `spider/` and `bird/`.
"""

import json
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from random import Random

from sqlglot import exp, parse_one

from benchmarks.public_data import Case, bird, spider
from judges.core.attempt import SqlTarget
from judges.core.sql.engines.database import Database, open_database
from judges.core.sql.generate import Finding, find_counterexample

MUTANTS_PER_KIND = 60
SWAPS: dict[type[exp.Expr], tuple[str, type[exp.Expr]]] = {
    exp.GT: ("strict or loose bound", exp.GTE),
    exp.GTE: ("strict or loose bound", exp.GT),
    exp.LT: ("strict or loose bound", exp.LTE),
    exp.LTE: ("strict or loose bound", exp.LT),
    exp.Min: ("another aggregate", exp.Max),
    exp.Max: ("another aggregate", exp.Min),
    exp.Sum: ("another aggregate", exp.Avg),
    exp.Avg: ("another aggregate", exp.Sum),
    exp.And: ("AND or OR", exp.Or),
    exp.Or: ("AND or OR", exp.And),
    exp.Except: ("another set operation", exp.Intersect),
    exp.Intersect: ("another set operation", exp.Union),
}
opened = cache(open_database)


def search(database: Database, gold: str, output: str) -> Finding:
    return find_counterexample(
        gold, output, database.schema, database.dialect, observed=False, own=database.scratch
    )


def mutation(node: exp.Expr) -> tuple[str, exp.Expr] | None:
    """The name of a slip that could be made here, and what would then stand in the node's place."""
    parent, args = node.parent, node.copy().args
    if type(node) in SWAPS:
        name, other = SWAPS[type(node)]
        return name, other(**args)
    if node.is_int and isinstance(parent, exp.Predicate | exp.Limit):
        name = "HAVING threshold" if node.find_ancestor(exp.Having) else "number off by one"
        more = exp.Literal.number(node.to_py() + 1)
        return "LIMIT off by one" if isinstance(parent, exp.Limit) else name, more
    if node.is_string and isinstance(parent, exp.Like):
        return "LIKE without wildcards", exp.Literal.string(node.name.replace("%", ""))
    if isinstance(node, exp.Ordered):
        flipped = {key: not args.get(key) for key in ("desc", "nulls_first")}
        return "sort direction", exp.Ordered(**args | flipped)
    if isinstance(node, exp.Distinct) and node.expressions:
        return "COUNT without DISTINCT", args["expressions"][0]
    if isinstance(node, exp.Join) and args.get("on") and not node.side:
        return "LEFT for INNER JOIN", exp.Join(**args | {"side": "LEFT", "kind": None})
    return None


def mutants(sql: str) -> Iterator[tuple[str, str]]:
    tree = parse_one(sql, "sqlite")
    for at, node in enumerate(tree.walk()):
        if slip := mutation(node):
            copy = tree.copy()
            list(copy.walk())[at].replace(slip[1])
            yield slip[0], (copy if at else slip[1]).sql("sqlite")


def report_mutants(name: str, cases: list[Case]) -> None:
    kinds = defaultdict(list)
    for database, gold in dict.fromkeys((opened(case.target), case.gold) for case in cases):
        for kind, output in mutants(gold):
            kinds[kind].append((database, gold, output))
    for kind, pairs in sorted(kinds.items()):
        sample = Random(0).sample(pairs, min(len(pairs), MUTANTS_PER_KIND))
        refuted = sum(search(*pair).evidence is not None for pair in sample)
        print(f"{name}, {kind}: {refuted} of {len(sample)} refuted")


def report_pairs(folder: Path, schema: str, dialect: str) -> None:
    database = opened(SqlTarget(schema=str(folder / schema), dialect=dialect))
    outcomes: Counter[str] = Counter()
    for pair in map(json.loads, (folder / "pairs.jsonl").read_text().splitlines()):
        finding = search(database, pair["expected"], pair["output"])
        unsearched = finding.reason.startswith("No database")
        outcome = "refuted" if finding.evidence else "not searched" if unsearched else "not refuted"
        outcomes[f"{'equivalent' if pair.get('equivalent', True) else 'different'}, {outcome}"] += 1
    print(f"{folder.name} in {dialect}: {dict(outcomes)}")


def main(folder: Path) -> None:
    for dialect in ("sqlite", "duckdb", "postgres"):
        report_pairs(folder / "sql-pairs", "shop.sql", dialect)
    report_pairs(folder / "calcite", "schema.sql", "mysql")
    for name, systems in (("spider", spider(folder)), ("bird", bird(folder))):
        report_mutants(name, next(systems)[1])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
