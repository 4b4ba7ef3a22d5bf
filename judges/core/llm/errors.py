"""How a model call fails, and what is worth doing about each failure.

Providers send errors that no retry can mend with the same statuses as those that one can, and many
tell them apart only in words. Those words are read here, once, into a `Cause`.
"""

import re
import time
from collections.abc import Mapping
from dataclasses import astuple, dataclass
from email.utils import mktime_tz, parsedate_tz
from enum import Enum, StrEnum, auto
from typing import Self

from judges.core.outcome import Call, Fault

LONGEST_WAIT = 120.0


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.I)


_NO_CREDENTIALS = _any_of(
    r"missing (\w+ ){0,2}api.key",
    r"unable to (locate|load( vertex)?) credentials",
    r"could not resolve project.id",
)
_NO_CREDIT = _any_of(
    r"insufficient.(quota|balance|credits)",
    r"credit balance",
    r"billing.(hard|not)",
    r"reached your specified [\w ]{0,30}usage limits",
)
_BAD_SETUP = _any_of(
    r"api.key.(not valid|expired|invalid)",
    r"(invalid|incorrect|expired).api.key",
    r"organization.(has been )?(disabled|restricted)",
    r"provider not provided",
    r"(unknown|invalid|not a valid).model",
    r"model.{0,120}(not.found|not exist|decommissioned|identifier is invalid)",
    r"on-demand throughput isn",
    r"location is not supported",
    r"FAILED_PRECONDITION",
)
_GEMINI_DAILY_QUOTA = re.compile(r'"quotaId": ?"[^"]*PerDay')
_DAILY_QUOTA = _any_of(r"per.day")
_SPENT_QUOTA = _any_of(r"exceeded your current quota")
_RECOVERS = _any_of(r"retry", r"per.?minute")
_TOO_LONG = _any_of(
    r"context.?(length|window|size)",
    r"(prompt|input) is too long",
    r"too many (input )?tokens",
    r"input token count.{0,40}exceeds",
)
_MODERATED = _any_of(r"moderation", r"flagged", r"content.?(policy|filter|management)")
_ABOUT_FORMAT = _any_of(r"response.format", r"json.?(schema|mode)", r"structured.output")
_STATED = re.compile(r'"message": ?"((?:[^"\\]|\\.)+)"')
_NOISE = re.compile(
    r"^litellm\.\w+: (\w+Error: )?(\w+Exception - )?| ssl:<.*|Traceback \(most recent.*", re.S
)

_NUMBER = r"[0-9]{1,15}(?:\.[0-9]{1,15})?"
_UNITS = {"ms": 0.001, "h": 3600, "m": 60, "s": 1}
_AMOUNT = rf"({_NUMBER}) ?({'|'.join(_UNITS)})"
_WAIT_IN_BODY = re.compile(rf'(?:"retryDelay": ?"|(?:retry|again) (?:in|after) )((?:{_AMOUNT})+)')
_RESET_IN_BODY = re.compile(rf'"X-RateLimit-Reset": ?"?({_NUMBER})', re.I)


class Finish(StrEnum):
    """The finish reasons of a reply that did not simply end."""

    LENGTH = "length"
    FILTERED = "content_filter"
    ABORTED = "aborted"
    REFUSED = "refusal"


# What stopped a reply before the model had finished it, and the fault that this is.
CUT_SHORT: dict[str | None, tuple[str, Fault]] = {
    Finish.LENGTH: ("truncated at a token limit", Fault.LIMIT),
    Finish.FILTERED: ("refused by the provider's content filter", Fault.LIMIT),
    Finish.ABORTED: ("aborted by the provider", Fault.OUTAGE),
}


class ModelError(Exception):
    """One call got no reply. Other calls may still succeed."""

    def __init__(self, message: str, call: Call, fault: Fault = Fault.OUTAGE) -> None:
        super().__init__(message)
        self.call = call
        self.fault = fault


class Cause(Enum):
    SETUP = auto()  # Every request will fail until a person changes something, or a day passes.
    RATE_LIMIT = auto()
    OUTAGE = auto()
    PROMPT = auto()  # It is too long, or a filter blocks it.
    PARAMETER = auto()  # litellm knows that the model does not take one that it was given.
    REJECTED = auto()  # For any other reason.


@dataclass(eq=False)
class RequestFailed(Exception):
    """One request's failure. `status` is None when the provider gave no HTTP answer.

    `suspects` are the optional parameters that the provider may be objecting to, likeliest first.
    """

    message: str
    cause: Cause = Cause.OUTAGE
    status: int | None = None
    retry_after: float | None = None
    suspects: tuple[str, ...] = ()

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        """It is pickled between processes, and an exception keeps only positional arguments."""
        return type(self), astuple(self)

    @classmethod
    def read(cls, message: str, status: int | None, headers: Mapping[str, str], body: str) -> Self:
        """From litellm's message and the provider's response. `body` may be empty."""
        text = f"{message}\n{body}"
        wait = _wait({name.lower(): str(value) for name, value in headers.items()}, text, status)
        cause = _cause(text, status, wait)
        stated = _STATED.search(message)
        sentence = " ".join((stated[1] if stated else _NOISE.sub("", message)).split())
        return cls(sentence, cause, status, wait, _suspects(text, status, cause))


def _cause(text: str, status: int | None, wait: float | None) -> Cause:
    if _NO_CREDENTIALS.search(text) or (status in (400, 429) and _NO_CREDIT.search(text)):
        return Cause.SETUP
    if status == 429:
        return Cause.SETUP if _is_quota_spent(text, wait) else Cause.RATE_LIMIT
    if status is None or status in (408, 409) or status >= 500:
        return Cause.OUTAGE
    if status == 400 and _BAD_SETUP.search(text):
        return Cause.SETUP
    if status == 413 or (status == 400 and _TOO_LONG.search(text)):
        return Cause.PROMPT
    if status in (400, 403) and _MODERATED.search(text):
        return Cause.PROMPT
    return Cause.SETUP if status < 400 or 401 <= status <= 405 else Cause.REJECTED


def _is_quota_spent(text: str, wait: float | None) -> bool:
    """Gemini names a short wait even for a daily quota. Others' daily quotas refill gradually."""
    if _GEMINI_DAILY_QUOTA.search(text):
        return True
    if _DAILY_QUOTA.search(text):
        return wait is None or wait > LONGEST_WAIT
    return bool(_SPENT_QUOTA.search(text)) and not _RECOVERS.search(text)


def _suspects(text: str, status: int | None, cause: Cause) -> tuple[str, ...]:
    if cause in (Cause.SETUP, Cause.PROMPT) or status not in (400, 422, 500, 501):
        return ()
    suspected = {
        "temperature": "temperature" in text.lower(),
        # Servers word this refusal in many ways, so any rejected request is tried without it.
        "response_format": cause is Cause.REJECTED or _ABOUT_FORMAT.search(text),
    }
    return tuple(name for name in suspected if suspected[name])


def _wait(headers: Mapping[str, str], text: str, status: int | None) -> float | None:
    """The seconds that the provider asks for, by the most exact of the ways in which it may."""
    if re.fullmatch(_NUMBER, milliseconds := headers.get("retry-after-ms", "")):
        return float(milliseconds) / 1000
    if (stated := _seconds_until(headers.get("retry-after", ""))) is not None or status != 429:
        return stated
    if found := _WAIT_IN_BODY.findall(text):
        return max(_duration(amounts) for amounts, *_ in found)
    spent = [
        _duration(headers.get(f"x-ratelimit-reset-{limit}", ""))
        for limit in ("requests", "tokens")
        if headers.get(f"x-ratelimit-remaining-{limit}") == "0"
    ]
    reset = _RESET_IN_BODY.search(text)
    return max(spent, default=0) or _seconds_until(
        reset[1] if reset else headers.get("x-ratelimit-reset", "")
    )


def _duration(text: str) -> float:
    """The seconds in a text such as 1m30s or 250ms."""
    return sum(float(amount) * _UNITS[unit] for amount, unit in re.findall(_AMOUNT, text))


def _seconds_until(text: str) -> float | None:
    """`text` is a date, a number of seconds, or the seconds or milliseconds since the epoch."""
    if date := parsedate_tz(text):
        return max(0.0, mktime_tz(date) - time.time())
    if not re.fullmatch(_NUMBER, text):
        return None
    if (number := float(text)) < 1e9:
        return number
    return max(0.0, (number if number < 1e12 else number / 1000) - time.time())
