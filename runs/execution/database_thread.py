"""The thread on which a worker's event loop uses the database."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from django.db import InterfaceError, OperationalError, connection

from runs.execution import outages, planner

RETRY_SECONDS = 0.5

T = TypeVar("T")
logger = logging.getLogger(__name__)


class DatabaseThread:
    """Runs functions one at a time. While the database is full or away, it keeps trying.

    Work that was paid for waits in memory meanwhile. After `patience` seconds the error is raised.
    """

    def __init__(self, patience: float) -> None:
        self.patience = patience
        self.gave_up = False
        self._executor = ThreadPoolExecutor(1, "database")

    async def __call__(self, function: Callable[..., T], *args: Any) -> T:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._executor, self._persist, function, args)

    def close(self) -> None:
        self._executor.submit(lambda: connection.close())
        self._executor.shutdown()

    def _persist(self, function: Callable[..., T], args: tuple[Any, ...]) -> T:
        since = None
        while True:
            try:
                if connection.connection is None:
                    planner.join_by_index()
                return function(*args)
            except (OperationalError, InterfaceError) as error:
                connection.close()
                if since is None:
                    since = time.monotonic()
                    logger.error(outages.explain(error))
                if time.monotonic() - since >= self.patience:
                    self.gave_up = True
                    raise
                time.sleep(RETRY_SECONDS)
