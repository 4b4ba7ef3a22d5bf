"""Sets of cases as integers: bit N stands for the case at position N of a suite version.

Two runs of 100,000 cases are then paired by one AND and one count of bits, with no join.
"""

from collections.abc import Container, Iterable, Iterator
from functools import reduce
from itertools import compress
from operator import or_
from typing import TypeVar

Mask = int
T = TypeVar("T")

_DIGITS_TO_BYTES = bytes.maketrans(b"01", b"\0\1")


def mask_of(positions: Iterable[int]) -> Mask:
    listed = list(positions)
    digits = bytearray(b"0" * (max(listed, default=0) + 1))
    for position in listed:
        digits[position] = 49  # "1"
    return int(digits[::-1], 2)


def mask_where(letters: str, wanted: Container[str]) -> Mask:
    """The positions at which ASCII text has one of these letters."""
    digits = bytes(b"01"[chr(code) in wanted] for code in range(256))
    return int(letters.encode().translate(digits)[::-1] or b"0", 2)


def mask_if(truths: Iterable[bool]) -> Mask:
    """The positions at which these are true."""
    return mask_where(bytes(truths).decode(), "\1")


def union(masks: Iterable[Mask]) -> Mask:
    return reduce(or_, masks, 0)


def picked(values: Iterable[T], mask: Mask) -> Iterator[T]:
    """Of values given in the order of the cases, those of the cases in the mask."""
    return compress(values, f"{mask:b}"[::-1].encode().translate(_DIGITS_TO_BYTES))


def positions(mask: Mask, start: int = 0) -> Iterator[int]:
    """The positions in the mask, from `start` upwards."""
    return picked(range(start, mask.bit_length()), mask >> start)
