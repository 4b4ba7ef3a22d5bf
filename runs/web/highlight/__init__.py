"""SQL and prose as safe HTML: laid out, coloured, and with differences marked."""

from difflib import SequenceMatcher
from html import escape
from itertools import groupby

from django.utils.safestring import SafeString, mark_safe

from runs.web.highlight.layout import lay_out
from runs.web.highlight.tokens import Piece, sql_pieces, word_pieces

# Characters. Text beyond STYLED is shown plain, and text beyond SHOWN is left out.
STYLED = 8_000
SHOWN = 50_000
LINE = 100
# Pieces on each side. Matching takes more than quadratic time on text that repeats itself.
MATCHED = 400


def one(text: str, sql: bool = True) -> SafeString:
    return _html(_pieces(text, sql), text, "")


def side_by_side(left: str, right: str, sql: bool = True) -> tuple[SafeString, SafeString]:
    """Both texts, with what each has that the other lacks marked.

    Texts that have little in common are not marked, since nearly all of both would be.
    """
    ours, theirs = _pieces(left, sql), _pieces(right, sql)
    if ours and theirs:
        _mark(ours, theirs, least_shared=0 if sql else 0.5)
    return _html(ours, left, "expected"), _html(theirs, right, "")


def plain(text: str) -> SafeString:
    """A text as it is, or its opening and the length of the rest."""
    if len(text) <= SHOWN:
        return mark_safe(escape(text))
    rest = f"… and {len(text) - SHOWN:,} more characters"
    return mark_safe(f'{escape(text[:SHOWN])}\n<span class="c">{rest}</span>')


def line(text: str, sql: bool = True, length: int = LINE) -> SafeString:
    """The opening of a text, for a table cell."""
    opening = " ".join(text[: 4 * length].split())[:length]
    return mark_safe(_coloured(sql_pieces(opening)) if sql else escape(opening))


def _pieces(text: str, sql: bool) -> list[Piece]:
    if len(text) > STYLED:
        return []
    if not sql:
        return word_pieces(text)
    pieces = sql_pieces(text)
    lay_out(pieces)
    return pieces


def _mark(left: list[Piece], right: list[Piece], least_shared: float) -> None:
    total = len(left) + len(right)
    for _ in ("start", "end"):
        pairs = enumerate(zip(left, right, strict=False))
        same = next((i for i, (a, b) in pairs if a.key != b.key), min(len(left), len(right)))
        left, right = left[same:][::-1], right[same:][::-1]
    if max(len(left), len(right)) > MATCHED:
        different = left + right
    else:
        matcher = SequenceMatcher(None, [p.key for p in left], [p.key for p in right])
        changes = (change for change in matcher.get_opcodes() if change[0] != "equal")
        different = [p for _, a, b, c, d in changes for p in left[a:b] + right[c:d]]
    if 1 - len(different) / total >= least_shared:
        for piece in different:
            piece.differs = piece.text != ";"


def _html(pieces: list[Piece], text: str, side: str) -> SafeString:
    if not pieces:
        return plain(text)
    return mark_safe("".join(_marked(part, side) for part in _stretches(pieces)))


def _stretches(pieces: list[Piece]) -> list[list[Piece]]:
    """Neighbours on one line that all differ, or all agree."""
    lines: list[list[Piece]] = [[]]
    for piece in pieces:
        if "\n" in piece.space:
            lines.append([])
        lines[-1].append(piece)
    return [list(part) for row in lines for _, part in groupby(row, lambda p: p.differs)]


def _marked(pieces: list[Piece], side: str) -> str:
    html = _coloured(pieces)
    if not pieces[0].differs:
        return html
    space = pieces[0].space
    return f'{space}<mark class="{side}">{html.removeprefix(space)}</mark>'


def _coloured(pieces: list[Piece]) -> str:
    return "".join(
        f'{p.space}<span class="{p.style}">{escape(p.text)}</span>'
        if p.style
        else p.space + escape(p.text)
        for p in pieces
    )
