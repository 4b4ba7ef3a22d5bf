"""Removing rows from a counterexample until none can go."""

from collections.abc import Callable

from judges.core.sql.generate.shapes import Data, Link


def shrink(data: Data, links: list[Link], still: Callable[[Data], object]) -> Data:
    """Remove rows, each with the rows that refer to it, for as long as `still` stays true."""
    while True:
        before = data
        for name in data:
            data = _shrink_table(data, name, links, still)
        if data is before:
            return data


def _shrink_table(
    data: Data, name: str, links: list[Link], still: Callable[[Data], object]
) -> Data:
    run = len(data[name])
    while run:
        start = 0
        while start < len(data[name]):
            rows = data[name]
            smaller = _without_orphans(data | {name: rows[:start] + rows[start + run :]}, links)
            if still(smaller):
                data = smaller
            else:
                start += run
        run = min(run // 2, len(data[name]))
    return data


def _without_orphans(data: Data, links: list[Link]) -> Data:
    settled = False
    while not settled:
        settled = True
        for link in links:
            if missing := set(link.missing(data)):
                name = link.child.name
                data[name] = [row for row in data[name] if link.key(row) not in missing]
                settled = False
    return data
