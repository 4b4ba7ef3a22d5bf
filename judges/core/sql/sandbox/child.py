"""The sandbox process: takes on its limits, then answers jobs until its parent is gone."""

import logging
import pickle
import resource
import socket
import sys
from contextlib import suppress
from importlib import import_module

from judges.core.loading import loading
from judges.core.sql import limits

# Syntax trees and rows are made by the million, and few of them are garbage.
COLLECTION_THRESHOLD = 50_000
RECURSION_LIMIT = 6_000


def main(connection: int, memory_mb: int, preload: int) -> None:
    _confine(memory_mb)
    # Imported under the limits.
    with loading(COLLECTION_THRESHOLD):
        from judges.core.sql.sandbox.replies import databases, reply_to

        if preload:
            import_module("judges.core.sql.verdicts.deciding")

    with socket.socket(fileno=connection) as parent, suppress(EOFError, ConnectionError):
        jobs, last_client = parent.makefile("rb"), ""
        while True:
            for client, job in pickle.load(jobs):
                # The last client's run may end while this process is busy with another's.
                if client != last_client:
                    databases.release()
                last_client = client
                parent.sendall(reply_to(job))


def _confine(memory_mb: int) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # macOS has no such limit, and a lower one may already hold.
        resource.setrlimit(resource.RLIMIT_AS, (memory_mb << 20, memory_mb << 20))
    sys.setrecursionlimit(RECURSION_LIMIT)
    logging.disable()
    limits.arm()
