"""The sandbox process: takes on its limits, then answers jobs until its parent is gone."""

import gc
import logging
import pickle
import resource
import socket
import sys
from contextlib import suppress

from judges.core.sql import guard

# Syntax trees and rows are made by the million, and few of them are garbage.
COLLECTION_THRESHOLD = 50_000
RECURSION_LIMIT = 6_000


def main(connection: int, memory_mb: int) -> None:
    _confine(memory_mb)
    gc.disable()
    # Imported under the limits, and with no collector to slow the start.
    from judges.core.sql.verdicts.replies import reply_to

    gc.freeze()
    gc.set_threshold(COLLECTION_THRESHOLD)
    gc.enable()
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
