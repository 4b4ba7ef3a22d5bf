"""Runs a command, and writes its seconds, CPU seconds and peak megabytes to a file: FILE COMMAND...

Linux counts a parent's memory in its child's peak, so the parent must be as small as this.
"""

import os
import sys
import time

if __name__ == "__main__":
    report, *command = sys.argv[1:]
    started = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
    seconds = time.perf_counter() - started
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    with open(report, "w") as file:  # noqa: PTH123
        print(seconds, usage.ru_utime + usage.ru_stime, megabytes, file=file)
    sys.exit(os.waitstatus_to_exitcode(status))
