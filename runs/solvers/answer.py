from typing import NamedTuple, Self

from judges.core.llm.errors import CUT_SHORT
from judges.core.outcome import Call, Fault
from judges.core.output import Output


class NewAnswer(NamedTuple):
    """An answer that is not stored yet: an output or, with a `fault`, the `error` that spoiled it.

    `cost` and `seconds` are Evalsite's own measurements. Those in the output are the application's.
    """

    output: Output
    fault: Fault | None = None
    error: str = ""
    cost: float | None = None
    seconds: float | None = None
    call: Call | None = None

    @classmethod
    def failed(cls, fault: Fault, error: str, call: Call | None = None) -> Self:
        return cls(Output.stored(""), fault, error, call=call)

    def ended_by(self, finish_reason: str | None) -> Self:
        """The answer, with a fault if this reason says that the model had not finished it."""
        cut = CUT_SHORT.get(finish_reason)
        return self._replace(fault=cut[1], error=f"The reply was {cut[0]}.") if cut else self
