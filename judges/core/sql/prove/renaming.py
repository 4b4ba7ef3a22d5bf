"""Whether two queries are one, but for the names that they give to tables, CTEs and columns.

Nothing need be known of their functions or clauses. Their trees must match, names apart, and so
must their words, since the parser gives some different texts one tree.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise, zip_longest
from typing import NamedTuple

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.tokenizer_core import Token
from sqlglot.tokenizer_core import TokenType as T

from judges.core.sql.dialects import SYNONYMS
from judges.core.sql.prove.bindings import Bindings, nodes_of
from judges.core.sql.schema import Schema
from judges.core.sql.syntax.parse import parse, tokenize, uses_chance, uses_clock
from judges.core.sql.syntax.same_text import has_live_comment

# Signs and words that leave no doubt once the trees match.
_IN_THE_TREE = {
    T.ALIAS, T.ASC, T.COLON, T.COMMA, T.DCOLON, T.DOT, T.FROM, T.L_PAREN, T.NOT, T.R_PAREN,
    T.SEMICOLON,
}  # fmt: skip
_ENDS_A_LIST = {T.FROM, T.R_PAREN, T.COMMA, T.SEMICOLON, T.SELECT, T.WHERE, T.ORDER_BY, T.LIMIT}
_NAME_OWNERS = (exp.Column, exp.Table, exp.TableAlias, exp.Alias, exp.Join)
_UNIT = re.compile("year|quarter|month|week|day|hour|minute|second", re.IGNORECASE)


class _Spelling(NamedTuple):
    tokens: list[str]
    # The tokens less those of names, and of what only gives the tree its shape.
    words: list[object]
    names: set[str]
    # Those of its names that an engine might refuse.
    keywords: set[str]


def differ_only_in_names(gold: str, output: str, schema: Schema | None, dialect: str) -> bool:
    """Raises `SqlError` if either cannot be parsed."""
    trees = parse(gold, dialect), parse(output, dialect)
    if not _are_equal(*map(_outline, trees)):
        return False
    if any(has_live_comment(sql, dialect) for sql in (gold, output)):
        return False
    if uses_chance(trees[0]) or uses_clock(trees[0]):
        return False
    one, other = _spelling(gold, dialect), _spelling(output, dialect)
    return (
        one.tokens != other.tokens
        and one.words == other.words
        and other.keywords <= one.names
        and _are_equal(*(Bindings(tree, schema, dialect).form() for tree in trees))
    )


def _are_equal(ours: Iterator[object], theirs: Iterator[object]) -> bool:
    return all(one == other for one, other in zip_longest(ours, theirs, fillvalue=object()))


def _outline(tree: exp.Expr) -> Iterator[object]:
    return (node.name if isinstance(node, exp.Literal) else type(node) for node in nodes_of(tree))


@lru_cache(maxsize=256)
def _spelling(sql: str, dialect: str) -> _Spelling:
    tokens = [token for token in tokenize(sql, dialect) if token.token_type is not T.SEMICOLON]
    names = [
        name
        for name in parse(sql, dialect).find_all(exp.Identifier)
        if isinstance(name.parent, _NAME_OWNERS)
    ]
    starts = {name.meta_get("start") for name in names}
    reserved = Dialect.get_or_raise(dialect).generator_class.RESERVED_KEYWORDS
    keywords = [
        token
        for token in tokens
        if token.start in starts
        and token.token_type is not T.IDENTIFIER
        and (token.token_type is not T.VAR or token.text.lower() in reserved)
    ]
    starts -= _without_as(tokens, names).intersection(token.start for token in keywords)
    return _Spelling(
        [token.text for token in tokens],
        list(_words(sql, tokens, starts, dialect)),
        {name.name.lower() for name in names if not name.quoted},
        {token.text.lower() for token in keywords},
    )


def _without_as(tokens: list[Token], names: list[exp.Identifier]) -> set[int]:
    """Where such aliases start. An engine may read one that is a keyword as that keyword."""
    aliases = {
        name.meta_get("start")
        for name in names
        if name.arg_key == "alias"
        or (isinstance(name.parent, exp.TableAlias) and name.arg_key == "this")
    }
    beside = (pair for pair in pairwise(tokens) if any(t.token_type is T.ALIAS for t in pair))
    return aliases.difference(token.start for pair in beside for token in pair)


def _words(sql: str, tokens: list[Token], names: set[int], dialect: str) -> Iterator[object]:
    synonyms = SYNONYMS.get(dialect, {})
    yield sorted(token.text.upper() for token in tokens if token.token_type is T.NOT)
    for token, after in zip_longest(tokens, tokens[1:]):
        kind, text = token.token_type, sql[token.start : token.end + 1]
        following = after.token_type if after else T.SEMICOLON
        if kind in (T.COMMA, T.ALIAS) and following in _ENDS_A_LIST:
            yield "an unfinished list"
        if kind is T.LIKE and following is T.L_PAREN:
            yield "a call, whose arguments the parser may have swapped"
        if kind in _IN_THE_TREE or token.start in names:
            continue
        if kind not in (T.STRING, T.IDENTIFIER) and not re.search("['\"$]", text):
            word = " ".join(token.text.upper().split())
            if word := synonyms.get(word, "" if word == "CAST" else word):
                yield kind if kind is T.NEQ else word
        elif synonyms and "\\" not in text and text[0] in "'\"":
            yield from _pieces(token.text)
        else:
            yield text


def _pieces(text: str) -> list[str]:
    """A unit or a path may be quoted or not. The tree keeps the case of a path's keys."""
    return [text.upper()] if _UNIT.fullmatch(text) else text.split(".")
