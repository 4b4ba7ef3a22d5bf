"""Finds every statement in an output, and the one that is meant as the answer."""

import html
import re
from collections.abc import Callable
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from judges.core.sql.answer.fences import FENCE, STARTS_A_QUERY, SUPPORTS_A_QUERY
from judges.core.sql.answer.statements import START, Extent, Place, extent, is_sql, opens_statement

# JSON inside a JSON string is read to this depth.
DEEPEST = 3
LEAD_LENGTH = 240
# Many texts of up to this length are remembered, as each step of a cascade reads them again.
SHORT_LENGTH = 4_000

_ASIDE = (
    r"(?:\w{1,20}_)?(?:think|thinking|thoughts?|reasoning|reason|rationale|reflection|analysis"
    r"|explanation|scratchpad|plan|notes?|assumptions|error|question)"
)
_MARK = re.compile(
    rf"""
      (?P<fence> ```|~~~ )
    | (?P<aside> <{_ASIDE}> | \[think\] | <\|channel\|>analysis )
    | (?P<thought> </think(?:ing)?> )
    | (?P<comment> ^[ \t]*+--[^\n]*+ | /\*(?=\s) )
    | (?P<field> (?:["'](?P<key>[\w -]{{1,40}})["']\s*+:|\A) \s*+ (?P<list>\[\s*+)? (?=["']) )
    | {START}
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_IS_ASIDE = re.compile(_ASIDE, re.IGNORECASE)
_FENCE_LINE = re.compile(r"^[ \t]*+(?=```|~~~)|\Z", re.MULTILINE)
_PROGRAMS = re.compile(r"python|py|bash|sh|shell", re.IGNORECASE)
_BLOCK_QUOTE = re.compile(r"(?:\A|(?<=[\n:]\n))>[^\n]*+(?:\n>[^\n]*+)++")
_START = re.compile(START, re.IGNORECASE)
_COMMENTS = r"(?:\s|--[^\n]*+|/\*.*?(?:\*/|\Z))*+"
_BLANK = re.compile(rf"(?:;{_COMMENTS})*+{_COMMENTS}", re.DOTALL)
# A value ends at the quote before a comma or a bracket, even if quotes in it were not escaped.
_STRINGS = {
    quote: re.compile(rf"{quote}((?:[^\\{quote}]|\\.|{quote}(?!\s*+(?:[,}}\]]|\Z)))*+)", re.DOTALL)
    for quote in "\"'"
}
_ENDS_VALUE = re.compile(r"""["']\s*+(?:[,\]]|\Z)""")
_NEXT_ITEM = re.compile(r"""["']\s*+,\s*+(?=["'])""")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[nrt\"'\\/])")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}
_QUOTE = re.compile(r'(?:"""|\*\*|["`\'“])\Z')
_SETS_APART = re.compile(r"(?:\A|\n|[:：>\]|])[ \t*]*+\Z")
_NAMES = re.compile(r"(?:sql|query|answer)\Z", re.IGNORECASE)
_NAMING_TAG = re.compile(
    r"[<\[]\w*(?:sql|query|answer)(?: [^<>\n]*+)?[>\]]\s*+(?:<!\[CDATA\[|```\w*+)?\s*+\Z",
    re.IGNORECASE,
)
_FROM = re.compile(r"\bfrom\b", re.IGNORECASE)
_COMPARED = re.compile(r"""'[^']*+'|"[^"]*+"|--[^\n]*+|\w++|\S""")

# What the words before a statement say about it.
_FINAL = re.compile(r"\bfinal(?:ly(?!,? (?:to|if|you)\b))?\b", re.IGNORECASE)
_REPLACES = re.compile(
    r"\b(?:better|best|correct(?:ed|ion)?|fix(?:ed)?|instead|actually|wait|oops|sorry|mistake|wrong"
    r"|incorrect|improved|revised|updated|refined|simpl(?:er|ified)|optimi[sz]ed|should be|i meant?"
    r"|answer|complete|full|combin(?:e|ed|ing)|together|therefore|so|thus"
    r"|hmm|but|however|second thoughts?|then|now|next|step \d+)\b",
    re.IGNORECASE,
)
_OFFERS = re.compile(
    r"\b(?:alternative(?:ly)?|option|either|another|otherwise|if you|if by|or you|could also"
    r"|can also)\b|(?:^|[.\n])\W*+or\b",
    re.IGNORECASE,
)
_ADVISES = re.compile(
    r"\b(?:if you|you (?:can|could|may|might|should)|ask (?:your|an?)|for (?:example|testing)"
    r"|(?:sample|test|example) (?:data|rows)|optional(?:ly)?|afterwards|later)\b",
    re.IGNORECASE,
)
_NOT_THE_ANSWER = re.compile(
    r"\b(?:draft|naive|original|previous|first (?:attempt|try)"
    r"|(?:wrong|incorrect|bad) (?:query|way)"
    r"|(?:do not|don't|never) (?:use|write|run)|avoid|instead of|rather than|tempt\w++"
    r"|if you(?:'d| would)? also (?:want|need|like)"
    r"|to (?:check|verify|test|inspect|preview|explore))\b"
    r"(?:(?![.!]\s)[^\n]){0,80}+\s*+(?:```\w*+)?\W*+\Z"
    r"|\b(?:wrong|incorrect|bad)[*\s]*+:[*\s]*+(?:```\w*+)?\W*+\Z",
    re.IGNORECASE,
)


class Standing(IntEnum):
    """How plainly a statement is set out as the answer."""

    INLINE = 0
    APART = 1
    WRAPPED = 2  # in a fence or a field
    NAMED = 3  # in a field or tag that is called sql, query or answer


class Candidate(NamedTuple):
    """`lead` is the text that introduces it."""

    sql: str
    standing: Standing
    lead: str
    reads: bool


def extract_sql(text: str) -> str:
    """The output's query, or all of the output if it has none or several."""
    queries = queries_in(text)
    return queries[0] if len(queries) == 1 else text.strip()


def queries_in(text: str) -> tuple[str, ...]:
    """The answer's query: none for a refusal, and several if nothing tells them apart."""
    return (_in_short_text if len(text) <= SHORT_LENGTH else _in_long_text)(text)


def _queries_in(text: str) -> tuple[str, ...]:
    text = _BLOCK_QUOTE.sub(_unquoted, text.strip().removeprefix("\ufeff"))
    found = _Scan(text, DEEPEST).candidates()
    return tuple(candidate.sql for candidate in _narrowed(found))


_in_short_text = lru_cache(maxsize=2_048)(_queries_in)
_in_long_text = lru_cache(maxsize=16)(_queries_in)


def _narrowed(found: list[Candidate]) -> list[Candidate]:
    def keep(wanted: Callable[[Candidate], object]) -> None:
        found[:] = [each for each in found if wanted(each)] or found

    if len(found) < 2:
        return found
    keep(lambda each: not SUPPORTS_A_QUERY.match(each.sql))
    keep(lambda each: each.standing > Standing.INLINE or _FINAL.search(each.lead[-40:]))
    keep(lambda each: not _NOT_THE_ANSWER.search(each.lead))
    keep(lambda each: each.reads or not _ADVISES.search(each.lead))
    # A write before the query sets up an example, and one after it is the last word.
    if not (found[-1].reads or _is_quoted_from(found[-1], found)):
        return found[-1:]
    keep(lambda each: each.reads)
    # An explanation may show the start of a query again, without its tables.
    keep(lambda each: _FROM.search(each.sql) or not found[0].sql.startswith(f"{each.sql} "))
    if final := [each for each in found if _FINAL.search(each.lead[-80:])]:
        return final[-1:]
    best = max(each.standing for each in found)
    corrections = [
        at
        for at, each in enumerate(found)
        if at and _REPLACES.search(each.lead) and not _OFFERS.search(each.lead)
        if each.standing == best or best < Standing.NAMED
    ]
    del found[: max(corrections, default=0)]
    best = max(each.standing for each in found)
    keep(lambda each: each.standing == best)
    spellings = {_spelling(each.sql): each for each in found}
    longest = max(spellings, key=len)
    parts = [spelling for spelling in list(spellings)[:20] if f"( {spelling} )" in longest]
    return [each for spelling, each in spellings.items() if spelling not in parts]


def _is_quoted_from(part: Candidate, found: list[Candidate]) -> bool:
    """Whether it repeats some clauses of one of the queries, as an explanation does."""
    clauses = f" {_spelling(part.sql)} "
    return any(clauses in f"{_spelling(each.sql)} " for each in found if each.reads)


def _spelling(sql: str) -> str:
    """The same for statements that differ only in spacing, comments and the case of words."""
    tokens = (token for token in _COMPARED.findall(sql) if not token.startswith("--"))
    return " ".join(token if token[0] in "'\"" else token.lower() for token in tokens)


class _Scan:
    """Reads a text once, from left to right, so that what is inside a statement is passed over."""

    def __init__(self, text: str, depth: int) -> None:
        self._text = text
        self._depth = depth
        self._found: list[Candidate] = []
        self._lead_start = 0
        self._fenced = False
        self._fence_line = 0  # where the next line starts with a fence, which closes an open one
        # What proves to be a sentence is read again, but no more than the text's length in all.
        self._rereading = len(text) + 10_000
        self._read_to = 0

    def candidates(self) -> list[Candidate]:
        at = self._first(0)
        while mark := _MARK.search(self._text, at):
            at = self._follow(mark)
        return self._found

    def _follow(self, mark: re.Match[str]) -> int:
        """Where to read on from."""
        text = self._text
        if mark["fence"]:
            return self._fence(mark.start())
        if mark["aside"]:
            opening = mark[0]
            closing = "<|end|>" if "|" in opening else f"{opening[0]}/{opening[1:]}"
            return self._first(self._after(closing, mark.end()))
        if mark["thought"]:
            # Some chat templates put the opening tag in the prompt.
            self._found.clear()
            self._lead_start, self._fenced = mark.end(), False
            return self._first(mark.end())
        if mark["comment"]:
            return self._after("*/", mark.end()) if mark[0] == "/*" else mark.end()
        if mark["field"] is not None:
            return self._field(mark)
        before = text[max(mark.start() - 20, 0) : mark.start()]
        quote = _QUOTE.search(before)
        apart = _SETS_APART.search(before[: quote.start()] if quote else before)
        place = Place.APART if apart else Place.INLINE
        closing = quote[0].replace("“", "”") if quote else ""
        return self._statements(mark.start(), mark.start(), place, closing) or mark.end()

    def _after(self, closing: str, start: int) -> int:
        found = re.compile(re.escape(closing), re.IGNORECASE).search(self._text, start)
        return found.end() if found else len(self._text)

    def _fence(self, at: int) -> int:
        opening = FENCE.match(self._text, at)
        assert opening
        self._fenced = not self._fenced
        if not self._fenced:
            return opening.end(1)
        start = opening.end(1) if STARTS_A_QUERY.match(opening[2] or "") else opening.end()
        if self._fence_line < start and (line := _FENCE_LINE.search(self._text, start)):
            self._fence_line = line.end()
        # A program may start with WITH or EXPORT too, and holds SQL only in its strings.
        return start if _PROGRAMS.fullmatch(opening[2] or "") else self._first(start)

    def _field(self, mark: re.Match[str]) -> int:
        """Look in a string of JSON or of a Python dict, or in each of a list of them."""
        key, at = (mark["key"] or "").replace("_", " "), mark.end()
        is_named = _NAMES.search(key) and not _OFFERS.search(key)
        standing = Standing.NAMED if is_named else Standing.WRAPPED
        while string := _STRINGS[self._text[at]].match(self._text, at):
            if not mark["key"] and not _ENDS_VALUE.match(self._text, string.end()):
                return at + 1
            if self._depth and not _IS_ASIDE.fullmatch(mark["key"] or ""):
                inner = _Scan(_unescaped(string[1]).strip(), self._depth - 1).candidates()
                self._found += [
                    each._replace(standing=standing, lead=key) for each in _narrowed(inner)
                ]
            self._lead_start = at = string.end()
            if not (mark["list"] and (comma := _NEXT_ITEM.match(self._text, at))):
                break
            at = comma.end()
        return at

    @property
    def _limit(self) -> int:
        return self._fence_line if self._fenced else len(self._text)

    def _next_word(self, start: int) -> int:
        blank = _BLANK.match(self._text, start, self._limit)
        return blank.end() if blank else start

    def _first(self, start: int) -> int:
        """Read any statement at the start of a text or a fence, with the comments above it."""
        word = self._next_word(start)
        return self._statements(start, word, Place.FIRST) or max(word, start)

    def _statements(self, start: int, word: int, place: Place, quote: str = "") -> int:
        """Keep the statement at `word` and those that follow it. Their end, or 0 for none.

        A write beside a query, or a second query on the same line, makes one script with it.
        """
        text = self._text
        if not (found := self._statement(word, place, quote)):
            return 0 if self._rereading > 0 else self._read_to
        reads = self._reads(word)
        while text.startswith(";", found.end):
            following = self._next_word(found.end)
            if not (other := self._statement(following, Place.FIRST, quote)):
                break
            if reads and self._reads(following) and text.find("\n", found.end, following) >= 0:
                self._keep(start, word, found, place, reads=True)
                start = word = following
            else:
                reads = False
            found = other
        # A sentence may well mention a write that it declines to make.
        if reads or place is not Place.INLINE or self._reads(word):
            self._keep(start, word, found, place, reads=reads)
        return found.end

    def _reads(self, word: int) -> bool:
        opening = _START.match(self._text, word)
        return bool(opening and opening["read"])

    def _statement(self, word: int, place: Place, quote: str) -> Extent | None:
        self._read_to = word
        if not (_START.match(self._text, word) or opens_statement(self._text, word)):
            return None
        fenced = self._fenced and place is Place.FIRST
        found = extent(self._text, word, self._limit, quote, fenced=fenced)
        if is_sql(self._text, word, found, place, reads=self._reads(word)):
            return found
        self._read_to = found.read_to
        self._rereading -= found.read_to - word
        return None

    def _keep(self, start: int, word: int, found: Extent, place: Place, *, reads: bool) -> None:
        sql = self._text[start : found.end].strip().lstrip(";")
        lead = self._text[max(self._lead_start, word - LEAD_LENGTH) : word]
        if _NAMING_TAG.search(lead):
            standing = Standing.NAMED
        elif place is Place.INLINE:
            standing = Standing.INLINE
        else:
            standing = Standing.WRAPPED if self._fenced else Standing.APART
        sql = html.unescape(sql) if found.escaped else sql
        self._found.append(Candidate(sql, standing, lead, reads))
        self._lead_start = found.end


def _unquoted(block: re.Match[str]) -> str:
    return "\n".join(line[1:].removeprefix(" ") for line in block[0].split("\n"))


def _unescaped(string: str) -> str:
    def character(escape: re.Match[str]) -> str:
        code = escape[1]
        return chr(int(code[1:], 16)) if code[1:] else _CONTROLS.get(code, code)

    # JSON writes some characters as two surrogates.
    text = _ESCAPE.sub(character, string)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
