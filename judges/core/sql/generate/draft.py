"""A database under construction, which refuses rows that break a constraint."""

from collections import defaultdict
from random import Random

from judges.core.sql.generate.checks import Checker
from judges.core.sql.generate.domains import Value
from judges.core.sql.generate.layout import Layout
from judges.core.sql.generate.pools import Pool, Pools
from judges.core.sql.generate.shapes import Data, Field, Link, Shape
from judges.core.sql.rows import Row

_ATTEMPTS = 12
# Each round of new parents can name parents of its own.
_ROUNDS = 24


class Draft:
    def __init__(self, layout: Layout, pools: Pools, checker: Checker, rng: Random) -> None:
        self._layout = layout
        self._pools = pools
        self._checker = checker
        self._random = rng.random
        self._taken: set[tuple[Value, ...]] = set()
        self._issued: dict[Pool, set[int]] = defaultdict(set)
        self.data: Data = {name: [] for name in layout.shapes}

    def any_value(self, field: Field, nulls: float = 0) -> Value:
        if nulls and field.nullable and self._random() < nulls:
            return None
        choices = self._pools.choices[field]
        return field.fit(choices[int(self._random() * len(choices))])

    def new_value(self, pool: Pool) -> Value:
        """A value not issued before. They come in no order, so that sorting by two differs."""
        issued = self._issued[pool]
        n = int(self._random() * (len(issued) + 3))
        while n in issued:
            n += 1
        issued.add(n)
        return pool.domain.nth(n)

    def add(self, shape: Shape, values: list[Value], fixed: tuple[Field, ...] = ()) -> bool:
        """Add a row unless it repeats a key, first redrawing unfixed values that fail a CHECK."""
        if shape.checks and not self._satisfy_checks(shape, values, fixed):
            return False
        keys = [(shape.name, key, *[values[i] for i in key]) for key in shape.keys]
        if not self._taken.isdisjoint(keys):
            return False
        self._taken.update([key for key in keys if None not in key])
        self.data[shape.name].append(tuple(values))
        return True

    def finish(self) -> Data | None:
        """The rows and the parents that they name, or None if those cannot be made."""
        checked: dict[int, int] = {}
        for _ in range(_ROUNDS):
            grown = False
            for number, link in enumerate(self._layout.links):
                children = len(self.data[link.child.name])
                if checked.get(number, 0) == children:
                    continue
                checked[number] = children
                for key in dict.fromkeys(link.missing(self.data)):
                    if not self._add_parent(link, key):
                        return None
                    grown = True
            if not grown:
                return self.data
        return None

    def _satisfy_checks(self, shape: Shape, values: list[Value], fixed: tuple[Field, ...]) -> bool:
        for attempt in range(_ATTEMPTS * len(shape.checks)):
            row = tuple(values)
            broken = next((c for c in shape.checks if not self._checker.holds(shape, c, row)), None)
            if broken is None:
                return True
            derived = None if broken.derived in fixed else broken.derived
            for field in broken.fields if attempt or not derived else ():
                if field not in fixed and self._random() < (0.5 if attempt < 3 else 0.9):
                    values[field.index] = self.any_value(field, nulls=0.1)
            if derived:
                value = derived.fit(self._checker.solve(shape, broken, tuple(values)))
                if value is not None or derived.nullable:
                    values[derived.index] = value
        return False

    def _add_parent(self, link: Link, key: Row) -> bool:
        shape = link.parent
        keyed = {index for each in shape.keys for index in each}
        for attempt in range(0 if None in key else _ATTEMPTS):
            values = [self.any_value(field, nulls=0.1) for field in shape.fields]
            self._reuse_parents(shape, values, nulls=0.5)
            for field in shape.fields if attempt else ():
                if field.index in keyed:
                    new = field.fit(self.new_value(self._pools.of[field]))
                    values[field.index] = self.any_value(field) if new is None else new
            for field, value in zip(link.references, key, strict=True):
                values[field.index] = value
            if self.add(shape, values, link.references):
                return True
        return False

    def _reuse_parents(self, shape: Shape, values: list[Value], nulls: float) -> None:
        """Point a row at rows that exist, or at nothing, so that chains of parents end."""
        for link in self._layout.links:
            parents = self.data[link.parent.name]
            if link.child is not shape:
                continue
            parent = parents[int(self._random() * len(parents))] if parents else None
            for column, reference in zip(link.columns, link.references, strict=True):
                if column.nullable and self._random() < nulls:
                    values[column.index] = None
                elif parent and (value := column.fit(parent[reference.index])) is not None:
                    values[column.index] = value
