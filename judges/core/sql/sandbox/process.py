"""One child process, seen from its parent.

Jobs go down pickled. Replies come back as lines of JSON, so that a child which hostile input has
taken over still cannot run code in its parent.
"""

import asyncio
import os
import pickle
import socket
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import orjson

from judges.core.sql.jobs import Job

LONGEST_REPLY = 64 << 20
INHERITED = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "TMPDIR", "PYTHONPYCACHEPREFIX")
ENVIRONMENT = {
    # Each arena of the allocator would reserve 64 MB of the limited address space.
    "MALLOC_ARENA_MAX": "2",
    "OPENBLAS_NUM_THREADS": "1",
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "TZ": "UTC",
}
ROOT = Path(__file__).parents[4]
ENTRY = "import sys; sys.path[:] = sys.argv[3:]; from judges.core.sql.child import main; main()"


class Ended(Exception):
    """The child is gone. `status` is its exit status, or minus the signal that ended it."""

    def __init__(self, status: int) -> None:
        self.status = status


class Child:
    def __init__(
        self,
        process: "subprocess.Popen[bytes]",
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
    ) -> None:
        self._process, self._reader, self._writer = process, reader, writer

    @classmethod
    async def start(cls, memory_mb: int) -> "Child":
        ours, theirs = socket.socketpair()
        with theirs:
            reader, writer = await asyncio.open_unix_connection(sock=ours, limit=LONGEST_REPLY)
            arguments = [str(theirs.fileno()), str(memory_mb), *sys.path, str(ROOT)]
            inherited = {name: os.environ[name] for name in INHERITED if name in os.environ}
            process = subprocess.Popen(
                [sys.executable, "-S", "-c", ENTRY, *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=ENVIRONMENT | inherited,
            )
        return cls(process, reader, writer)

    def send(self, jobs: Iterable[Job]) -> None:
        self._writer.write(pickle.dumps(list(jobs)))

    async def receive(self, patience: float) -> dict[str, Any]:
        """The reply to the oldest unanswered job. Raises `Ended` if there will be none."""
        try:
            async with asyncio.timeout(patience):
                reply: dict[str, Any] = orjson.loads(await self._reader.readline())
        except (OSError, ValueError) as error:
            raise Ended(self.end()) from error
        return reply

    def end(self) -> int:
        """Kill it, which does not change the status of one that is already exiting."""
        self._process.kill()
        self._writer.transport.abort()
        self._process.communicate()
        return self._process.returncode
