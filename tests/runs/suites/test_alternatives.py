import pytest

from judges.core.errors import BadInput
from runs.suites.alternatives import accepted_queries


def test_semicolons_separate_queries():
    assert accepted_queries("SELECT 1; select ';';") == ["SELECT 1", "select ';'"]


def test_braces_are_any_choice_of_columns_and_empty_braces_repeat_it():
    assert accepted_queries("SELECT {t.a, round(b, 1)}, count(*) FROM t GROUP BY {};") == [
        f"SELECT {choice}, count(*) FROM t GROUP BY {choice}"
        for choice in ("t.a, round(b, 1)", "t.a", "round(b, 1)")
    ]


@pytest.mark.parametrize(
    "cell",
    [
        "SELECT 1;",
        "SELECT '{a,b}'::text[], \"x;y\" -- c; SELECT 2",
        "SELECT {'a': 1, 'b': 2}, {a: 1, b: 2}, {}",
        "SELECT {fn now()}",
        "SELECT 1; -- done",
        "Paris; France {a,b}",
    ],
)
def test_one_query_is_left_as_it_is(cell):
    assert accepted_queries(cell) == cell


def test_too_many_choices_are_refused():
    columns = ",".join(f"c{n}" for n in range(40))
    with pytest.raises(BadInput, match="more than 500 queries"):
        accepted_queries(f"SELECT {{{columns}}}, {{{columns}}} FROM t")
