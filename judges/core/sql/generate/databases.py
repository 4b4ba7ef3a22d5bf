"""Random databases, built by planting rows that the queries will see and rows that they just miss."""

from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from judges.core.sql.generate.checks import Checker
from judges.core.sql.generate.clues import Clues
from judges.core.sql.generate.domains import Value
from judges.core.sql.generate.draft import Draft
from judges.core.sql.generate.layout import Data, Layout
from judges.core.sql.generate.plans import Plan, Planner, Slot
from judges.core.sql.generate.pools import Pools

Values = dict[Slot, Value]


class Mood(NamedTuple):
    """Chances that hold for one whole database, so that some are tidy and some are wild."""

    stray: float  # a value ignores its filter or join
    nulls: float
    partial: float  # a planting leaves out some tables
    novel: float  # a value is one not used before, which avoids ties


class Databases:
    """An endless, seeded series. A draft that could not be made valid comes as None."""

    def __init__(
        self, layout: Layout, pools: Pools, queries: list[Clues], checker: Checker, largest: int
    ) -> None:
        self._layout = layout
        self._pools = pools
        self._checker = checker
        # Each pair gets the same seed, so how a query is spelled does not change its luck.
        self._rng = Random(0)
        self._planners = [Planner(clues, layout, pools) for clues in queries]
        # Sizes that only one query names are the likeliest to tell the two apart.
        sizes = [*(queries[0].sizes | queries[1].sizes), *(queries[0].sizes ^ queries[1].sizes)]
        self._sizes = sorted(n + d for n in sizes for d in (0, 1, 1) if 1 < n + d <= largest)

    def __iter__(self) -> Iterator[Data | None]:
        yield {name: [] for name in self._layout.shapes}
        for number in range(1_000_000):
            yield self._database(number)

    def _database(self, number: int) -> Data | None:
        rng = self._rng
        draft = Draft(self._layout, self._pools, self._checker, rng)
        mood = Mood(
            stray=rng.choice((0, 0, 0.1, 0.25)),
            nulls=rng.choice((0, 0, 0.1, 0.35)),
            partial=rng.choice((0, 0.3, 0.6)),
            novel=rng.choice((0, 0, 0.4, 0.9)),
        )
        # Large groups are costly, so the larger they are the fewer databases have them.
        size = rng.choice(self._sizes) if self._sizes else 0
        large = size and rng.random() < max(min(0.6, 4 / size), 0.12)
        for _ in range(rng.choice((1, 1, 2) if large else (1, 2, 2, 3, 3, 4))):
            plan = rng.choice(self._planners).plan(rng, most=4 + number // 8)
            if large:
                self._plant_family(draft, plan, mood._replace(stray=0, partial=0), size, exact=True)
                size = rng.choice((1, 2, size) if size < 20 else (1, 2))
            else:
                self._plant_family(draft, plan, mood, rng.choice((1, 1, 2, 2, 3)), exact=False)
        if large and rng.random() < 0.3:
            self._plant_family(draft, plan, mood._replace(partial=0.7), 1, exact=False)
        return draft.finish()

    def _plant_family(self, draft: Draft, plan: Plan, mood: Mood, size: int, exact: bool) -> None:
        """Plant `size` times over, sharing some rows and values, which makes groups and duplicates.

        An `exact` family avoids repeating keys, so that it has as many rows as were asked for.
        """
        random = self._rng.random
        values = self._plant(draft, plan, mood, {}, self._left_out(plan, mood), exact)
        if size == 1:
            return
        shared = {n for n in range(len(plan.steps)) if random() < 0.35}
        if len(shared) == len(plan.steps) and shared:
            shared.discard(self._rng.randrange(len(shared)))
        echo = self._rng.choice((0, 0.3, 0.9))
        grouping = self._rng.choice((1, 1, 1, 0))
        held = {slot for n in shared for slot in plan.steps[n].slots}
        kept = {
            slot: value
            for slot, value in values.items()
            if slot in held or random() < (grouping if slot.grouped else echo * (1 - slot.novelty))
        }
        for _ in range(size - 1):
            self._plant(draft, plan, mood, kept, self._left_out(plan, mood) | shared, exact)

    def _left_out(self, plan: Plan, mood: Mood) -> frozenset[int]:
        return self._rng.choice(plan.parts) if self._rng.random() < mood.partial else frozenset()

    def _plant(
        self, draft: Draft, plan: Plan, mood: Mood, kept: Values, skip: frozenset[int], exact: bool
    ) -> Values:
        random = self._rng.random
        values = {
            s: kept[s] if s in kept else self._draw(draft, s, mood, exact) for s in plan.slots
        }
        stray = mood.stray / 3
        for number, (shape, slots) in enumerate(plan.steps):
            if number in skip:
                continue
            row = []
            for field, slot in zip(shape.fields, slots, strict=True):
                value = field.fit(values[slot])
                if value is None and (values[slot] is not None or not field.nullable):
                    value = draft.any_value(field)
                elif stray and random() < stray:
                    value = draft.any_value(field, nulls=0.4)
                row.append(value)
            draft.add(shape, row)
        return values

    def _draw(self, draft: Draft, slot: Slot, mood: Mood, exact: bool) -> Value:
        random = self._rng.random
        choices = slot.choices
        if slot.filtered:
            if random() < mood.stray:
                choices = slot.pool.values
        elif slot.nullable and random() < mood.nulls:
            return None
        elif random() < (1 if exact and slot.novelty else slot.novelty or mood.novel):
            return draft.new_value(slot.pool)
        return choices[int(random() * len(choices))]
