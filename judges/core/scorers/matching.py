"""Checks that compare the output with a given text, or else with any accepted answer."""

import unicodedata
from abc import abstractmethod
from typing import ClassVar

from pydantic import Field

from judges.core import expected
from judges.core.attempt import Attempt
from judges.core.fields import Paragraph
from judges.core.judge import Services
from judges.core.outcome import Outcome
from judges.core.scorers.check import NO_EXPECTED, Check, quoted

_QUOTES = {'""', "''", "“”", "‘’", "«»", "„“", "``"}


class Matching(Check):
    wording: ClassVar[tuple[str, str]]

    value: Paragraph = Field("", description="The text to look for. Empty: any accepted answer.")
    ignore_case: bool = False

    @abstractmethod
    def matches(self, output: str, wanted: str) -> bool: ...

    def prepared(self, text: str) -> str:
        text = unicodedata.normalize("NFC", text)
        return text.lower() if self.ignore_case else text

    async def assess(self, attempt: Attempt, services: Services) -> Outcome:
        answers = [answer.strip() for answer in expected.accepted(attempt.expected)]
        wanted = [self.value] if self.value else answers
        if not wanted:
            return NO_EXPECTED
        does, does_not = self.wording
        output = self.prepared(attempt.output)
        for text in wanted:
            if self.matches(output, self.prepared(text)):
                return self.met(f"The output {does} {quoted(text)}.")
        sought = quoted(wanted[0]) if len(wanted) == 1 else "any of the accepted answers"
        return self.unmet(f"The output {does_not} {sought}.")


class Exact(Matching):
    """The output is the text, apart from any space around it."""

    wording = "matches", "does not match"

    kind: str = "exact"
    normalize: bool = Field(
        False, description="Ignore case, spacing, enclosing quotes and a closing full stop."
    )

    def matches(self, output: str, wanted: str) -> bool:
        if self.normalize:
            return _normalized(output) == _normalized(wanted)
        return output.strip() == wanted.strip()


class Contains(Matching):
    """The text is somewhere in the output."""

    wording = "contains", "does not contain"

    kind: str = "contains"
    ignore_case: bool = True

    def matches(self, output: str, wanted: str) -> bool:
        return wanted in output


class StartsWith(Matching):
    """The output starts with the text."""

    wording = "starts with", "does not start with"

    kind: str = "starts-with"

    def matches(self, output: str, wanted: str) -> bool:
        return output.startswith(wanted) or output.lstrip().startswith(wanted)


class EndsWith(Matching):
    """The output ends with the text."""

    wording = "ends with", "does not end with"

    kind: str = "ends-with"

    def matches(self, output: str, wanted: str) -> bool:
        return output.endswith(wanted) or output.rstrip().endswith(wanted)


def _normalized(text: str) -> str:
    """The full stop may be inside the quotes or outside. Nothing is reduced to nothing."""
    text = _without_stop(" ".join(text.lower().split()))
    if len(text) > 2 and text[0] + text[-1] in _QUOTES:
        return _without_stop(text[1:-1].strip()) or text
    return text


def _without_stop(text: str) -> str:
    return text if text.endswith("..") else text.removesuffix(".").rstrip() or text
