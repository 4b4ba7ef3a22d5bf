"""A Python callable. Only its name is stored: it runs in the script that passed it."""

import asyncio
import inspect
import time
from collections.abc import Callable
from typing import Any, Literal

import orjson

from judges.core.errors import Halt
from judges.core.llm.host import Route
from judges.core.outcome import Fault
from runs.solvers.base import BaseSolver, Means, Question
from runs.solvers.output import Output


class FunctionSolver(BaseSolver):
    kind: Literal["function"] = "function"
    name: str

    async def solve(self, question: Question, means: Means) -> Output:
        if means.function is None:
            raise Halt(f"Only the script that launched this run can call {self.name}.")
        async with means.host.turn(Route(self.name)):
            started = time.perf_counter()
            try:
                # In a task of its own, so that it can cancel only itself.
                text = await asyncio.create_task(_call(means.function, question))
            except KeyboardInterrupt:
                raise Halt(f"{self.name} was interrupted.") from None
            except BaseException as error:
                if (task := asyncio.current_task()) and task.cancelling():
                    raise
                return Output("", Fault.OUTAGE, f"{self.name} raised {error!r}")
            return Output(text, seconds=time.perf_counter() - started)


async def _call(function: Callable[..., Any], question: Question) -> str:
    """The question's text goes first; its other parts go to parameters of their names."""
    _, *wanted = [*inspect.signature(function).parameters] or [""]
    extras = {name: value for name, value in question.as_json().items() if name in wanted}

    def call() -> Any:
        try:
            return function(question.input, **extras)
        except StopIteration as error:
            # asyncio cannot pass this one on, and would wait for ever.
            raise RuntimeError(repr(error)) from None

    value = await asyncio.to_thread(call)
    if inspect.isawaitable(value):
        value = await value
    if value is None or isinstance(value, str):
        return value or ""
    return orjson.dumps(value, default=str).decode()
