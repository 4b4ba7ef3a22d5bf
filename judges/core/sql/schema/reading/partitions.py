"""The bounds of PostgreSQL's and MySQL's partitions, as conditions on rows."""

from collections.abc import Sequence

from judges.core.sql.schema.clauses import any_partition_check, list_check, mysql_partitions_check
from judges.core.sql.schema.reading.drafts import Draft, Drafts, Rule, RuleKind
from judges.core.sql.schema.reading.statements import Words, statements

_OPEN_ENDS = ("MINVALUE", "MAXVALUE")


def read_partitioning(words: Words, draft: Draft, drafts: Drafts) -> None:
    """What follows PARTITION BY. Partitions by a hash take any row between them."""
    method = words.take("RANGE COLUMNS", "LIST COLUMNS", "RANGE", "LIST")
    if not method or words.peek() != "(":
        return
    key = words.group().rest()
    if drafts.traits.pg_scripts:
        draft.rules.append(Rule(RuleKind.PARTITION_KEY, check=key))
    elif drafts.rules.mysql_scripts and words and words.items[-1].word == "(":
        bounds = list(map(_mysql_bound, Words(words.items[-1].inside, words.script).split()))
        if check := mysql_partitions_check(method, key, bounds):
            draft.rules.append(Rule(RuleKind.BOUNDS, check=check))


def _mysql_bound(partition: Words) -> str:
    while partition and not partition.take("VALUES LESS THAN", "VALUES IN"):
        partition.next()
    return partition.group().rest() if partition.peek() == "(" else ""


def forget_bounds(draft: Draft) -> None:
    draft.rules = [rule for rule in draft.rules if rule.kind is not RuleKind.BOUNDS]


def read_bounds(words: Words, partition: Draft, parent: Draft | None) -> None:
    """What follows a partition's name or columns, in PostgreSQL."""
    key = _check_of(parent, RuleKind.PARTITION_KEY) if parent else None
    if not key:
        return
    check = ""
    if words.take("FOR VALUES IN"):
        check = list_check(key, words.group().rest())
    elif words.take("FOR VALUES FROM"):
        keys = [part.rest() for part in next(statements(key, "postgres")).split()]
        low, _, high = words.group(), words.next(), words.group()
        limits = [*_limit(keys, low, above=True), *_limit(keys, high, above=False)]
        check = " AND ".join([*(f"({each} IS NOT NULL)" for each in keys), *limits])
    partition.rules.append(Rule(RuleKind.BOUNDS, check=check))


def _limit(keys: Sequence[str], bound: Words, above: bool) -> list[str]:
    """The comparison of the keys with one end of a range, unless that end is open."""
    parts = bound.split()
    size = next((at for at, part in enumerate(parts) if part.peek() in _OPEN_ENDS), len(parts))
    to_highest = size < len(parts) and parts[size].peek() == "MAXVALUE"
    sign = (">" if to_highest else ">=") if above else ("<=" if to_highest else "<")
    values = ", ".join(part.rest() for part in parts[:size])
    return [f"(({', '.join(keys[:size])}) {sign} ({values}))"] if size else []


def bounds_of(draft: Draft, drafts: Drafts) -> list[str]:
    """What its rows meet, as a partition and as a table that has partitions."""
    return list(filter(None, (*_own_bounds(draft, drafts), _taken_below(draft, drafts))))


def _own_bounds(draft: Draft, drafts: Drafts) -> list[str | None]:
    found = [own := _check_of(draft, RuleKind.BOUNDS)]
    for parent in draft.parents:
        siblings = filter(drafts.all.__contains__, parent.children) if own == "" else ()
        taken = [check for each in siblings if (check := _check_of(each, RuleKind.BOUNDS))]
        found += [f"NOT ({any_partition_check(taken)})"] if taken else []
        found += _own_bounds(parent, drafts)
    return found


def _taken_below(draft: Draft, drafts: Drafts) -> str:
    """The condition that one of its partitions takes a row. Empty if they may take any."""
    either = []
    for child in filter(drafts.all.__contains__, draft.children):
        if not (own := _check_of(child, RuleKind.BOUNDS)):
            return ""
        below = _taken_below(child, drafts)
        either.append(f"({below}) AND ({own})" if below else own)
    return any_partition_check(either)


def _check_of(draft: Draft, kind: RuleKind) -> str | None:
    return next((rule.check for rule in draft.rules if rule.kind is kind), None)
