"""Text cut into the pieces that are coloured and compared."""

import re
from dataclasses import dataclass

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
    """`space` stands before `text`; `style` is a CSS class or empty."""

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


def word_pieces(text: str) -> list[Piece]:
    return [Piece(*found) for found in re.findall(r"(\s*)(\w+|\S)", text.rstrip())]
