from typing import NamedTuple

from judges.core.outcome import Call, Fault


class Output(NamedTuple):
    """What a solver wrote, or with a `fault`, the `error` that kept it from writing."""

    text: str
    fault: Fault | None = None
    error: str = ""
    cost: float | None = None
    seconds: float | None = None
    call: Call | None = None
