"""What the text says and the syntax tree forgets.

The parser accepts more than any engine, maps different spellings to one node, and rewrites format
strings. So the tokens are read too.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from sqlglot import exp
from sqlglot.tokenizer_core import Token
from sqlglot.tokenizer_core import TokenType as T

from judges.core.sql.prove.reading import vocabulary
from judges.core.sql.prove.reading.scope import Context
from judges.core.sql.prove.work import Abstain
from judges.core.sql.syntax.parse import tokenize, uses_clock
from judges.core.sql.syntax.same_text import has_live_comment

_PORTABLE = {
    T.ALIAS, T.ALL, T.AND, T.ANY, T.ASC, T.BETWEEN, T.CASE, T.COMMA, T.CROSS, T.DASH, T.DESC,
    T.DISTINCT, T.DOT, T.ELSE, T.END, T.EXCEPT, T.EXISTS, T.FALSE, T.FROM, T.GROUP_BY, T.GT, T.GTE,
    T.HAVING, T.IDENTIFIER, T.IN, T.INNER, T.INTERSECT, T.IS, T.JOIN, T.L_PAREN, T.LEFT, T.LIKE,
    T.LT, T.LTE, T.NEQ, T.NULL, T.NUMBER, T.ON, T.OR, T.ORDER_BY, T.OUTER, T.PLUS, T.R_PAREN,
    T.RIGHT, T.SELECT, T.SEMICOLON, T.SLASH, T.STAR, T.STRING, T.THEN, T.TRUE, T.UNION, T.USING,
    T.VALUES, T.VAR, T.WHEN, T.WHERE, T.WITH,
}  # fmt: skip
_CLAUSES = {
    T.SELECT: 1, T.FROM: 2, T.JOIN: 2, T.WHERE: 3, T.GROUP_BY: 4, T.HAVING: 5, T.QUALIFY: 6,
    T.ORDER_BY: 7, T.LIMIT: 8, T.OFFSET: 8, T.FETCH: 8,
}  # fmt: skip
_SET_OPERATORS = {T.UNION, T.INTERSECT, T.EXCEPT}
_ENDS_A_LIST = {*_CLAUSES, *_SET_OPERATORS, T.R_PAREN, T.COMMA, T.SEMICOLON, T.END}
_NEEDS_MORE = {T.COMMA, T.ALIAS, T.ON, T.GROUP_BY, T.ORDER_BY, T.SELECT, T.ELSE}
_JOIN_BALANCE = {T.JOIN: 1, T.CROSS: -1, T.NATURAL: -1, T.ON: -1, T.USING: -1}
_LEAVES = {T.STRING, T.NUMBER, T.IDENTIFIER, T.VAR}
_ARROWS = {T.ARROW, T.DARROW}
_MODELLED_CALLS = {
    "avg", "cast", "coalesce", "count", "if", "iff", "ifnull", "iif", "like", "max", "min", "nvl",
    "sum",
}  # fmt: skip
_SYNONYMS = {"ceiling": "ceil", "power": "pow", "substring": "substr"}
_TIME_UNIT = re.compile(r"(\d+ )?(year|quarter|month|week|day|hour|minute|second)s?", re.IGNORECASE)


def read_spelling(sql: str, tree: exp.Expr, context: Context) -> None:
    """Adds to `context.risks` what not every engine of the dialect is sure to accept, and to its
    `signature` the functions' own names and any arguments that the parser dropped or rewrote."""
    traits = context.traits
    if has_live_comment(sql, traits.name):
        raise Abstain("holds a comment that the engine may read as SQL")
    tokens = tokenize(sql, traits.name)
    if not traits.one_word_null_tests and _has_one_word_null_test(tokens):
        raise Abstain("holds ISNULL or NOTNULL, which its engine may read as an alias")
    calls: set[str] = set()
    for token, after in pairwise(tokens):
        kind = token.token_type
        if after.token_type is T.L_PAREN:
            calls.update(_called(token, tree))
        elif kind is after.token_type is T.STRING or (kind is T.NUMBER and _touch(token, after)):
            raise Abstain("holds a literal that engines read in different ways")
    signature = sorted({_SYNONYMS.get(name, name) for name in calls - _MODELLED_CALLS})
    # The parser rewrites the path after an arrow, so that 'a.b' and '$.a.b' become one.
    if signature or any(token.token_type in _ARROWS for token in tokens):
        signature += _lost_words(tokens, tree)
    if not traits.dynamic:
        # Escapes differ between engines, so such a string is known only by its spelling.
        spelled = (sql[token.start : token.end + 1] for token in tokens) if "\\" in sql else ()
        signature += [text for text in spelled if "\\" in text]
        # The parser reads REAL as FLOAT, though in most dialects only one of them is a double.
        floats = [token.text.lower() for token in tokens if token.token_type is T.FLOAT]
        signature += floats if "real" in floats else ()
        context.risks |= (calls | set(_unusual_words(tokens))) - traits.sure_words
    elif "cast" in calls:
        _check_sqlite_types(tokens, tree)
    if signature and uses_clock(tree):
        raise Abstain("depends on the clock")
    if not context.catalog:
        context.risks |= calls - {"avg", "cast", "coalesce", "count", "max", "min", "sum"}
    context.calls |= calls
    context.signature += signature
    context.verbatim |= not calls.isdisjoint(vocabulary.SEQUENTIAL_AGGREGATES)


def _has_one_word_null_test(tokens: list[Token]) -> bool:
    return any(
        token.token_type in (T.ISNULL, T.NOTNULL) and after.token_type is not T.L_PAREN
        for token, after in pairwise([*tokens, tokens[-1]])
    )


def _lost_words(tokens: list[Token], tree: exp.Expr) -> list[str]:
    leaves = tree.find_all(exp.Literal, exp.Identifier, exp.Var)
    kept = Counter(word for leaf in leaves for word in _words_of(leaf.name))
    lost = []
    for token, after in pairwise([*tokens, tokens[0]]):
        if token.token_type in _LEAVES and after.token_type is not T.L_PAREN:
            words = _words_of(token.text)
            kept.subtract(words)
            if any(kept[word] < 0 for word in words):
                lost.append(token.text.lower() if token.token_type is T.VAR else repr(token.text))
    return [word for word in lost if word not in ("nulls", "first", "last")]


def _words_of(text: str) -> list[str]:
    """The parser splits '1 day', and changes the case of its unit."""
    return text.lower().removesuffix("s").split() if _TIME_UNIT.fullmatch(text) else [text]


def _touch(number: Token, after: Token) -> bool:
    return after.start == number.end + 1 and after.token_type is T.VAR


def _called(token: Token, tree: exp.Expr) -> Iterator[str]:
    word = token.text.lower()
    quoted = token.token_type is T.IDENTIFIER
    if word in vocabulary.FUNCTIONS and not quoted:
        yield word
    elif quoted or (word[:1].isidentifier() and word.split()[-1] not in vocabulary.GRAMMAR):
        aliases = (alias.this for alias in tree.find_all(exp.TableAlias) if alias.this)
        if all(name.meta_get("start") != token.start for name in aliases):
            raise Abstain(f"calls {word[:40]}(), which may not depend on the data alone")


def _check_sqlite_types(tokens: list[Token], tree: exp.Expr) -> None:
    """CAST(x AS STRING) makes a number in SQLite, but parses just as CAST(x AS TEXT) does."""
    names = {name.meta_get("start") for name in tree.find_all(exp.Identifier)}
    for before, token in pairwise(tokens):
        word = token.text.lower()
        if (
            before.token_type is not T.ALIAS
            or token.start in names
            or word in ("(", "materialized")
        ):
            continue
        if word not in vocabulary.SQLITE_CASTS:
            raise Abstain(f"casts to {token.text[:40]}, a type that SQLite reads in its own way")


def _unusual_words(tokens: list[Token]) -> Iterator[str]:
    clauses = [0]
    previous = T.SEMICOLON
    for token in tokens:
        kind = token.token_type
        if kind not in _PORTABLE or token.text in ("&&", "^="):
            yield token.text.lower()
        if kind is T.PLUS and previous in (T.ORDER_BY, T.GROUP_BY, T.COMMA):
            raise Abstain("holds a unary plus, which the parser drops")
        if previous in _NEEDS_MORE and kind in _ENDS_A_LIST:
            yield "an unfinished clause"
        if kind is T.L_PAREN:
            clauses.append(0)
        elif kind is T.R_PAREN and len(clauses) > 1:
            clauses.pop()
        elif kind in _SET_OPERATORS:
            if clauses[-1] >= _CLAUSES[T.ORDER_BY]:
                yield "clauses out of order"
            clauses[-1] = 0
        elif kind in _CLAUSES and previous is not T.DISTINCT:
            if _CLAUSES[kind] < clauses[-1]:
                yield "clauses out of order"
            clauses[-1] = _CLAUSES[kind]
        elif kind is T.COMMA and clauses[-1] == _CLAUSES[T.LIMIT]:
            yield "a comma in LIMIT"
        previous = kind
    if previous in _NEEDS_MORE:
        yield "an unfinished clause"
    if sum(_JOIN_BALANCE.get(token.token_type, 0) for token in tokens) > 0:
        raise Abstain("holds a JOIN without a condition, which the parser reads as a comma")
