"""Decides of each number in the prose whether the result bears it out.

A number is contradicted only if it stands where one of the result's belongs, and no rounding,
change of unit or sum explains it. Any other that is not found is unsure.
"""

import re
from collections.abc import Iterator
from itertools import takewhile
from math import inf
from typing import Literal

from judges.core.outcome import StatedNumber
from judges.core.sql.numbers.returned import Returned, Values
from judges.core.sql.numbers.stated import Stated, dates_in, values_in

Finding = tuple[Literal["supported", "contradicted", "unsure"], str]

# How far from the truth a number after "about" may be, and how far before it is plainly wrong.
ABOUT, NEAR = 0.05, 0.25
# Cents, percentages, thousands and other multiples, units of time and of storage.
_FACTORS = (100, 1e3, 1e4, 1e6, 1e8, 1e9, 7, 12, 24, 60, 365, 3600, 86400, 2**10, 2**20, 2**30)
_WORD = re.compile(r"[^\W\d_]++")
_NOUN = re.compile(r"\+?((?: [^\W\d_]++){1,3})")
_FILLERS = re.compile(
    r"the|this|that|these|those|there|what|which|many|much|have|has|with|from|were|was|does|are"
    r"|how|our|and|for|all|select|where|as|is|in|of|on|to|at|by|so|now|today|overall|altogether"
)
_PLURAL = re.compile(r"\b(?!(?:does|this|was|has|its|yes|across|previous)\b)([a-z]{3,}s|people)\b")
_LINK = re.compile(
    r"(?:[:=|]|\A\W*+|\b(?:is|are|was|were|ha(?:s|ve|d)|found|contains|returns?"
    r"|returned|total(?:s| of)?|comes to|stands at))"
    r"(?: (?:about|around|roughly|exactly|currently|now|only|just|over))?\W*\Z"
)
_LABEL = re.compile(r"\b(?:id|no|number|code|sku|zip)\W*\Z")
_WORKED_OUT = re.compile(
    r"\b(?:more|less|fewer|higher|lower|than|ahead|behind|gap|differen\w++|combined|together|sum"
    r"|remaining|rest|others?|out of|of (?:them|which|whom|these|those|the total|all)|share|each"
    r"|per|average|times|up|down|increased?|decreased?|grew|growth|rose|fell|drop\w*+|change"
    r"|compared|previous\w*+|earlier|ago|target|including|account\w*+ for|between)\b"
)
_AS_A_BOUND = re.compile(r"\w++ than\W*\Z")
_DOWNWARD = re.compile(
    r"\b(?:minus|negative|loss|lost|down|fell|drop|decl|decr|below|less|lower|deficit|ow[ei]|behind)"
)
_EXAMPLE = re.compile(r"\b(?:for example|for instance|e\.g\.|such as|suppos\w++|assum\w++)")
_EXAMPLE_RESULT = re.compile(
    r"\b(?:example|sample|hypothetical) (?:output|result)|\b(?:would|might|will) look\b", re.I
)
_SUPPOSED = re.compile(r"\b(?:if|would|might|could|can|will|should)\b")
_DENIED = re.compile(r"(?:\bnot|n['’]t|\binstead of|\brather than)\W*\Z")
_OF_THE_QUERY = re.compile(
    r"(?: \w++)? (?:tables?|columns?|joins?|steps?|ways?|quer(?:y|ies)|subquer\w++|ctes?|parts?"
    r"|conditions?|decimals?|digits?|ms|milliseconds)\b"
)
_MEASURE = re.compile(
    r"\b(?:sec|second|min|minute|hour|day|week|month|year|km|mile|kilo\w++|kg|lb|ton|tonne|cent"
    r"|meter|metre|feet|degree|[kmgt]b)s?\b"
)
_DEGREES = re.compile(r"\s?(?:[°º℃℉]|(?:deg(?:rees?)?|fahrenheit|celsius|[cf])\b)")
_AFTER_LARGER_UNIT = re.compile(r"\d ?(?:h|hrs?|hours?|days?|min|minutes?|years?),? (?:and )?\Z")
_OF_THE_REPLY = re.compile(r"\b(?:confidence|tokens|latency|elapsed|(?:execution|query) time)\b")
_SHARE = re.compile(r"%|percent|pct|rate|ratio|share|proportion|fraction|margin")
_ROWS = re.compile(r"(?: \w++)? (?:rows?|results?|records?|entries|matches)\b")
_LIMITED = re.compile(r"\b(?:limit|top|fetch|qualify)\b")


class Check:
    """One output's numbers against its result. `asked` is the question with its context."""

    def __init__(
        self, prose: str, stated: list[Stated], result: Returned, asked: str, query: str
    ) -> None:
        self._prose, self._stated, self._result = prose, stated, result
        self._asked, self._query = asked.lower(), query.lower()
        self._topic = f"{self._asked} {self._query} {' '.join(result.columns).lower()}"
        self._stems = _stems(self._topic)
        plural = _PLURAL.search(self._asked)
        # What the question counts or lists.
        self._subject = _stems(plural[0]) if plural else set()
        self._given = Values(values_in(f"{asked}\n{query}\n{result.text}"))
        example = _EXAMPLE_RESULT.search(prose)
        self._example_from = example.start() if example else len(prose)
        self._found = [each for each in stated if _is_among(each, result.cells)]
        # The prose may give the parts of a figure in place of it.
        parts = [each.readings[0].value for each in stated if not self._is_given(each)]
        self._gives_parts = len(parts) > 1 and result.cells.any_within(sum(parts), sum(parts))

    def numbers(self) -> list[StatedNumber]:
        """Those that say something of the result, in the order of the text."""
        findings = [(n.start, n.end, self._finding(n)) for n in self._stated] + [*self._dates()]
        return [
            {"status": found[0], "text": self._prose[a:b], "start": a, "end": b, "note": found[1]}
            for a, b, found in sorted(findings)
            if found
        ]

    def _dates(self) -> Iterator[tuple[int, int, Finding]]:
        """A date counts only where the result is one row that has one."""
        if self._result.count != 1:
            return
        returned = [parts for _, parts in dates_in(self._result.text)]
        given = [parts for _, parts in dates_in(f"{self._asked}\n{self._query}")]
        stated = list(dates_in(self._prose)) if returned else []
        right = [date for date, parts in stated if any(parts <= each for each in returned)]
        for date, parts in stated:
            if date in right:
                yield *date.span(), ("supported", "is in the result")
            elif not right and not any(parts <= each for each in given):
                yield *date.span(), ("unsure", "is not the result's date")

    def _finding(self, number: Stated) -> Finding | None:
        result = self._result
        if number.text.lower() in ("no", "one") and not self._is_the_answer(number):
            return None
        if _is_among(number, result.cells):
            return self._misplaced(number) or ("supported", "is in the result")
        is_one_figure = result.count == 1 and all(result.numbers[0])
        counts_rows = not is_one_figure or self._found or _ROWS.match(number.after)
        if counts_rows and number.is_count and _is_among(number, Values([result.count])):
            return "supported", "is the number of rows"
        if _is_among(number, result.totals):
            return self._misplaced(number) or ("supported", "is a total or average of the rows")
        if self._is_given(number) or self._is_aside(number):
            is_answer = is_one_figure and not self._found and self._is_the_answer(number)
            return ("unsure", "is not in the result") if is_answer else None
        if _is_among(number, result.combined):
            if _WORKED_OUT.search(number.lead + number.after):
                return "supported", "follows from the rows"
            return "unsure", "is not in the result, though it could be worked out from the rows"
        if self._bound_holds(number):
            return "supported", "is a bound that the result keeps"
        if "cent" in self._topic and number.is_money and _is_among(number, result.cells, 100):
            return "supported", "is in the result, in cents"
        if self._is_near(number):
            return "unsure", "is not in the result, but may be rounded from a number that is"
        if self._may_be_converted(number):
            return "unsure", "is not in the result, unless in another unit"
        if result.is_whole and self._is_firm_claim(number) and self._displaces(number):
            return "contradicted", "stands in place of a number that the query returns"
        return "unsure", "is not in the result, and may come from elsewhere"

    def _is_given(self, number: Stated) -> bool:
        return any(self._given.any_within(each.value, each.value) for each in number.readings)

    def _is_the_answer(self, number: Stated) -> bool:
        """Whether it is said of what the question counts, and not just repeated from there."""
        is_repeated = f"{number.text.lower()}{number.after[:5]}" in self._asked
        is_subject = _nouns(number) & self._subject or not number.after.strip()
        is_aside = number.start > self._example_from or _EXAMPLE.search(number.lead)
        return bool(is_subject and _LINK.search(number.before)) and not (is_repeated or is_aside)

    def _is_aside(self, number: Stated) -> bool:
        """Whether it is an example, a year, a part of the query's description or the like."""
        is_linked = bool(number.before.strip() and _LINK.search(number.before))
        is_loose = not (is_linked or _nouns(number) & self._subject)
        if number.may_be_year:
            return not (is_linked and self._result.count == 1 and not self._found) and not (
                self._result.cells.any_within(1900, 2100) and not self._found
            )
        return bool(
            number.start > self._example_from
            or _EXAMPLE.search(number.lead)
            or _SUPPOSED.search(number.clause)
            or _DENIED.search(number.before)
            or (_OF_THE_QUERY.match(number.after) and not _nouns(number) & self._subject)
            or number.text.lower() == "no"
            or (number.is_spelled and not self._is_the_answer(number))
            or (is_loose and number.is_small and self._is_unattached(number))
        )

    def _is_unattached(self, number: Stated) -> bool:
        is_alone = not self._prose.replace(number.text, "", 1).strip(" .*\n")
        is_named = self._result.rows_named(number.clause)
        return not (is_alone or is_named or _nouns(number) & self._stems)

    def _misplaced(self, number: Stated) -> Finding | None:
        """Why a number that the result has may still be wrong: its sign, column or row."""
        is_positive = _is_among(number, self._result.positive)
        is_negative = _is_among(number, self._result.negative)
        may_be_negative = number.is_negative or _DOWNWARD.search(number.lead + number.after)
        if is_negative and not (is_positive or may_be_negative):
            return "unsure", "is negative in the result"
        if is_positive and not is_negative and number.is_negative and number.before.strip():
            return "unsure", "is positive in the result"
        if self._result.count == 1 and self._is_swapped(number):
            return "unsure", "is in the result, but not in the column that is named beside it"
        named = self._result.rows_named(number.clause)
        if len(named) != 1 or re.search(r"\d", number.clause) or self._is_worked_out(number):
            return None
        own = [value for cell in self._result.numbers[named[0]] for value in cell]
        if own and not _is_among(number, Values(own)) and not self._is_given(number):
            return "unsure", "is in the result, but not in the row that is named beside it"
        return None

    def _is_swapped(self, number: Stated) -> bool:
        """Whether the name of its column stands after another number, and another's after it."""
        own, others = set[str](), set[str]()
        for name, cell in zip(self._result.columns, self._result.numbers[0], strict=True):
            (own if _is_among(number, Values(cell)) else others).update(_stems(name.lower()))
        nouns = _nouns(number)
        if nouns & own or not nouns & others:
            return False
        return any(_nouns(each) & (own - others) for each in self._found)

    def _bound_holds(self, number: Stated) -> bool:
        figures, value = self._result.figures, number.readings[0].value
        if number.is_percent and not self._result.cells.any_within(1.001, inf):
            value /= 100
        span = (value, inf) if number.bound > 0 else (0, value)
        return bool(number.bound) and figures.any_within(*span)

    def _is_near(self, number: Stated) -> bool:
        """Whether it could be a value cut short, or rounded more roughly than it admits."""
        for value, _, round_step in number.readings:
            reach = max(min(round_step * 0.999, value / 3), NEAR * value * number.is_hedged)
            if self._result.figures.any_within(value - reach, value + reach):
                return True
        return False

    def _may_be_converted(self, number: Stated) -> bool:
        if _DEGREES.match(number.after) and _is_among(number, self._result.temperatures):
            return True
        nouns = _nouns(number)
        has_unit = _MEASURE.match(number.after.lstrip()) or number.text[-1].isalpha()
        if number.is_count and not has_unit and (not nouns or nouns & self._stems):
            return False
        factors = _FACTORS if _MEASURE.search(number.after) else _FACTORS[:6]
        cells = self._result.cells
        return any(_is_among(number, cells, f) for factor in factors for f in (factor, 1 / factor))

    def _is_worked_out(self, number: Stated) -> bool:
        clause = f"{_AS_A_BOUND.sub('', number.before)} {number.after}"
        return any(cue not in self._topic for cue in _WORKED_OUT.findall(clause))

    def _is_firm_claim(self, number: Stated) -> bool:
        """Whether it is put as a figure of the result, and not as a name, a part or a measure."""
        measures = {word.rstrip("s") for word in _MEASURE.findall(number.clause)}
        is_age = measures == {"year"} and re.search(r"(?:\b|_)(?:age|old)", self._topic)
        is_its_unit = is_age or (len(measures) == 1 and min(measures) in self._topic)
        if _MEASURE.match(number.after.lstrip()) and not is_its_unit:
            return False
        is_of_the_reply = any(w not in self._topic for w in _OF_THE_REPLY.findall(number.clause))
        if is_of_the_reply or _AFTER_LARGER_UNIT.search(number.lead):
            return False
        has_fractions = self._result.has_fractions
        if number.is_percent and not (has_fractions or _SHARE.search(self._topic)):
            return False
        last_word = "".join(_WORD.findall(number.before)[-1:]) if number.before[-1:] == " " else ""
        is_name = _LABEL.search(number.before) or _stems(last_word) & self._subject
        if (is_name and not _LINK.search(number.before)) or self._is_worked_out(number):
            return False
        nouns = _nouns(number)
        if nouns and not nouns & self._stems and number.is_small:
            return False
        if not (nouns and number.is_count) or _LINK.search(number.before):
            return not (nouns - self._stems and has_fractions and _ROWS.match(number.after))
        return bool(nouns & self._stems) and not has_fractions

    def _displaces(self, number: Stated) -> bool:
        """Whether the result has a number for its place, which the prose gives nowhere."""
        result = self._result
        rows = [0] if result.count == 1 else result.rows_named(number.clause)
        if len(rows) == 1 and any(row := result.amounts(rows[0])):
            if self._gives_parts:
                return False
            unstated = [
                name
                for name, cell in zip(result.columns, row, strict=True)
                if cell and not _any_among(self._found, Values(cell))
            ]
            is_named = _stems(" ".join(unstated).lower()) & _stems(number.clause)
            return bool(is_named) or len(unstated) == sum(map(bool, row))
        if result.rows == [(None,)]:
            return True
        # One row with no number may be a name, a list or a duration, and is itself the answer.
        if result.count == 1 or rows[1:] or (result.count and _LIMITED.search(self._query)):
            return False
        if number.is_money:
            return "total" in number.clause and result.has_numbers and not rows
        is_count = _ROWS.match(number.after) or _nouns(number) & self._subject
        is_said = _any_among(self._stated, Values([result.count]))
        is_grouped = "group by" in self._query and not result.has_numbers
        return bool(is_count) and not (is_said or is_grouped) and number.is_count


def _is_among(number: Stated, values: Values, factor: float = 1) -> bool:
    """Whether it is one of the values, rounded as far as it shows or says."""
    for value, step, round_step in number.readings:
        reach = step / 2
        if number.is_hedged:
            reach = max(min(round_step / 2, NEAR * value), reach, ABOUT * value)
        elif value >= 1_000 and value >= 10 * round_step:
            reach = round_step / 2
        if values.any_within((value - reach) * factor, (value + reach) * factor):
            return True
    return False


def _any_among(numbers: list[Stated], values: Values) -> bool:
    return any(_is_among(number, values) for number in numbers)


def _nouns(number: Stated) -> set[str]:
    """The stems of the words that say what it counts."""
    following = _NOUN.match(number.after)
    words = following[1].split() if following else []
    return _stems(" ".join(takewhile(lambda word: not _FILLERS.fullmatch(word), words)))


def _stems(text: str) -> set[str]:
    """Enough of each telling word to match its plural."""
    words = (word for word in _WORD.findall(text) if not _FILLERS.fullmatch(word))
    return {word.removesuffix("s")[:5] for word in words if len(word) > 2}
