from collections import Counter
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from itertools import permutations, product

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from judges.core.sql.compare.difference import row_evidence, summary
from judges.core.sql.compare.results import Match, compare
from judges.core.sql.compare.settings import Comparison
from judges.core.sql.rows import Rows, grid


def result(rows, columns=None, types=()):
    return Rows(tuple(columns or "abcdefgh"[: len(rows[0])]), [*map(tuple, rows)], types)


def match(expected, actual, ranks=None, **settings):
    return compare(result(expected), result(actual), Comparison(**settings), ranks)


@pytest.mark.parametrize(
    ("left", "right", "same"),
    [
        (None, None, True),
        (None, 0, False),
        (None, "", False),
        (1, 1.0, True),
        (1, "1", False),
        ("a", "A", False),
        (0.1 + 0.2, 0.3, True),
        (0.1, Decimal("0.10"), True),
        (1 / 3, Decimal("0.33333333333333333333"), True),
        (0.333, 1 / 3, False),
        (1e-12, 2e-12, False),
        (10**15, 10**15 + 1, False),
        (Decimal("123456789012.34"), Decimal("123456789012.35"), False),
        (float("nan"), float("nan"), True),
        (float("inf"), 1e308, False),
        (date(2024, 1, 2), datetime(2024, 1, 2), True),
        (date(2024, 1, 2), datetime(2024, 1, 2, 9), False),
        (
            datetime(2024, 1, 2, 9, tzinfo=UTC),
            datetime(2024, 1, 2, 10, tzinfo=timezone(timedelta(hours=1))),
            True,
        ),
        ([1, 2], [2, 1], False),
        ({"a": [1], "b": 2}, {"b": 2, "a": [1]}, True),
    ],
)
def test_values(left, right, same):
    assert (match([[left]], [[right]]) is Match.SAME) == same


def test_single_precision_widens_the_default_tolerance():
    single = result([[0.3333333432674408]], types=("FLOAT",))
    assert compare(result([[1 / 3]]), single, Comparison()) is Match.SAME
    assert match([[1 / 3]], single.rows) is Match.ROWS


def test_tolerance_does_not_creep_along_near_neighbours():
    steps = [[1 + step * 0.009] for step in range(10)]
    assert match([*steps, steps[0]], [*steps, steps[-1]], tolerance=0.01) is Match.SAME
    assert match(steps[:-2], steps[2:], tolerance=0.01) is Match.ROWS


def test_rows_within_tolerance_pair_off_across_two_columns():
    expected = [[1.0, 1.0], [1.005, 1.015], [1.001, 1.008]]
    actual = [[1.006, 0.995], [0.999, 1.02], [1.007, 1.008]]
    assert match(expected, actual, tolerance=0.01, columns="position") is Match.SAME


def test_columns_with_the_same_values_must_still_line_up():
    assert match([[1, 1], [2, 2]], [[1, 2], [2, 1]]) is Match.ROWS


def test_settings():
    assert match([[1, 2]], [[2, 1]], columns="position") is Match.ROWS
    assert match([[1], [1]], [[1]], duplicates="ignore") is Match.SAME
    assert match([[None]], [[None]], nulls="distinct") is Match.ROWS
    assert match([[0.0]], [[1e-15]], absolute_tolerance=1e-12) is Match.SAME
    by_name = Comparison(columns="name")
    assert compare(result([[1, 2]], "ab"), result([[2, 1]], "BA"), by_name) is Match.SAME
    assert compare(result([[1, 2]], "ab"), result([[1, 2]], "ba"), by_name) is Match.ROWS


def test_order_counts_between_ranks_and_not_within_one():
    expected = [["a"], ["b"], ["c"]]
    assert match(expected, [["b"], ["a"], ["c"]], [0, 0, 1]) is Match.SAME
    assert match(expected, [["a"], ["c"], ["b"]], [0, 0, 1]) is Match.ORDER
    assert match(expected, [["c"], ["c"], ["b"], ["a"]], [0, 1, 2]) is Match.ROWS


def test_wide_results_with_columns_that_look_alike():
    rows = [[int(row == column) for column in range(300)] + [None] * 200 for row in range(300)]
    names = [str(number) for number in range(500)]
    flipped = result([row[::-1] for row in rows], names)
    assert compare(result(rows, names), flipped, Comparison()) is Match.SAME


def test_alike_columns_that_cannot_be_paired():
    even = [row for row in product((0, 1), repeat=5) if sum(row) % 2 == 0]
    odd = [row for row in product((0, 1), repeat=5) if sum(row) % 2]
    assert match(even, odd) is Match.ROWS


small = st.lists(st.tuples(*[st.sampled_from([0, 1, 0.5, None])] * 3), min_size=1, max_size=4)


@given(small, small, st.permutations(range(3)), st.booleans())
def test_agrees_with_trying_every_column_order(expected, other, order, related):
    actual = [tuple(row[at] for at in order) for row in reversed(expected)] if related else other
    bags = [Counter(tuple(row[at] for at in p) for row in actual) for p in permutations(range(3))]
    assert (match(expected, actual) is Match.SAME) == (Counter(expected) in bags)


def test_evidence_lines_columns_up_and_shows_changes_by_key():
    expected = result([[1, "x", 1.5], [2, "y", 2.5], [3, "z", 0]], ["id", "name", "sum"])
    actual = result([["x", 1, 1.5], ["y", 2, 9.0], ["w", 4, 0]], ["n", "i", "s"])
    evidence = row_evidence(expected, actual, Match.ROWS, Comparison(key=("ID",)))
    assert evidence["changed"]["rows"] == [["2", "sum", 2.5, 9.0]]
    assert evidence["missing"]["rows"] == [[3, "z", 0]]
    assert evidence["extra"]["rows"] == [[4, "w", 0]]


def test_evidence_tells_apart_columns_that_begin_alike():
    expected = result([[n, n % 500, 0] for n in range(600)], ["id", "part", "x"])
    actual = result([[int(n == 5), n % 500, n] for n in range(600)], "abc")
    evidence = row_evidence(expected, actual, Match.ROWS, Comparison())
    assert evidence["extra"]["rows"] == [[5, 5, 1]]


def test_whole_numbers_stay_exact_beside_a_float_that_is_near_both():
    big = 10**12
    assert match([[big], [big + 0.5]], [[big + 1], [big + 0.5]], tolerance=1e-8) is Match.SAME
    assert match([[big], [big + 0.5]], [[big + 1], [big + 0.5]]) is Match.ROWS
    rows = [[big, big + 0.5, "a"]], [[big + 1, big + 0.5, "a"]]
    assert match(*rows, columns="position", tolerance=1e-8) is Match.ROWS


def test_a_grid_is_small_and_storable():
    row = ["x" * 10_000, "a\0\udcff", 2**70, float("nan"), b"\xff", Decimal("1.50"), date.min]
    shown = grid(result([row] * 1_000))
    assert shown["count"] == 1_000
    assert len(orjson.dumps(shown)) < 10_000
    assert shown["rows"][0][1:] == ["a␀?", str(2**70), "nan", "0xff", 1.5, "0001-01-01"]


def test_results_of_different_widths_are_described_by_their_columns_and_sizes():
    evidence = {"expected": grid(result([[1], [2]])), "actual": grid(result([[3, 4]]))}
    assert summary(match([[1], [2]], [[3, 4]]), evidence) == (
        "The results differ: the output has the columns (a, b) instead of (a). "
        "It has 1 row where 2 were expected."
    )


def test_a_moment_that_utc_cannot_hold_is_compared():
    no_end = datetime(9999, 12, 31, 23, 59, 59, tzinfo=timezone(timedelta(hours=-5)))
    assert match([[no_end], [None]], [[None], [no_end]]) is Match.SAME
    assert match([[no_end]], [[date(2024, 1, 1)]]) is Match.ROWS
