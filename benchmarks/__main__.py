"""Speed benchmarks: python -m benchmarks [NAME...]. The status is 1 if a target is missed."""

import argparse
import os
import platform
from importlib import import_module

from benchmarks.harness import Unavailable

NAMES = [
    "spider", "judging", "storing", "starting", "large", "files", "review", "api", "browsing",
    "sql_review", "conversations", "many_runs", "scale",
]  # fmt: skip


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of: {', '.join(NAMES)}")
    names = parser.parse_args().names or NAMES
    if unknown := set(names) - set(NAMES):
        parser.error(f"there is no benchmark {unknown.pop()!r}")
    print(f"{os.cpu_count()} cores, {platform.platform()}, Python {platform.python_version()}")
    missed = False
    for name in names:
        print(f"\n{name}", flush=True)
        try:
            for figure in import_module(f"benchmarks.{name}").measure():
                print(figure, flush=True)
                missed |= figure.missed
        except Unavailable as reason:
            print(f"Not measured: {reason}")
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
