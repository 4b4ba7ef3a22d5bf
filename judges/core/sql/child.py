"""The sandbox process: takes on its limits, then answers jobs until its parent is gone."""

import fcntl
import gc
import logging
import os
import pickle
import resource
import signal
import socket
import sys
from contextlib import suppress

from judges.core.sql import guard

# Syntax trees and rows are made by the million, and few of them are garbage.
COLLECTION_THRESHOLD = 50_000
RECURSION_LIMIT = 6_000


def main() -> None:
    _confine(memory_mb=int(sys.argv[2]))
    gc.disable()
    # Imported under the limits, and with no collector to slow the start.
    from judges.core.sql.verdicts.replies import reply_to

    gc.freeze()
    gc.set_threshold(COLLECTION_THRESHOLD)
    gc.enable()
    with socket.socket(fileno=int(sys.argv[1])) as parent, suppress(EOFError, ConnectionError):
        jobs = parent.makefile("rb")
        while True:
            for job in pickle.load(jobs):
                parent.sendall(reply_to(job))


def _confine(memory_mb: int) -> None:
    # Ctrl-C reaches the whole process group; the parent decides what becomes of its children.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Nothing is ever written to standard input. When the parent dies it closes, and the SIGIO
    # that follows ends this process even in the middle of a query.
    fcntl.fcntl(sys.stdin, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(sys.stdin, fcntl.F_SETFL, os.O_ASYNC)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # macOS has no such limit, and a lower one may already hold.
        resource.setrlimit(resource.RLIMIT_AS, (memory_mb << 20, memory_mb << 20))
    sys.setrecursionlimit(RECURSION_LIMIT)
    logging.disable()
    guard.arm()
