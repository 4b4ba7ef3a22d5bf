"""A process that makes its parent's requests to providers, until the parent closes the line."""

import asyncio
import logging
import os
import sys
import threading
import warnings
from collections.abc import Awaitable, Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import NoReturn

from judges.core.llm.errors import RequestFailed
from judges.core.llm.relay import Order, Request
from judges.core.loading import loading
from judges.core.outcome import Call

COLLECTION_THRESHOLD = 20_000
SETTINGS = {
    # Without these, litellm fetches its catalogues and loads any .env file as it is imported.
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_MODE": "PRODUCTION",
    # Skips the OpenAI SDK's own layer of models and retries.
    "EXPERIMENTAL_OPENAI_BASE_LLM_HTTP_HANDLER": "true",
}


def main(*sockets: int) -> NoReturn:
    # litellm's log can quote a provider's echo of the key.
    logging.disable()
    warnings.simplefilter("ignore")
    os.environ.update(SETTINGS)
    # httpx would load its own command line.
    sys.modules["httpx._main"] = None  # type: ignore[assignment]
    with loading(COLLECTION_THRESHOLD):
        from judges.core.llm.provider import send

    own = next((socket for socket in sockets[1:] if not os.fork()), sockets[0])
    for socket in set(sockets) - {own}:
        os.close(socket)
    _Desk(Connection(own), send).serve()
    with suppress(ChildProcessError):
        while os.wait():
            pass
    os._exit(0)


class _Desk:
    def __init__(self, parent: Connection, send: Callable[[Request], Awaitable[Call]]) -> None:
        self._parent, self._send = parent, send
        self._calls: dict[int, asyncio.Task[None]] = {}

    def serve(self) -> None:
        """Greet the parent, then read its orders. Doing so apart from the loop never blocks it."""
        loop = asyncio.new_event_loop()
        threading.Thread(target=loop.run_forever, daemon=True).start()
        with suppress(EOFError, OSError):
            self._parent.send(None)
            while True:
                loop.call_soon_threadsafe(self._obey, self._parent.recv())

    def _obey(self, order: Order) -> None:
        if order.environment is not None:
            for name in os.environ.keys() - order.environment.keys() - SETTINGS.keys():
                del os.environ[name]
            os.environ.update({**order.environment, **SETTINGS})
        if order.request:
            self._calls[order.number] = asyncio.create_task(
                self._answer(order.number, order.request)
            )
        elif call := self._calls.pop(order.number, None):
            call.cancel()

    async def _answer(self, number: int, request: Request) -> None:
        outcome: Call | Exception
        try:
            outcome = await self._send(request)
        except RequestFailed as failure:
            outcome = failure
        except Exception as error:
            # The parent could unpickle litellm's own classes only by loading it.
            outcome = RuntimeError(repr(error))
        self._calls.pop(number, None)
        self._parent.send((number, outcome))
