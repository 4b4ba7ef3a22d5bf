"""The sandbox process: takes on its limits, then answers jobs until its parent is gone."""

import logging
import pickle
import resource
import socket
import sys
from contextlib import suppress

from judges.core.loading import loading
from judges.core.sql import guard

# Syntax trees and rows are made by the million, and few of them are garbage.
COLLECTION_THRESHOLD = 50_000
RECURSION_LIMIT = 6_000


def main(connection: int, memory_mb: int) -> None:
    _confine(memory_mb)
    # Imported under the limits.
    with loading(COLLECTION_THRESHOLD):
        from judges.core.sql.verdicts.replies import reply_to

    with socket.socket(fileno=connection) as parent, suppress(EOFError, ConnectionError):
        jobs = parent.makefile("rb")
        while True:
            for job in pickle.load(jobs):
                parent.sendall(reply_to(job))


def _confine(memory_mb: int) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # macOS has no such limit, and a lower one may already hold.
        resource.setrlimit(resource.RLIMIT_AS, (memory_mb << 20, memory_mb << 20))
    sys.setrecursionlimit(RECURSION_LIMIT)
    logging.disable()
    guard.arm()
