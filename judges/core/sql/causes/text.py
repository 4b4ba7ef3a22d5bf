"""A query's text as tokens, and the same text with some runs of tokens replaced."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlglot.tokenizer_core import TokenType

from judges.core.sql.dialects import TRAITS
from judges.core.sql.syntax.parse import tokenize

STRING, NUMBER, QUOTED_NAME = "<string>", "<number>", "<name>"
PLACEHOLDERS = {STRING, NUMBER, QUOTED_NAME}
_PLACEHOLDERS = {
    TokenType.NUMBER: NUMBER,
    TokenType.IDENTIFIER: QUOTED_NAME,
    **{kind: STRING for kind in TokenType if kind.name.endswith("STRING")},
}
_CLOSERS = {"(": ")", "[": "]", "{": "}", "CASE": "END"}


class Splice(NamedTuple):
    """Puts `text` in place of the tokens from `start` to just before `end`.

    An insertion touches the token before it, and a deletion takes the space before it. One that
    is `leading` touches the token after it, or takes the space after it.
    """

    start: int
    end: int
    text: str = ""
    leading: bool = False


class Text:
    """`words` has each token in capitals, or a placeholder for a literal or a quoted name."""

    def __init__(self, sql: str, dialect: str) -> None:
        self.sql, self.dialect, self.traits = sql, dialect, TRAITS[dialect]
        self.tokens = tokenize(sql, dialect)
        self.words = [_PLACEHOLDERS.get(t.token_type) or t.text.upper() for t in self.tokens]
        # For each token, the next one that is not inside a bracket or a CASE that it opens.
        self.next = list(range(1, len(self.tokens) + 1))
        opened: list[int] = []
        for at, word in enumerate(self.words):
            if at and self.words[at - 1] == "." and word[0].isalpha():
                self.words[at] = QUOTED_NAME
            elif word in _CLOSERS:
                opened.append(at)
            elif opened and word == _CLOSERS[self.words[opened[-1]]]:
                self.next[opened.pop()] = at + 1

    def top(self, start: int, end: int) -> list[int]:
        """The positions in a run that are not nested in any other of it."""
        found = []
        while start < end:
            found.append(start)
            start = self.next[start]
        return found

    def written(self, start: int, end: int) -> str:
        if start >= end:
            return ""
        return self.sql[self.tokens[start].start : self.tokens[end - 1].end + 1]

    def gap(self, at: int) -> str:
        """The spaces and comments before a token, or after the last."""
        start = self.tokens[at - 1].end + 1 if at else 0
        return self.sql[start : self.tokens[at].start if at < len(self.tokens) else None]

    def is_keyword(self, at: int) -> bool:
        """Whether the token is a word of the dialect, or a sign, and not a name or a value."""
        return (
            self.tokens[at].token_type is not TokenType.VAR and self.words[at] not in PLACEHOLDERS
        )

    def keyword(self, words: str) -> str:
        """In the letter case of this query's first word."""
        return words.lower() if self.written(0, 1).islower() else words.upper()

    def reworded(self, start: int, end: int, words: str) -> Splice:
        """Puts these words in place of some others, in the same letter case."""
        old = self.written(start, end)
        cased = words.lower() if old.islower() else words if old.isupper() else self.keyword(words)
        return Splice(start, end, cased)

    def toggled(self, at: int, word: str, present: bool) -> Splice:
        """Takes the keyword out if it is `present` at this token, or else puts it in before it."""
        return Splice(at, at + present, "" if present else self.keyword(f"{word} "), leading=True)

    def spliced(self, splices: Iterable[Splice]) -> str:
        """The splices come in order and do not overlap. Comments beside them are kept."""
        pieces, at, spaced = [], 0, False
        for start, end, text, leading in splices:
            if at < start:
                pieces += [self._lead(at, spaced), self.written(at, start)]
                spaced = False
            if leading or (start < end and (text or self.gap(start).strip())):
                pieces.append(self._lead(start, spaced))
                spaced = start == end or not text
            pieces.append(text)
            at = end
        pieces += [self._lead(at, spaced), self.written(at, len(self.tokens))]
        pieces.append(self.gap(len(self.tokens)) if at < len(self.tokens) else "")
        return _joined(pieces)

    def _lead(self, at: int, spaced: bool) -> str:
        gap = self.gap(at)
        return gap if gap.strip() or not spaced else ""


def _joined(pieces: list[str]) -> str:
    """With a space wherever two words would run together."""
    whole: list[str] = []
    for piece in filter(None, pieces):
        if whole and _in_word(whole[-1][-1]) and _in_word(piece[0]):
            whole.append(" ")
        whole.append(piece)
    return "".join(whole)


def _in_word(character: str) -> bool:
    return character.isalnum() or character in "_'\"`"
