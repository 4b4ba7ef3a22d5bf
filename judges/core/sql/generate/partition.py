"""Disjoint sets."""

from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

T = TypeVar("T", bound=Hashable)


class Partition(Generic[T]):
    """Items in classes that can be merged. Their order depends on nothing but the calls made."""

    def __init__(self, items: Iterable[T]) -> None:
        self._classes = {item: [item] for item in items}

    def merge(self, a: T, b: T) -> None:
        first, second = self._classes[a], self._classes[b]
        if first is not second:
            first += second
            self._classes.update(dict.fromkeys(second, first))

    def together(self, a: T, b: T) -> bool:
        return self._classes[a] is self._classes[b]

    def classes(self) -> list[list[T]]:
        return [members for item, members in self._classes.items() if members[0] == item]
