"""The thread on which a worker's event loop uses the database."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from django.db import InterfaceError, OperationalError, connection

from runs.execution import outages

RETRY_SECONDS = 0.5

T = TypeVar("T")
logger = logging.getLogger(__name__)


class DatabaseThread:
    """Runs functions one at a time. While the database is full or away, it keeps trying.

    Work that was paid for waits in memory meanwhile. After `patience` seconds the error is raised.
    """

    def __init__(self, patience: float) -> None:
        self.patience = patience
        self._executor = ThreadPoolExecutor(1, "database")

    async def __call__(self, function: Callable[..., T], *args: Any) -> T:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._executor, self._persist, function, args)

    def close(self) -> None:
        self._executor.submit(lambda: connection.close()).result()

    def _persist(self, function: Callable[..., T], args: tuple[Any, ...]) -> T:
        since = None
        while True:
            try:
                if connection.connection is None:
                    _set_up_connection()
                return function(*args)
            except (OperationalError, InterfaceError) as error:
                connection.close()
                if since is None:
                    since = time.monotonic()
                    logger.error(outages.explain(error))
                if time.monotonic() - since >= self.patience:
                    raise
                time.sleep(RETRY_SECONDS)


def _set_up_connection() -> None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            # Scoring joins a few rows to tables that outgrow any statistics.
            cursor.execute("SET enable_hashjoin = off; SET enable_mergejoin = off")
            # Else a worker that is frozen or cut off while it writes holds up every other writer.
            cursor.execute("SET idle_in_transaction_session_timeout = '20s'")
