"""Splits a script into statements, and a statement into words, names, strings and brackets.

Dumps hold much that sqlglot cannot parse, such as storage options and clients' commands.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from sqlglot.dialects.dialect import Dialect

from judges.core.sql.dialects import ddl_rules
from judges.core.sql.errors import Unparsable
from judges.core.sql.schema.names import Name

NAME, STRING = '"', "'"
_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_GENERIC_TYPES = {"ARRAY", "STRUCT", "MAP", "RANGE"}
_ROUTINES = {"FUNCTION", "PROCEDURE", "PROC", "TRIGGER", "PACKAGE", "EVENT", "TASK"}
_STARTS = {"CREATE", "ALTER", "DROP", "EXEC", "EXECUTE"}
# In SQL Server these need no semicolon before them either.
_LINE_STARTS = {"INSERT", "UPDATE", "DELETE", "TRUNCATE", "SET"}
# What can open or close a statement or a bracket.
_NOTABLE = {"\n", ";", *_STARTS, *_LINE_STARTS, *_ROUTINES, *_CLOSERS, *_CLOSERS.values()}
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
# What begins a statement even where the last one has no semicolon.
_START = re.compile(
    r"(CREATE\s+(OR|TABLE|VIEW|UNIQUE|EXTERNAL|MATERIALIZED|ALGORITHM|INDEX|\w*CLUSTERED)"
    r"|(ALTER|DROP)\s+(TABLE|VIEW)|EXEC|EXECUTE\s+(?=(sys\.)?sp_))\b",
    re.IGNORECASE,
)
_BEFORE_NO_START = {"GRANT", "REVOKE", "DENY", "SHOW", ",", "FOR", "ON", "AS"}
_END_OF_ROWS = re.compile(r"^\\\.$", re.MULTILINE)
_COMMENT_EDGE = re.compile(r"/\*|\*/")


class Item(NamedTuple):
    """`word` is a bare word in capitals, a sign, an opening bracket, `NAME` or `STRING`."""

    word: str
    text: str
    start: int
    end: int
    inside: Sequence["Item"] = ()

    @property
    def is_name(self) -> bool:
        return self.word == NAME or self.word[0].isalnum() or self.word[0] in "_$#"


@cache
def _by_first_word(phrases: tuple[str, ...]) -> dict[str, list[tuple[str, list[str]]]]:
    found: dict[str, list[tuple[str, list[str]]]] = {}
    for phrase in phrases:
        found.setdefault(phrase.split()[0], []).append((phrase, phrase.split()))
    return found


class NotUnderstood(Exception):
    """A statement has a form that is not known."""


class Words:
    """A statement or a part of one, to be read from left to right."""

    def __init__(self, items: Sequence[Item], script: str, rows: str | None = None) -> None:
        self.items, self.script, self.at = items, script, 0
        # The lines that follow `COPY ... FROM stdin`.
        self.rows = rows

    def __bool__(self) -> bool:
        return self.at < len(self.items)

    @property
    def line(self) -> int:
        return self.script.count("\n", 0, self.items[0].start) + 1

    def peek(self, ahead: int = 0) -> str:
        at = self.at + ahead
        return self.items[at].word if 0 <= at < len(self.items) else ""

    def next(self) -> Item:
        if not self:
            raise NotUnderstood
        self.at += 1
        return self.items[self.at - 1]

    def take(self, *phrases: str) -> str:
        """Pass over the first of these phrases that comes next, and return it."""
        for phrase, words in _by_first_word(phrases).get(self.peek(), ()):
            if len(words) == 1 or all(self.peek(at) == word for at, word in enumerate(words)):
                self.at += len(words)
                return phrase
        return ""

    def has(self, phrase: str) -> bool:
        """Whether the phrase is still to come, outside brackets."""
        return f" {phrase} " in f" {' '.join(item.word for item in self.items[self.at :])} "

    def name(self) -> Name:
        item = self.next()
        if not item.is_name:
            raise NotUnderstood
        return Name(item.text, item.word == NAME)

    def dotted(self) -> list[Name]:
        """A name with its qualifiers. A part may have dashes, or be left out as in `db..t`."""
        parts = [self.name()]
        while sign := self.take(".", "-"):
            if sign == "-":
                parts[-1] = Name(f"{parts[-1].text}-{self.name().text}")
            else:
                parts.append(Name("") if self.peek() == "." else self.name())
        return parts

    def value(self) -> str:
        """An option's value, after any equals sign."""
        self.take("=")
        return self.dotted()[-1].text if self.peek(1) == "." else self.next().text

    def group(self) -> "Words":
        """What is inside the parentheses that come next."""
        if self.peek() != "(":
            raise NotUnderstood
        return Words(self.next().inside, self.script)

    def split(self) -> list["Words"]:
        """The rest, cut at its commas."""
        parts: list[list[Item]] = [[]]
        for item in self.items[self.at :]:
            if item.word == ",":
                parts.append([])
            else:
                parts[-1].append(item)
        return [Words(part, self.script) for part in parts if part]

    def since(self, first: int) -> str:
        """The text of what has been read since `at` was `first`."""
        if first >= self.at:
            return ""
        return self.script[self.items[first].start : self.items[self.at - 1].end]

    def rest(self) -> str:
        first, self.at = self.at, len(self.items)
        return self.since(first)

    def strings(self) -> list[str]:
        """Every string in it, inside brackets too."""
        found, pending = [], list(reversed(self.items))
        while pending:
            item = pending.pop()
            found += [item.text] if item.word == STRING else []
            pending += reversed(item.inside)
        return found


@cache
def _lexeme(dialect: str) -> re.Pattern[str]:
    tokenizer, rules = Dialect.get_or_raise(dialect).tokenizer_class, ddl_rules(dialect)

    def quoted(mark: str, escapes: bool) -> str:
        other = rf"[^{mark}\\]++|\\." if escapes else f"[^{mark}]++"
        return f"{mark}(?:{other}|{mark}{mark})*+{mark}"

    marks = [mark for mark in tokenizer.IDENTIFIERS if isinstance(mark, str)]
    names = [quoted(mark, False) for mark in marks]
    names += [r"\[(?:[^\]]|\]\])*+\]"] if ("[", "]") in tokenizer.IDENTIFIERS else []
    strings = [rf"{m}(?:\\.|.)*?{m}" for m in ('"""', "'''") if m in tokenizer.QUOTES]
    strings += [quoted(m, "\\" in tokenizer.STRING_ESCAPES) for m in "'\"" if m not in marks]
    strings += ["[Ee]" + quoted("'", True), "N" + quoted("'", False)]
    if tokenizer.HEREDOC_STRINGS or "$$" in tokenizer.RAW_STRINGS:
        strings.append(r"(?P<tag>\$(?:[^\W\d]\w*)?\$).*?(?P=tag)")
    comments = "|".join(re.escape(c) for c in tokenizer.COMMENTS if isinstance(c, str))
    patterns = {
        "copy": r"\\(?i:copy)\b[^\n]*",
        "include": r"^\\(?:ir?|include\w*)(?= )",
        "skipped": rf"(?:{comments})[^\n]*|^\\[^\n]*",
        "comment": r"/\*",
        "batch": rf"^[ \t]*(?i:{rules.batch_end or '(?!)'})[ \t]*(?:--[^\n]*)?$",
        "delimiter": r"^(?i:DELIMITER)[ \t]+(?P<mark>\S+)" if rules.mysql_scripts else "(?!)",
        "name": "|".join(names),
        "string": "|".join(strings),
        "word": r"[\w$#]+",
        "sign": r"\S",
    }
    joined = "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in patterns.items())
    return re.compile(rf"(?=\S|^)(?:{joined})", re.DOTALL | re.MULTILINE)


def statements(script: str, dialect: str) -> Iterator[Words]:
    """Raises `Unparsable` if a quote or comment is left open."""
    return _Splitter(script, dialect).statements()


class _Splitter:
    def __init__(self, script: str, dialect: str) -> None:
        self._rules = ddl_rules(dialect)
        self._pattern = _lexeme(dialect)
        self._nests = Dialect.get_or_raise(dialect).tokenizer_class.NESTED_COMMENTS
        self._script = _unwrapped(script) if self._rules.mysql_scripts else script
        self._at = 0
        ending = self._rules.batch_end and rf"(?im)^[ \t]*{self._rules.batch_end}[ \t]*$"
        # If so, a routine's body runs to the end of its batch.
        self._has_batches = bool(ending and re.search(ending, script))

    def statements(self) -> Iterator[Words]:
        items: list[Item] = []
        opened: list[tuple[Item, list[Item]]] = []
        routine, blocks = False, 0
        for item in self._items(len(self._script)):
            word = item.word
            if word not in _NOTABLE and not routine:
                items.append(item)
                continue
            in_body = routine and (blocks > 0 or self._has_batches)
            ends = word == "\n" or (word == ";" and not in_body)
            begins = bool(items) and not (opened or routine) and self._begins(item, items)
            if ends or begins:
                while opened:
                    items = _unclosed(*opened.pop(), items)
                if items:
                    yield Words(items, self._script, self._rows(items))
                items, routine, blocks = [item] if begins else [], False, 0
            elif word in _CLOSERS and (word != "<" or (items and items[-1].word in _GENERIC_TYPES)):
                opened.append((item, items))
                items = []
            elif opened and word in ")]}>":
                while word == ")" and len(opened) > 1 and opened[-1][0].word == "<":
                    items = _unclosed(*opened.pop(), items)
                if word == _CLOSERS[opened[-1][0].word]:
                    opener, outer = opened.pop()
                    outer.append(Item(opener.word, opener.text, opener.start, item.end, items))
                    items = outer
                else:
                    items.append(item)
            else:
                if routine:
                    blocks += _opens_block(items[-1].word if items else "", word)
                elif word in _ROUTINES and not opened:
                    routine = _names_routine(items)
                items.append(item)

    def _begins(self, item: Item, before: list[Item]) -> bool:
        """Whether it begins a statement, though the one before has no semicolon."""
        first, last = before[0].word, before[-1]
        if last.word in _BEFORE_NO_START and (first, last.word) != ("SET", "ON"):
            return False
        if item.word in _LINE_STARTS and self._rules.guards_statements:
            goes_on = first in ("WITH", "MERGE", "WHILE") or last.word == "ELSE"
            is_clause = item.word == "SET" and first not in _LINE_STARTS - {"UPDATE"}
            return not (goes_on or is_clause) and "\n" in self._script[last.end : item.start]
        return item.word in _STARTS and bool(_START.match(self._script, item.start))

    def _items(self, end: int) -> Iterator[Item]:
        """A line break stands for whatever ends a statement even inside a routine.

        psql's `\\copy` is read as COPY, and its `\\i` as MySQL's SOURCE.
        """
        script, search = self._script, self._pattern.search
        delimiter = ""
        while match := search(script, self._at, end):
            kind, text = match.lastgroup, match[0]
            start, self._at = match.span()
            if delimiter and script.startswith(delimiter, start):
                kind, self._at = "batch", start + len(delimiter)
            elif delimiter and kind == "word" and delimiter in text:
                text = text.partition(delimiter)[0]
                self._at = start + len(text)
            if kind == "word" or (kind == "sign" and text not in "'\"`"):
                yield Item(text.upper(), text, start, self._at)
            elif kind == "name":
                yield Item(NAME, text[1:-1].replace(text[-1] * 2, text[-1]), start, self._at)
            elif kind == "string":
                yield Item(STRING, _unquoted(text), start, self._at)
            elif kind == "sign":
                raise self._left_open("quote", start)
            elif kind == "comment":
                self._skip_comment(start)
            elif kind == "copy":
                self._at = start + 1
                yield from self._items(match.end())
            elif kind == "include":
                yield from (Item("SOURCE", text, start, self._at), Item("\n", "", start, start))
                self._at = script.find("\n", start) + 1 or end
            elif kind != "skipped":
                if kind == "delimiter":
                    delimiter = match["mark"].removeprefix(";") and match["mark"]
                yield Item("\n", "", start, start)
        yield Item("\n", "", end, end)

    def _skip_comment(self, start: int) -> None:
        depth = 1
        for edge in _COMMENT_EDGE.finditer(self._script, self._at):
            depth += -1 if edge[0] == "*/" else self._nests
            if not depth:
                self._at = edge.end()
                return
        raise self._left_open("comment", start)

    def _rows(self, items: list[Item]) -> str | None:
        if items[0].word != "COPY" or not Words(items, self._script).has("FROM STDIN"):
            return None
        end = _END_OF_ROWS.search(self._script, self._at)
        if not end:
            raise self._left_open("list of rows", items[0].start)
        rows, self._at = self._script[self._at : end.start()], end.end()
        return rows.partition("\n")[2]

    def _left_open(self, what: str, start: int) -> Unparsable:
        line = self._script.count("\n", 0, start) + 1
        return Unparsable(f"line {line}: a {what} is not closed")


def _unwrapped(script: str) -> str:
    """mysqldump puts views inside comments that the server runs, such as `/*!50001 ... */`."""
    strings = r"'(?:[^'\\]++|\\.)*+'|\"(?:[^\"\\]++|\\.)*+\"|`[^`]*+`"
    pattern = rf"(?:--|#)[^\n]*|/\*M?!\d*((?:{strings}|[^*]|\*(?!/))*+)\*/|/\*.*?\*/|{strings}"
    return re.sub(pattern, lambda m: m[0] if m[1] is None else f" {m[1]} ", script, flags=re.DOTALL)


def _unclosed(opener: Item, outer: list[Item], inside: list[Item]) -> list[Item]:
    """An opening bracket that nothing closes becomes a sign that nothing understands."""
    outer += [opener._replace(word="?"), *inside]
    return outer


def _names_routine(before: list[Item]) -> bool:
    """Whether a word like FUNCTION that follows these says what kind of thing is defined."""
    if not 0 < len(before) < 12 or before[0].word not in ("CREATE", "ALTER"):
        return False
    return not any(item.word in ("TABLE", "VIEW", "INDEX", "POLICY", "SCHEMA") for item in before)


def _opens_block(before: str, word: str) -> int:
    if before == "END":
        # The END of one of these has been counted, though nothing had opened a block.
        return int(word in ("IF", "LOOP", "WHILE", "REPEAT", "FOR"))
    if before == "BEGIN" and word in ("TRAN", "TRANSACTION"):
        return -1
    return (word in ("BEGIN", "CASE")) - (word == "END")


def _unquoted(text: str) -> str:
    if text[0] == "$":
        tag = text.index("$", 1) + 1
        return text[tag:-tag]
    text = text.lstrip("EeN")
    mark = text[:3] if text[:3] == text[-3:] == text[0] * 3 and len(text) > 5 else text[0]
    text = text[len(mark) : -len(mark)].replace(mark * 2, mark)
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text)
