"""Running judges and the model client without a database."""

import asyncio
from contextlib import asynccontextmanager

from judges.core import registry
from judges.core.attempt import Attempt
from judges.core.judge import Services
from judges.core.llm.client import ModelClient
from judges.core.llm.host import Route
from judges.core.sql.sandbox.pool import Sandbox


class MemoryHost:
    def __init__(self, *routes):
        self.routes = {route.name: route for route in routes}
        self.replies = {}
        self.calls = []

    def route(self, model):
        return self.routes.get(model) or Route(model)

    @asynccontextmanager
    async def turn(self, route):
        yield

    def spent(self, call):
        self.calls.append(call)

    async def recall(self, key):
        return self.replies.get(key)

    def remember(self, key, call):
        self.replies.pop(key, None)
        if call:
            self.replies[key] = call


def together(*coroutines):
    """Their results or exceptions, from one event loop."""

    async def gathered():
        return await asyncio.gather(*coroutines, return_exceptions=True)

    return asyncio.run(gathered())


def alone(coroutine):
    [result] = together(coroutine)
    if isinstance(result, BaseException):
        raise result
    return result


def judged(spec, output="Paris", *, grader="openai/grader", host=None, **case):
    """One judge's outcome on one case."""
    services = Services(Sandbox(), ModelClient(host or MemoryHost()), grader)
    attempt = Attempt(**{"input": "What is the capital of France?", "output": output} | case)
    return alone(registry.build(spec).judge(attempt, services))
