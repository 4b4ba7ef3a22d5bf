"""A seeded series of valid databases, each built around what the two queries look for."""

from collections.abc import Iterator
from itertools import count
from random import Random

from judges.core.sql.generate.checks import Checker
from judges.core.sql.generate.draft import Draft
from judges.core.sql.generate.filling import Chances, RowAdder
from judges.core.sql.generate.layout import Layout
from judges.core.sql.generate.plans import Planner
from judges.core.sql.generate.pools import Pools
from judges.core.sql.generate.profile import QueryProfile
from judges.core.sql.generate.shapes import Data


class Databases:
    """The series is endless. A draft that could not be made valid comes as None."""

    def __init__(
        self,
        layout: Layout,
        pools: Pools,
        queries: list[QueryProfile],
        checker: Checker,
        largest: int,
    ) -> None:
        self._layout = layout
        self._pools = pools
        self._checker = checker
        self._rng = Random(0)
        self._planners = [Planner(profile, layout, pools) for profile in queries]
        # Sizes that only one query names are the likeliest to tell the two apart.
        gold, output = (profile.sizes for profile in queries)
        sizes = [size + more for size in (*(gold | output), *(gold ^ output)) for more in (0, 1, 1)]
        self._sizes = sorted(size for size in sizes if 1 < size <= largest)

    def __iter__(self) -> Iterator[Data | None]:
        yield {name: [] for name in self._layout.shapes}
        for number in count():
            # A plan costs about as much as a database, so new ones are made sparingly.
            yield self._database(plans=4 + number // 8)

    def _database(self, plans: int) -> Data | None:
        draft = Draft(self._layout, self._pools, self._checker, self._rng)
        for chances, times in self._batches():
            plan = self._rng.choice(self._planners).plan(self._rng, most=plans)
            RowAdder(draft, plan, chances, self._rng).add_rows(times)
        return draft.finish()

    def _batches(self) -> list[tuple[Chances, int]]:
        choice = self._rng.choice
        chances = Chances(
            stray=choice((0, 0, 0.1, 0.25)),
            nulls=choice((0, 0, 0.1, 0.35)),
            partial=choice((0, 0.3, 0.6)),
            novel=choice((0, 0, 0.4, 0.9)),
        )
        size = choice(self._sizes) if self._sizes else 0
        # Large groups are costly, so the larger they are the fewer databases have one.
        if not size or self._rng.random() > min(max(4 / size, 0.12), 0.6):
            return [
                (chances, choice((1, 1, 2, 2, 3))) for _ in range(choice((1, 1, 2, 2, 3, 3, 4)))
            ]
        exact = chances._replace(stray=0, partial=0, exact=True)
        if choice((True, False)):
            exact = exact._replace(nulls=0, novel=1)
        others = [
            (exact, choice((1, 2, size if size < 20 else 1))),
            (chances._replace(partial=0.7), 1),
        ]
        return [(exact, size), *(other for other in others if self._rng.random() < 0.33)]
