"""What is known to carry over from a dialect, and the first thing in a query that is not."""

import re
from collections.abc import Hashable, Iterator
from functools import cache, cached_property
from itertools import pairwise

from sqlglot import exp
from sqlglot.errors import ErrorLevel
from sqlglot.tokenizer_core import Token
from sqlglot.tokenizer_core import TokenType as T

from judges.core.sql.dialects import DEFAULT_DIALECT, TRAITS
from judges.core.sql.rows import excerpt
from judges.core.sql.schema import Schema
from judges.core.sql.syntax.parse import parse, tokenize
from judges.core.sql.syntax.same_text import has_live_comment
from judges.core.sql.translation.calls import Calls, unbracketed
from judges.core.sql.translation.listing import QUERY, SCHEMA, Example, examples
from judges.core.sql.translation.reading import Reading

_UNSPOKEN = {T.NUMBER, T.SEMICOLON, T.IDENTIFIER}
# MySQL takes these for functions only if the bracket follows at once.
_NO_SPACE_AFTER = {"cast", "count", "extract", "max", "min", "substr", "substring", "sum", "trim"}
_FORMAT = re.compile(r"%Y|%Y-%m|%Y-%m-%d")
_AFTER_A_LIST = {T.FROM, T.R_PAREN, T.ORDER_BY, T.HAVING, T.LIMIT, T.WHERE, T.SEMICOLON}


class Known:
    """What the examples of one dialect use: calls, other constructs, and the words themselves."""

    def __init__(self, dialect: str, listed: list[Example]) -> None:
        self._dialect = dialect
        self._queries = [example.sql for example in listed if example.result == QUERY]
        values = [example for example in listed if example.result != QUERY]
        # One long query is parsed more quickly than many short ones.
        self._values = f"SELECT {', '.join(example.sql for example in values) or 1} FROM t"
        self._calls = Calls()
        for example, node in zip(values, parse(self._values, dialect).selects, strict=False):
            windowed = isinstance(node, exp.Window)
            self._calls.learn(node.this if windowed else node, example.result)

    def read(self, tree: exp.Query, schema: Schema) -> Reading:
        return Reading(tree, schema, self._dialect, self._calls)

    def unknown_in(self, sql: str, reading: Reading) -> str:
        """Words for the first construct of the query that is not listed. Empty if all are."""
        if has_live_comment(sql, self._dialect):
            return "a comment that the engine may read as SQL"
        texts = [sql, *(view.view for view in reading.lineage.views)]
        for word in (word for text in texts for word in _words(text, self._dialect)):
            if word not in self._words:
                return word
        for node in reading.unlisted:
            types = (reading.typed(unbracketed(part)) for part in node.iter_expressions())
            operands = " and ".join(dict.fromkeys(filter(None, types)))
            return self._shown(node) + (f" on {operands}" if operands else "")
        unknown = next((what for use, what in reading.uses.items() if use not in self._uses), "")
        return unknown if isinstance(unknown, str) else self._shown(unknown)

    def _shown(self, node: exp.Expr) -> str:
        text = node.sql(self._dialect, unsupported_level=ErrorLevel.IGNORE, comments=False)
        return f"`{excerpt(text.strip(), 80)}`"

    @cached_property
    def _words(self) -> set[str]:
        return {w for sql in (self._values, *self._queries) for w in _words(sql, self._dialect)}

    @cached_property
    def _uses(self) -> set[Hashable]:
        readings = (self.read(parse(sql, self._dialect), SCHEMA) for sql in self._queries)
        return {use for reading in readings for use in reading.uses}


@cache
def known(dialect: str, engine: str) -> Known:
    """What carries over from `dialect` to an engine that speaks the dialect `engine`."""
    listed = [example for example in examples() if dialect in example.dialects]
    if engine != DEFAULT_DIALECT:
        listed = [example for example in listed if example.anywhere and engine in example.dialects]
    return Known(dialect, listed)


def _words(sql: str, dialect: str) -> Iterator[str]:
    """The keywords, operators and functions' names, as they are spelled.

    The parser reads every dialect's functions and syntax in all of them, so a tree does not show
    that the query's own engine would refuse it.
    """
    names = {
        name.meta_get("start")
        for name in parse(sql, dialect).find_all(exp.Identifier)
        if not isinstance(name.parent, exp.Anonymous)
    }
    heeds_spaces = TRAITS[dialect].spaced_comments
    for token, after in pairwise(tokenize(f"{sql}\n;", dialect)):
        kind = token.token_type
        if kind is T.COMMA and after.token_type in _AFTER_A_LIST:
            yield "a comma at the end of a list"
        elif kind is T.STRING:
            # Where formats are written otherwise, the parser's own would be plain text.
            yield from ["a format written with %"] if _FORMAT.fullmatch(token.text) else ()
        elif heeds_spaces and token.text.lower() in _NO_SPACE_AFTER and _is_spaced(token, after):
            yield f"a space after `{token.text[:40]}`"
        elif kind is T.NATIONAL_STRING:
            yield "a string with N before it"
        elif kind not in _UNSPOKEN and token.start not in names:
            yield f"`{token.text.upper()[:40]}`"


def _is_spaced(name: Token, after: Token) -> bool:
    return after.token_type is T.L_PAREN and after.start > name.end + 1
