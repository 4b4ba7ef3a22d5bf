import re
from html import unescape
from html.parser import HTMLParser
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runs.web import markdown
from runs.web.markdown import Mark, as_written, rendered
from tests.runs.web.shown import marked

PIECES = [
    *("**", "*", "_", "`", "```\n", "\n", "\r\n", "\n\n", "- ", "1. ", "> ", "# ", " ", "    "),
    *("[", "](", ")", "![", "https://example.com/a", "javascript:x", '"', "<b>", "<", "&amp;"),
    *("\\", "|", "a|b\n-|-:\n", "~~", "/help", "one", "two", "42"),
]
TAGS = "p br hr em strong s code pre a ul ol li blockquote div table thead tbody tr th td span mark"


def over(text, words):
    start = text.rindex(words)
    return [Mark(start, start + len(words), "unsupported", 'Why "so"')]


def test_lists_tables_links_and_code_are_rendered():
    html = rendered("# Hi\n3. **a** [b](https://example.com)\n\nx|y\n-|-:\n1|2\n\n```\n<i>\n```")
    for part in ('<p class="heading">Hi', '<li value="3"><strong>a', '<td class="num">2', "&lt;i"):
        assert part in html
    assert '<a href="https://example.com"' in html


@pytest.mark.parametrize(
    "text",
    [
        *("1.", "- 5", "# 1", "> 5", "2*3*4", "snake_case_name", "Two\nlines", "[1, 2]"),
        "SELECT `a`, b ** 2\nFROM t\n- 1",
        "select `a` from t",
        '{"answer": "**a** `b`"}',
        "def f(**a):\n# b\n    pass",
        "a|b\n--|--\n1|2|a cell that a table would drop",
        "> " * 30 + "too deep\n- a",
    ],
)
def test_code_and_plain_answers_are_left_as_written(text):
    assert rendered(text) is None


@pytest.mark.parametrize(
    "kept", ["2*3*4", "count(*), sum(*)", "__init__", "&amp;", "[1]: https://example.com", "<b>"]
)
def test_what_only_looks_like_markdown_is_kept(kept):
    assert kept in unescape(rendered(f"**So**\n\n{kept}"))


@pytest.mark.parametrize("link", ["javascript:x", "JaVa\tScript:x", "data:text/html,x", "/runs/"])
def test_only_a_web_or_mail_address_becomes_a_link(link):
    assert "<a" not in rendered(f"**a** [b]({link}) [c](<{link}>) <{link}>")


@pytest.mark.parametrize("link", ["/help", "#help", "../a", "docs/help", "help.md", "//a.example"])
def test_a_relative_link_is_shown_as_its_text(link):
    html = rendered(f"See [the **help**]({link}).")
    assert re.sub("<[^>]*>", "", html) == "See the help."
    assert "<a" not in html


@pytest.mark.parametrize("kept", ["handlers[0](event)", "f[0](self.x)", "[a+b](c/d)"])
def test_code_in_the_shape_of_a_link_is_kept(kept):
    assert kept in rendered(f"**So** {kept}")


@pytest.mark.parametrize("piece", ["[", "*a", "> ", "- ", "`", "|", "\n", "a" * 20])
def test_intricate_text_is_not_parsed(piece):
    assert rendered("**a**\n" + piece * (markdown.MOST_SYNTAX + 1)) is None


def test_a_mark_crosses_markdown_and_is_labelled_once():
    text = "Ships free.\r\n\r\n- Ships **free** in [a day](https://example.com/day)\r\n- or `two`."
    html = rendered(text, over(text, text[text.index("Ships **") : -1]))
    assert marked(html) == ["Ships ", "free", " in ", "a day", "or ", "two"]
    assert html.count("data-label") == 1
    assert 'data-label="unsupported">two' in html


@pytest.mark.parametrize("text", ["**1**\n\n1. 1", "a|b\n--|--\n1|1", "1\n```\n1\n```", "1 < 1"])
def test_only_the_stretch_itself_is_marked(text):
    html = rendered(text, over(text, "1")) or as_written(text, over(text, "1"))
    assert marked(html) == ["1"]
    assert "1" not in html.partition("</mark>")[2]


@given(st.lists(st.sampled_from(PIECES), max_size=40), st.lists(st.integers(0, 80), max_size=6))
def test_any_text_gives_balanced_harmless_html_that_marks_do_not_change(pieces, ends):
    text = "**a** " + "".join(pieces)
    marks = [Mark(a, b, "<l>", '"') for a, b in pairwise(ends)]
    html = rendered(text, marks) or as_written(text, marks)
    assert re.sub(r"</?mark[^>]*>", "", html) == (rendered(text) or as_written(text))
    opened = []

    class Checker(HTMLParser):
        def handle_starttag(self, tag, attrs):
            assert tag in TAGS.split()
            assert dict(attrs).get("href", "https://").startswith("https://")
            assert not {name for name, _ in attrs} & {"src", "style"}
            opened.extend({tag} - {"br", "hr"})

        def handle_endtag(self, tag):
            assert opened.pop() == tag

    Checker().feed(html)
    assert not opened
