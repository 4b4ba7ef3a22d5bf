"""What a judge returns, and the shapes of the evidence that pages, exports and graders read."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal, NotRequired, TypedDict


class Verdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    INCONCLUSIVE = "inconclusive"


# In a run with no judge: the name in a judge's place, and the word for a case with no verdict.
NO_JUDGE = "no judge"
UNLABELLED = "unlabelled"


def verdict_word(verdict: str) -> str:
    """What pages and messages call a verdict. Data, addresses and JSON keep its value."""
    return "undecided" if verdict == Verdict.INCONCLUSIVE else verdict


class Basis(StrEnum):
    PROVEN = "proven"
    OBSERVED = "observed"
    JUDGED = "judged"
    HUMAN = "human"


class Fault(StrEnum):
    """A failure that is not the answer's. It ends a cascade and is never reused."""

    OUTAGE = "outage"
    UNREADABLE = "unreadable"
    BROKEN_GOLD = "broken-gold"
    # A database that is out of reach may come back. One that is broken or was never given cannot.
    NO_DATABASE = "no-database"
    BROKEN_DATABASE = "broken-database"
    BROKEN_JUDGE = "broken-judge"
    NO_OUTPUT = "no-output"
    LIMIT = "limit"
    CRASH = "crash"

    @property
    def retryable(self) -> bool:
        """Whether trying again could help, so that the case needs no person yet."""
        return self in (Fault.OUTAGE, Fault.UNREADABLE, Fault.NO_DATABASE, Fault.CRASH)


class CauseKind(StrEnum):
    """The part of a query that is wrong. `STRUCTURE` means that no small repair was found."""

    SYNTAX = "syntax"
    TABLE = "table"
    JOIN = "join"
    COLUMN = "column"
    VALUE = "value"
    OPERATOR = "operator"
    FILTER = "filter"
    AGGREGATE = "aggregate"
    FUNCTION = "function"
    GROUPING = "grouping"
    DISTINCT = "distinct"
    ORDER = "order"
    LIMIT = "limit"
    STRUCTURE = "structure"


@dataclass(frozen=True, slots=True)
class Cause:
    """One reason why a query differs from the gold.

    `text` is a sentence about this case. `pattern` is a few words that are the same wherever the
    same slip recurs, such as "`model` for `make`". Both put names and SQL between backticks.
    """

    kind: CauseKind
    text: str
    pattern: str = ""


@dataclass(frozen=True, slots=True)
class Call:
    """One exchange with a model. Unknown tokens or cost are None, never zero."""

    model: str
    messages: list[dict[str, str]]
    reply: str | None = None
    finish_reason: str | None = None
    sent: dict[str, Any] = field(default_factory=dict)
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    seconds: float = 0.0
    cached: bool = False
    scripted: bool = False


@dataclass(frozen=True, slots=True)
class Outcome:
    """A verdict with its rationale.

    An inconclusive outcome has no basis and no score. `step` names the judge that decided, and
    `trail` lists every judge that ran, in order, each with an empty trail of its own. Evidence
    and calls are found on the trail's entries. A proof's evidence is the names of its `rules`.
    `causes` come weightiest first, and `repair` is the output's query with all of them mended.
    """

    verdict: Verdict
    explanation: str
    basis: Basis | None = None
    score: float | None = None
    category: str | None = None
    flags: tuple[str, ...] = ()
    doubted: bool = False
    fault: Fault | None = None
    reusable: bool = True
    causes: tuple[Cause, ...] = ()
    repair: str | None = None
    evidence: dict[str, Any] = field(default_factory=dict)
    call: Call | None = None
    step: str = ""
    seconds: float = 0.0
    trail: tuple["Outcome", ...] = ()

    @property
    def decided(self) -> bool:
        return self.verdict is not Verdict.INCONCLUSIVE


def decide(passed: bool, basis: Basis, explanation: str, **details: Any) -> Outcome:
    """A pass or a fail, scored 1 or 0 unless `details` gives a score."""
    details.setdefault("score", float(passed))
    return Outcome(Verdict.PASS if passed else Verdict.FAIL, explanation, basis, **details)


def abstain(explanation: str, **details: Any) -> Outcome:
    """This judge cannot decide; the next step of a cascade may."""
    return Outcome(Verdict.INCONCLUSIVE, explanation, **details)


def faulted(fault: Fault, explanation: str, **details: Any) -> Outcome:
    """Something other than the answer went wrong; no later step may rule."""
    return abstain(explanation, fault=fault, reusable=False, **details)


class Grid(TypedDict):
    """The first rows of a result as JSON values; `count` is the number of rows in all."""

    columns: list[str]
    rows: list[list[Any]]
    count: int


class RowEvidence(TypedDict):
    """Under `rows`. `changed` has the columns key, column, expected and actual."""

    expected: NotRequired[Grid]
    actual: Grid
    missing: NotRequired[Grid]
    extra: NotRequired[Grid]
    changed: NotRequired[Grid]


class CounterexampleEvidence(TypedDict):
    """Under `counterexample`. `sql` builds the database."""

    tables: dict[str, Grid]
    expected: Grid
    actual: Grid
    sql: str


class ArgumentDifference(TypedDict):
    """`path` is as in `flights.0.date`, or empty for all. A side that lacks it has no value."""

    path: str
    expected: NotRequired[Any]
    actual: NotRequired[Any]


class ComparedCall(TypedDict):
    """An item of the list under `tool_calls`: an expected call, one that was made, or a pair.

    `expected` and `actual` are their arguments, and `number` counts from 1 among all of the
    output's calls. An `allowed` call is an extra one that the judge does not mind.
    """

    status: Literal["same", "different", "missing", "extra", "allowed", "out-of-order"]
    name: str
    expected: NotRequired[Any]
    actual: NotRequired[Any]
    number: NotRequired[int]
    differences: NotRequired[list[ArgumentDifference]]


class StatedNumber(TypedDict):
    """An item of the list under `numbers`. `text` is the output's text from `start` to `end`.

    `note` is a few words on where it was found, or on why it could not be checked.
    """

    status: Literal["supported", "contradicted", "unsure"]
    text: str
    start: int
    end: int
    note: str


class Claim(TypedDict):
    """An item of the list under `claims`, or under `expected_claims` for the expected answer's.

    `source` names what supports it, such as "passage 2" or "the result of get_order", and is empty
    if nothing does. `passage` counts from 1 among the output's passages, if it is one of those.
    Under `claims`, `text` is the output's text from `start` to `end`, which makes the claim.
    """

    claim: str
    source: str
    passage: int | None
    text: NotRequired[str]
    start: NotRequired[int]
    end: NotRequired[int]


class PassageRelevance(TypedDict):
    """An item of the list under `passages`. `passage` counts from 1 among the output's."""

    passage: int
    relevant: bool
    reason: str
