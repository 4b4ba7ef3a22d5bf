"""The `evalsite` command."""

import gc
import sys
from pathlib import Path

from django.core.management import (
    execute_from_command_line,
    find_commands,
    get_commands,
    load_command_class,
)

from evalsite.start import set_up_django
from judges import __version__


def main() -> None:
    # Imports make many objects and no garbage; collecting meanwhile only slows the start.
    gc.disable()
    try:
        set_up_django()
    except OSError as error:
        print(f"error: EVALSITE_HOME cannot be used: {error}", file=sys.stderr)
        raise SystemExit(2) from error
    gc.freeze()
    gc.enable()

    name = sys.argv[1] if len(sys.argv) > 1 else "--help"
    if name in ("--help", "-h"):
        print(_usage())
    elif name == "--version":
        print(__version__)
    elif name != "help" and name not in get_commands():
        print(f"error: there is no command {name!r}.\n\n{_usage()}", file=sys.stderr)
        raise SystemExit(2)
    else:
        try:
            execute_from_command_line(["evalsite", *sys.argv[1:]])
        except KeyboardInterrupt:
            raise SystemExit(130) from None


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
