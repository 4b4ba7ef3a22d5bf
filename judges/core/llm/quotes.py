"""Finding in a text the words that a grader quotes from it."""

import re
from bisect import bisect_right

# Scripts that put no space between words are matched a character at a time.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_SENTENCE_END = re.compile(r"[.!?](?=\s)|[。！？\n]")
# The share of a quotation's words that one sentence must hold, if they are not found in a row.
LEAST_SHARED = 0.75


class Quotable:
    """A text that remembers where it has been quoted.

    Graders drop Markdown, straighten quotation marks and skip words, so only words are compared.
    """

    def __init__(self, text: str) -> None:
        self._text = text
        matches = list(_WORD.finditer(text))
        self._words = [match[0].casefold() for match in matches]
        self._spans = [match.span() for match in matches]
        ends = [match.start() for match in _SENTENCE_END.finditer(text)]
        self._sentence_of = [bisect_right(ends, start) for start, _ in self._spans]
        self._quoted: set[int] = set()
        self._latest = 0

    def find(self, quote: str) -> tuple[int, int] | None:
        """Where the quotation starts and ends. Of several places, the next after the last found."""
        words = [word.casefold() for word in _WORD.findall(quote)]
        if not words:
            start = self._text.find(quote) if quote else -1
            return (start, start + len(quote)) if start >= 0 else None
        if not (found := self._in_a_row(words) or self._in_one_sentence(set(words))):
            return None
        self._quoted.update(self._sentence_of[place] for place in found)
        self._latest = found[-1] + 1
        start, end = self._spans[found[0]][0], self._spans[found[-1]][1]
        # An exact quotation keeps the signs at its ends, such as those of $5 and 20%.
        exact = self._text.find(quote, max(0, end - len(quote)), start + len(quote))
        return (exact, exact + len(quote)) if exact >= 0 else (start, end)

    def share_quoted(self) -> float:
        """The share of its words that are in a sentence which has been quoted."""
        quoted = sum(sentence in self._quoted for sentence in self._sentence_of)
        return quoted / len(self._words) if self._words else 1

    def _in_a_row(self, words: list[str]) -> range:
        for start in (*range(self._latest, len(self._words)), *range(self._latest)):
            if self._words[start] == words[0] and self._words[start : start + len(words)] == words:
                return range(start, start + len(words))
        return range(0)

    def _in_one_sentence(self, words: set[str]) -> list[int]:
        places: dict[int, list[int]] = {}
        for place, word in enumerate(self._words):
            if word in words:
                places.setdefault(self._sentence_of[place], []).append(place)

        def shared(found: list[int]) -> int:
            return len({self._words[place] for place in found})

        best = max(places.values(), key=shared, default=[])
        return best if shared(best) >= LEAST_SHARED * len(words) else []
