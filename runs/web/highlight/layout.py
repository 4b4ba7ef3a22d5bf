"""Line breaks for SQL, so that two queries can be read against each other.

Only the space between pieces changes, and the query need not be valid.
"""

from dataclasses import dataclass

from runs.web.highlight.tokens import Piece

JOINS = {"NATURAL", "LEFT", "RIGHT", "FULL", "INNER", "CROSS", "OUTER", "JOIN"}
CLAUSES = {
    *("SELECT", "FROM", "WHERE", "GROUP", "HAVING", "QUALIFY", "WINDOW", "ORDER", "LIMIT"),
    *("UNION", "INTERSECT", "EXCEPT", "FETCH"),
}
LONG_LIST = 56
DEEPEST = 12


@dataclass(slots=True)
class _Level:
    """The inside of a pair of brackets. Lines break only in one that holds a query."""

    query: bool
    depth: int
    clause: str = ""
    spread: bool = False
    between: bool = False
    cases: int = 0


def lay_out(pieces: list[Piece]) -> None:
    """Put each clause on its own line. Text that does not open as a query is left as written."""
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
