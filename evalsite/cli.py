"""The `evalsite` command."""

import signal
import sys
from pathlib import Path
from typing import NoReturn

from django.core.management import (
    execute_from_command_line,
    find_commands,
    get_commands,
    load_command_class,
)

from evalsite import logs
from evalsite.start import set_up_django
from judges import __version__
from judges.core.errors import BadInput

SERVICES = ("serve", "worker")


def main() -> None:
    name = sys.argv[1] if len(sys.argv) > 1 else "--help"
    # Being told to stop, as when a CI job is cancelled, tidies up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        logs.configure(service=name in SERVICES)
        set_up_django()
    except BadInput as error:
        _refuse(str(error))
    except OSError as error:
        _refuse(f"EVALSITE_HOME cannot be used: {error}")

    if name in ("--help", "-h"):
        print(_usage())
    elif name == "--version":
        print(__version__)
    elif name != "help" and name not in get_commands():
        _refuse(f"there is no command {name!r}.\n\n{_usage()}")
    else:
        try:
            execute_from_command_line(["evalsite", *sys.argv[1:]])
        except KeyboardInterrupt:
            raise SystemExit(130) from None


def _refuse(message: str) -> NoReturn:
    print(f"error: {message}", file=sys.stderr)
    raise SystemExit(2)


def _usage() -> str:
    names = sorted(find_commands(str(Path(__file__).parent / "management")))
    lines = [f"  {name:<9} {load_command_class('evalsite', name).help}" for name in names]
    return "\n".join(
        [
            "usage: evalsite COMMAND [options]\n",
            *lines,
            "\n`evalsite COMMAND --help` lists a command's options; `evalsite help`, Django's own.",
        ]
    )
