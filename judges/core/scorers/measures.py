"""Checks that measure the output."""

import html
import re
from abc import abstractmethod
from decimal import Decimal
from typing import ClassVar, Self

from pydantic import Field, FiniteFloat, model_validator

from judges.core import expected
from judges.core.attempt import Attempt
from judges.core.judge import Services
from judges.core.outcome import Outcome, abstain
from judges.core.scorers.check import Check
from judges.core.text import counted

_NUMBER = re.compile(
    r"(?<![\w.])([-+−]?)[$€£]?"
    r"((?:[1-9][0-9]{0,2}(?:,[0-9]{3}){1,30}|[0-9]{1,99})(?![0-9])(?:\.[0-9]+)?|\.[0-9]+)"
    r"([eE][-+]?[0-9]{1,3}(?![0-9]))?"
)
# "5 million" and "5k" are not 5, and a check that cannot read them must not say that they are.
_MULTIPLIER = re.compile(r"[0-9](?:[kKMB]\b|bn\b| ?(?:hundred|thousand|[mb]illion|trillion|[×^]))")
_MARKUP = re.compile(r"""</?[a-z]\w*>|<(?=[-+]?[0-9.,]+>)|[-=]>|[*_`"“”$€£]|\\boxed\{""")
_ESCAPED_SIGN = re.compile(r"&(?:[lg][te]|ne);")
_SIGN_IN_WORDS = re.compile(r"\b(?:minus|negative) (?=[0-9])", re.I)
# What, just before or after a number, makes it a bound or denies it.
_BEFORE = re.compile(
    r"""(?: [<>≤≥≠] | [<>!/]= | \\(?:[lgn]eq?|[lg]t)
    | \b(?: (?:less|more|\w+er)\ than(?:\ or\ equal\ to)? | at\ (?:least|most)
        | over | under | above | below | before | exceed(?:s|ed|ing)? | in\ excess\ of
        | (?<!add\ )(?<!adds\ )(?<!sum\ )(?<!sums\ )(?<!round\ )(?<!rounds\ )(?<!ed\ )up\ to
        | anything\ but | instead\ of | except
        | (?:^|i\ |we\ )(?:\w+ly\ |do\ |very\ much\ )?doubt\ (?:that\ )?it(?:\ is|['’]s) )
    | (?: \bnot | n['’]t | \bcannot | \bnever | \bno\ longer | \bneither )
      (?: \ (?:be|been|equals?|to|exactly|actually|quite|really|in|have|contain|cost|take|come
             |think|believe|say|that|it|it['’]s|is|was|the|answer|number) )*
    )\ ?\(?\Z""",
    re.VERBOSE,
)
_AFTER = re.compile(
    r"""%?(?: \+(?!\ ?\w) | \+\ [a-z]{2} | (?:\ [a-z]+)?\ (?:
        (?:or|and)\ (?:more|less|fewer|greater|higher|lower|above|below|over|under|up|later|earlier)
        (?:\Z|[^\w ]|(?<=more)\b|(?<=less)\b|(?<=fewer)\b) | at\ (?:least|most)\b )
    | \ (?:is|was|would\ be)\ ?
      (?:wrong|incorrect|(?:not|n['’]t)\ (?:it|right|correct|the\ \w*\ ?answer))\b
    )""",
    re.VERBOSE,
)
_REACH = 60


class Bounded(Check):
    min: FiniteFloat | None = Field(None, title="At least")
    max: FiniteFloat | None = Field(None, title="At most")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"min ({self.min:g}) is above max ({self.max:g})")
        return self

    @property
    def bounded(self) -> bool:
        return self.min is not None or self.max is not None

    def within(self, amount: Decimal | int, found: str) -> Outcome:
        if self.min is not None and amount < _exact(self.min):
            return self.unmet(f"{found}; at least {self.min:.15g} is needed.")
        if self.max is not None and amount > _exact(self.max):
            return self.unmet(f"{found}; at most {self.max:.15g} is allowed.")
        return self.met(f"{found}, which is within range.")


class Number(Bounded):
    """The number in the output is in a range, or close to a value or to an accepted answer."""

    kind: str = "number"
    value: FiniteFloat | None = Field(None, description="Empty, with no range: an accepted answer.")
    tolerance: FiniteFloat = Field(0, ge=0, description="How far from the value it may be.")
    relative: bool = Field(False, description="The tolerance is a share of the value: 0.01 is 1%.")

    @model_validator(mode="after")
    def _has_one_aim(self) -> Self:
        if self.bounded and (self.value is not None or self.tolerance):
            raise ValueError("Give either a range, or a value and a tolerance")
        return self

    async def assess(self, attempt: Attempt, services: Services) -> Outcome:
        if not (numbers := _numbers(attempt.output)):
            return self.unmet("The output holds no number in digits.")
        if (number := _only_number(attempt.output)) is None:
            cause = "several numbers" if len(numbers) > 1 else "a number with a multiplier"
            return abstain(f"The output holds {cause}, so its answer is unclear.")
        targets = self._targets(attempt)
        if not (self.bounded or targets):
            return abstain("This judge needs a number as the expected answer.")
        if all(qualified := _are_qualified(attempt.output)):
            return self.unmet(f"The output gives {number} as a bound or denies it.")
        if any(qualified):
            return abstain(f"The output both gives {number} and denies it or makes it a bound.")
        if self.bounded:
            return self.within(number, f"The output is {number}")
        for target in targets:
            if abs(number - target) <= _exact(self.tolerance) * (
                abs(target) if self.relative else 1
            ):
                return self.met(f"The output is {number}, which matches {target}.")
        return self.unmet(f"The output is {number}, not {' or '.join(map(str, targets))}.")

    def _targets(self, attempt: Attempt) -> list[Decimal]:
        if self.value is not None:
            return [_exact(self.value)]
        answers = expected.accepted(attempt.expected)
        numbers = (_only_number(text) for text in answers if not any(_are_qualified(text)))
        return [number for number in numbers if number is not None]


class Counting(Bounded):
    unit: ClassVar[str]

    @abstractmethod
    def count(self, output: str) -> int: ...

    @model_validator(mode="after")
    def _has_a_bound(self) -> Self:
        if not self.bounded:
            raise ValueError("Give min, max or both")
        return self

    async def assess(self, attempt: Attempt, services: Services) -> Outcome:
        count = self.count(attempt.output)
        return self.within(count, f"The output has {counted(count, self.unit)}")


class Length(Counting):
    """The output's length in characters is in a range."""

    unit = "character"

    kind: str = "length"

    def count(self, output: str) -> int:
        return len(output)


class WordCount(Counting):
    """The number of words in the output is in a range."""

    unit = "word"

    kind: str = "word-count"

    def count(self, output: str) -> int:
        return len(output.split())


class NotEmpty(Check):
    """The output is more than blank space."""

    kind: str = "not-empty"

    async def assess(self, attempt: Attempt, services: Services) -> Outcome:
        if attempt.output.strip():
            return self.met("The output is not empty.")
        return self.unmet("The output is empty.")


def _exact(number: float) -> Decimal:
    """The number as the decimal that was written, so that 0.3 is within 0.1 of 0.4."""
    return Decimal(repr(number).removesuffix(".0"))


def _numbers(text: str) -> set[Decimal]:
    written = ("".join(parts) for parts in _NUMBER.findall(_SIGN_IN_WORDS.sub("-", text)))
    return {Decimal(number.replace(",", "").replace("−", "-")) for number in written}


def _only_number(text: str) -> Decimal | None:
    numbers = _numbers(text)
    return numbers.pop() if len(numbers) == 1 and not _MULTIPLIER.search(text) else None


def _are_qualified(text: str) -> list[bool]:
    """For each number in the text, whether it is only a bound or is denied."""
    text = _ESCAPED_SIGN.sub(lambda sign: html.unescape(sign[0]), text)
    text = " ".join(_MARKUP.sub(" ", text.lower()).split())
    return [
        bool(_BEFORE.search(text, max(0, start - _REACH), start) or _AFTER.match(text, end))
        for start, end in (number.span() for number in _NUMBER.finditer(text))
    ]
