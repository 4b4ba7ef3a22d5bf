"""Where a SQL statement starts and ends among sentences, and whether it is one at all."""

import re
from enum import Enum, auto
from typing import NamedTuple


class Place(Enum):
    """Where something stands that may be a statement."""

    FIRST = auto()  # in a text, a field or a fence, or after another statement
    APART = auto()  # on a line of its own, or after a label or a tag
    INLINE = auto()


# SELECT, and its misspellings by one letter lost, doubled or swapped.
_SELECT = "s{1,2}e{1,2}l{1,2}e{1,2}c{1,2}t{1,2}|slect|selct|selet|selec|sleect|seelct|selcet|seletc"
_NAME = r"""(?:\w{1,128}|["`\[][^"`\]\n]{1,128}["`\]])"""
_WITH = (
    rf"with\s++(?:recursive\s++)?{_NAME}\s*+(?:\([^()]{{1,500}}\)\s*+)?"
    r"as\s*+(?:not\s++)?(?:materialized\s*+)?(?=\()"
)
_WRITE = (
    r"(?:insert|replace|merge)\s++(?:or\s++\w++\s++)?into|delete\s++from"
    r"""|update\s++[\w."`]{1,200}\s++set"""
    r"|(?:create|drop|alter|truncate)\s++(?:or\s++replace\s++)?"
    r"(?:(?:temp|temporary|unique|materialized)\s++)?(?:table|view|index|schema|database)"
)
_COMMAND = (
    "with|from|values|table|pivot|unpivot|summarize|explain|describe|show|pragma|set|use|call|exec"
    "|execute|declare|begin|commit|attach|detach|copy|export|install|load|vacuum|grant|revoke"
    "|insert|update|delete|create|drop|alter|truncate"
)
START = rf"(?:\(\s*+){{0,8}}\b(?:(?P<read>(?:{_SELECT})\b|{_WITH})|(?P<write>(?:{_WRITE})\b))"
# English that is no keyword of SQL, and no likely name.
_ENGLISH = (
    r"(?:the|this|that|these|those|which|you|your|our|their|its|another|would|should|could|cannot"
    r"|please|because|sorry|unable|there|here|are|was|were|does)(?=,?[ \t]++[\w'\"`*])"
    r"|(?:it|i|we)[ \t]++(?:will|am|have|can|need|used?|returns|gives|lists|counts|shows)\b"
    r"|(?:that|it|here|there|let|what|i|you|we|don|can|doesn|isn|won)['’](?:s|t|ll|re|ve|d|m)\b"
)
_HAS_ENGLISH = re.compile(rf"\b(?:{_ENGLISH})", re.IGNORECASE)
# One of those that SQL goes on from, as in `FROM items its WHERE`.
_ENGLISH_NAME = re.compile(
    r"""(?:this|that|these|those|our|its|there|here|are|was|were|does)
    (?:,\s*+[\w.()*]++(?:\ (?i:as)\ \w++)?){0,20}\s++
    (?: (?:AS|ON|USING|AND|OR|IS|IN|NOT|LIKE|BETWEEN|THEN|ELSE|END)\b
      | (?i: from|where|having|union|asc|desc|limit\ \d++|(?:group|order)\ by|is\ (?:not\ )?null
           | (?:(?:left|right|full|inner|outer|cross)\ ){0,2}join )\b
      | as\ (?:\(|\w++(?:,|\s++from\b)) | on\ \w++(?:\.\w|\ ?=) )
    (?!\ (?:clause|keyword|condition|part)s?\b)""",
    re.VERBOSE,
)
_WRITE_START = re.compile(_WRITE, re.IGNORECASE)
_COMMAND_START = re.compile(rf"(?:\(\s*+){{0,8}}(?:{_COMMAND})\b", re.IGNORECASE)
# A query whose first word is lost or garbled: it comes to a clause before any SELECT.
_HEADLESS = re.compile(
    r"(?!(?i:select))[\w*](?:(?!(?i:select|\bwith\b))[^:：\n`]){0,300}?"
    r"(?:\s(?:FROM|WHERE)\s|\sAS \(|\sfrom \w++(?: where | as | join |;))"
)
# A backslash escapes a quote if a letter follows, or if the line's next quote closes a string.
_ESCAPED_QUOTE = r"\\'(?=\w|[^'\n]*+(?<![\s(=,|<>+])'(?!\w))"
_TOKEN = re.compile(
    rf"""
    (?=\S) (?:
      (?P<comment> --[^\n]*+ | /\*.*?(?:\*/|\Z) | \{{\#.{{0,2000}}?\#\}}
        | (?<!\n\n)(?:\#|//)[ ]?[a-z]++[ ][a-z][^\n]*+ )
    | (?P<stop> [;；。] | ``` | ~~~ | </[\w:-]++> | <\| | \[/[a-z]++\] | \]\]> | <br\s*+/?>
        | \[\[[ ]\#\# )
    | (?P<english> (?<![.@:$])(?:{_ENGLISH}) )
    | (?P<word> [^\W\d]\w*+ )
    | (?P<value> \d++(?:\.\d++)?\w*+ | "[^"\n]*+" | `[^`\n]++`
        | '(?:{_ESCAPED_QUOTE}|[^'])*+'
        | \$\$.*?(?:\$\$|\Z) | \[[^][\n]*+\] | \{{\{{[^{{}}]{{0,500}}+\}}\}} )
    | (?P<entity> &(?:lt|gt|amp|quot|apos|\#39|\#x27); )
    | \S
    )
    """,
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
# A name or a value follows each of these, so no statement ends with one.
_CONNECTING = {
    "select", "distinct", "all", "from", "where", "group", "order", "by", "having", "limit",
    "offset", "join", "inner", "left", "right", "full", "outer", "cross", "natural", "on", "using",
    "and", "or", "not", "in", "is", "like", "ilike", "glob", "regexp", "between", "escape", "as",
    "case", "when", "then", "else", "union", "intersect", "except", "with", "over", "qualify",
    "minus", "window", "fetch", "collate", "interval", "nulls", "top", "exists",
}  # fmt: skip
# These may follow a value and end a statement.
_CLOSING = {"asc", "desc", "end", "isnull", "notnull", "rows", "row", "only"}
_CLAUSE = re.compile(
    r"(?:select|from|where|having|limit|and|or|on|union|(?:group|order)\s+by"
    r"|(?:(?:left|right|full|inner|outer|cross)\s+){0,2}join|(?-i:WHEN|THEN|ELSE|END))\b|,",
    re.IGNORECASE,
)
_PROSE_LINE = re.compile(
    r"""\*\*\w | \#\#++[ ] | (?:[A-Z][\w ]{0,40}|\w++):(?:\s|\Z) | <[a-z_]++>
    | (?i:alternatively|otherwise)\b | [A-Z][a-z]++,[\w ]{1,60}:[ \t\r]*+$
    | [A-Z][a-z '][\w ,'’-]{0,200}[.!?][ \t\r]*+$
    | [^\W\d_\0-\x7f][^\n=<>'"]{0,500}?(?:[。।]|[.!?:：][ \t\r]*+$)
    | [A-Z][^\W\d_]*+(?:[ '’][^\W\d_]++){2}[ ][^\n]{0,500}[^\W\d][`)]?\.[ \t\r]*+$""",
    re.VERBOSE | re.MULTILINE,
)
# These are Markdown after a blank line, and without one may be operators.
_PARAGRAPH = re.compile(
    r"""(?:\#|[-*•>|]|\d++\.)[ ] | \([A-Z][a-z]++:?[ ][a-z]++[ ][a-z]
    | (?P<first>[A-Z][a-z]++)(?:[ ][\w'’]++){4,40}+[.!]?[ \t\r]*+$""",
    re.VERBOSE | re.MULTILINE,
)
# After a whole statement, these go on with the sentence that it stands in.
_SENTENCE_GOES_ON = re.compile(
    r"to (?:get|list|find|see|show|count|retrieve|return|fetch|obtain|answer|compute|calculate) "
    r"|(?:returns|gives|lists|shows|counts|finds|will) "
    r"(?!from|where|as|on|join|and|or|in|is|(?:group|order) by|left join|limit \d)[a-z]"
    r"|(?:here|instead)[.!]"
)
_WORDS = re.compile(r"(?:[\w ,]|(?<=\w)['’]){0,200}")
_SENTENCE_END = re.compile(r"(?<!\s)[.!](?:[ \t\r]*+(?:\n|\Z|```|</)|[ ]++[A-Z][a-z '’])")
_QUALIFIER = re.compile(r"(?<!\bas )(?<!from )(?<!join )\b[a-z]\d\. \Z", re.IGNORECASE)
# The point of a number such as `100.`, before a line that goes on with the query.
_DECIMAL_POINT = re.compile(
    rf"(?<=\d)\.\s++(?![A-Z][a-z]|(?i:select))(?:/\s|AS\b|(?i:{_CLAUSE.pattern}))"
)
_SYMBOL = re.compile(r"[*(=<>_;]|\w\.\w|\d")
_LABEL = re.compile(r"\w++(?: \w++)?:\s")
# DuckDB's way to name a column, which is no label.
_ALIAS_FIRST = re.compile(
    r"(?!\w++ (?i:(?:clause|statement|query|part|sql):|\w++:\s++select\b))"
    r"(?:SELECT .*\sFROM|select .*\sfrom)\s",
    re.DOTALL,
)
_SQL_IN_LINE = re.compile(r"[*(=<>_']|\b(?:select|where|limit)\b", re.IGNORECASE)
_EXPRESSION = re.compile(r"[\d']|\w++\(")
# In "you can select names from a table", SELECT is a verb.
_BEFORE_A_VERB = re.compile(
    r"\b(?:to|can|could|cannot|not|please|must|should|will|would|may|might|only|also|just"
    r"|i|we|you|and|then|\w+['’]t) $",
    re.IGNORECASE,
)

_APOLOGY = re.compile(
    r"select\s++'(?=[^\n]{0,200}?\b(?:cannot|can''t|unable|sorry|unanswerable|insufficient"
    r"|(?:not|don''t) (?:know|possible|answerable|available|enough)|no such)\b)"
    r"""(?:[^']|'')*+'(?:\s++(?:as\s++)?["`\w]++)?""",
    re.IGNORECASE,
)


class Extent(NamedTuple):
    """A statement's end. `read_to` is as far as the text was read to find it."""

    end: int
    read_to: int
    in_sentence: bool  # it runs on into English words
    wordy: bool  # it has a run of words that SQL has no place for
    escaped: bool  # it is written for HTML, with &gt; for >


def declines(sql: str) -> bool:
    """Whether the query only shows a sentence which says that there is no answer."""
    return bool(_APOLOGY.fullmatch(sql))


def opens_statement(text: str, start: int) -> bool:
    """Whether a text whose first word is at `start` may be SQL, though not a plain SELECT."""
    if headless := _HEADLESS.match(text, start):
        return not _HAS_ENGLISH.search(text, start, headless.end() + 20)
    return bool(_COMMAND_START.match(text, start))


def extent(text: str, start: int, limit: int, quote: str, *, fenced: bool) -> Extent:
    """Read to a semicolon, a closing fence, tag or `quote`, or the first sign of a sentence.

    Strings and comments are passed over. Whatever is neither SQL nor plainly English is kept, so
    that a slip in a query is left for the engine to reject. If the statement is `fenced`, an
    English word is a name unless its line starts as a sentence does. If the fence is closed too,
    only such a line can be prose.
    """
    depth = braces = 0
    alias_start = start
    last = complete = start  # the end of the last token, and of the last that may end a query
    before_words = None  # where a run of words began that SQL has no place for
    previous, aliased = "", False
    has_select = wordy = escaped = False
    in_code = fenced and not text[start : start + 2].istitle()
    closed = fenced and limit < len(text)
    bracket = {"(": ")", "{": "}"}.get(text[max(start - 1, 0)])  # closes one that it stands in

    def ending(end: int, read_to: int, *, in_sentence: bool = False) -> Extent:
        return Extent(end, read_to, in_sentence, wordy, escaped)

    for token in _TOKEN.finditer(text, start, limit):
        kind, at, word = token.lastgroup, token.start(), token[0].lower()
        if kind == "stop" or (quote and _closes(text, at, quote)):
            return ending(at, at)
        if kind == "comment":
            continue
        if not depth and last > start:
            if breaks := text.count("\n", last, at):
                in_code = fenced and not token[0].istitle()
            may_be_prose = not (closed and in_code and word.isascii())
            if breaks and may_be_prose and complete == last and _starts_prose(text, at, breaks):
                return ending(last, at)
            is_another = previous == "or" or (breaks > 1 and complete == last)
            if word == "select" and has_select and is_another:
                return ending(complete, at)
            is_english = kind == "english" and (before_words or not _ENGLISH_NAME.match(text, at))
            if not in_code and (
                is_english or (complete == last and _SENTENCE_GOES_ON.match(text, at))
            ):
                return ending(before_words or complete, at, in_sentence=True)
            if word == bracket and not braces:
                return ending(last, at)
            stops = may_be_prose and word in ".!" and _ends_sentence(text, at, limit)
            if stops and (aliased or not _qualifies(text, at)):
                return ending(before_words or last, at, in_sentence=bool(before_words))
        if word in "(){}":
            depth = max(depth + (word == "(") - (word == ")"), 0)
            braces += (word == "{") - (word == "}")
        wordy |= before_words is not None
        has_select |= word == "select" and not depth
        escaped |= kind == "entity"
        follows_value = complete == last > start
        if kind not in ("word", "english"):
            before_words, aliased = (before_words if word == "," else None), False
        elif follows_value and word not in _CONNECTING and word not in _CLOSING:
            # One word after a value is its alias, and a second is the start of a sentence.
            before_words = before_words or (alias_start if aliased else None)
            alias_start, aliased = last, True
        else:
            aliased = False
        last, previous = token.end(), word
        if word not in _CONNECTING and (kind in ("word", "english", "value") or word == ")"):
            complete = last
    return ending(limit, limit)


def _closes(text: str, at: int, quote: str) -> bool:
    """The quote around a statement follows its last value; one inside it opens a name."""
    after = text[at + len(quote) : at + len(quote) + 1]
    opens = text[at - 1] in " \t.,(=" and (after.isalnum() or after in ("%", "_"))
    return text.startswith(quote, at) and not opens


def _ends_sentence(text: str, at: int, limit: int) -> bool:
    return bool(_SENTENCE_END.match(text, at, limit)) and not _DECIMAL_POINT.match(text, at, limit)


def _qualifies(text: str, at: int) -> bool:
    """Whether the stop is that of a name, as in `SELECT T1. Name`."""
    return bool(_QUALIFIER.search(text, max(at - 12, 0), at + 2))


def _starts_prose(text: str, at: int, breaks: int) -> bool:
    if breaks > 1 and (paragraph := _PARAGRAPH.match(text, at)):
        first = (paragraph["first"] or "").lower()
        if first not in _CONNECTING or paragraph[0].rstrip().endswith("."):
            return True
    if _CLAUSE.match(text, at):
        sentence = text[at : at + 2].istitle() and _PROSE_LINE.match(text, at)
        return bool(sentence and _HAS_ENGLISH.search(sentence[0]))
    words = _WORDS.match(text, at)
    return bool(_PROSE_LINE.match(text, at) or (words and _HAS_ENGLISH.search(words[0])))


def is_sql(text: str, start: int, found: Extent, place: Place, *, reads: bool) -> bool:
    """Whether the words are a statement, and not a sentence that starts as one does."""
    written = text[start : found.end].strip()
    is_label = _LABEL.match(written) and not _ALIAS_FIRST.match(written)
    if not (words := written.split(None, 1)) or is_label:
        return False
    first, has_symbol = words[0], bool(_SYMBOL.search(written))
    if reads and re.search(r"\bfrom\b", written, re.IGNORECASE):
        if first.isupper() and (has_symbol or "FROM" in written):
            return True
        is_verb = _BEFORE_A_VERB.search(text[max(start - 12, 0) : start])
        if has_symbol:
            return not (is_verb and found.wordy)
        is_advice = first.istitle() and (found.in_sentence or text.startswith(".", found.read_to))
        return not (is_verb or is_advice)
    if found.in_sentence or place is Place.INLINE:
        return reads and first.isupper() and bool(_EXPRESSION.match(words[-1]))
    if first.isupper() or _WRITE_START.match(written):
        return True
    if reads:
        return has_symbol or first.islower() or not text.startswith(".", found.read_to)
    line = written.partition("\n")[0]
    return first.islower() and (len(line.split()) < 3 or bool(_SQL_IN_LINE.search(line)))
