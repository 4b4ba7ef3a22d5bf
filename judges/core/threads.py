"""Calling a user's function from an event loop."""

import asyncio
import inspect
from collections.abc import Callable
from typing import Any


async def call_in_thread(function: Callable[[], Any]) -> Any:
    """What the function returns, awaited if it is async. One that blocks holds nothing else up."""

    def call() -> Any:
        try:
            return function()
        except StopIteration as error:
            # asyncio cannot pass this one on, and would wait for ever.
            raise RuntimeError(repr(error)) from None

    value = await asyncio.to_thread(call)
    return await value if inspect.isawaitable(value) else value
