import re
from html import unescape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runs.web import highlight


def shown(html):
    return unescape(re.sub(r"</?(span|mark)[^>]*>", "", html))


def marked(html):
    return [shown(part) for part in re.findall(r"<mark[^>]*>(.*?)</mark>", html)]


def test_each_clause_gets_a_line_and_subqueries_are_indented():
    sql = (
        "select a ,  b from t left outer join u on t.id = u.id where a between 1 and 2 "
        "and b in (select b from v) order by extract(year from d)"
    )
    assert shown(highlight.one(sql)).splitlines() == [
        "select a, b",
        "from t",
        "left outer join u on t.id = u.id",
        "where a between 1 and 2",
        "  and b in (",
        "    select b",
        "    from v",
        "  )",
        "order by extract(year from d)",
    ]


@pytest.mark.parametrize("quoted", ["'a  from  b'", '"a  from  b"', "`a  from (b)`", "[a  from b]"])
def test_quoted_text_is_left_exactly_as_written(quoted):
    assert shown(highlight.one(f"SELECT {quoted} FROM t")) == f"SELECT {quoted}\nFROM t"


def test_code_after_a_comment_is_not_drawn_into_it():
    assert shown(highlight.one("SELECT a -- why\n, b FROM t")).startswith("SELECT a -- why\n, b")


def test_prose_in_place_of_sql_keeps_its_own_lines():
    prose = "I cannot select from that table.\n\nSorry."
    assert shown(highlight.one(prose)) == prose


def test_only_real_differences_are_marked():
    left, right = highlight.side_by_side(
        "SELECT name FROM t WHERE n >= 5 AND c = 'UK'",
        "select NAME\nfrom t where n > 5 and c = 'uk';",
    )
    assert (marked(left), marked(right)) == ([">=", "'UK'"], [">", "'uk'"])


def test_prose_is_marked_only_when_it_is_mostly_the_same():
    _, close = highlight.side_by_side("It opens at nine.", "It opens at ten.", sql=False)
    _, far = highlight.side_by_side("Paris", "The capital of France is Lyon.", sql=False)
    assert (marked(close), marked(far)) == (["ten"], [])


def test_a_very_long_text_is_cut_and_says_so():
    html = highlight.one("<" * (highlight.SHOWN + 1234))
    assert shown(html) == "<" * highlight.SHOWN + "\n… and 1,234 more characters"


FRAGMENTS = [*"()[],;'\"`<&\n é1", "SELECT ", " FROM ", " AND ", "--", "/*", "*/", "$$", "<b>"]
texts = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=30).map("".join)


@given(texts, texts, st.booleans())
def test_nothing_but_space_ever_changes_and_no_markup_gets_through(left, right, sql):
    left = "SELECT " + left
    for text, html in zip((left, right), highlight.side_by_side(left, right, sql), strict=True):
        assert "".join(shown(html).split()) == "".join(text.split())
        assert "<" not in re.sub(r'</(span|mark)>|<(span|mark) class="\w*">', "", html)
