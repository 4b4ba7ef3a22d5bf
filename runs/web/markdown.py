"""A model's text as safe HTML: Markdown where it clearly is Markdown, with stretches marked."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from html import escape
from itertools import takewhile
from typing import NamedTuple

from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.token import Token

from runs.web import highlight

# A text beyond any of these is shown as written, which bounds the time that parsing takes.
MOST_CHARACTERS = 30_000
MOST_SYNTAX = 3_000
MOST_CELLS = 6_000

_SYNTAX = re.compile(r"[\[\]*_`|<>\\\n]|[-+.)] ")
_BLOCK = re.compile(r"^ {0,3}(?:```|~~~|#{1,6} |[-*+>] |\d{1,3}[.)] |\|? ?:?-{2,}:? ?\|)", re.M)
_INLINE = re.compile(r"\*\*[^\s*]|`[^`\n]+`|\]\(|(?<!\S)\*\w[^*\n]*\*(?!\w)")
_CODE = re.compile(
    r"""\s*+(?: \{\s*+["'}] | \[\s*+["'{\[] | \[[\d\s.,-]*+\]\s*+$ | <[?!]?\w+[^>]*+>.*>\s*+$
    | (?:--[^\n]*+\s++)*+ (?: (?:SELECT|INSERT|UPDATE|DELETE|CREATE|WITH)\s
        | select\s.*\sfrom\s | (?i:with\s++\w++\s++as\s*+\() )
    | (?:def\s\w++\(|import\s[\w.]++\n|from\s[\w.]++\simport\s|\#!/) )""",
    re.VERBOSE | re.DOTALL,
)
_SAFE_LINK = re.compile(r"https?://|mailto:", re.IGNORECASE)
# Only what looks like a path, so that `handlers[0](event)` and `[a+b](c/d)` stay as written.
_RELATIVE_LINK = re.compile(
    r"\.{0,2}/|[#?]|www\.|[\w./-]*(?:[a-z]{2}/[a-z]{2}|\.(?:html?|md|pdf)\b)", re.IGNORECASE
)
_LINE_END = re.compile(r"\r\n?|\n")


class Mark(NamedTuple):
    """A stretch of the source. `label` is shown after it, and `hint` to a pointer."""

    start: int
    end: int
    label: str
    hint: str


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return bool(_SAFE_LINK.match(url) or _RELATIVE_LINK.match(url))


# References would hide lines such as "[1]: source". Without entities and the joining of escaped
# characters, each piece of text is found unchanged in the source.
_PARSER = _Parser("js-default", {"breaks": True, "maxNesting": 12}).disable(
    ["reference", "lheading", "entity", "text_join"]
)


def rendered(text: str, marks: Sequence[Mark] = ()) -> SafeString | None:
    """The text as Markdown; None if it should be shown as written.

    That is so for code, JSON, a text with no clear sign of Markdown, one past the limits, and one
    of which Markdown would drop words.
    """
    if len(text) > MOST_CHARACTERS or _CODE.match(text) or _is_too_intricate(text):
        return None
    if "\n" in text.strip() and (_BLOCK.search(text) or _INLINE.search(text)):
        tokens = _PARSER.parse(text)
    elif _INLINE.search(text):
        tokens = _PARSER.parseInline(text)
    else:
        return None
    if _letters("".join(_kept(tokens))) < _letters(text):
        return None
    writer = _Writer(text, marks)
    writer.blocks(tokens)
    return mark_safe(writer.html())


def as_written(text: str, marks: Sequence[Mark] = ()) -> SafeString:
    """As `highlight.plain`, with the marks."""
    writer = _Writer(text, marks)
    writer.text(text[: highlight.SHOWN])
    return mark_safe(writer.html() + highlight.rest_of(text))


def _is_too_intricate(text: str) -> bool:
    lines = _LINE_END.split(text)
    widest = max(line.count("|") for line in lines)
    return widest * len(lines) > MOST_CELLS or len(_SYNTAX.findall(text)) + len(lines) > MOST_SYNTAX


def _letters(text: str) -> int:
    return sum(map(str.isalnum, text))


def _kept(tokens: Sequence[Token]) -> Iterator[str]:
    for token in tokens:
        if token.type == "inline":
            yield from _kept(token.children or ())
        else:
            addresses = (str(token.attrs.get(name, "")) for name in ("href", "src", "title"))
            yield from (token.content, token.info, *addresses)


def _disjoint(marks: Sequence[Mark]) -> list[Mark]:
    """In order. Marks that overlap become one, with the labels of both."""
    joined: list[Mark] = []
    for mark in sorted(mark for mark in marks if mark.start < mark.end):
        if joined and mark.start < (last := joined[-1]).end:
            label, hint = f"{last.label}, {mark.label}", f"{last.hint} {mark.hint}"
            joined[-1] = Mark(last.start, max(last.end, mark.end), label, hint[:500])
        else:
            joined.append(mark)
    return joined


class _Writer:
    """Writes HTML, following its place in the source so as to apply the marks."""

    def __init__(self, source: str, marks: Sequence[Mark]) -> None:
        self.source, self.marks, self.place = source, _disjoint(marks), 0
        self.parts: list[str] = []
        # A mark may cross elements, so it is written in pieces. The last one gets the label.
        self.last_piece: dict[Mark, int] = {}

    def html(self) -> str:
        for mark, index in self.last_piece.items():
            self.parts[index] = f'{self.parts[index][:-1]} data-label="{escape(mark.label)}">'
        return "".join(self.parts)

    def blocks(self, tokens: Sequence[Token]) -> None:
        line_starts = [0, *(end.end() for end in _LINE_END.finditer(self.source)), 0]
        for token in tokens:
            if token.map:
                self.place = max(self.place, line_starts[token.map[0] + (token.type == "fence")])
            if token.type == "list_item_open":
                self.place = self.source.find(token.markup, self.place) + 1
            if token.type == "inline":
                self._inline(token.children or [])
            elif token.type in ("fence", "code_block"):
                self.parts.append('<pre class="block" tabindex="0">')
                for line in token.content.splitlines():
                    self.text(line)
                    self.parts.append("\n")
                self.parts.append("</pre>")
            elif not token.hidden:
                self.parts.append(_tag(token))

    def text(self, piece: str) -> None:
        start = self.source.find(piece, self.place) if self.marks and piece else -1
        done = 0
        if start >= 0:
            self.place = start + len(piece)
            following = bisect_right(self.marks, start, key=lambda mark: mark.end)
            for mark in takewhile(lambda mark: mark.start < self.place, self.marks[following:]):
                first, last = max(mark.start - start, 0), mark.end - start
                tag = f'<mark class="unsupported" title="{escape(mark.hint)}">'
                self.parts += [escape(piece[done:first]), tag, escape(piece[first:last]), "</mark>"]
                self.last_piece[mark], done = len(self.parts) - 3, last
        self.parts.append(escape(piece[done:]))

    def _inline(self, tokens: Sequence[Token]) -> None:
        literal: list[bool] = []
        link_ends: list[str] = []
        for index, token in enumerate(tokens):
            if token.type in ("text", "text_special"):
                # In a table, the source has a backslash before each pipe.
                for piece in re.split(r"(\|)", token.content):
                    self.text(piece)
            elif token.type == "code_inline":
                self.parts.append("<code>")
                self.text(token.content)
                self.parts.append("</code>")
            elif token.type == "image":
                address = escape(str(token.attrs["src"]))
                self.parts.append(f'<span class="image" title="Not loaded: {address}">')
                self.text(token.content)
                self.parts.append("</span>")
            elif token.type == "link_open":
                start, end = _link_tags(str(token.attrs["href"]))
                self.parts.append(start)
                link_ends.append(end)
            elif token.type == "link_close":
                self.parts.append(link_ends.pop())
            elif token.tag in ("em", "strong"):
                if token.nesting > 0:
                    literal.append(_is_not_emphasis(tokens, index))
                is_literal = literal[-1] if token.nesting > 0 else literal.pop()
                self.parts.append(token.markup if is_literal else _tag(token))
            else:
                self.parts.append(_tag(token))


def _is_not_emphasis(tokens: Sequence[Token], index: int) -> bool:
    """As in `2*3*4`, `count(*)` and `__init__`."""
    before = tokens[index - 1].content[-1:] if index and tokens[index - 1].type == "text" else ""
    is_within_word = before.isascii() and before.isalnum()
    return is_within_word or tokens[index].markup == "__" or tokens[index + 1].content[:1] == ")"


def _link_tags(address: str) -> tuple[str, str]:
    """A relative address would lead into this site, so its link is only text."""
    shown = escape(address)
    if _SAFE_LINK.match(address):
        return f'<a href="{shown}" title="{shown}" target="_blank" rel="noreferrer">', "</a>"
    return f'<span title="Not linked: {shown}">', "</span>"


def _tag(token: Token) -> str:
    """Only the attributes written here reach the page. Headings stay out of the page's outline."""
    name = "p" if token.type.startswith("heading") else token.tag
    if token.nesting < 0:
        return "</table></div>" if name == "table" else f"</{name}>"
    attributes = ""
    if token.type == "heading_open":
        attributes = ' class="heading"'
    elif name == "li" and token.info:
        attributes = f' value="{int(token.info)}"'
    elif token.attrs.get("style") == "text-align:right":
        attributes = ' class="num"'
    elif name == "table":
        return '<div class="scroll" tabindex="0"><table>'
    return f"<{name}{attributes}>"
