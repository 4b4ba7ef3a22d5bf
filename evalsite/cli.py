"""The `evalsite` command."""

import gc
import signal
import sys
from typing import NoReturn

from django.core.management import BaseCommand, execute_from_command_line, get_commands
from django.utils.module_loading import import_string

from evalsite import logs
from evalsite.start import set_up_django
from judges import __version__
from judges.core.errors import BadInput

# Each one's class in `evalsite.commands`. Only its module is imported, so that it starts quickly.
COMMANDS = {
    "agreement": "agreement.Command",
    "audit": "audit.Command",
    "backup": "backup.BackupCommand",
    "cancel": "stop.CancelCommand",
    "compare": "report.CompareCommand",
    "conformance": "conformance.Command",
    "corrections": "corrections.Command",
    "demo": "serve.DemoCommand",
    "doctor": "doctor.Command",
    "export": "export.Command",
    "golds": "golds.Command",
    "import": "import.Command",
    "label": "label.Command",
    "link": "access.LinkCommand",
    "pause": "stop.PauseCommand",
    "prefer": "prefer.Command",
    "report": "report.ReportCommand",
    "rescore": "run.RescoreCommand",
    "restore": "backup.RestoreCommand",
    "resume": "run.ResumeCommand",
    "run": "run.RunCommand",
    "runs": "runs.Command",
    "serve": "serve.ServeCommand",
    "token": "access.TokenCommand",
    "worker": "worker.Command",
}
SERVICES = ("serve", "worker")
# A command makes modules and rows by the million, and few of them are garbage.
COLLECTION_THRESHOLD = 50_000


def main() -> None:
    gc.set_threshold(COLLECTION_THRESHOLD)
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
    elif name not in (*COMMANDS, "help") and name not in get_commands():
        _refuse(f"there is no command {name!r}.\n\n{_usage()}")
    else:
        try:
            _run(name, ["evalsite", *sys.argv[1:]])
        except KeyboardInterrupt:
            raise SystemExit(130) from None
        finally:
            # Else the interpreter would search every object for garbage as it exits.
            gc.freeze()


def load_command(name: str) -> BaseCommand:
    command: BaseCommand = import_string(f"evalsite.commands.{COMMANDS[name]}")()
    return command


def _run(name: str, arguments: list[str]) -> None:
    if name in COMMANDS:
        load_command(name).run_from_argv(arguments)
    else:
        execute_from_command_line(arguments)


def _refuse(message: str) -> NoReturn:
    print(f"error: {message}", file=sys.stderr)
    raise SystemExit(2)


def _usage() -> str:
    lines = [f"  {name:<12} {load_command(name).help}" for name in COMMANDS]
    return "\n".join(
        [
            "usage: evalsite COMMAND [options]\n",
            *lines,
            "\n`evalsite COMMAND --help` lists a command's options; `evalsite help`, Django's own.",
        ]
    )
