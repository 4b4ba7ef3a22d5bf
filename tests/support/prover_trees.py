"""Evaluates the prover's trees directly, so that a rewritten query can be checked by running it."""

from collections import Counter
from functools import cmp_to_key
from itertools import product

from judges.core.sql.prove.relations import Compound, Role, Scan, sources_used


class Unsupported(Exception):
    """The tree holds an operator that only a real engine computes."""


class Missing(dict):
    """The row that an outer join supplies where there is none."""

    def __missing__(self, key):
        return None


def rank(value):
    return (isinstance(value, str), value)


def as_number(value):
    return int(value) if isinstance(value, str) and value.isdigit() else value


def arithmetic(value):
    return (int(value) if value.isdigit() else 0) if isinstance(value, str) else value


def in_range(value, points, mask):
    below = sum(rank(point) < rank(value) for point in points)
    return mask[2 * below + (value in points)]


def any_of(values):
    return True if any(values) else None if None in values else False


STRICT = {
    "not": lambda term, a: not a,
    "eq": lambda term, a, b: a == b,
    "lt": lambda term, a, b: rank(a) < rank(b),
    "range": lambda term, a: in_range(a, *term.value),
    "add": lambda term, a, b: arithmetic(a) + arithmetic(b),
    "truth": lambda term, a: arithmetic(a) != 0,
    "compared": lambda term, a: a,
    "coerce": lambda term, a: {"numeric": as_number, "text": str}.get(term.value, lambda v: v)(a),
}
LENIENT = {
    "null": lambda: None,
    "true": lambda: True,
    "false": lambda: False,
    "or": lambda *args: any_of(args),
    "and": lambda *args: False if False in args else None if None in args else True,
    "same": lambda a, b: a == b,
    "isnull": lambda a: a is None,
    "holds": bool,
    "coalesce": lambda *args: next((arg for arg in args if arg is not None), None),
    "case": lambda *args: next(
        (b for a, b in zip(args[::2], args[1::2], strict=False) if a), args[-1]
    ),
    "set": lambda *args: args,
}
AGGREGATES = {
    "count": len,
    "sum": lambda values: sum(map(arithmetic, values)) if values else None,
    "min": lambda values: min(values, key=rank, default=None),
    "max": lambda values: max(values, key=rank, default=None),
}


class Evaluator:
    """A row maps each source's id to that source's row. A group is (a row, all its rows)."""

    def __init__(self, connection):
        self.tables = {}
        for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'"):
            cursor = connection.execute(f"SELECT * FROM {name}")
            names = [column[0] for column in cursor.description]
            self.tables[name] = [dict(zip(names, row, strict=True)) for row in cursor]

    def rows(self, relation, outer):
        if isinstance(relation, Scan):
            return self.tables[relation.name]
        if not isinstance(relation, Compound):
            return self.block(relation, outer)
        first, *others = (self.rows(arm, outer) for arm in relation.arms)
        if relation.op == "union all":
            return [row for arm in (first, *others) for row in arm]
        wanted = relation.op == "intersect"
        return [row for row in set(first) if all((row in arm) == wanted for arm in others)]

    def block(self, block, outer):
        rows = self.joined(block, outer)
        if block.group is None:
            groups = [(row, None) for row in rows]
        elif block.group:
            by_key = {}
            for row in rows:
                by_key.setdefault(self.values(block.group, row), []).append(row)
            groups = [(members[-1], members) for members in by_key.values()]
        else:
            groups = [(outer, rows)]
        groups = [group for group in groups if all(self.values(block.having, *group))]
        keys = [key.args[0] for key in block.order]
        pairs = [
            [self.values(terms, *group, groups) for terms in (keys, block.outputs)]
            for group in groups
        ]
        pairs.sort(key=cmp_to_key(lambda a, b: self.order(block.order, a[0], b[0])))
        return [outputs for _, outputs in pairs][block.offset :][: block.limit]

    def order(self, keys, ours, theirs):
        for key, a, b in zip(keys, ours, theirs, strict=True):
            if a != b and None in (a, b):
                return -1 if (a is None) == key.value[1] else 1
            if a != b:
                return -1 if (rank(a) < rank(b)) != key.value[0] else 1
        return 0

    def joined(self, block, outer):
        if block.is_full_join:
            return self.full_join(*block.sources, outer)
        rows = self.combinations([s for s in block.sources if s.role is Role.INNER], outer, outer)
        waiting = [source for source in block.sources if source.role is Role.LEFT]
        while waiting:
            ids = {source.id for source in waiting}
            source = next(s for s in waiting if sources_used(s.on) & ids <= {s.id})
            waiting.remove(source)
            rows = [joined for row in rows for joined in self.left_join(row, source, outer)]
        semis = self.combinations([s for s in block.sources if s.role is Role.SEMI], {}, outer)
        return [row for row in rows if any(all(self.values(block.where, row | s)) for s in semis)]

    def combinations(self, sources, start, outer):
        tables = [[(s.id, row) for row in self.rows(s.relation, outer)] for s in sources]
        return [start | dict(choice) for choice in product(*tables)]

    def left_join(self, row, source, outer):
        matches = [
            r for r in self.combinations([source], row, outer) if all(self.values(source.on, r))
        ]
        return matches or [row | {source.id: Missing()}]

    def full_join(self, one, other, outer):
        left, right = (
            [
                r
                for row in self.combinations([a], outer, outer)
                for r in self.left_join(row, b, outer)
            ]
            for a, b in ((one, other), (other, one))
        )
        return left + [row for row in right if isinstance(row[one.id], Missing)]

    def values(self, terms, row, group=None, peers=None):
        return tuple(self.value(term, row, group, peers) for term in terms)

    def value(self, term, row, group, peers):
        op = term.op
        if op in ("call", "cast", "div", "like", "mul") or term.value in ("avg", "bare", "real"):
            raise Unsupported(op)
        if op == "column":
            return row[term.value[0]][term.value[1]]
        if op == "literal":
            return term.value if term.type == "text" else int(term.value)
        if op == "aggregate":
            name, _, distinct = term.value.partition(" ")
            found = [v for member in group if (v := self.values(term.args, member)[0]) is not None]
            return AGGREGATES[name](set(found) if distinct else found)
        if op == "window":
            partitions = Counter(self.values(term.args[1:2], *peer) for peer in peers)
            return partitions[self.values(term.args[1:2], row, group)]
        if op in ("exists", "scalar", "some"):
            rows = self.rows(term.value, row)
            if op == "exists":
                return bool(rows)
            return any_of([r[0] for r in rows]) if op == "some" else rows[0][0] if rows else None
        args = self.values(term.args, row, group, peers)
        if op in STRICT:
            return None if None in args else STRICT[op](term, *args)
        return LENIENT[op](*args)
