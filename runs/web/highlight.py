"""SQL and prose as safe HTML: laid out, coloured, and with differences marked."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from html import escape
from itertools import groupby

from django.utils.safestring import SafeString, mark_safe
from pygments import token
from pygments.lexer import RegexLexer
from pygments.regexopt import regex_opt

KEYWORDS = """
    ALL ALTER AND ANY AS ASC ATTACH BETWEEN BY CASE COLLATE CREATE CROSS DELETE DESC DISTINCT DROP
    ELSE END ESCAPE EXCEPT EXISTS FALSE FETCH FILTER FOLLOWING FROM FULL GLOB GROUP HAVING ILIKE IN
    INNER INSERT INTERSECT INTERVAL INTO IS JOIN LATERAL LEFT LIKE LIMIT NATURAL NOT NULL NULLS
    OFFSET ON OR ORDER OUTER OVER PARTITION PRECEDING QUALIFY RECURSIVE RIGHT SELECT SET TABLE THEN
    TRUE UNBOUNDED UNION UPDATE USING VALUES WHEN WHERE WINDOW WITH
"""
_KEYWORD = regex_opt(KEYWORDS.split(), prefix=r"(?<!\.)", suffix=r"\b")
# Characters. Text beyond STYLED is shown plain, and text beyond SHOWN is left out.
STYLED = 8_000
SHOWN = 50_000
LINE = 100
# Pieces on each side. Matching takes more than quadratic time on text that repeats itself.
MATCHED = 400
JOINS = {"NATURAL", "LEFT", "RIGHT", "FULL", "INNER", "CROSS", "OUTER", "JOIN"}
CLAUSES = {
    *("SELECT", "FROM", "WHERE", "GROUP", "HAVING", "QUALIFY", "WINDOW", "ORDER", "LIMIT"),
    *("UNION", "INTERSECT", "EXCEPT", "FETCH"),
}
LONG_LIST = 56
DEEPEST = 12


class _SqlLexer(RegexLexer):
    """Pygments' own takes `name`, `year` and `c` for keywords and cuts quoted names apart."""

    flags = re.IGNORECASE | re.DOTALL
    tokens = {
        "root": [
            # Each rule is tried in turn, so the commonest tokens come first.
            (r"\s+", token.Whitespace),
            (rf"(?!(?:LEFT|RIGHT)\(){_KEYWORD}", token.Keyword),
            (r"[^\W\d]\w*+(?!\()", token.Name),
            (r"[,.()*;]|[<>!=]+|::|\|\|", token.Operator),
            (r"\d+(?:\.\d+)?(?:e[+-]?\d+)?\b", token.Number),
            (r"\w++(?=\()", token.Name.Function),
            (r"'(?:[^']|'')*+'?|\"(?:[^\"]|\"\")*+\"?|\$\$.*?(?:\$\$|\Z)", token.String),
            (r"--[^\n]*|/\*.*?(?:\*/|\Z)", token.Comment),
            (r"`[^`]*+`?|\[[^\W\d][^\[\],']*+\]|\w+", token.Name),
            (r".", token.Operator),
        ]
    }


_STYLES = {
    token.Keyword: "k",
    token.String: "s",
    token.Number: "n",
    token.Name.Function: "f",
    token.Comment: "c",
}


@dataclass(slots=True)
class Piece:
    """A token to colour and compare. `space` stands before `text`; `style` is a CSS class."""

    space: str
    text: str
    style: str = ""
    differs: bool = False

    @property
    def key(self) -> str:
        """What is compared: letter case counts only in a string."""
        return self.text if self.style == "s" else self.text.upper()


def sql_pieces(text: str) -> list[Piece]:
    pieces, space = [], ""
    for _, kind, value in _SqlLexer().get_tokens_unprocessed(text):
        if kind is token.Whitespace:
            space = value
        else:
            pieces.append(Piece(space, value, _STYLES.get(kind, "")))
            space = ""
    return pieces


def _word_pieces(text: str) -> list[Piece]:
    return [Piece(*found) for found in re.findall(r"(\s*)(\w+|\S)", text.rstrip())]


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
    return mark_safe(escape(text[:SHOWN]) + rest_of(text))


def rest_of(text: str) -> str:
    """HTML that says how much of a text is left out, if any is."""
    rest = len(text) - SHOWN
    return f'\n<span class="c">… and {rest:,} more characters</span>' if rest > 0 else ""


def line(text: str, sql: bool = True, length: int = LINE) -> SafeString:
    """The opening of a text, for a table cell."""
    opening = " ".join(text[: 4 * length].split())[:length]
    return mark_safe(coloured(sql_pieces(opening)) if sql else escape(opening))


def _pieces(text: str, sql: bool) -> list[Piece]:
    if len(text) > STYLED:
        return []
    if not sql:
        return _word_pieces(text)
    pieces = sql_pieces(text)
    _lay_out(pieces)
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
    html = coloured(pieces)
    if not pieces[0].differs:
        return html
    space = pieces[0].space
    return f'{space}<mark class="{side}">{html.removeprefix(space)}</mark>'


def coloured(pieces: list[Piece]) -> str:
    return "".join(
        f'{p.space}<span class="{p.style}">{escape(p.text)}</span>'
        if p.style
        else p.space + escape(p.text)
        for p in pieces
    )


@dataclass(slots=True)
class _Level:
    """The inside of a pair of brackets. Lines break only in one that holds a query."""

    query: bool
    depth: int
    clause: str = ""
    spread: bool = False
    between: bool = False
    cases: int = 0


def _lay_out(pieces: list[Piece]) -> None:
    """Put each clause on its own line, so that two queries can be read against each other.

    Only the space between pieces changes, and the query need not be valid. Text that does not open
    as a query is left as written.
    """
    first = next((piece.key for piece in pieces if piece.style != "c"), "")
    if first not in ("SELECT", "WITH", "FROM", "("):
        return
    levels = [_Level(query=True, depth=0)]
    previous = Piece("", "")
    for index, piece in enumerate(pieces):
        level = levels[-1]
        depth = _break_before(piece, previous, level) if level.query else None
        if previous.text.startswith("--") and depth is None:
            depth = level.depth
        piece.space = _space(piece, previous, depth)
        if piece.text in ("(", "["):
            query = any(p.key in ("SELECT", "WITH") for p in pieces[index + 1 : index + 2])
            hanging = level.spread or level.clause == "AND"
            levels.append(_Level(query, level.depth + hanging + query))
        elif piece.text in (")", "]") and len(levels) > 1:
            levels.pop()
        elif piece.style == "k":
            _note_keyword(level, pieces, index)
        previous = piece


def _break_before(piece: Piece, previous: Piece, level: _Level) -> int | None:
    """The depth of the new line that this piece starts, if it starts one."""
    word = piece.key if piece.style == "k" else ""
    if piece.text == ")":
        return level.depth - 1 if level.depth else None
    if word == "FROM" and previous.key == "DISTINCT":
        return None
    if word in CLAUSES or (word == "WITH" and previous.text == "("):
        return level.depth
    if word in JOINS:
        return None if previous.key in JOINS else level.depth
    if word in ("AND", "OR"):
        return None if level.between or level.cases else level.depth + 1
    if previous.text == "," and level.clause == "WITH":
        return level.depth
    return level.depth + 1 if previous.text == "," and level.spread else None


def _note_keyword(level: _Level, pieces: list[Piece], index: int) -> None:
    word = pieces[index].key
    if word in CLAUSES or word in JOINS or word == "WITH":
        level.clause = word
        level.spread = word == "SELECT" and _is_long(pieces[index + 1 : index + LONG_LIST])
    elif word in ("AND", "OR") and not (level.between or level.cases):
        level.clause = "AND"
    elif word in ("BETWEEN", "AND"):
        level.between = word == "BETWEEN"
    elif word in ("CASE", "END"):
        level.cases = max(level.cases + (1 if word == "CASE" else -1), 0)


def _is_long(selected: list[Piece]) -> bool:
    length = 0
    for piece in selected:
        if piece.key == "FROM":
            break
        length += len(piece.text) + bool(piece.space)
    return length > LONG_LIST


def _space(piece: Piece, previous: Piece, depth: int | None) -> str:
    if not previous.text:
        return ""
    if depth is not None:
        return "\n" + "  " * min(depth, DEEPEST)
    if piece.text in (",", ")", ";") or previous.text == "(":
        return ""
    return " " if piece.space or previous.text == "," else ""
