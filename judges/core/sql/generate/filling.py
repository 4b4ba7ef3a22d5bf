"""Adding rows by a plan: some that a query will see, and some that it just misses."""

from random import Random
from typing import NamedTuple

from judges.core.sql.generate.domains import Value
from judges.core.sql.generate.draft import Draft
from judges.core.sql.generate.plans import Plan, Slot
from judges.core.sql.generate.shapes import Field

Values = dict[Slot, Value]


class Chances(NamedTuple):
    """Probabilities that hold for a whole database, so that some are regular and some are not."""

    stray: float  # that a value ignores its filter or join
    nulls: float
    partial: float  # that some tables are left out
    novel: float  # that a value is one not used before, which avoids ties
    exact: bool = False  # keys never repeat, so every row that is added stays


class RowAdder:
    def __init__(self, draft: Draft, plan: Plan, chances: Chances, rng: Random) -> None:
        self._draft = draft
        self._plan = plan
        self._chances = chances
        self._rng = rng
        self._random = rng.random

    def add_rows(self, times: int) -> None:
        """Follow the plan so many times, sharing rows and values to make groups and duplicates."""
        # A large group would otherwise fill the far side of every EXCEPT and NOT IN as well.
        omits = self._chances.exact and self._random() < 0.3
        absent = set(self._rng.choice(self._plan.parts) if omits else ())
        first = self._once({}, absent)
        if times == 1:
            return
        steps = self._plan.steps
        shared = {number for number in range(len(steps)) if self._random() < 0.35}
        if shared and len(shared) == len(steps):
            shared.remove(self._rng.randrange(len(steps)))
        held = {slot for number in shared for slot in steps[number].slots}
        echo = self._rng.choice((0, 0.3, 0.9))
        same_group = self._rng.choice((1, 1, 1, 0))
        kept = {
            slot: value
            for slot, value in first.items()
            if slot in held
            or self._random() < (same_group if slot.grouped else echo * (1 - slot.novelty))
        }
        for _ in range(times - 1):
            self._once(kept, shared | absent)

    def _once(self, kept: Values, skipped: set[int]) -> Values:
        plan = self._plan
        values = {slot: kept[slot] if slot in kept else self._draw(slot) for slot in plan.slots}
        left_out: frozenset[int] = frozenset()
        if self._random() < self._chances.partial:
            left_out = self._rng.choice(plan.parts)
        # A foreign key would bring back a row that was left out, unless it is NULL.
        loose = [slot for n in left_out if self._random() < 0.5 for slot in plan.steps[n].slots]
        for number, (shape, slots) in enumerate(plan.steps):
            if number not in left_out and number not in skipped:
                row = [
                    None if field.nullable and slot in loose else self._cell(field, values[slot])
                    for field, slot in zip(shape.fields, slots, strict=True)
                ]
                self._draft.add(shape, row)
        return values

    def _cell(self, field: Field, value: Value) -> Value:
        fitted = field.fit(value)
        if fitted is None and (value is not None or not field.nullable):
            return self._draft.any_value(field)
        if self._chances.stray and self._random() < self._chances.stray / 3:
            return self._draft.any_value(field, nulls=0.4)
        return fitted

    def _draw(self, slot: Slot) -> Value:
        chances, random = self._chances, self._random
        choices = slot.choices
        if slot.strays:
            if random() < chances.stray:
                choices = slot.strays
        elif slot.nullable and random() < chances.nulls:
            return None
        elif random() < (1 if chances.exact and slot.novelty else slot.novelty or chances.novel):
            return self._draft.new_value(slot.pool)
        return choices[int(random() * len(choices))]
