"""Text to syntax tree, within limits. Deep input can crash the parser: call it in the sandbox."""

import re
from contextlib import suppress
from functools import cache, lru_cache

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.tokenizer_core import Token, TokenType
from sqlglot.tokens import Tokenizer

from judges.core.sql.dialects import TRAITS
from judges.core.sql.errors import LimitReached, NotAQuery, Unparsable
from judges.core.sql.limits import MAX_DEPTH, MAX_LENGTH, MAX_NESTING, check_length
from judges.core.sql.syntax.nodes import SEES_LATER

OPENERS = {TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.L_BRACE, TokenType.CASE}
CLOSERS = {TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE, TokenType.END}
_MAY_OPEN = re.compile(r"[(\[{]|case", re.IGNORECASE)
WRITES = (
    exp.Insert, exp.Update, exp.Delete, exp.Merge, exp.Create, exp.Drop, exp.Alter,
    exp.TruncateTable, exp.Copy, exp.Into, exp.Grant,
)  # fmt: skip
WRITING = "it tries to change the database"
WRITING_VERB = re.compile(
    r"\s*(insert|update|delete|merge|create|drop|alter|truncate|copy|grant)\s", re.IGNORECASE
)
DECLARES = "what it declares cannot be written into its query"
DECLARATION = re.compile(
    r"(declare|set|create\s+(?:or\s+replace\s+)?temp(?:orary)?\s+function)\s", re.IGNORECASE
)
CLOCK_NODES = (
    exp.CurrentDate, exp.CurrentDatetime, exp.CurrentTime, exp.CurrentTimestamp,
    exp.CurrentTimestampLTZ, exp.Localtime, exp.Localtimestamp, exp.Systimestamp, exp.UtcDate,
    exp.UtcTime, exp.UtcTimestamp,
)  # fmt: skip
CLOCK_FUNCTIONS = {
    "clock_timestamp", "curdate", "current_localtime", "current_localtimestamp", "curtime",
    "get_current_time", "get_current_timestamp", "getdate", "getutcdate", "now",
    "statement_timestamp", "sysdate", "sysdatetime", "sysutcdatetime", "timeofday", "today",
    "transaction_timestamp",
}  # fmt: skip
# These read the clock when given just this many arguments.
CLOCK_DEFAULTS = {
    "age": 1, "date": 0, "datetime": 0, "julianday": 0, "strftime": 1, "time": 0,
    "unix_timestamp": 0, "unixepoch": 0,
}  # fmt: skip
CLOCK_WORDS = {"now", "today", "tomorrow", "yesterday"}
CHANCE_NODES = (exp.Rand, exp.Randn, exp.Randstr, exp.Uuid, exp.TableSample)
CHANCE_FUNCTIONS = {
    "gen_random_uuid", "newid", "nextval", "random", "random_normal", "randomblob", "uuidv4",
    "uuidv7",
}  # fmt: skip
# Part of every spelling of those, so that most queries need not be parsed to rule chance out.
_MAY_DRAW = re.compile(r"(?<![a-z])rand|uuid|newid|nextval|sample", re.IGNORECASE)
_dialect = lru_cache(maxsize=None)(Dialect.get_or_raise)


@lru_cache(maxsize=2_048)
def parse(sql: str, dialect: str) -> exp.Query:
    """The one query in `sql`. The tree is shared between callers: copy it before changing it."""
    check_length(sql)
    tokens = tokenize(sql, dialect)
    _check_nesting(tokens)
    if script := declarations_and_query(sql, dialect):
        parse(script[-1], dialect)
        raise Unparsable(DECLARES)
    if starts_a_write(sql):
        raise NotAQuery(WRITING)
    found = statements(tokens, sql, dialect)
    if len(found) > 1:
        raise NotAQuery("it holds more than one statement")
    if not found:
        raise Unparsable("it holds no statement")
    tree = found[0]
    if tree.find(*WRITES):
        raise NotAQuery(WRITING)
    if not isinstance(tree, exp.Query):
        raise Unparsable("it is not a SELECT query")
    if len(tokens) > MAX_DEPTH:
        _check_depth(tree)
    return tree


def check_size(sql: str, dialect: str) -> None:
    """Raises only `LimitReached`: what the parser cannot read is left for an engine to try."""
    if len(sql) > MAX_DEPTH or len(_MAY_OPEN.findall(sql)) > MAX_NESTING:
        with suppress(Unparsable):
            parse(sql, dialect)


def tokenize(sql: str, dialect: str) -> list[Token]:
    """The tokens themselves may be shared between callers: do not change one."""
    return list((_tokens_of_query if len(sql) <= MAX_LENGTH else _tokens)(sql, dialect))


def _tokens(sql: str, dialect: str) -> list[Token]:
    try:
        return _tokenizer(dialect).tokenize(sql)
    except (SqlglotError, UnicodeError) as error:
        raise Unparsable("a quote or comment is not closed, or a character is invalid") from error


_tokens_of_query = lru_cache(maxsize=128)(_tokens)


@cache
def _tokenizer(dialect: str) -> Tokenizer:
    return _dialect(dialect).tokenizer()


def statements(tokens: list[Token], sql: str, dialect: str) -> list[exp.Expr]:
    """The statements that these tokens of `sql` spell, of whatever kind."""
    try:
        trees = _dialect(dialect).parser().parse(tokens, sql)
    except ParseError as error:
        raise Unparsable(_describe(error)) from error
    except RecursionError as error:
        raise LimitReached("it is nested too deeply") from error
    except (SqlglotError, ValueError, TypeError, LookupError, AttributeError) as error:
        # The parser builds function nodes from their arguments without counting them first.
        raise Unparsable("the parser cannot read it") from error
    found = [tree for tree in trees if tree and not isinstance(tree, exp.Semicolon)]
    if TRAITS[dialect].ctes_see_later and "with" in sql.lower():
        for clause in (clause for tree in found for clause in tree.find_all(exp.With)):
            clause.meta[SEES_LATER] = True
    return found


def declarations_and_query(sql: str, dialect: str) -> list[str]:
    """The statements of a script that only declares things before its last. Empty for any other."""
    if not TRAITS[dialect].declares_before_query or ";" not in sql:
        return []
    texts, start = [], None
    for token in tokenize(f"{sql}\n;", dialect):
        if token.token_type is not TokenType.SEMICOLON:
            start = token.start if start is None else start
        elif start is not None:
            texts.append(sql[start : token.start].strip())
            start = None
    declares = texts[1:] and all(map(DECLARATION.match, texts[:-1]))
    return texts if declares and not DECLARATION.match(texts[-1]) else []


def starts_a_write(sql: str) -> bool:
    """Whether the first word is a write's. It only words a refusal: engines prevent writing."""
    return bool(WRITING_VERB.match(sql))


def uses_clock(tree: exp.Expr) -> bool:
    """Whether the result can change with the date or time."""
    return any(map(_reads_clock, tree.find_all(exp.Func, exp.Literal)))


def uses_chance(tree: exp.Expr) -> bool:
    """Whether the result can change from one run to the next at random."""
    return any(
        not isinstance(node, exp.Anonymous) or node.name.lower() in CHANCE_FUNCTIONS
        for node in tree.find_all(exp.Anonymous, *CHANCE_NODES)
    )


def draws_at_random(sql: str, dialect: str) -> bool:
    """As `uses_chance`, for a query's text. False if it cannot be read."""
    with suppress(Unparsable, LimitReached):
        return bool(_MAY_DRAW.search(sql)) and uses_chance(parse(sql, dialect))
    return False


def _reads_clock(node: exp.Expr) -> bool:
    if isinstance(node, exp.Literal):
        # Compared with a column, 'now' is far more often a word than a time.
        return node.name.lower() in CLOCK_WORDS and not isinstance(node.parent, exp.Predicate)
    if isinstance(node, exp.Anonymous):
        name = node.name.lower()
        return name in CLOCK_FUNCTIONS or CLOCK_DEFAULTS.get(name) == len(node.expressions)
    return isinstance(node, CLOCK_NODES) or (
        isinstance(node, exp.Date | exp.Time) and not node.this
    )


def _describe(error: ParseError) -> str:
    if not error.errors:
        return "the parser cannot read it"
    first = error.errors[0]
    reason = re.sub(r"<Token.*>|<class .*>", "something else", first["description"])
    return f"{reason} near {first['highlight']!r} on line {first['line']}"


def _check_nesting(tokens: list[Token]) -> None:
    if len(tokens) <= MAX_NESTING:
        return
    level = 0
    for token in tokens:
        level += (token.token_type in OPENERS) - (token.token_type in CLOSERS)
        if level > MAX_NESTING:
            raise LimitReached(f"it nests deeper than the limit of {MAX_NESTING} levels")


def _check_depth(tree: exp.Expr) -> None:
    level = [tree]
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in node.iter_expressions()]
        if not level:
            return
    raise LimitReached(f"it chains more than the limit of {MAX_DEPTH:,} operators")
