"""How a model call fails, and what is worth doing about each failure."""

import re
from dataclasses import dataclass

from judges.core.outcome import Call, Fault

_OUT_OF_CREDIT = re.compile(r"insufficient.quota|credit balance|billing.(hard|not)", re.I)
_SPENT_QUOTA = re.compile(r"exceeded your current quota", re.I)
_RECOVERS = re.compile(r"retry|per.?minute", re.I)
_BAD_SETUP = re.compile(
    r"api.key not valid|invalid.api.key|provider not provided|(unknown|invalid).model"
    r"|model.{0,120}(not found|does not exist)|not a valid model",
    re.I,
)
_NO_KEY = re.compile(r"missing (\w+ ){0,2}api.key|unable to locate credentials", re.I)
_TOO_LONG = re.compile(r"context.?(length|window|size)|prompt is too long|too many tokens", re.I)
_MODERATED = re.compile(r"moderation|flagged|content.?(policy|filter|management)", re.I)
_ABOUT_FORMAT = re.compile(r"response.format|json.?(schema|mode)|structured.output", re.I)
_STATED = re.compile(r'"message": ?"((?:[^"\\]|\\.)+)"')
_NOISE = re.compile(r"^litellm\.\w+: (\w+Error: )?| ssl:<.*|Traceback \(most recent.*", re.S)


class ModelError(Exception):
    """One call got no reply. Other calls may still succeed."""

    def __init__(self, message: str, call: Call, fault: Fault = Fault.OUTAGE) -> None:
        super().__init__(message)
        self.call = call
        self.fault = fault


@dataclass(eq=False)
class RequestFailed(Exception):
    """One request's failure. `status` is None when the provider gave no HTTP answer."""

    message: str
    status: int | None = None
    retry_after: float | None = None

    @property
    def summary(self) -> str:
        """The provider's own sentence, without the JSON and the tracebacks around it."""
        stated = _STATED.search(self.message)
        return " ".join((stated[1] if stated else _NOISE.sub("", self.message)).split())

    @property
    def permanent(self) -> bool:
        """Whether every request will fail until a person changes something."""
        if _NO_KEY.search(self.message):
            return True
        if self.status == 429:
            spent = _SPENT_QUOTA.search(self.message) and not _RECOVERS.search(self.message)
            return bool(spent or _OUT_OF_CREDIT.search(self.message))
        if self.status == 400:
            return bool(_BAD_SETUP.search(self.message) or _OUT_OF_CREDIT.search(self.message))
        if self.status == 403:
            return not _MODERATED.search(self.message)
        return self.status in (301, 302, 307, 308, 401, 402, 404, 405)

    @property
    def transient(self) -> bool:
        """Whether the same request could succeed in a moment."""
        passing = self.status in (None, 408, 409, 429) or (self.status or 0) >= 500
        return passing and not self.permanent

    @property
    def too_long(self) -> bool:
        return self.status == 413 or (self.status == 400 and bool(_TOO_LONG.search(self.message)))

    def refused(self, parameters: set[str]) -> str | None:
        """Which of the optional parameters that were sent the provider may be objecting to."""
        if self.permanent or self.too_long or self.status not in (400, 422, 500, 501):
            return None
        if "temperature" in parameters and "temperature" in self.message.lower():
            return "temperature"
        # Servers word this refusal in many ways, so any rejected request is tried without it.
        suspected = self.status < 500 or _ABOUT_FORMAT.search(self.message)
        return "response_format" if suspected and "response_format" in parameters else None
